"""Duplicates: of one name, DOI or text one document stays, and no row leaks into a test set."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import PurePath
from typing import NamedTuple

from kpcorpus.builders.pipeline.copies import Copies, Likeness
from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.splits import IN_OTHER_SPLIT
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import stream_data
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Reason
from kpcorpus.text.copies import Fingerprints
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD

_Duplicate = tuple[int, int | None, Reason, str]  # a line of the table `duplicates`
_Leak = tuple[int, int, str]  # a row's slot and place, and why it goes

_RANK_OF_SPLIT = "CASE split WHEN 'train' THEN 0 WHEN 'validation' THEN 1 ELSE 2 END"
_SAME_NAME = f"""
    SELECT id, '{Reason.DUPLICATE}' AS reason,
        'same document as ' || arg_min(locator, id) OVER same AS detail
    FROM records WHERE records.reason IS NULL AND hash(document) IN (
        SELECT hash(document) FROM records GROUP BY ALL HAVING count(*) > 1
    ) WINDOW same AS (PARTITION BY document) QUALIFY id > min(id) OVER same
"""
# One paper from two databases is one document, if they agree in its title or in some of its text.
_SAME_DOI = f"""
    WITH exported AS (
        SELECT id, document, is_given_test, doi, series, title, sample FROM records JOIN (
            FROM parsed WHERE series NOT NULL AND doi IN (
                SELECT doi FROM parsed GROUP BY doi HAVING min(series) != max(series)
            )
        ) USING (slot) WHERE reason IS NULL
    )
    SELECT own.id, arg_min(first.id, (NOT first.is_given_test, first.id)), '{Reason.DUPLICATE}',
        'same DOI as ' || arg_min(first.document, (NOT first.is_given_test, first.id))
    FROM exported own JOIN exported first ON own.doi = first.doi AND own.series != first.series
    WHERE (NOT first.is_given_test, first.id) < (NOT own.is_given_test, own.id)
        AND (own.title = first.title OR len(list_intersect(own.sample, first.sample)) > 1)
    GROUP BY own.id
