"""`inspect DIR DOCUMENT`: a record's raw fields, each change to them, and the rows they gave."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders.cleaning.documents import Change, Cleaned, Row
from kpcorpus.builders.pipeline.trace import Trace, trace
from kpcorpus.corpus import Corpus
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Drop, Record
from kpcorpus.text.fingerprints import label_fingerprint


@dataclass(frozen=True)
class InspectedRow:
    language: str
    title: str
    abstract: str
    keyphrases: tuple[str, ...]
    removed: str | None  # why it is not in the dataset


@dataclass(frozen=True)
class Inspection:
    """`abstracts`, `keyphrases` and `rows` are as cleaned, before any row is filtered."""

    document: str
    locator: str
    url: str | None
    split: str | None  # None if it is dropped
    dropped: Drop | None
    record: Record | None  # None if nothing could be read
    changes: tuple[Change, ...]
    abstracts: tuple[str, ...]
    keyphrases: tuple[str, ...]  # also those in a language that has no abstract
    rows: tuple[InspectedRow, ...]


def inspect_document(
    folder: str | Path, document: str, *, progress: Progress = SILENT
) -> Inspection:
    """Follow one document through the build, with the settings as they are now.

    `document` is its name, a row's id, its key alone, its URL or its locator. It may be one that
    was dropped. The dataset is neither needed nor changed.
    """
    traced = trace(Corpus.open(folder), document, progress)
    cleaned = traced.cleaned or Cleaned((), ())
    labels = tuple(Change("keyphrase", "site_label", label) for label in traced.site_labels)
    return Inspection(
        document=traced.document,
        locator=traced.locator,
        url=traced.url,
        split=traced.split,
        dropped=traced.drop,
        record=traced.record,
        changes=cleaned.changes + labels,
        abstracts=tuple(row.abstract for row in cleaned.rows),
        keyphrases=tuple(text for text in cleaned.keyphrases if text not in traced.site_labels),
        rows=tuple(_inspected(row, traced) for row in cleaned.rows),
    )


def _inspected(row: Row, traced: Trace) -> InspectedRow:
    labels = set(map(label_fingerprint, traced.site_labels))
    kept = (
        phrase.text for phrase in row.keyphrases if label_fingerprint(phrase.text) not in labels
    )
    removed = traced.removed_rows.get(
        row.language, traced.drop.reason.value if traced.drop else None
    )
    return InspectedRow(row.language, row.title, row.abstract, tuple(kept), removed)
