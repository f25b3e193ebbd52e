"""Origins: for each record, the version in which the corpus first had its text.

Versions are taken in the order of their crawls, and each looks only at those before it. So nothing
that is crawled later can change an origin.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.reduce.duplicates import similarity_of
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD

# A shingle that so many documents have had is boilerplate. A rare one is hardly ever a note's.
CROWD, RARE = 50, 5
# Two texts are kin if they share this much of what is not boilerplate, or that much in rare
# shingles, which is what one abstract of three comes to.
MOST, PART = 0.7, 0.25
# A text under so many names is a placeholder, and says nothing of the abstracts that replace it.
PLACEHOLDER_NAMES = 20

# A `released` version had the split of its own name when the ledger left format 1, and keeps it.
# If no dataset told which those were, and in a paper's recipe, a version is `strict`: it has the
# split of its name unless it is what 0.1.0 would have dropped as a duplicate.
_TURNS = """
    INSERT INTO turns BY NAME
    WITH judged AS (
        SELECT versions.*, id, start, size,
            coalesce(released_split = coalesce(set_splits.split, split_by(name)), false)
                AS is_released,
            $follows_paper OR (since_crawl < 0 AND NOT EXISTS (FROM released)) AS is_strict,
            if(is_current, id IN (SELECT id FROM candidate_rows WHERE reason IS NULL), has_subjects)
                AS is_usable,
            if($follows_paper OR is_released, -9, since_crawl) AS batch,
            coalesce(set_splits.split ^@ 'test', false) AS is_listed_test
        FROM versions LEFT JOIN set_splits USING (source)
        LEFT JOIN (SELECT id, start, size, segment, position, ordinal, true AS is_current
                   FROM records) USING (segment, position, ordinal, is_current)
        WHERE versions.text NOT NULL
    )
    SELECT version, id, name, text, batch, is_released, is_strict, is_usable, segment, start, size,
        row_number() OVER (
            ORDER BY batch, NOT is_released, is_strict AND NOT is_usable, NOT is_listed_test,
                since_crawl, NOT has_subjects, first_crawl, name, text, locator, place, date
        ) AS turn
    FROM judged
"""
# Only the first version with a text is compared, and only by the shingles that another text has.
_SHINGLES = """
    CREATE TABLE first_turns AS
        SELECT turn, version FROM turns WHERE turn IN (SELECT min(turn) FROM turns GROUP BY text);
    CREATE VIEW shingles AS
        SELECT turn, len(sample) AS sampled, unnest(sample) AS shingle
        FROM samples JOIN first_turns USING (version);
    CREATE TABLE repeated AS SELECT shingle FROM shingles GROUP BY shingle HAVING count(*) > 1
"""
_HOLDERS = """
    CREATE TABLE shared_shingles AS
        SELECT turn, name, batch, sampled, shingle
        FROM shingles JOIN repeated USING (shingle) JOIN turns USING (turn);
    CREATE TABLE holders AS
        SELECT shingle, name, min(turn) AS turn, min(batch) AS batch
        FROM shared_shingles GROUP BY shingle, name
"""
_KIN = f"""
    INSERT INTO kin
    WITH crowds AS (
        SELECT shingle, batch, sum(count(*)) OVER (PARTITION BY shingle ORDER BY batch) AS crowd
        FROM holders GROUP BY shingle, batch
    ), weighed AS (
        SELECT turn, shingle, sampled, crowd,
            sampled - count(*) FILTER (crowd >= {CROWD}) OVER (PARTITION BY turn) AS telling
        FROM shared_shingles ASOF JOIN crowds USING (shingle, batch)
    )
    SELECT own.turn, max(other.turn) AS other, count(*) / sampled AS share
    FROM (FROM weighed WHERE crowd < {CROWD}) own
    JOIN holders other ON own.shingle = other.shingle AND other.turn < own.turn
    GROUP BY own.turn, other.name, sampled, telling
    HAVING count(*) >= greatest({MOST} * telling, 2)
        OR count(*) FILTER (crowd < {RARE}) >= greatest({PART} * sampled, 2)
