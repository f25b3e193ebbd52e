"""Learn: the traits of all current records are tallied, and the table `habits` is filled."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from kpcorpus.builders.cleaning.habits.learning import learn
from kpcorpus.builders.cleaning.habits.traits import (
    KINDS,
    MIN_RECORDS,
    Kind,
    Tallies,
    Tally,
    trait_fingerprint,
)
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.habits import Habit
from kpcorpus.config.sources import Source
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.release import REFUSED, ReleasedHabits
from kpcorpus.dataset.stats import HabitStats
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

MAX_RECURRING = 20_000  # traits of one kind in one group; the less frequent count as rare
_LISTED = 200  # findings of one habit in stats.json

# Each document counts once, as it is now, so the habits do not depend on the crawls' history.
_USES = """
    CREATE TABLE counted AS
        SELECT segment, position, ordinal FROM versions
        SEMI JOIN (FROM parsed WHERE len(traits) > 0) USING (segment, position, ordinal)
        WHERE is_current
        QUALIFY 1 = row_number() OVER (PARTITION BY name ORDER BY first_crawl, locator, ordinal);
    CREATE VIEW counted_records AS FROM parsed SEMI JOIN counted USING (segment, position, ordinal);
    CREATE VIEW uses AS
        SELECT source, publisher, unnest(traits) AS trait, unnest(kinds) AS kind,
            unnest(signs) AS signs, unnest(texts) AS text
        FROM counted_records
"""
# Most traits occur once, and counting by one number first takes the least memory for them.
_RECURRING = f"""
    CREATE TABLE recurring AS
        SELECT source, publisher, trait FROM uses
        WHERE trait IN (SELECT trait FROM uses GROUP BY trait HAVING count(*) >= {MIN_RECORDS})
        GROUP BY source, publisher, kind, trait
        HAVING count(*) >= {MIN_RECORDS}
        QUALIFY {MAX_RECURRING} >= row_number() OVER (
            PARTITION BY source, publisher, kind ORDER BY count(*) DESC, trait
        )
"""
# A line without a trait counts the rare ones, and a line without signs the records.
_TALLIES = """
    SELECT source, publisher, kind, recurring.trait, signs, count(*) AS records,
        min(text) FILTER (recurring.trait NOT NULL) AS text
    FROM uses LEFT JOIN recurring USING (source, publisher, trait)
    GROUP BY source, publisher, kind, recurring.trait, signs
    UNION ALL BY NAME
    SELECT source, publisher, kind, count(*) AS records
    FROM (SELECT source, publisher, unnest(list_distinct(kinds)) AS kind FROM counted_records)
    GROUP BY ALL
    ORDER BY source, publisher, kind, trait, records DESC, signs
"""


def learn_habits(work: Workspace) -> None:
    work.execute(_USES)
    released = work.release.sources if work.release else ()
    carried = {source.name: source.habits for source in released if source.habits is not None}
    work.insert("habits", _findings(work, carried))
    work.insert("rulings", _rulings(work, carried))
    if work.count("SELECT count(*) FROM rulings"):
        _apply_rulings(work)
    for source, habit, count in work.query(
        "SELECT source, habit, count(*) FROM habits WHERE habit NOT NULL GROUP BY ALL ORDER BY ALL"
    ):
        _log.info("%s: %d %s found.", source, count, habit)


def _findings(work: Workspace, carried: dict[str, ReleasedHabits]) -> Iterator[tuple[object, ...]]:
    """A release's habits are not learned again, since only some of its records may come back."""
    sources = {source.name: source for source in work.corpus.settings.sources}
    if not work.recipe.learns_habits or sources.keys() <= carried.keys():
        return
    work.execute(_RECURRING)
    for (name, publisher), lines in groupby(work.query(_TALLIES), itemgetter(0, 1)):
        seen = set()
        for habit, tally in () if name in carried else learn(_tallies(lines)):
            trait = trait_fingerprint(KINDS[habit], tally.text)
            if trait not in seen and is_learned(work, sources[name], habit):
                yield name, publisher, trait, habit, tally.text, tally.records
            seen.add(trait)


