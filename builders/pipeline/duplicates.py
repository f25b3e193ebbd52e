"""Duplicates: of one name, DOI or text one document stays, and no row leaks into a test set.

`Copies` finds the pairs of abstracts that the leak check takes for one text. Shared keys only
propose a pair, which is then compared in full. So unlike texts are never merged, but a small part
of a much longer text can be missed, and translations and paraphrases are not found. The pairs are
cached, so that an update searches for few texts.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter, itemgetter
from pathlib import PurePath
from typing import NamedTuple

import pyarrow as pa

from kpcorpus.builders.pipeline.cache import CacheFile
from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.splits import IN_OTHER_SPLIT
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import stream_data
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Reason
from kpcorpus.text.copies import SEARCH_KEYS, Fingerprints, share_of_copy
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD, jaccard, shingles
from kpcorpus.text.matching import tokens

Titled = tuple[str, str]  # a title and an abstract
_Duplicate = tuple[int, int | None, Reason, str]  # a line of the table `duplicates`
_Leak = tuple[int, int, str]  # a row's slot and place, and why it goes

# Texts from one template share keys by the thousand. To keep the work linear, a key that more than
# so many have pairs each only with the first, and a text is compared with so many of its group.
_FEW_TEXTS, _COMPARISONS = 8, 30
_PAIRS_AT_ONCE = 20_000

_PAIR = pa.struct({"other": pa.uint64(), "jaccard": pa.float64(), "share": pa.float64()})
_SEARCHED = pa.schema({"titled_text": pa.uint64(), "pairs": pa.list_(_PAIR)})
# A text is searched for again if it has lost a copy, through which it may have been tied to others.
_TEXTS = f"""
    CREATE TABLE texts AS
        SELECT text, unnest(first), false AS is_new FROM (
            SELECT text, arg_min({{'titled_text': titled_text, 'slot': slot, 'place': place,
                'shingles': shingles, 'seen': id * 256 + place}}, id * 256 + place) AS first
            FROM rows JOIN records USING (slot) WHERE place NOT NULL
                AND coalesce(records.reason, '') NOT IN ('{Reason.DUPLICATE}', '{Reason.DELETED}')
            GROUP BY text
        );
    CREATE TABLE earlier AS
        SELECT titled_text, unnest(pairs, recursive := true) FROM searched WHERE len(pairs) > 0;
    UPDATE texts SET is_new = true WHERE titled_text NOT IN (SELECT titled_text FROM searched)
        OR titled_text IN (SELECT earlier.titled_text FROM earlier
                           ANTI JOIN texts ON texts.titled_text = other);
    CREATE TABLE copies AS SELECT one.text, two.text AS other, jaccard, share FROM earlier
        JOIN texts one USING (titled_text) JOIN texts two ON two.titled_text = earlier.other
        WHERE NOT (one.is_new OR two.is_new)
"""
_TO_CACHE = """
    SELECT titled_text, pairs FROM texts LEFT JOIN (
        SELECT copies.text,
            list({'other': titled_text, 'jaccard': jaccard, 'share': share}) AS pairs
        FROM copies JOIN texts ON texts.text = other GROUP BY copies.text
    ) USING (text)
"""
# A copy shares about 70% of the keys that both samples reach, some of which may be common ones.
_PROPOSED = f"""
    WITH keys AS NOT MATERIALIZED (SELECT slot, place, unnest(keys) AS key FROM cached_rows),
    holders AS (
        SELECT key, seen, count(*) OVER same AS holding, min(seen) OVER same AS first
        FROM (FROM keys WHERE key IN ({{wanted}})) JOIN texts USING (slot, place)
        WINDOW same AS (PARTITION BY key) QUALIFY holding > 1
    ), shared AS (
        SELECT seen, other, count(*) AS hits FROM (
            SELECT seen, first AS other FROM holders WHERE seen != first
            UNION ALL SELECT own.seen, earlier.seen
            FROM (FROM holders WHERE holding BETWEEN 3 AND {_FEW_TEXTS} AND seen != first) own
            JOIN (FROM holders WHERE holding BETWEEN 3 AND {_FEW_TEXTS} AND seen != first) earlier
                ON own.key = earlier.key AND earlier.seen < own.seen
        ) GROUP BY ALL HAVING count(*) > 1
    ), described AS (
        SELECT *, coalesce(common_keys, 0) AS common FROM texts LEFT JOIN (
            SELECT seen, count(*) AS common_keys FROM holders WHERE holding > {_FEW_TEXTS}
            GROUP BY seen
        ) USING (seen)
    )
    SELECT text, other FROM (
        SELECT one.text, two.text AS other, hits, least(one.common, two.common) AS common,
            least(one.shingles, two.shingles)
                * least(1, {SEARCH_KEYS} / greatest(one.shingles, two.shingles))
                AS reach, two.slot
        FROM shared JOIN described one USING (seen) JOIN described two ON two.seen = shared.other
        WHERE one.is_new OR two.is_new
    ) WHERE hits >= 0.3 * reach OR hits + common >= 0.6 * reach ORDER BY slot
