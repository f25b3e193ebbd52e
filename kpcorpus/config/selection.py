"""The keys of `[build]` that choose documents, and split them by date."""

import re
from datetime import date
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kpcorpus.config.validation import Table
from kpcorpus.errors import unknown_choice
from kpcorpus.records import DOCUMENT_TYPES
from kpcorpus.text.language_tags import language_code
from kpcorpus.text.licenses import UNKNOWN, license_id


def _period(value: object) -> str:
    """A year, month or day, also from a number or a TOML date."""
    text = str(value).strip()
    try:
        if not re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            raise ValueError
        date.fromisoformat(first_day(text))
    except ValueError:
        raise ValueError(
            f'{text!r} must be a date such as "2015", "2015-09" or "2015-09-30"'
        ) from None
    return text


def first_day(period: str) -> str:
    return f"{period}-01-01"[:10]


def _type(value: str) -> str:
    if (name := value.strip().lower()) not in (choices := (*DOCUMENT_TYPES, UNKNOWN)):
        raise ValueError(str(unknown_choice("type", value, choices)).removesuffix("."))
    return name


def _license(value: str) -> str:
    """A name or an address stands for its id. An id stays as typed, so a slip widens nothing."""
    name = value.strip().lower()
    if name == "cc0" or re.search(r"[\s/_]", name):
        return license_id([name]) or name
    return name


Period = Annotated[str, BeforeValidator(_period)]
FirstDay = Annotated[Period, AfterValidator(first_day)]


class Selection(Table):
    """An empty list lets everything through."""

    languages: tuple[Annotated[str, AfterValidator(language_code)], ...] = ()
    """Keep the rows in these languages."""
    types: tuple[Annotated[str, AfterValidator(_type)], ...] = ()
    """Keep the documents of these types, which may include `unknown`."""
    licenses: tuple[Annotated[str, AfterValidator(_license)], ...] = ()
    """Keep the documents under these licences. `cc-by` takes every version."""
    from_: Period | None = Field(default=None, alias="from")
    """Keep the documents dated from the start of this year, month or day."""
    to: Period | None = None
    """Keep the documents dated up to the end of this year, month or day."""
    drop_opted_out: bool = False
    """Drop the documents whose sites refuse mining or training."""
    split_dates: tuple[FirstDay, FirstDay] | None = None
    """Where validation and test begin. What is earlier or undated is train."""

    @model_validator(mode="after")
    def _has_dates_in_order(self) -> Self:
        if self.from_ and self.to and first_day(self.from_)[: len(self.to)] > self.to:
            raise ValueError("`from` is later than `to`")
        if self.split_dates and self.split_dates[0] > self.split_dates[1]:
            raise ValueError("`split_dates` must be in order: validation's first day, then test's")
        return self
