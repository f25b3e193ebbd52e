"""Learn: each source's habits and site labels, from a sample of its records.

They are kept in raw/, and stay as they are until a good part of the source is new. So a night's
records change no row of the older ones.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec
import pyarrow as pa

from kpcorpus.builders.cleaning.habits.learning import group_of, learn, traits_of
from kpcorpus.builders.cleaning.habits.traits import (
    KINDS,
    MIN_RECORDS,
    Habits,
    Kind,
    Tallies,
    Tally,
    Trait,
    trait_fingerprint,
)
from kpcorpus.builders.cleaning.judge import EVERY_LIST
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.pipeline.cache import (
    code_digest,
    digest_of,
    how_it_is_read,
    parquet_of,
    read_json,
)
from kpcorpus.builders.pipeline.parse import ParsedSegment, Place
from kpcorpus.builders.pipeline.workspace import Workspace, table_of
from kpcorpus.config.habits import Habit
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.release import REFUSED, ReleasedHabits, ReleasedSource
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_file
from kpcorpus.records import Record
from kpcorpus.text.fingerprints import label_fingerprint

_log = get_logger(__name__)

HABITS_FILE = "habits.json"
SAMPLE_RECORDS = 3_000  # of one source, or of one publisher or repository in it
_SETTLED_RECORDS = 200  # with fewer, each record can teach something, and learning is quick
_SETTLED_SHARE = 0.25  # of the records, that may come, change or go before it is done again

_TRAITS = pa.schema(
    {"source": pa.string(), "publisher": pa.string(), "record": pa.int64(), "trait": pa.uint64(),
     "kind": pa.uint8(), "text": pa.string(), "signs": pa.uint16()}
)  # fmt: skip
# Each document counts once, as it is now.
_GROUPS = """
    CREATE VIEW learned_from AS FROM versions WHERE is_current AND publisher NOT NULL;
    SELECT source, publisher, bit_xor(version), list((crawl, records)) FROM (
        SELECT source, publisher, crawl, count(*) AS records, bit_xor(version) AS version
        FROM learned_from GROUP BY ALL
    ) GROUP BY ALL ORDER BY source, publisher
"""
_SAMPLE = """
    SELECT slot >> 32, list((position, ordinal)) FROM (
        FROM (
            FROM learned_from SEMI JOIN unlearned USING (source, publisher)
            QUALIFY 1 = row_number() OVER (PARTITION BY name ORDER BY first_crawl, locator, ordinal)
        ) QUALIFY $size >= row_number() OVER (PARTITION BY source, publisher ORDER BY hash_of(name))
    ) GROUP BY ALL ORDER BY count(*) DESC
"""
# A line without a trait counts the rare ones, and a line without signs the records.
_TALLIES = f"""
    WITH recurring AS (
        SELECT source, publisher, trait FROM traits GROUP BY source, publisher, trait, kind
        HAVING count(*) >= {MIN_RECORDS} OR kind = {Kind.LIST}  -- the judge reads each list
    )
    SELECT source, publisher, kind, recurring.trait, signs, count(*) AS records,
        min(text) FILTER (recurring.trait NOT NULL) AS text
    FROM traits LEFT JOIN recurring USING (source, publisher, trait)
    GROUP BY source, publisher, kind, recurring.trait, signs
    UNION ALL BY NAME
    SELECT source, publisher, kind, count(DISTINCT record) AS records
    FROM traits GROUP BY ALL
    ORDER BY source, publisher, kind, trait, records DESC, signs
