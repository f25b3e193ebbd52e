"""What the reduce does for the records of exports: their names, their DOIs, and warnings."""

from kpcorpus.builders.parsers.exports.roles import ADVICE
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.exports.citations import UNREADABLE
from kpcorpus.records import Reason

_WARNINGS = 10
# The `revision_of` of an export's record is its database, a space, and its identity there.
_EXPORTED = """
    SELECT id, source, document, mapped.doi, revision_of, paper,
        split_part(revision_of, ' ', 1) AS database
    FROM records JOIN mapped USING (segment, position, ordinal)
    LEFT JOIN papers USING (segment, position, ordinal)
    WHERE records.reason IS NULL AND contains(revision_of, ' ')
"""


def tell_namesakes_apart(work: Workspace) -> None:
    """Records that are there at once are several documents. The first keeps the name.

    names.py has parted those that differ in both title and text. To it, one title over two texts is
    an edit, which two editorials are not. They part only here, so that neither can move a split.
    """
    work.execute(
        f"""UPDATE records SET document = name, stored_name = name
            FROM (
                SELECT id, suffixed(document, revision_of || if(
                    count(*) OVER (PARTITION BY source, revision_of) > 1, ' ' || paper, ''
                )) AS name FROM ({_EXPORTED})
                WHERE hash(document) IN (
                    SELECT hash(document) FROM records GROUP BY ALL HAVING count(*) > 1
                )
                QUALIFY id > min(id) OVER (PARTITION BY document, database)
            ) namesakes
            WHERE records.id = namesakes.id"""
    )


def drop_repeated_dois(work: Workspace) -> None:
    """One paper from two databases is one document, however they differ in its text."""
    work.execute(
        f"""INSERT INTO duplicates
                WITH exported AS NOT MATERIALIZED ({_EXPORTED}), firsts AS (
                    SELECT doi, arg_min(
                        {{'id': id, 'database': database, 'document': exported.document}},
                        (NOT coalesce(is_listed_test, false), id)
                    ) AS first
                    FROM exported JOIN records USING (id)
                    WHERE hash(doi) IN (
                        SELECT hash(doi) FROM mapped WHERE doi NOT NULL
                        GROUP BY ALL HAVING count(*) > 1
                    )
                    GROUP BY doi
                )
                SELECT id, first.id, '{Reason.DUPLICATE}', 'same DOI as ' || first.document
                FROM exported JOIN firsts USING (doi) WHERE database != first.database;
            UPDATE records SET reason = duplicates.reason, detail = duplicates.detail
                FROM duplicates WHERE records.id = duplicates.id"""
    )


def exported_sources(work: Workspace) -> set[str]:
    return {source for (source,) in work.query(f"SELECT DISTINCT source FROM ({_EXPORTED})")}


def export_warnings(work: Workspace) -> list[str]:
    """Beside files that give rows, one that gives none would pass unnoticed."""
    advised = work.query(
        f"""SELECT source, count(*), min(locator), detail FROM records
            WHERE starts_with(detail, '{ADVICE}') AND source IN (SELECT source FROM documents)
            GROUP BY source, detail ORDER BY count(*) DESC, 1, 3 LIMIT {_WARNINGS}"""
    )
    broken = work.query(
        f"""SELECT source, count(*), arg_min(detail, id) FROM records
            WHERE contains(locator, '/{UNREADABLE}') AND source IN (SELECT source FROM documents)
            GROUP BY source ORDER BY 1 LIMIT {_WARNINGS}"""
    )
    return [
        f"{count:,} of the records of {source!r} give no row, such as {locator}: {detail}"
        for source, count, locator, detail in advised
    ] + [
        f"{count:,} of the records of {source!r} cannot be read. For example, {detail}."
        for source, count, detail in broken
    ]
