"""corpus.toml as a whole. The `[[source]]` tables are in sources.py."""

import re
from collections import Counter
from datetime import date
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from kpcorpus.config.recipes import Duplicates, Recipe, recipe_named
from kpcorpus.config.sources import Source, of_its_kind
from kpcorpus.config.validation import Table


def _contact(value: str) -> str:
    if not (value.isascii() and value.isprintable() and ("@" in value or "://" in value)):
        raise ValueError(f"{value!r} must be an e-mail or web address, in ASCII")
    return value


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


Period = Annotated[str, BeforeValidator(_period)]
FirstDay = Annotated[Period, AfterValidator(first_day)]


class RecipeOverrides(Table):
    """The keys of `[build]` that replace the recipe's own."""

    min_keyphrases: PositiveInt | None = None
    max_keyphrases: PositiveInt | None = None
    site_labels: bool | None = None
    duplicates: Duplicates | None = None
    split_shares: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] | None = None


class BuildSettings(RecipeOverrides):
    split_dates: tuple[FirstDay, FirstDay] | None = None  # where validation and test begin
    max_shrink: float = Field(default=0.1, ge=0, le=1, strict=True)
    exclude_documents: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # outside test sets, as DATA
    release: str | None = None  # a `urls/` folder that fixes the documents and their splits


class DatasetSettings(Table):
    name: str | None = None
    license: str | None = None
    description: str | None = None


class PublishSettings(Table):
    repo: str
    private: bool = False
    with_text: bool | None = None  # by default, text is published unless it is news


class Settings(Table):
    recipe: str = "theses"
    contact: Annotated[str, AfterValidator(_contact)] | None = None
    sources: tuple[Annotated[SerializeAsAny[Source], BeforeValidator(of_its_kind)], ...] = Field(
        alias="source", min_length=1
    )
    build: BuildSettings = BuildSettings()
    dataset: DatasetSettings = DatasetSettings()
    publish: PublishSettings | None = None

    @property
    def steps(self) -> Recipe:
        """The recipe, with the overrides of `[build]` applied."""
        overrides = self.build.model_dump(
            include=set(RecipeOverrides.model_fields), exclude_none=True
        )
        return recipe_named(self.recipe).model_copy(update=overrides)

    @property
    def lacks_contact(self) -> bool:
        return not self.contact and any(source.needs_contact for source in self.sources)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        name, uses = Counter(source.name for source in self.sources).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"two sources are named {name!r}; give each its own name")
        steps = self.steps
        if steps.max_keyphrases and steps.min_keyphrases > steps.max_keyphrases:
            raise ValueError(
                f"`min_keyphrases` ({steps.min_keyphrases}) is above "
                f"`max_keyphrases` ({steps.max_keyphrases})"
            )
        if not sum(steps.split_shares):
            raise ValueError("`split_shares` cannot all be 0")
        if (dates := self.build.split_dates) and dates[0] > dates[1]:
            raise ValueError("`split_dates` must be in order: validation's first day, then test's")
        return self
