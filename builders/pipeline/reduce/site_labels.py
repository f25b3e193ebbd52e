"""Site labels: subjects that a site adds to most of its records, and that are no keyphrases."""

from collections import defaultdict
from collections.abc import Iterator

from kpcorpus.builders.cleaning.habits.labels import MIN_SOURCE_RECORDS, is_topic
from kpcorpus.builders.cleaning.habits.traits import OwnText
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.habits import Habit
from kpcorpus.text.fingerprints import label_fingerprint

_RECORDS_READ = 500  # to see whether their texts use a subject


def find_site_labels(work: Workspace, mapped: Mapped) -> None:
    if work.release:
        released = work.release.sources
        work.insert(
            "site_labels",
            ((source.name, int(label, 16)) for source in released for label in source.site_labels),
        )
        return
    _search(work, mapped)
    work.insert(
        "site_labels",
        {
            (source.name, label)
            for source in work.corpus.settings.sources
            for keyphrase in source.ignore_keyphrases or ()
            for label in _fingerprints(keyphrase)
        },
    )


def _search(work: Workspace, mapped: Mapped) -> None:
    """Among the keyphrases as they are after cleaning, which may differ from what was learned."""
    frequent = work.query(
        f"""WITH firsts AS (
                SELECT min(id) AS id FROM records JOIN sources USING (source)
                WHERE reason IS NULL AND seeks_labels GROUP BY document
            ), uses AS (
                SELECT source, label, count(*) AS uses
                FROM (SELECT source, unnest(subjects) AS label
                      FROM fingerprints SEMI JOIN firsts USING (id) WHERE own_site)
                GROUP BY ALL
            ), sizes AS (
                SELECT source, count(*) AS size FROM records SEMI JOIN firsts USING (id)
                GROUP BY source
            )
            SELECT source, label, uses / size FROM uses JOIN sizes USING (source)
            WHERE size >= {MIN_SOURCE_RECORDS} AND 2 * uses > size"""
    )
    labels = [
        (source, label)
        for source, label, share in list(frequent)
        if not is_topic(share, _share_in_text(work, mapped, source, label))
    ]
    work.insert("site_labels", labels)
    for source, text in work.query("SELECT source, text FROM habits WHERE habit IS NULL"):
        work.execute(
            "DELETE FROM site_labels WHERE source = $source AND label = $label",
            source=source,
            label=label_fingerprint(text),
        )


def _share_in_text(work: Workspace, mapped: Mapped, source: str, label: int) -> float:
    places = work.query(
        f"""SELECT segment, start, size FROM records SEMI JOIN (
                FROM fingerprints WHERE source = $source AND list_contains(subjects, $label)
            ) USING (id) ORDER BY id LIMIT {_RECORDS_READ}""",
        source=source,
        label=label,
    )
    found = []
    for segment, start, size in places:
        candidate = mapped[segment].read(start, size)
        rows = candidate.rows
        own = OwnText([row.title for row in rows], [row.abstract for row in rows])
        found.append(any(own.uses(s) for s in candidate.subjects if label_fingerprint(s) == label))
    return sum(found) / len(found)


def _fingerprints(typed: str) -> set[int]:
    """What a person types may differ from the source in its accents' encoding or apostrophes."""
    plain = normalise(typed)
    spellings = typed, plain, plain.replace("'", "’"), plain.replace("’", "'")
    return set(map(label_fingerprint, spellings))


def labels_by_source(work: Workspace) -> dict[str, frozenset[int]]:
    """The fingerprints of each source's site labels and ignored keyphrases."""
    query = "SELECT source, list(label) FROM site_labels GROUP BY source"
    return defaultdict(frozenset, {name: frozenset(labels) for name, labels in work.query(query)})


def spell_site_labels(work: Workspace, mapped: Mapped) -> dict[str, list[str]]:
    """Each source's labels, as spelt in the first document that has them."""
    spelt: dict[str, dict[int, str]] = defaultdict(dict)
    query = f"SELECT source, text FROM habits WHERE habit = '{Habit.SITE_LABELS}' ORDER BY ALL"
    for source, text in work.query(query):
        spelt[source][label_fingerprint(text)] = text
    if work.count("SELECT count(*) FROM site_labels"):  # spares a pass over the indexes
        for source, label, segment, start, size in work.query(
            """SELECT records.source, label, segment, start, size FROM records JOIN (
                   SELECT label, min(id) AS id
                   FROM (SELECT id, source, unnest(subjects) AS label FROM fingerprints)
                   SEMI JOIN site_labels USING (source, label) GROUP BY source, label
               ) USING (id)"""
        ):
            subjects = mapped[segment].read(start, size).subjects
            spelt[source][label] = next(s for s in subjects if label_fingerprint(s) == label)
    return {source: sorted(labels.values()) for source, labels in sorted(spelt.items())}


def unmatched_entries(work: Workspace) -> Iterator[str]:
    """A warning for each value in a source's settings that no record of it has."""
    current = "mapped JOIN records USING (segment, position, ordinal) WHERE source = $source"
    query = """SELECT source, 'habits.' || rulings.habit, typed
               FROM rulings LEFT JOIN habits USING (source, trait)
               GROUP BY ALL HAVING count(records) = 0 ORDER BY ALL"""
    rulings = list(work.query(query))
    for source in () if work.release else work.corpus.settings.sources:
        unmatched = []
        if source.ignore_keyphrases:
            typed = {entry: _fingerprints(entry) for entry in source.ignore_keyphrases}
            query = f"""SELECT DISTINCT label FROM (SELECT unnest(subjects) AS label FROM {current})
                        SEMI JOIN (FROM site_labels WHERE source = $source) USING (label)"""
            found = {label for (label,) in work.query(query, source=source.name)}
            unmatched += [
                ("ignore_keyphrases", entry) for entry in typed if not typed[entry] & found
            ]
        if source.ignore_patterns:
            query = f"SELECT DISTINCT unnest(ignored_by) FROM {current}"
            used = {pattern for (pattern,) in work.query(query, source=source.name)}
            unmatched += [("ignore_patterns", p) for p in source.ignore_patterns if p not in used]
        unmatched += [(setting, typed) for name, setting, typed in rulings if name == source.name]
        for setting, entry in unmatched:
            is_pattern = setting == "ignore_keyphrases" and "*" in entry
            yield (
                f"`{setting}` of the source {source.name!r} has {entry!r}, which matches nothing."
                + " Patterns belong in `ignore_patterns`." * is_pattern
            )