"""


class Finding(msgspec.Struct, array_like=True, frozen=True):
    habit: Habit | None  # None where the settings say that the trait is none
    text: str
    records: int  # of the sample, that show it


class Lesson(msgspec.Struct):
    """What was learned of a source, or of one publisher in it, and from what."""

    setup: str  # a digest of the code and the settings
    versions: int  # a digest of its records
    records: int
    last_crawl: int
    findings: dict[int, Finding] = {}  # by the trait's fingerprint

    def still_holds(self, now: "Lesson", records_by_crawl: Iterable[tuple[int, int]]) -> bool:
        if self.setup != now.setup or self.records < _SETTLED_RECORDS:
            return (self.setup, self.versions) == (now.setup, now.versions)
        new = sum(records for crawl, records in records_by_crawl if crawl > self.last_crawl)
        gone = abs(self.records - (now.records - new))
        return max(new, gone) <= _SETTLED_SHARE * self.records


Lessons = dict[str, dict[str, Lesson]]  # by source and publisher


@dataclass(frozen=True)
class SourceHabits:
    """The habits of one source: those that were learned, and those that its settings declare."""

    source: Source
    lessons: dict[str, Lesson]  # by publisher, or under "" for the source as a whole
    found: dict[str, dict[int, Habit | None]]  # likewise, and then by the trait's fingerprint
    site_labels: frozenset[int]  # their fingerprints, with those of `ignore_keyphrases`

    def of(self, publisher: str) -> Habits:
        return Habits(self.found.get(publisher, {}), self.source.ignore_patterns)

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """List the habits that some record shows, each after its publisher."""
        for publisher, lesson in self.lessons.items():
            yield from ((publisher, one) for one in lesson.findings.values() if one.habit)

    def for_release(self) -> ReleasedHabits:
        # Beside habits under "", a group without any must be named, or it would take those.
        released: ReleasedHabits = {group: {} for group in self.found if self.found.get("")}
        for publisher, found in self.found.items():
            for trait, habit in sorted(found.items(), key=lambda item: (item[1] or "~", item[0])):
                by_habit = released.setdefault(publisher, {})
                by_habit[habit or REFUSED] = (*by_habit.get(habit or REFUSED, ()), f"{trait:016x}")
        return released


@dataclass(frozen=True)
class _TraitsTask:
    segment: ParsedSegment
    places: frozenset[Place]
    credentials: Credentials
    output: Path


def learn_habits(
    work: Workspace, segments: dict[int, ParsedSegment], credentials: Credentials
) -> dict[str, SourceHabits]:
    """Find each source's habits. A release brings its own, as few of its records may come back."""
    sources = {source.name: source for source in work.settings.sources}
    released = {one.name: one for one in work.release.sources} if work.release else {}
    setups = {
        name: _setup(work, sources[name], released.get(name), credentials) for name in sources
    }
    stored, unlearned = read_json(work.corpus.raw / HABITS_FILE, Lessons) or {}, {}
    lessons: Lessons = defaultdict(dict)
    is_learning = work.recipe.learns_habits or work.recipe.site_labels
    for name, publisher, versions, by_crawl in work.query(_GROUPS) if is_learning else ():
        now = Lesson(setups[name], versions, sum(n for _, n in by_crawl), max(by_crawl)[0], {})
        earlier = stored.get(name, {}).get(publisher)
        if earlier and earlier.still_holds(now, by_crawl):
            lessons[name][publisher] = earlier
        else:
            lessons[name][publisher] = unlearned[name, publisher] = now
    if unlearned:
        _find_traits(work, segments, credentials, unlearned)
        for (name, publisher), lines in groupby(work.query(_TALLIES), itemgetter(0, 1)):
            own = unlearned[name, publisher].findings
            for habit, tally in learn(_tallies(lines)):
                trait = trait_fingerprint(KINDS[habit], tally.text)
                own.setdefault(trait, Finding(habit, tally.text, tally.records))
        for (name, publisher), lesson in unlearned.items():
            _overrule(work, lesson, sources[name], publisher, released.get(name))
    return {name: _habits(sources[name], lessons[name], released.get(name)) for name in sources}


def save_habits(raw: Path, habits: dict[str, SourceHabits]) -> None:
    content = msgspec.json.encode(
        {name: own.lessons for name, own in habits.items() if own.lessons}
    )
    if not (raw / HABITS_FILE).exists() or (raw / HABITS_FILE).read_bytes() != content:
        with replacing_file(raw / HABITS_FILE) as draft:
            draft.write_bytes(content)


def distinct_traits(record: Record, recipe: Recipe, source: Source) -> dict[int, Trait]:
    """Give a record's traits by fingerprint. An error is left for cleaning to meet and report."""
    with suppress(Exception):
        found = traits_of(
            record, recipe.model_copy(update={"learns_habits": True}), source.separator
        )
        return {trait_fingerprint(trait.kind, trait.text): trait for trait in found}
    return {}


def overrides(source: Source) -> Iterator[tuple[Habit, str, bool, set[int]]]:
    """List the values in a source's `habits`, whether each holds, and the traits it may mean."""
    for habit, value, holds in source.habits.rulings():
        text = value if habit == Habit.SEPARATORS else normalise(value)
        cases = text.lower(), text.capitalize()
        yield habit, value, holds, {trait_fingerprint(KINDS[habit], case) for case in cases}


def spellings(typed: str) -> set[int]:
    """Fingerprint a typed label in each way that a site may write its accents and apostrophes."""
    plain = normalise(typed)
    return set(
        map(label_fingerprint, (typed, plain, plain.replace("'", "’"), plain.replace("’", "'")))
    )


