"""Copies: the pairs of abstracts that the leak check takes for one text.

Splits, duplicates and the removal of leaked rows all work from them. Shared keys only propose a
pair, which is then compared in full. The pairs are cached, so an update searches for few texts.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import pyarrow as pa

from kpcorpus.builders.pipeline.cache import CacheFile
from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason
from kpcorpus.text.copies import SEARCH_KEYS, share_of_copy
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD, jaccard, shingles
from kpcorpus.text.matching import tokens

Owner = TypeVar("Owner")

# Texts from one template share keys by the thousand. To keep the work linear, a key that more than
# so many have pairs each only with the first, and a text is compared with so many of such a group.
_FEW_TEXTS, _COMPARISONS = 8, 30
_PAIRS_AT_ONCE = 20_000

_PAIR = pa.struct({"other": pa.uint64(), "jaccard": pa.float64(), "share": pa.float64()})
_SEARCHED = pa.schema({"titled_text": pa.uint64(), "pairs": pa.list_(_PAIR)})
# A text is searched for again if it has lost a copy, through which it may have been tied to others.
_TEXTS = f"""
    CREATE TABLE texts AS
        SELECT text, unnest(first), false AS is_new FROM (
            SELECT text, arg_min({{'titled_text': titled_text, 'file': file, 'slot': slot,
                'place': place, 'runs': runs, 'turn': id * 256 + place}}, id * 256 + place) AS first
            FROM rows JOIN records USING (slot) WHERE place NOT NULL
                AND coalesce(records.reason, '') NOT IN ('{Reason.DUPLICATE}', '{Reason.DELETED}')
            GROUP BY text
        );
    CREATE TABLE pairs AS SELECT titled_text, unnest(pairs, recursive := true) FROM searched
        WHERE len(pairs) > 0;
    UPDATE texts SET is_new = true WHERE titled_text NOT IN (SELECT titled_text FROM searched)
        OR titled_text IN (SELECT titled_text FROM pairs
            WHERE other NOT IN (SELECT titled_text FROM texts));
    DELETE FROM pairs WHERE titled_text NOT IN (SELECT titled_text FROM texts WHERE NOT is_new)
        OR other NOT IN (SELECT titled_text FROM texts WHERE NOT is_new);
    CREATE VIEW copies AS SELECT one.text, two.text AS other, jaccard, share FROM pairs
        JOIN texts one USING (titled_text) JOIN texts two ON two.titled_text = pairs.other
"""
# A copy shares about 70% of the keys that both samples reach, or fewer if its title is another.
_PROPOSED = f"""
    WITH keys AS NOT MATERIALIZED (SELECT slot, place, unnest(keys) AS key FROM cached_rows),
    holders AS (
        SELECT key, turn, count(*) OVER same AS holding, min(turn) OVER same AS first
        FROM (FROM keys WHERE key IN ({{wanted}})) JOIN texts USING (slot, place)
        WINDOW same AS (PARTITION BY key) QUALIFY holding > 1
    ), shared AS (
        SELECT turn, other, count(*) AS hits FROM (
            SELECT turn, first AS other FROM holders WHERE turn != first
            UNION ALL SELECT own.turn, earlier.turn
            FROM (FROM holders WHERE holding BETWEEN 3 AND {_FEW_TEXTS} AND turn != first) own
            JOIN (FROM holders WHERE holding BETWEEN 3 AND {_FEW_TEXTS} AND turn != first) earlier
                ON own.key = earlier.key AND earlier.turn < own.turn
        ) GROUP BY ALL HAVING count(*) > 1
    ), described AS (
        SELECT *, coalesce(crowded, 0) AS common FROM texts LEFT JOIN (
            SELECT turn, count(*) AS crowded FROM holders WHERE holding > {_FEW_TEXTS} GROUP BY turn
        ) USING (turn)
    )
    SELECT titled, other_titled, text, other_text FROM (
        SELECT one.titled_text AS titled, two.titled_text AS other_titled, one.text, hits,
            two.text AS other_text, least(one.common, two.common) AS common, [two.file,
                one.file] AS files,
            least(one.runs, two.runs) * least(1,
                {SEARCH_KEYS} / greatest(one.runs, two.runs)) AS reach
        FROM shared JOIN described one USING (turn) JOIN described two ON two.turn = other
        WHERE one.is_new OR two.is_new
    ) WHERE hits >= 0.2 * reach OR hits + common >= 0.6 * reach ORDER BY files