"""
# The texts that another row has too, or a copy of.
_CONTESTED = """(
    SELECT text FROM copies UNION SELECT text FROM rows WHERE text NOT NULL GROUP BY text
    HAVING count(*) > 1
)"""


class _Row(NamedTuple):
    """Of two copies in different splits, the one that sorts first stays."""

    is_not_given_as_test: bool
    rank: int
    split: str
    id: int
    slot: int
    place: int
    document: str
    text: int


def drop_repeated_names(work: Workspace) -> None:
    """Keep only the first of the usable records that name one document."""
    work.drop(_SAME_NAME)


def drop_duplicates(work: Workspace, rows: Rows, copies: Copies) -> None:
    """Keep one of each DOI and text: an outside test set's, else a test source's, or the first."""
    if work.count("SELECT count(series) FROM parsed"):
        _drop(work, work.query(_SAME_DOI))
    if outside := [
        (data, row) for data in work.settings.build.exclude for row in _read(work, data)
    ]:
        _drop(work, _in_outside_test_sets(work, rows, outside))
    if work.recipe.duplicates != "across-splits":
        _drop(work, _of_one_text(work, copies))


def remove_leaked_rows(work: Workspace, rows: Rows, copies: Copies) -> None:
    """Remove rows until no text is in two splits. A document left with none is a duplicate."""
    if work.release:
        leaked = _as_released(work, work.release.leaked_rows)
    elif work.recipe.duplicates == "across-splits":
        leaked = _as_in_papyrus(work)
    else:
        leaked = _copies_in_other_splits(work, copies)
    found = list(leaked)
    rows.remove(((slot, place) for slot, place, _ in found), IN_OTHER_SPLIT)
    if details := {slot: detail for slot, _, detail in reversed(found)}:
        work.drop(
            f"""SELECT id, '{Reason.DUPLICATE}' AS reason, leaked.detail
                FROM (SELECT unnest($slots) AS slot, unnest($details) AS detail) leaked
                JOIN records USING (slot) ANTI JOIN documents USING (slot)""",
            slots=list(details),
            details=list(details.values()),
        )


def _of_one_text(work: Workspace, copies: Copies) -> Iterator[_Duplicate]:
    least = NEAR_DUPLICATE_JACCARD if work.recipe.duplicates == "near" else 1
    pairs = copies.pairs()
    kept: dict[int, tuple[int, str]] = {}  # by text, the first document that has it
    for record, document, texts in work.query(
        f"""SELECT id, document, list(text ORDER BY place) FROM records JOIN rows USING (slot)
            WHERE records.reason IS NULL AND text IN {_CONTESTED}
            GROUP BY id, document, is_given_test ORDER BY is_given_test DESC, id"""
    ):
        found = [
            (likeness.jaccard, kept[other])
            for text in texts
            for other, likeness in ({text: Likeness(1, 1)} | pairs.get(text, {})).items()
            if other in kept
        ]
        alike, (original, name) = max(found, key=itemgetter(0), default=(0, (0, "")))
        if alike == 1:
            yield record, original, Reason.DUPLICATE, f"same text as {name}"
        elif alike >= least:
            yield record, original, Reason.NEAR_DUPLICATE, f"Jaccard {alike:.2f} with {name}"
        else:
            kept |= {text: (record, document) for text in texts if text not in kept}


def _copies_in_other_splits(work: Workspace, copies: Copies) -> Iterator[_Leak]:
    """Run the leak check on each group of copies that has rows in several splits."""
    query = f"""SELECT NOT is_given_test, {_RANK_OF_SPLIT}, split, id, slot, place, document, text
                FROM staying_rows WHERE text IN (SELECT text FROM copies)"""
    rows = {row.text: row for row in map(_Row._make, work.query(query))}
    groups = ([rows[text] for text in group if text in rows] for group in copies.groups())
    divided = [sorted(group) for group in groups if len({row.split for row in group}) > 1]
    texts = copies.read([row.text for group in divided for row in group])
    for group in divided:
        kept: list[_Row] = []
        for split, own in groupby(group, attrgetter("split")):
            others = [row for row in kept if row.split != split]
            fingerprints = Fingerprints.of(texts[row.text] for row in others)
            for row in own:
                if found := fingerprints.original_of(*texts[row.text]):
                    other = others[found.row]
                    detail = f"{found.share:.0%} in common with {other.document}, in {other.split}"
                    yield row.slot, row.place, detail
                else:
                    kept.append(row)


def _as_in_papyrus(work: Workspace) -> Iterator[_Leak]:
    """Find the rows whose abstract is also in a later split, as the Papyrus paper does."""
    return work.query(
        f"""SELECT slot, place, 'its text is also in a later split' FROM staying_rows
            WHERE place NOT NULL
            QUALIFY {_RANK_OF_SPLIT} < max({_RANK_OF_SPLIT}) OVER (PARTITION BY text)"""
    )


def _as_released(work: Workspace, languages: dict[str, tuple[str, ...]]) -> Iterator[_Leak]:
    return work.query(
        """SELECT slot, place, 'its text is also in another split' FROM staying_rows
           WHERE document || '#' || language IN (SELECT unnest($ids::TEXT[])) AND place NOT NULL""",
        ids=[f"{document}#{code}" for document in languages for code in languages[document]],
    )


def _in_outside_test_sets(
    work: Workspace, rows: Rows, outside: list[tuple[str, Example]]
) -> Iterator[_Duplicate]:
    fingerprints = Fingerprints.of((row.title, row.abstract) for _, row in outside)
    query = "SELECT slot, id FROM records SEMI JOIN rows USING (slot) WHERE reason IS NULL"
    pending = dict(work.query(query))
    for line in rows.read(list(pending), ("title", "abstract")):
        if line["slot"] in pending and (
            found := fingerprints.original_of(line["title"], line["abstract"])
        ):
            data, original = outside[found.row]
            detail = f"{found.share:.0%} in common with {original.id} in {PurePath(data).name}"
            yield pending.pop(line["slot"]), None, Reason.IN_OUTSIDE_TEST_SET, detail


def _read(work: Workspace, data: str) -> Iterator[Example]:
    path = work.corpus.resolve(data)
    try:
        is_path = path.exists() or data.count("/") != 1
        yield from stream_data(path if is_path else data, language="und", labelled=False)
    except KpcorpusError as error:
        raise type(error)(f"`exclude` in [build]: {error}") from error


def _drop(work: Workspace, duplicates: Iterator[_Duplicate]) -> None:
    work.insert("duplicates", duplicates)
    work.drop("FROM duplicates")