def _setup(
    work: Workspace, source: Source, released: ReleasedSource | None, credentials: Credentials
) -> str:
    settings = how_it_is_read(source, "ignore_patterns", "min_keyphrases", "max_keyphrases")
    recipe = work.recipe.name, work.recipe.site_labels
    return digest_of(code_digest(), recipe, settings, released, credentials.digest)


def _find_traits(
    work: Workspace,
    segments: dict[int, ParsedSegment],
    credentials: Credentials,
    groups: Iterable[tuple[str, str]],
) -> None:
    """Make the view `traits`, of a sample of each group's records."""
    work.execute("CREATE TABLE unlearned (source TEXT, publisher TEXT)")
    work.insert("unlearned", groups)
    tasks = [
        _TraitsTask(
            segments[number], frozenset(places), credentials, work.scratch / f"{number}.traits"
        )
        for number, places in work.query(_SAMPLE, size=SAMPLE_RECORDS)
    ]
    sampled = sum(len(task.places) for task in tasks)
    _log.info("Learning habits from %d records.", sampled)
    work.workers.run("Learning habits", _write_traits, tasks, is_light=sampled <= SAMPLE_RECORDS)
    work.view_files("traits", _TRAITS, (task.output for task in tasks))


def _write_traits(task: _TraitsTask) -> None:
    recipe = task.segment.recipe
    lines: list[tuple[object, ...]] = []
    for number, parsed in enumerate(task.segment.records(task.credentials, task.places)):
        if record := parsed.record:
            source = task.segment.sources[parsed.source]
            traits = distinct_traits(record, recipe, source)
            group = source.name, group_of(record, recipe, source), task.segment.first_slot + number
            lines += ((*group, key, *trait) for key, trait in traits.items())
    task.output.write_bytes(parquet_of(table_of(lines, _TRAITS)))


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


def _overrule(
    work: Workspace, lesson: Lesson, source: Source, publisher: str, released: ReleasedSource | None
) -> None:
    """Keep the findings that the settings allow, and add the habits that they declare."""

    def is_wanted(habit: Habit | None) -> bool:
        if habit is None or (released and released.habits is not None):
            return False
        if habit != Habit.SITE_LABELS:
            return work.recipe.learns_habits and source.habits.learns(habit)
        is_sought = work.recipe.site_labels and not released and source.ignore_keyphrases is None
        return is_sought and source.habits.learns(habit)

    lesson.findings = {key: one for key, one in lesson.findings.items() if is_wanted(one.habit)}
    if given := _given(source, publisher, released):
        for trait, text, records in work.query(
            """SELECT trait, min(text), count(*) FROM traits
               WHERE source = $source AND publisher = $publisher
                   AND trait IN (SELECT unnest($traits::UBIGINT[]))
               GROUP BY trait ORDER BY trait""",
            source=source.name,
            publisher=publisher,
            traits=list(given),
        ):
            lesson.findings[trait] = Finding(given[trait], text, records)


def _given(
    source: Source, publisher: str, released: ReleasedSource | None
) -> dict[int, Habit | None]:
    """Give by trait the habits that the settings or the release declare. None refuses one."""
    given = {
        trait: habit if holds else None
        for habit, _, holds, traits in overrides(source)
        for trait in traits
    }
    if source.habits.index_terms is False:
        given[trait_fingerprint(Kind.LIST, EVERY_LIST)] = None
    by_group = (released and released.habits) or {}
    # A folder's one repository may come back as its pages, and 0.2.0 has all under "".
    if released and released.kind == "files" and len(by_group) == 1:
        is_same = "" in by_group or (publisher == "" and source.kind != "files")
        publisher = next(iter(by_group)) if is_same else publisher
    for habit, traits in by_group.get(publisher, {}).items():
        given |= {int(trait, 16): None if habit == REFUSED else Habit(habit) for trait in traits}
    return given


def _habits(
    source: Source, lessons: dict[str, Lesson], released: ReleasedSource | None
) -> SourceHabits:
    found = {
        publisher: {trait: finding.habit for trait, finding in lesson.findings.items()}
        | _given(source, publisher, released)
        for publisher, lesson in lessons.items()
    }
    if released:
        labels = {int(label, 16) for label in released.site_labels}
    else:
        # Where there are several groups, each one's labels go from its own records only.
        own = [one for lesson in lessons.values() for one in lesson.findings.values()]
        own *= len(lessons) == 1
        labels = {label_fingerprint(one.text) for one in own if one.habit == Habit.SITE_LABELS}
        labels = labels.union(*map(spellings, source.ignore_keyphrases or ()))
    return SourceHabits(source, lessons, found, frozenset(labels))
