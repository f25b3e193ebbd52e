"""Splits. A text's follows from the name or date with which the corpus first had it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.map.traces import shingle_sample, words_of
from kpcorpus.builders.pipeline.reduce.duplicates import LEAKED_ROW
from kpcorpus.builders.pipeline.reduce.origins import CROWD, find_origins
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.schema import SPLITS
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD

PAPYRUS_PAGES = 26_508
_PAPYRUS_SEED = 47
_LEAST_SHINGLES = 4  # of a row in its document's sample, to tell where the row is from

# Each shingle that a document of several rows shares with kin in another split, and whether the
# corpus first had it there.
_CONTESTED = f"""
    WITH contested AS (
        SELECT DISTINCT own.id, own.version, records.split
        FROM kin JOIN turns first USING (turn) JOIN turns own USING (text)
        JOIN records ON records.id = own.id
        JOIN turn_splits other ON other.turn = kin.other
        WHERE other.split != records.split AND NOT (own.is_strict OR own.is_released)
            AND source NOT IN (SELECT source FROM set_splits)
            AND own.id IN (SELECT id FROM candidate_rows WHERE reason IS NULL
                           GROUP BY id HAVING count(*) > 1)
    ), firsts AS (
        SELECT shingle, min(turn) AS turn FROM holders GROUP BY shingle HAVING count(*) < {CROWD}
    )
    SELECT DISTINCT own.id, shingle, coalesce(first.split != own.split, false)
    FROM (SELECT id, split, unnest(sample) AS shingle
          FROM samples JOIN contested USING (version)) own
    LEFT JOIN firsts USING (shingle) LEFT JOIN turn_splits first USING (turn)
"""


def assign_splits(work: Workspace, mapped: Mapped) -> None:
    _define_split_by_name(work)
    find_origins(work, mapped)
    work.execute(
        f"""CREATE TABLE turn_splits AS
                SELECT own.turn, own.id, coalesce(split, {_split_of_origin(work)}) AS split
                FROM turns own LEFT JOIN origins USING (turn)
                JOIN turns first ON first.turn = coalesce(origin, own.turn)
                JOIN versions origin ON origin.version = first.version
                LEFT JOIN set_splits USING (source);
            UPDATE records SET split = turn_splits.split
                FROM turn_splits WHERE records.id = turn_splits.id;
            UPDATE records SET split = split_by(stored_name) WHERE split IS NULL;
            UPDATE records SET is_listed_test = false;
            UPDATE records SET split = parsed.split, is_listed_test = parsed.split ^@ 'test'
                FROM parsed WHERE parsed.split NOT NULL
                    AND (records.segment, records.position, records.ordinal)
                        = (parsed.segment, parsed.position, parsed.ordinal);
            UPDATE records SET split = set_splits.split, is_listed_test = set_splits.split ^@ 'test'
                FROM set_splits WHERE records.source = set_splits.source"""
    )
    if work.recipe.split_method == "papyrus-2022":
        work.insert("papyrus_splits", _papyrus_splits())
        work.execute(
            """UPDATE records SET split = papyrus_splits.split FROM papyrus_splits
               WHERE source NOT IN (SELECT source FROM set_splits)
                   AND document[len(source) + 2:] = handle"""
        )
    elif work.recipe.duplicates != "across-splits":
        _remove_rows_of_other_splits(work, mapped)


def _split_of_origin(work: Workspace) -> str:
    if dates := work.corpus.settings.build.split_dates:
        day = "(origin.date || '-01-01')[:10]"
        return f"""CASE WHEN {day} >= '{dates[1]}' THEN 'test'
                        WHEN {day} >= '{dates[0]}' THEN 'validation' ELSE 'train' END"""
    return "split_by(origin.name)"


def _define_split_by_name(work: Workspace) -> None:
    train, validation, test = work.recipe.split_shares
    share, total = "('0x' || sha256(name)[:8])::UINTEGER", train + validation + test
    work.execute(
        f"""CREATE MACRO split_by(name) AS CASE
                WHEN {share} < {round(2**32 * train / total)} THEN 'train'
                WHEN {share} < {round(2**32 * (train + validation) / total)} THEN 'validation'
                ELSE 'test' END"""
    )


def _remove_rows_of_other_splits(work: Workspace, mapped: Mapped) -> None:
    """A document can unite abstracts that the corpus had in different splits. It is in one."""
    if not work.count("SELECT count(*) FROM kin"):
        return
    is_foreign: defaultdict[int, dict[int, bool]] = defaultdict(dict)
    for record, shingle, foreign in work.query(_CONTESTED):
        is_foreign[record][shingle] = foreign
    for record, segment, start, size, staying in work.query(
        """SELECT id, segment, start, size, list(place) FROM records JOIN candidate_rows USING (id)
           WHERE candidate_rows.reason IS NULL AND id IN (SELECT unnest($ids::BIGINT[]))
           GROUP BY ALL""",
        ids=list(is_foreign),
    ):
        rows = mapped[segment].read(start, size).rows
        gone = [n for n in staying if _is_foreign(rows[n - 1].abstract, is_foreign[record])]
        if 0 < len(gone) < len(staying):
            work.execute(
                "UPDATE candidate_rows SET reason = $reason WHERE id = $id AND place IN $gone",
                reason=LEAKED_ROW,
                id=record,
                gone=gone,
            )


def _is_foreign(abstract: str, is_foreign: dict[int, bool]) -> bool:
    known = [is_foreign[one] for one in shingle_sample(words_of([abstract])) if one in is_foreign]
    return len(known) >= _LEAST_SHINGLES and sum(known) >= NEAR_DUPLICATE_JACCARD * len(known)


def _papyrus_splits() -> Iterator[tuple[str, str]]:
    """The paper shuffled its pages, which it had listed from the last to the first."""
    shuffled = np.random.RandomState(_PAPYRUS_SEED).permutation(PAPYRUS_PAGES)
    parts = np.split(shuffled, [int(0.7 * PAPYRUS_PAGES), int(0.8 * PAPYRUS_PAGES)])
    for split, entries in zip(SPLITS, parts, strict=True):
        for entry in entries.tolist():
            yield f"1866/{PAPYRUS_PAGES - entry}", split