def is_learned(work: Workspace, source: Source, habit: Habit) -> bool:
    if habit == Habit.SITE_LABELS and (
        work.release or not work.recipe.site_labels or source.ignore_keyphrases is not None
    ):
        return False
    return source.habits.learns(habit)


def _tallies(
    lines: Iterator[tuple[str, str, int, int | None, int | None, int, str]],
) -> dict[Kind, Tallies]:
    found = {kind: Tallies() for kind in Kind}
    for (kind, trait), own in groupby(lines, itemgetter(2, 3)):
        tallies, tally = found[Kind(kind)], None
        for *_, signs, records, text in own:
            if signs is None:
                tallies.records = records
            elif trait is None:
                tallies.rare.by_signs[signs] = records
            elif tally is None:
                tallies.recurring.append(tally := Tally(text, Counter({signs: records})))
            else:
                tally.by_signs[signs] = records
    return found


def _rulings(work: Workspace, carried: dict[str, ReleasedHabits]) -> Iterator[tuple[object, ...]]:
    for source in work.corpus.settings.sources:
        for habit, value, holds in source.habits.rulings():
            text = value if habit == Habit.SEPARATORS else normalise(value)
            cases = {
                trait_fingerprint(KINDS[habit], case) for case in (text.lower(), text.capitalize())
            }
            yield from ((source.name, None, trait, habit, holds, value) for trait in cases)
    for name, by_publisher in carried.items():
        for publisher, habits in by_publisher.items():
            for kind, traits in habits.items():
                for trait in traits:
                    yield name, publisher, int(trait, 16), kind, kind != REFUSED, None


def _apply_rulings(work: Workspace) -> None:
    work.execute(
        """DELETE FROM habits WHERE (source, trait) IN (SELECT (source, trait) FROM rulings);
           INSERT INTO habits
           SELECT source, used.publisher, trait, min(habit) FILTER (holds), min(text), min(records)
           FROM rulings JOIN (
               SELECT source, publisher, trait, min(text) AS text, count(*) AS records
               FROM uses SEMI JOIN rulings USING (source, trait) GROUP BY ALL
           ) used USING (source, trait)
           WHERE used.publisher = coalesce(rulings.publisher, used.publisher)
           GROUP BY ALL"""
    )


def habit_stats(
    work: Workspace, credentials: Credentials
) -> defaultdict[str, dict[str, list[HabitStats]]]:
    """Each source's findings by habit, the most frequent first."""
    found: defaultdict[str, dict[str, list[HabitStats]]] = defaultdict(dict)
    for source, habit, text, records, publisher in work.query(
        f"""SELECT source, habit, text, records, nullif(publisher, '') FROM habits
            WHERE habit NOT NULL
            QUALIFY {_LISTED} >= row_number() OVER (
                PARTITION BY source, habit ORDER BY records DESC, publisher, text
            ) ORDER BY list_position($habits, habit), records DESC, publisher, text""",
        habits=[habit.value for habit in Habit],
    ):
        value = credentials.removed_from(text)
        finding = HabitStats(value=value, records=records, publisher=publisher)
        found[source].setdefault(habit, []).append(finding)
    return found


def released_habits(work: Workspace) -> defaultdict[str, ReleasedHabits]:
    released: defaultdict[str, ReleasedHabits] = defaultdict(dict)
    for source, publisher, habit, traits in work.query(
        """SELECT source, publisher, habit, list(trait ORDER BY trait) FROM habits
           GROUP BY ALL ORDER BY publisher, habit"""
    ):
        fingerprints = tuple(f"{trait:016x}" for trait in traits)
        released[source].setdefault(publisher, {})[habit or REFUSED] = fingerprints
    return released
