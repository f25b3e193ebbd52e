"""Site labels: subjects that a site adds to most of its records, and that are no keyphrases."""

from collections import defaultdict

from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.text.fingerprints import label_fingerprint

MIN_DOCUMENTS = 20


def find_site_labels(work: Workspace) -> None:
    if work.release:
        released = work.release.sources
        work.insert(
            "site_labels",
            ((source.name, int(label, 16)) for source in released for label in source.site_labels),
        )
        return
    work.insert(
        "site_labels",
        {
            (source.name, label_fingerprint(spelling))
            for source in work.corpus.settings.sources
            for keyphrase in source.ignore_keyphrases or ()
            for spelling in _spellings(keyphrase)
        },
    )
    if work.recipe.site_labels:
        work.execute(
            f"""INSERT INTO site_labels
                WITH firsts AS (
                    SELECT min(id) AS id FROM records JOIN sources USING (source)
                    WHERE reason IS NULL AND seeks_labels GROUP BY document
                ), uses AS (
                    SELECT source, label, count(*) AS uses
                    FROM (SELECT source, unnest(subjects) AS label
                          FROM fingerprints SEMI JOIN firsts USING (id))
                    GROUP BY ALL
                ), sizes AS (
                    SELECT source, count(*) AS size FROM records SEMI JOIN firsts USING (id)
                    GROUP BY source
                )
                SELECT source, label FROM uses JOIN sizes USING (source)
                WHERE size >= {MIN_DOCUMENTS} AND 2 * uses > size"""
        )


def _spellings(typed: str) -> set[str]:
    """What a person types may differ from the source in its accents' encoding or apostrophes."""
    plain = normalise(typed)
    return {typed, plain, plain.replace("'", "’"), plain.replace("’", "'")}


def labels_by_source(work: Workspace) -> dict[str, frozenset[int]]:
    """The fingerprints of each source's site labels and ignored keyphrases."""
    query = "SELECT source, list(label) FROM site_labels GROUP BY source"
    return defaultdict(frozenset, {name: frozenset(labels) for name, labels in work.query(query)})


def spell_site_labels(work: Workspace, mapped: Mapped) -> dict[str, list[str]]:
    """Each source's labels, as spelt in the first document that has them."""
    spelt = defaultdict(list)
    if not work.count("SELECT count(*) FROM site_labels"):  # spares a pass over the indexes
        return {}
    for source, label, segment, start, size in work.query(
        """SELECT records.source, label, segment, start, size FROM records JOIN (
               SELECT label, min(id) AS id
               FROM (SELECT id, source, unnest(subjects) AS label FROM fingerprints)
               SEMI JOIN site_labels USING (source, label) GROUP BY source, label
           ) USING (id)"""
    ):
        subjects = mapped[segment].read(start, size).subjects
        spelt[source].append(next(text for text in subjects if label_fingerprint(text) == label))
    return {source: sorted(labels) for source, labels in sorted(spelt.items())}