"""
_OF_NEW_TEXTS = "SELECT key FROM keys SEMI JOIN (FROM texts WHERE is_new) USING (slot, place)"
_REPEATED = "SELECT key FROM keys GROUP BY ALL HAVING count(*) > 1"


class Likeness(NamedTuple):
    jaccard: float  # of the abstracts' shingles
    share: float  # of the shorter text that is in the longer; 0 if they are no copies


_SAME = Likeness(1, 1)


class Copies:
    """The view `copies` has each pair in both orders, by the fingerprints of the abstracts."""

    def __init__(self, work: Workspace, rows: Rows) -> None:
        self._work, self._rows = work, rows
        self.file = CacheFile.of(work.corpus, "copies")
        work.view_files("searched", _SEARCHED, [self.file.path] * self.file.is_whole())
        work.execute(_TEXTS)
        if work.release or (work.recipe.follows_paper and work.recipe.duplicates != "near"):
            work.execute("TRUNCATE pairs")
        elif new := work.count("SELECT count_if(is_new) FROM texts"):
            is_few = 4 * new < work.count("SELECT count(*) FROM texts")
            proposed = work.query(_PROPOSED.format(wanted=_OF_NEW_TEXTS if is_few else _REPEATED))
            while batch := list(islice(proposed, _PAIRS_AT_ONCE)):
                work.insert("pairs", self._confirmed(batch))
            self._save()

    @cached_property
    def pairs(self) -> dict[int, dict[int, Likeness]]:
        pairs: dict[int, dict[int, Likeness]] = defaultdict(dict)
        for text, other, *likeness in self._work.query("FROM copies ORDER BY ALL"):
            pairs[text][other] = Likeness(*likeness)
        return dict(pairs)

    @cached_property
    def large_groups(self) -> dict[int, int]:
        """For each text of a group too large for all its pairs to be known, the group's first."""
        groups: dict[int, int] = {}
        seen: set[int] = set()
        for first in self.pairs:
            group, pending = set(), {first} - seen
            while pending:
                group |= pending
                pending = {other for text in pending for other in self.pairs[text]} - group
            seen |= group
            groups |= dict.fromkeys(group if len(group) > _FEW_TEXTS else (), first)
        return groups

    def compare(self, text: int, other: int) -> Likeness:
        """Two texts of a large group."""
        return _likeness(self._of_large_groups[text], self._of_large_groups[other])

    @cached_property
    def _of_large_groups(self) -> dict[int, tuple[str, str]]:
        return self._read(self.large_groups)

    def _confirmed(self, batch: list[tuple[int, int, int, int]]) -> Iterator[tuple[object, ...]]:
        texts = self._read({text for *_, one, two in batch for text in (one, two)})
        for titled, other_titled, one, two in batch:
            if (likeness := _likeness(texts[one], texts[two])).share:
                yield from ((titled, other_titled, *likeness), (other_titled, titled, *likeness))

    def _read(self, texts: Collection[int]) -> dict[int, tuple[str, str]]:
        """The title and the abstract of each."""
        query = """SELECT file, slot, place, text FROM texts
                   WHERE text IN (SELECT unnest($texts::UBIGINT[]))"""
        wanted = list(self._work.query(query, texts=list(texts)))
        by_place = {(slot, place): text for _, slot, place, text in wanted}
        return {
            by_place[place]: (line["title"], line["abstract"])
            for line in self._rows.read((each[:2] for each in wanted), ("title", "abstract"))
            if (place := (line["slot"], line["place"])) in by_place
        }

    def _save(self) -> None:
        query = """SELECT titled_text, pairs FROM texts LEFT JOIN (
                       SELECT titled_text, list({'other': other, 'jaccard': jaccard,
                           'share': share}) AS pairs
                       FROM pairs GROUP BY titled_text
                   ) USING (titled_text)"""
        self.file.write(self._work.database.sql(query).to_arrow_table().cast(_SEARCHED))


class Kept(Generic[Owner]):
    """The texts that stay so far, each with the first document that has it."""

    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._owners: dict[int, Owner] = {}
        self._in_group: defaultdict[int, list[int]] = defaultdict(list)

    def add(self, text: int, owner: Owner) -> None:
        group = self._copies.large_groups.get(text)
        if group and text not in self._owners and len(self._in_group[group]) < _COMPARISONS:
            self._in_group[group].append(text)
        self._owners.setdefault(text, owner)

    def copies_of(self, text: int) -> Iterator[tuple[Likeness, Owner]]:
        found = {text: _SAME} | self._copies.pairs.get(text, {})
        if group := self._copies.large_groups.get(text):
            others = (other for other in self._in_group[group] if other not in found)
            found |= {other: self._copies.compare(text, other) for other in others}
        for other, likeness in found.items():
            if likeness.share and other in self._owners:
                yield likeness, self._owners[other]


def _likeness(one: tuple[str, str], other: tuple[str, str]) -> Likeness:
    alike = jaccard(_shingles(one[1]), _shingles(other[1]))
    return Likeness(alike, alike if alike >= NEAR_DUPLICATE_JACCARD else share_of_copy(one, other))


@lru_cache(maxsize=256)
def _shingles(abstract: str) -> frozenset[str]:
    return frozenset(shingles(tokens(abstract)))
