"""stats.json: where every record went, and the papers' statistics for each config and split."""

from collections import Counter
from datetime import datetime
from math import sqrt
from typing import Literal, Self

from pydantic import BaseModel, field_validator

from kpcorpus.text.emails import masked

RIGHTS_LISTED = 20  # statements


class SplitStats(BaseModel):
    rows: int  # the rows of this config and split
    words: float  # the words of an abstract, on average
    keyphrases: float  # the keyphrases of a row, on average
    words_per_keyphrase: float  # the words of a keyphrase, on average
    present_percent: float  # keyphrases that are a lower-cased substring of the abstract
    broken_present_percent: float  # keyphrases whose every word is a substring of the abstract
    absent_percent: float  # keyphrases whose `prmu` is not `P`, as in KPTimes
    prmu_percent: dict[str, float]  # keyphrases, by their class in `prmu`
    variants_percent: float  # rows in which a keyphrase has several forms

    @classmethod
    def of(cls, tally: Counter[str]) -> Self:
        """Compute the figures from counts of rows, words, keyphrases and keyphrases by class."""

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
    value: str  # what was found, such as a separator or a label
    records: int  # the records that show the habit
    publisher: str | None = None  # in a source of news, the publisher whose habit it is


class SourceStats(BaseModel):
    """One source's counts. From format 2 on, `records == documents + sum(dropped.values())`."""

    kind: str  # the source's `kind` in the settings
    records: int  # the records that the source gave
    documents: int  # the records that are in the dataset
    first_capture: datetime | None  # when its oldest document was fetched
    last_capture: datetime | None  # when its newest document was fetched
    dropped: dict[str, int] = {}  # records that are not in the dataset, by reason
    licenses: dict[str, int] = {}  # documents, by licence, `all-rights-reserved` or `unknown`
    opt_outs: dict[str, int] = {}  # documents, by opt-out signal
    opted_out: int = 0  # documents with a signal that refuses mining or training
    databases: dict[str, int] = {}  # documents, by the database that they were exported from
    habits: dict[str, list[HabitStats]] = {}  # the commonest findings, by kind of habit
    removed_examples: dict[str, list[str]] = {}  # a few subjects, by the rule that removed them


class Leakage(BaseModel):
    """What would have given answers away, and was removed."""

    duplicates_across_splits: int  # documents whose original is in another split
    rows_across_splits: int  # rows whose abstract is in a later split
    in_outside_test_sets: int  # documents that duplicate the DATA in `exclude`
    keyword_lists_in_abstracts: int  # lists cut out of the documents that stay


class Estimate(BaseModel):
    """Rows that were judged as they were built, and what they say of the dataset."""

    rows: int  # the rows that were judged
    right: int | float  # the rows found right; a disputed row adds the share of its yes marks
    # kpcorpus 0.2 weighted nothing, and so stored none of the next three.
    weighted: float | None = None  # the share right, with each source and language by its size
    effective_rows: float | None = None  # the size of an equally precise simple sample (Kish)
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

    checkers: list[Estimate] = []  # each checker's own figures, in the order of their sheets
    shared: int = 0  # rows that several checkers judged
    agreed: int = 0  # shared rows that all checkers marked alike, before any settling
    coefficient: Literal["cohen", "krippendorff"] | None = None  # for two checkers, or more
    kappa: float | None = None  # the checkers' agreement by `coefficient`; null if it is undefined
    disputed: int = 0  # rows whose marks differ, and are not settled

    @property
    def agreement(self) -> str:
        """The checkers' agreement as a sentence, for the card and the terminal."""
        name = "Cohen's kappa" if self.coefficient == "cohen" else "Krippendorff's alpha"
        value = (
            "undefined, since all marks are alike" if self.kappa is None else f"{self.kappa:.2f}"
        )
        return (
            f"The checkers agree on {self.agreed:,} of the {self.shared:,} rows that several of "
            f"them judged, and {name} is {value}."
        )


class Stats(BaseModel):
    """The counts of a dataset. Always `records == documents + sum(dropped.values())`."""

    format_version: int  # the format of the dataset's files
    recipe: str  # the recipe that it was built with
    records: int  # the records that all sources gave
    documents: int  # the records that are in the dataset
    dropped: dict[str, int]  # records that are not in the dataset, by reason
    removed_rows: dict[str, int]  # rows removed from documents that stay, by reason
    removed_keyphrases: dict[str, int]  # keyphrases removed from documents that stay, by rule
    removed_descriptions: dict[str, int] = {}  # notes and repeats not taken as abstracts, by rule
    site_labels: dict[str, list[str]]  # the subjects removed as a site's own labels, by source
    leakage: Leakage  # what was removed because it would give answers away
    sources: dict[str, SourceStats]  # each source's counts, by its name
    languages: dict[str, int]  # rows, by language
    rights: dict[str, int]  # documents, for each of the commonest statements of rights
    licenses: dict[str, int] = {}  # documents, by licence, `all-rights-reserved` or `unknown`
    types: dict[str, int] = {}  # documents, by type
    opt_outs: dict[str, int] = {}  # documents, by opt-out signal
    checked: Checked | None = None  # the audit, if checkers have marked rows
    corrected_rows: int = 0  # rows of the dataset that `corrections` edits
    configs: dict[str, dict[str, SplitStats]]  # the papers' statistics, by config and split
    digest: str  # SHA-256 of the shards: it changes whenever a row does
    inputs: str | None = None  # a digest of what it was built from; `publish` checks and omits it
    # Only in what is published. If some text is, `configs`, `languages` and `rights` describe it.
    withheld: dict[str, int] = {}  # documents published in the URL lists alone, by cause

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
        """The number of documents whose text is not withheld."""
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
        """The last capture's day and the start of the digest, as in `2026.1.5+3fa9c07e21bd`."""
        day = self.last_capture.timetuple()[:3] if self.last_capture else (0, 0, 0)
        return f"{'.'.join(map(str, day))}+{self.digest[:12]}"