"""
# Most versions have nothing to do with any other, and are their own origins.
_INVOLVED = """
    SELECT turn, name, text, is_released, is_strict, is_usable, segment, start, size, kin
    FROM turns LEFT JOIN (
        SELECT turn, list((other, share) ORDER BY share DESC, other) AS kin FROM kin GROUP BY turn
    ) USING (turn)
    WHERE kin NOT NULL OR turn IN (SELECT other FROM kin)
        OR text IN (SELECT text FROM turns GROUP BY text HAVING count(*) > 1)
        OR name IN (SELECT name FROM turns GROUP BY name HAVING count(*) > 1)
    ORDER BY turn
"""


class _Version(NamedTuple):
    turn: int
    name: str
    text: int
    is_released: bool
    is_strict: bool
    is_usable: bool
    segment: int
    start: int | None  # of its candidate, if it is current and has one
    size: int
    kin: list[tuple[int, float]] | None  # earlier turns with their shares, the closest first


def find_origins(work: Workspace, mapped: Mapped) -> None:
    """Fill `origins`, for the turns that are not their own."""
    work.execute(_TURNS, follows_paper=work.recipe.follows_paper)
    if work.recipe.duplicates == "across-splits":  # which is about copies in different splits
        return
    work.execute(_SHINGLES)
    if work.count("SELECT count(*) FROM repeated"):
        work.execute(_HOLDERS)
        work.execute(_KIN)
    elif not work.count(
        "SELECT 2 * count(*) - count(DISTINCT name) - count(DISTINCT text) FROM turns"
    ):
        return
    least = NEAR_DUPLICATE_JACCARD if work.recipe.duplicates == "near" else 1
    past = _Past(mapped, least)
    work.insert("origins", past.follow(map(_Version._make, work.query(_INVOLVED))))


@dataclass
class _Past:
    mapped: Mapped
    least_similarity: float  # of a duplicate
    versions: dict[int, _Version] = field(default_factory=dict)  # by turn
    origins: dict[int, int] = field(default_factory=dict)
    first_with_text: dict[int, _Version] = field(default_factory=dict)
    last_with_name: dict[str, _Version] = field(default_factory=dict)
    names_of_text: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))

    def follow(self, versions: Iterator[_Version]) -> Iterator[tuple[int, int]]:
        for version in versions:
            if parent := self._parent_of(version):
                self.origins[version.turn] = self.origins.get(parent.turn, parent.turn)
                yield version.turn, self.origins[version.turn]
            self._remember(version)

    def _parent_of(self, version: _Version) -> _Version | None:
        """One with the same text, else one with much of it, else the document as it last was."""
        if version.is_released:
            return None
        same = self.first_with_text.get(version.text)
        if same and (same.is_usable or not version.is_strict):
            return same
        kin = [
            self.versions[turn]
            for turn, share in version.kin or ()
            if not version.is_strict or self._is_duplicate(version, self.versions[turn], share)
        ]
        last = self.last_with_name.get(version.name)
        own = [
            other for other in kin if last and (other.text == last.text or other.name == last.name)
        ]
        return next(iter(own + kin), last)

    def _is_duplicate(self, version: _Version, other: _Version, share: float) -> bool:
        """As 0.1.0 judged it: on the cleaned texts, as long as both are there."""
        if not other.is_usable:
            return False
        if version.start is None or other.start is None:
            return share >= self.least_similarity
        places = ((self.mapped[one.segment], one.start or 0, one.size) for one in (version, other))
        return other.turn not in self.origins and similarity_of(*places) >= self.least_similarity

    def _remember(self, version: _Version) -> None:
        self.versions[version.turn] = version
        self.first_with_text.setdefault(version.text, version)
        names = self.names_of_text[version.text]
        if len(names) < PLACEHOLDER_NAMES or version.name in names or version.is_released:
            names.add(version.name)
            self.last_with_name[version.name] = version
