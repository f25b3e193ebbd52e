"""The documents that two DATA share, however either was preprocessed."""

from collections.abc import Iterator
from dataclasses import dataclass

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import DataSource, list_splits, read_data
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.copies import Fingerprints


@dataclass(frozen=True)
class Pair:
    """A row of B, and the row of A that it is most like. A file's rows have no split."""

    a: str
    split_a: str | None
    b: str
    split_b: str | None
    similarity: float  # the share of the shorter text that is in the longer


@dataclass(frozen=True)
class OverlapResult:
    documents: int  # of B, where the rows of one `document` count once
    shared: int  # those of them that are also in A
    pairs: tuple[Pair, ...]


def overlap(
    a: DataSource,
    b: DataSource,
    *,
    config: str | None = None,
    split_a: str | None = None,
    split_b: str | None = None,
    progress: Progress = SILENT,
) -> OverlapResult:
    """Find the rows of DATA `b` that are copies or near-copies of rows of DATA `a`.

    All splits are compared, unless one is chosen. Rows need no keyphrases.
    """
    originals, rows = list(_rows(a, config, split_a)), list(_rows(b, config, split_b))
    fingerprints = Fingerprints.of((row.title, row.abstract) for _, row in originals)
    documents, shared, pairs = set(), set(), []
    for done, (split, row) in enumerate(rows, start=1):
        document = row.document or (split, row.id)
        documents.add(document)
        if found := fingerprints.original_of(row.title, row.abstract):
            its_split, original = originals[found.row]
            shared.add(document)
            pairs.append(Pair(original.id, its_split, row.id, split, round(found.share, 2)))
        progress.update("Comparing", done, len(rows))
    return OverlapResult(len(documents), len(shared), tuple(pairs))


def _rows(
    data: DataSource, config: str | None, chosen: str | None
) -> Iterator[tuple[str | None, Example]]:
    for split in [chosen] if chosen else list_splits(data, config=config) or ["test"]:
        # With a language given, none is detected.
        read = read_data(data, config=config, split=split, language="und", labelled=False)
        yield from ((read.split, row) for row in read.examples)
