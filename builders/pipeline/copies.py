"""Copies: the pairs of abstracts that the leak check takes for one text.

Shared keys only propose a pair, which is then compared in full. So unlike texts are never merged,
but a small part of a much longer text can be missed, and translations and paraphrases are not
found. The pairs are cached, so that an update searches for few texts.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from kpcorpus.builders.pipeline.cache import CacheFile
from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason
from kpcorpus.text.copies import SEARCH_KEYS, share_of_copy
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD, jaccard, shingles
from kpcorpus.text.matching import tokens

Titled = tuple[str, str]  # a title and an abstract

# Texts from one template share keys by the thousand. To keep the work linear, a key that more than
# so many have pairs each only with the first, and a text is compared with so many of its group.
_FEW_TEXTS, _COMPARISONS = 8, 30
# A batch's texts lie all over the cache, so that reading them is the dear part of a large corpus.
_TEXTS_AT_ONCE, _PAIRS_AT_ONCE = 30_000, 200_000
_PAIRS_IN_TASK, _LIGHT_PAIRS = 100, 5_000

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


class Likeness(NamedTuple):
    jaccard: float  # of the abstracts' shingles
    share: float  # of the shorter text that is in the longer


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
            self._confirm(proposed, in_part=True)
            self._confirm(self._within_large_groups(), in_part=False)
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

    def _confirm(self, proposed: Iterator[tuple[int, int]], *, in_part: bool) -> None:
        while batch := list(_next_batch(proposed)):
            texts = self.read({text for pair in batch for text in pair})
            pairs = [(one, two, texts[one], texts[two]) for one, two in batch]
            tasks = [pairs[at : at + _PAIRS_IN_TASK] for at in range(0, len(pairs), _PAIRS_IN_TASK)]
            is_light = len(pairs) < _LIGHT_PAIRS
            found = self._work.workers.run(
                "Comparing texts", partial(_compared, in_part), tasks, is_light=is_light
            )
            self._work.insert("copies", chain(*found))


def _next_batch(pairs: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    texts: set[int] = set()
    for pair in islice(pairs, _PAIRS_AT_ONCE):
        yield pair
        texts.update(pair)
        if len(texts) >= _TEXTS_AT_ONCE:
            return


def _compared(
    in_part: bool, pairs: list[tuple[int, int, Titled, Titled]]
) -> list[tuple[int, int, float, float]]:
    """Give the lines of `copies` for near duplicates and, if `in_part`, for other copies too."""
    found = []
    for one, two, first, second in pairs:
        alike = jaccard(_shingles(first[1]), _shingles(second[1]))
        is_duplicate = alike >= NEAR_DUPLICATE_JACCARD
        if share := alike if is_duplicate else in_part and share_of_copy(first, second):
            found += [(one, two, alike, share), (two, one, alike, share)]
    return found


@lru_cache(maxsize=256)
def _shingles(abstract: str) -> frozenset[str]:
    return frozenset(shingles(tokens(abstract)))
