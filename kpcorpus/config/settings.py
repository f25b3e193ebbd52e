"""corpus.toml as a whole. The `[[source]]` tables are in sources.py."""

import re
from collections import Counter
from datetime import date
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    model_validator,
)

from kpcorpus.config.recipes import Duplicates, Recipe, recipe_named
from kpcorpus.config.sources import Source, of_its_kind
from kpcorpus.config.validation import Count, OneOrMore, Share, Table, check_order
from kpcorpus.errors import unknown_choice
from kpcorpus.records import DOCUMENT_TYPES
from kpcorpus.text.dois import doi_in
from kpcorpus.text.language_tags import language_code
from kpcorpus.text.licenses import UNKNOWN, license_id


def _contact(value: str) -> str:
    if not (value.isascii() and value.isprintable() and ("@" in value or "://" in value)):
        raise ValueError(f"{value!r} must be an e-mail or web address, in ASCII")
    return value


def _doi(value: str) -> str:
    if not (doi := doi_in([value])):
        raise ValueError(f"{value!r} is no DOI, such as 10.5555/example")
    return doi


def _authors(names: tuple[str, ...]) -> tuple[str, ...]:
    if not all(any(map(str.isalnum, name)) for name in names):
        raise ValueError("a name is empty")
    return tuple(" ".join(name.split()) for name in names)


def _period(value: object) -> str:
    """Read a year, month or day, also from a number or a TOML date."""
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
    """Turn a licence's name or address into its id. An id stays, so a slip widens nothing."""
    name = value.strip().lower()
    if name == "cc0" or re.search(r"[\s/_]", name):
        return license_id([name]) or name
    return name


Period = Annotated[str, BeforeValidator(_period)]
FirstDay = Annotated[Period, AfterValidator(first_day)]


class Selection(Table):
    """The keys of `[build]` that choose documents. An empty list lets everything through."""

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
    """The dates on which validation and test begin. What is earlier or undated is train."""

    @model_validator(mode="after")
    def _has_dates_in_order(self) -> Self:
        check_order(self.from_, self.to)
        if self.split_dates and self.split_dates[0] > self.split_dates[1]:
            raise ValueError("`split_dates` must be in order: validation's first day, then test's")
        return self


class RecipeOverrides(Table):
    """The keys of `[build]` that replace the recipe's own."""

    min_keyphrases: Count | None = None
    """The fewest keyphrases in a row, after cleaning. By default, the recipe's."""
    max_keyphrases: Count | None = None
    """The most keyphrases in a row. By default, the recipe's."""
    site_labels: bool | None = None
    """Whether to remove subjects that most of a source's records have. `theses` and `news` do."""
    duplicates: Duplicates | None = None
    """Which copies to drop: `near`, `exact`, or `across-splits` (those in a later split)."""
    split_shares: tuple[Share, Share, Share] | None = None
    """Shares of train, validation and test, such as `[80, 10, 10]`. A change moves documents."""


class ReleasedBuild(Selection, RecipeOverrides):
    """The keys of `[build]` that a release states."""


class BuildSettings(ReleasedBuild):
    corrections: OneOrMore = ()
    """A checked sheet of `inspect`, or a list of them. `add --corrections` writes it."""
    max_shrink: float = Field(default=0.1, ge=0, le=1, strict=True)
    """The share of rows that one build may lose. Past it, the old dataset stays."""
    exclude_documents: tuple[str, ...] = ()
    """Documents to leave out, such as `journal:1866/24192`. They stay in `raw/`."""
    exclude: tuple[str, ...] = ()
    """Outside test sets, whose documents are dropped. Of a folder or Hub id, `test` is read."""
    release: str | None = None
    """Written by `rebuild`: a `urls/` folder that fixes the documents and their splits."""


class DatasetSettings(Table):
    name: str | None = None
    """The dataset's title, for its card and report."""
    license: str | None = None
    """A licence id of the Hub's, such as `cc-by-4.0`. No text is published without one."""
    description: str | None = None
    """Your own words for the dataset's card, in Markdown."""
    authors: Annotated[OneOrMore, AfterValidator(_authors)] = ()
    """Whom to cite. Write a person as `"Family, Given"`; any other name is kept whole."""
    doi: Annotated[str, AfterValidator(_doi)] | None = None
    """The dataset's own DOI, such as `10.5555/example`."""


class PublishSettings(Table):
    repo: str
    """The Hub repository, as `owner/name`. With it, `run` publishes."""
    private: bool = False
    """Create the repository private, and refuse one that is public."""
    with_text: bool | None = None
    """True: all text. False: only the URL lists. By default, the text that its records allow."""


class Settings(Table):
    recipe: str = "theses"
    """How to clean and split: `theses` (any abstracts), `news`, `papyrus-2022`, `kptimes-2019`."""
    contact: Annotated[str, AfterValidator(_contact)] | None = None
    """An e-mail or web address that tells sites who is crawling them. It is never published."""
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

    def keyphrase_limits(self, source: Source) -> tuple[int, int | None]:
        """Give the fewest and the most keyphrases in a row of the source."""
        steps = self.steps
        least = source.min_keyphrases or steps.min_keyphrases
        return least, source.max_keyphrases or steps.max_keyphrases

    @property
    def lacks_contact(self) -> bool:
        return not self.contact and any(source.needs_contact for source in self.sources)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        name, uses = Counter(source.name for source in self.sources).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"two sources are named {name!r}; give each its own name")
        steps = self.steps
        for source in self.sources:
            least, most = self.keyphrase_limits(source)
            if most and least > most:
                is_own = source.min_keyphrases or source.max_keyphrases
                raise ValueError(
                    f"`min_keyphrases` ({least}) is above `max_keyphrases` ({most})"
                    + (f" for the source {source.name!r}" if is_own else "")
                )
        if not sum(steps.split_shares):
            raise ValueError("`split_shares` cannot all be 0")
        return self