"""
_OF_NEW_TEXTS = """
    SELECT unnest(keys) FROM cached_rows
    SEMI JOIN (FROM texts WHERE is_new) USING (slot, place)
"""
_REPEATED = "SELECT key FROM keys GROUP BY ALL HAVING count(*) > 1"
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


class Likeness(NamedTuple):
    jaccard: float  # of the abstracts' shingles
    share: float  # of the shorter text that is in the longer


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


class Copies:
    """The table `copies` has each pair in both orders, by the fingerprints of the abstracts."""

    def __init__(self, work: Workspace, rows: Rows) -> None:
        self._work, self._rows = work, rows
        self.file = CacheFile.of(work.corpus, "copies")
        work.view_files("searched", _SEARCHED, [self.file.path] * self.file.is_whole())
        work.execute(_TEXTS)
        if work.release or (work.recipe.follows_paper and work.recipe.duplicates != "near"):
            work.execute("TRUNCATE copies")
        elif new := work.count("SELECT count_if(is_new) FROM texts"):
            is_few = 4 * new < work.count("SELECT count(*) FROM texts")
            proposed = work.query(_PROPOSED.format(wanted=_OF_NEW_TEXTS if is_few else _REPEATED))
            self._confirm(proposed, share_of_copy)
            self._confirm(self._within_large_groups(), lambda *_: 0)  # duplicates alone
            self.file.write(work.database.sql(_TO_CACHE).to_arrow_table().cast(_SEARCHED))

    def pairs(self) -> dict[int, dict[int, Likeness]]:
        pairs: dict[int, dict[int, Likeness]] = defaultdict(dict)
        for text, other, *likeness in self._work.query("FROM copies ORDER BY ALL"):
            pairs[text][other] = Likeness(*likeness)
        return dict(pairs)

    def groups(self) -> Iterator[set[int]]:
        """Group the texts that chains of copies tie together."""
        pairs, seen = self.pairs(), set[int]()
        for first in pairs:
            group, pending = set[int](), {first} - seen
            while pending:
                group |= pending
                pending = {other for text in pending for other in pairs[text]} - group
            seen |= group
            yield from [group] * bool(group)

    def read(self, texts: Collection[int]) -> dict[int, Titled]:
        """Read texts by their fingerprints, each with the title of the first row that has it."""
        query = """SELECT (slot, place), text FROM texts
                   WHERE text IN (SELECT unnest($texts::UBIGINT[]))"""
        wanted = dict(self._work.query(query, texts=list(texts)))
        lines = self._rows.read((slot for slot, _ in wanted), ("title", "abstract"), revised=False)
        return {
            wanted[place]: (line["title"], line["abstract"])
            for line in lines
            if (place := (line["slot"], line["place"])) in wanted
        }

    def _within_large_groups(self) -> Iterator[tuple[int, int]]:
        """Pair the texts of a large group with more than its first, which a filter may drop."""
        query = "SELECT text, (seen, is_new) FROM texts SEMI JOIN copies USING (text)"
        order, pairs = dict(self._work.query(query)), self.pairs()
        for group in self.groups():
            texts = sorted(group, key=order.__getitem__) if len(group) > _FEW_TEXTS else []
            for number, text in enumerate(texts):
                for other in texts[: min(number, _COMPARISONS)]:
                    if other not in pairs[text] and (order[text][1] or order[other][1]):
                        yield text, other

    def _confirm(
        self, proposed: Iterator[tuple[int, int]], share_of: Callable[[Titled, Titled], float]
    ) -> None:
        while batch := list(islice(proposed, _PAIRS_AT_ONCE)):
            texts, found = self.read({text for pair in batch for text in pair}), []
            for one, two in batch:
                alike = jaccard(_shingles(texts[one][1]), _shingles(texts[two][1]))
                is_duplicate = alike >= NEAR_DUPLICATE_JACCARD
                if share := alike if is_duplicate else share_of(texts[one], texts[two]):
                    found += [(one, two, alike, share), (two, one, alike, share)]
            self._work.insert("copies", found)


@lru_cache(maxsize=256)
def _shingles(abstract: str) -> frozenset[str]:
    return frozenset(shingles(tokens(abstract)))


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
