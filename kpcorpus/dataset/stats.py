"""stats.json: where every record went, and the papers' statistics for each config and split."""

from collections import Counter
from datetime import datetime
from math import sqrt
from typing import Literal, Self

from pydantic import BaseModel, field_validator

from kpcorpus.text.emails import masked

RIGHTS_LISTED = 20  # statements


class SplitStats(BaseModel):
    rows: int
    words: float  # in an abstract, on average
    keyphrases: float  # in a row, on average
    words_per_keyphrase: float
    present_percent: float  # keyphrases that are a lower-cased substring of the abstract
    broken_present_percent: float  # keyphrases whose every word is one
    absent_percent: float  # keyphrases that are not `P`, as in KPTimes
    prmu_percent: dict[str, float]
    variants_percent: float  # rows in which a keyphrase has several forms

    @classmethod
    def of(cls, tally: Counter[str]) -> Self:
        """From counts of rows, words and keyphrases, and of the keyphrases in each class."""

        def per(name: str, total: str, scale: int = 1) -> float:
            return round(scale * tally[name] / tally[total], 2)

        return cls(
            rows=tally["rows"],
            words=per("words", "rows"),
            keyphrases=per("keyphrases", "rows"),
            words_per_keyphrase=per("keyphrase_words", "keyphrases"),
            present_percent=per("present", "keyphrases", 100),
            broken_present_percent=per("broken_present", "keyphrases", 100),
            absent_percent=round(100 - per("P", "keyphrases", 100), 2),
            prmu_percent={name: per(name, "keyphrases", 100) for name in "PRMU"},
            variants_percent=per("with_variants", "rows", 100),
        )


class HabitStats(BaseModel):
    value: str
    records: int  # that show it
    publisher: str | None = None  # whose habit it is, in a source of news


class SourceStats(BaseModel):
    """As for the corpus, `records == documents + sum(dropped.values())`, from format 2 on."""

    kind: str
    records: int
    documents: int
    first_capture: datetime | None
    last_capture: datetime | None
    dropped: dict[str, int] = {}
    licenses: dict[str, int] = {}  # documents, by id, `all-rights-reserved` or `unknown`
    opt_outs: dict[str, int] = {}  # documents, by signal
    opted_out: int = 0  # documents with a signal that refuses mining or training
    databases: dict[str, int] = {}  # documents, by the database that they were exported from
    habits: dict[str, list[HabitStats]] = {}  # the most frequent, by the names in `Habit`
    removed_examples: dict[str, list[str]] = {}  # a few subjects, by the rule that removed them


class Leakage(BaseModel):
    """What would have given answers away, and was removed."""

    duplicates_across_splits: int  # documents whose original is in another split
    rows_across_splits: int  # rows whose abstract is in a later split
    in_outside_test_sets: int  # documents that duplicate the DATA in `exclude`
    keyword_lists_in_abstracts: int  # lists cut out of the documents that stay


class Estimate(BaseModel):
    """Rows that were judged as they were built, and what they say of the dataset."""

    rows: int
    right: int | float  # a disputed row adds the share of its checkers who found it right
    # kpcorpus 0.2 weighted nothing, and so stored none of these.
    weighted: float | None = None  # the share, if each source and language counts by its size
    effective_rows: float | None = None  # of a simple random sample that is as precise (Kish)
    coverage: float = 1  # the share of all rows whose source and language have a judged row

    @property
    def share(self) -> float:
        """The estimate of the share of all rows that is right."""
        return self.right / self.rows if self.weighted is None else self.weighted

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for `share`, which holds near 100% too."""
        z, share, rows = 1.96, self.share, self.effective_rows or self.rows
        centre, width = share * rows + z * z / 2, z * sqrt(share * (1 - share) * rows + z * z / 4)
        total = rows + z * z
        return max((centre - width) / total, 0), min((centre + width) / total, 1)


class Checked(Estimate):
    """The rows that checkers have judged in `corrections`. No checker is named."""

    checkers: list[Estimate] = []  # in the order of their sheets
    shared: int = 0  # rows that several have judged
    agreed: int = 0  # those of them that all marked alike, before any settling
    coefficient: Literal["cohen", "krippendorff"] | None = None  # for two checkers, or for more
    kappa: float | None = None  # that coefficient, which has no value if all marks are the same
    disputed: int = 0  # rows whose marks differ, and are not settled

    @property
    def agreement(self) -> str:
        """A sentence for the card and the terminal."""
        name = "Cohen's kappa" if self.coefficient == "cohen" else "Krippendorff's alpha"
        value = (
            "undefined, since all marks are alike" if self.kappa is None else f"{self.kappa:.2f}"
        )
        return (
            f"The checkers agree on {self.agreed:,} of the {self.shared:,} rows that several of "
            f"them judged, and {name} is {value}."
        )


class Stats(BaseModel):
    """Always `records == documents + sum(dropped.values())`."""

    format_version: int
    recipe: str
    records: int
    documents: int
    dropped: dict[str, int]
    removed_rows: dict[str, int]  # from documents that stay, by reason
    removed_keyphrases: dict[str, int]  # likewise
    removed_descriptions: dict[str, int] = {}  # likewise: notes and repeats, which never were rows
    site_labels: dict[str, list[str]]  # by source
    leakage: Leakage
    sources: dict[str, SourceStats]
    languages: dict[str, int]  # rows
    rights: dict[str, int]  # documents, for the most frequent statements
    licenses: dict[str, int] = {}  # as for a source
    types: dict[str, int] = {}  # documents
    opt_outs: dict[str, int] = {}  # as for a source
    checked: Checked | None = None
    corrected_rows: int = 0
    configs: dict[str, dict[str, SplitStats]]
    digest: str  # SHA-256 of the shards: it changes whenever a row does
    inputs: str | None = None  # a digest of what it was built from; `publish` checks and omits it
    # Only in what is published. If some text is, `configs`, `languages` and `rights` describe it.
    withheld: dict[str, int] = {}  # the documents that are in the URL lists alone, by cause

    # The papers' recipes leave addresses in their rows, which is no reason to show them in a card.
    @field_validator("rights")
    @classmethod
    def _masked_rights(cls, rights: dict[str, int]) -> dict[str, int]:
        counts = Counter[str]()
        for statement, documents in rights.items():
            counts[masked(statement)] += documents
        return dict(counts.most_common())

    @field_validator("site_labels")
    @classmethod
    def _masked_labels(cls, labels: dict[str, list[str]]) -> dict[str, list[str]]:
        return {source: list(map(masked, own)) for source, own in labels.items()}

    @property
    def with_text(self) -> int:
        """The documents whose rows are there."""
        return self.documents - sum(self.withheld.values())

    @property
    def rows(self) -> int:
        """The rows of `multilingual`, one for each document and language."""
        return sum(self.languages.values())

    @property
    def opted_out(self) -> int:
        return sum(source.opted_out for source in self.sources.values())

    @property
    def databases(self) -> Counter[str]:
        return sum((Counter(source.databases) for source in self.sources.values()), Counter())

    @property
    def last_capture(self) -> datetime | None:
        times = (source.last_capture for source in self.sources.values())
        return max(filter(None, times), default=None)

    @property
    def version(self) -> str:
        """As in `2026.1.5+3fa9c07e21bd`: the last capture's day, and the start of the digest."""
        day = self.last_capture.timetuple()[:3] if self.last_capture else (0, 0, 0)
        return f"{'.'.join(map(str, day))}+{self.digest[:12]}"
