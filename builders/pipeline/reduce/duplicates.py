"""Duplicates: by name, by text, and of the outside test sets in `exclude`.

Within the corpus, MinHash bands only propose pairs, which are then compared exactly.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from kpcorpus.builders.pipeline.cache import Mapped, MappedSegment
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import stream_data
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Reason
from kpcorpus.text.copies import Fingerprints
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD, jaccard, shingles
from kpcorpus.text.matching import tokens

LEAKED_ROW = "in_later_split"

# Texts written from one template share bands without being duplicates. Two bounds keep the work
# linear: a band remembers only so many documents, and those that share most bands come first.
_DOCUMENTS_PER_BAND = 100
_COMPARISONS = 30

_BANDS = """
    SELECT id, unnest(flatten(list_transform(rows, lambda row: {}))) AS band
    FROM fingerprints SEMI JOIN (FROM records WHERE reason IS NULL) USING (id)
"""


_Location = tuple[MappedSegment, int, int]  # of a candidate: its start and size


class _Document(NamedTuple):
    id: int
    name: str
    location: _Location


def drop_repeated_keys(work: Workspace) -> None:
    """Of the usable records that name one document, the first seen stays."""
    work.execute(
        f"""UPDATE records
            SET reason = '{Reason.DUPLICATE}', detail = 'same document as ' || first.locator
            FROM (
                SELECT document, min(id) AS id, arg_min(locator, id) AS locator
                FROM records WHERE reason IS NULL GROUP BY document HAVING count(*) > 1
            ) first
            WHERE records.document = first.document AND records.id > first.id AND reason IS NULL"""
    )


def remove_rows_across_splits(work: Workspace) -> None:
    """The Papyrus paper's rule: a row goes if its abstract is also in a later split."""
    work.execute(
        f"""UPDATE candidate_rows SET reason = '{LEAKED_ROW}'
            FROM (
                SELECT id, place,
                    CASE split WHEN 'train' THEN 0 WHEN 'validation' THEN 1 ELSE 2 END AS rank
                FROM candidate_rows JOIN records USING (id)
                WHERE records.reason IS NULL AND candidate_rows.reason IS NULL
                QUALIFY rank < max(rank) OVER (PARTITION BY candidate_rows.text)
            ) leaked
            WHERE candidate_rows.id = leaked.id AND candidate_rows.place = leaked.place"""
    )
    drop_emptied_documents(work)


def drop_emptied_documents(work: Workspace) -> None:
    work.execute(
        f"""UPDATE records
            SET reason = '{Reason.DUPLICATE}', detail = 'its text is also in a later split'
            WHERE reason IS NULL
                AND id NOT IN (SELECT id FROM candidate_rows WHERE reason IS NULL)"""
    )


def drop_repeated_texts(work: Workspace, mapped: Mapped) -> None:
    """An outside test document stays, else a listed test document, else the first seen."""
    excluded = work.corpus.settings.build.exclude
    if outside := [(data, row) for data in excluded for row in _outside_rows(work, data)]:
        _drop(work, _of_outside_texts(work, mapped, outside))
    if work.recipe.duplicates != "across-splits":
        _drop(work, _within_corpus(work, mapped))
    _shingle_sets.cache_clear()


def _of_outside_texts(
    work: Workspace, mapped: Mapped, outside: list[tuple[str, Example]]
) -> Iterator[tuple[int, None, Reason, str]]:
    fingerprints = Fingerprints.of((row.title, row.abstract) for _, row in outside)
    for record, segment, start, size in work.query(
        "SELECT id, segment, start, size FROM records WHERE reason IS NULL ORDER BY segment, start"
    ):
        for row in mapped[segment].read(start, size).rows:
            if found := fingerprints.original_of(row.title, row.abstract):
                data, original = outside[found.row]
                detail = f"{found.share:.0%} in common with {original.id} in {PurePath(data).name}"
                yield record, None, Reason.IN_OUTSIDE_TEST_SET, detail
                break


def _within_corpus(work: Workspace, mapped: Mapped) -> Iterator[tuple[int, int, Reason, str]]:
    near = work.recipe.duplicates == "near"
    # The text's own fingerprint is one more band, which equal texts share however crowded the rest.
    bands = _BANDS.format("list_append(row.bands, row.text)" if near else "[row.text]")
    work.execute(f"CREATE TABLE bands AS {bands}")
    staying: defaultdict[int, list[_Document]] = defaultdict(list)
    for record, document, segment, start, size, shared in work.query(
        """SELECT id, document, segment, start, size, shared FROM records JOIN (
               SELECT id, list(DISTINCT band) AS shared FROM bands
               SEMI JOIN (SELECT band FROM bands GROUP BY band HAVING count(*) > 1) USING (band)
               GROUP BY id
           ) USING (id) ORDER BY is_listed_test DESC, id"""
    ):
        own = _Document(record, document, (mapped[segment], start, size))
        votes = Counter(other for band in shared for other in staying[band])
        for other in sorted(votes, key=lambda other: (-votes[other], other.id))[:_COMPARISONS]:
            similarity = similarity_of(own.location, other.location)
            if similarity >= NEAR_DUPLICATE_JACCARD:
                reason = Reason.DUPLICATE if similarity == 1 else Reason.NEAR_DUPLICATE
                yield record, other.id, reason, _described(similarity, other.name)
                break
        else:
            for band in shared:
                if len(staying[band]) < _DOCUMENTS_PER_BAND:
                    staying[band].append(own)
    work.execute("DROP TABLE bands")


def _drop(work: Workspace, duplicates: Iterator[tuple[int, int | None, Reason, str]]) -> None:
    work.insert("duplicates", duplicates)
    work.execute(
        """UPDATE records SET reason = duplicates.reason, detail = duplicates.detail
           FROM duplicates WHERE records.id = duplicates.id"""
    )


@lru_cache(maxsize=256)
def _shingle_sets(location: _Location) -> tuple[frozenset[str], ...]:
    segment, start, size = location
    return tuple(
        frozenset(shingles(tokens(row.abstract))) for row in segment.read(start, size).rows
    )


def similarity_of(first: _Location, second: _Location) -> float:
    """That of the closest two abstracts of two candidates."""
    others = _shingle_sets(second)
    return max(jaccard(one, other) for one in _shingle_sets(first) for other in others)


def _described(similarity: float, original: str) -> str:
    return (
        f"same text as {original}"
        if similarity == 1
        else f"Jaccard {similarity:.2f} with {original}"
    )


def _outside_rows(work: Workspace, data: str) -> Iterator[Example]:
    path = work.corpus.resolve(data)
    try:
        is_path = path.exists() or data.count("/") != 1
        yield from stream_data(path if is_path else data, labelled=False)
    except KpcorpusError as error:
        raise type(error)(f"`exclude` in [build]: {error}") from error
