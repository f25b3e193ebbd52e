"""Withdrawn documents: which stored records are theirs, and keeping them out of the dataset."""

from collections.abc import Iterator
from functools import lru_cache

from kpcorpus.builders.pipeline.cache import Parsed
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason
from kpcorpus.store.contents import capture_digest, parts_of
from kpcorpus.store.withdrawals import Withdrawal, Withdrawals

WITHDRAWN, CAME_BACK = "it was withdrawn", "it is a copy of a withdrawn document"

# A document is all that has had its name, or its title and much of its text. A round is one move.
_SAME_DOCUMENT = """
    INSERT INTO own
    WITH its AS (FROM versions WHERE name IN (FROM own)), pairs AS (
        SELECT own.text, other.text AS other
        FROM kin JOIN turns own USING (turn) JOIN turns other ON other.turn = kin.other
    ), alike AS (
        SELECT text, title FROM its
        UNION SELECT other, title FROM its JOIN pairs USING (text)
        UNION SELECT pairs.text, title FROM its JOIN pairs ON its.text = other
    )
    SELECT DISTINCT name FROM versions JOIN alike USING (text, title) WHERE name NOT IN (FROM own)
"""
_ITS_VERSIONS = """
    WITH twins AS (
        SELECT copy.stored_name, original.stored_name AS of FROM duplicates
        JOIN records copy USING (id) JOIN records original ON original.id = original
    ), its AS (FROM versions WHERE name IN (FROM own))
    SELECT DISTINCT name, source, locator, place, url, doi, text, segment, position, is_current,
        name NOT IN (FROM own) OR (NOT is_current AND (source, locator, place) IN (
            SELECT (source, locator, place) FROM versions
            WHERE is_current AND text NOT NULL AND name NOT IN (FROM own)
        )) AS is_copy
    FROM versions
    WHERE name IN (FROM own) OR text IN (SELECT text FROM its) OR (is_current AND (
        name IN (SELECT stored_name FROM twins WHERE of IN (FROM own))
        OR name IN (SELECT of FROM twins WHERE stored_name IN (FROM own))
    ))
    ORDER BY ALL
"""


def load_withdrawals(work: Workspace, withdrawals: Withdrawals) -> None:
    """Each that was a record stays one, with no capture, so that it is still accounted for."""
    columns = work.database.table("withdrawals").columns
    work.insert("withdrawals", ([getattr(line, c) for c in columns] for line in withdrawals.lines))
    if withdrawals:
        work.execute(
            f"""INSERT INTO entries BY NAME
                SELECT DISTINCT source, locator, document[len(source) + 2:] AS key,
                    '{Reason.EXCLUDED}' AS reason, '{WITHDRAWN}' AS error
                FROM withdrawals WHERE NOT is_past AND source IN $names AND (
                    part NOT NULL
                    OR (source, locator) NOT IN (SELECT (source, locator) FROM entries)
                )""",
            names=[source.name for source in work.corpus.settings.sources],
        )


def list_excluded(work: Workspace) -> None:
    """Fill `withdrawn` with `exclude_documents`, and with what has come back since `withdraw`."""
    work.insert("withdrawn", {(name,) for name in work.corpus.settings.build.exclude_documents})
    if not work.count("SELECT count(*) FROM withdrawals"):
        return
    work.execute(
        # The place of an export's record has a space, and tells apart those that share a name.
        """INSERT INTO withdrawn
           WITH marked AS (
               SELECT *, if(contains(place, ' '), source || place, name) AS identity FROM versions
           )
           SELECT DISTINCT name FROM marked WHERE is_current AND text NOT NULL AND (
               text IN (SELECT text FROM withdrawals) OR identity IN (
                   SELECT identity FROM marked WHERE (name, text) IN (
                       SELECT (document, text) FROM withdrawals WHERE NOT is_copy
                   )
               )
           )"""
    )


def drop_excluded(work: Workspace) -> None:
    work.execute(
        f"""UPDATE records SET reason = '{Reason.EXCLUDED}', detail = if(
                document IN $names OR stored_name IN $names, 'in `exclude_documents`', '{CAME_BACK}'
            )
            WHERE (document IN (FROM withdrawn) OR stored_name IN (FROM withdrawn))
                AND detail IS DISTINCT FROM '{WITHDRAWN}'""",
        names=["", *work.corpus.settings.build.exclude_documents],
    )


def came_back(work: Workspace) -> list[str]:
    query = f"""SELECT count(DISTINCT document), min(document) FROM records
                WHERE detail = '{CAME_BACK}' AND segment NOT NULL HAVING count(*) > 0"""
    return [
        f"{count:,} withdrawn documents have come back in another form, such as {document}. They "
        "are left out of the dataset. To erase them from raw/ too, withdraw them again."
        for count, document in work.query(query)
    ]


def records_of(work: Workspace, parsed: Parsed, name: str) -> Iterator[Withdrawal]:
    """Every version of a document, and of its duplicates. Call it after the reduce."""

    @lru_cache(maxsize=1)
    def contents(
        segment: int | None, position: int
    ) -> tuple[dict[str, str | None], str | None, str]:
        """The digests of a capture's parts, its own unless it only holds those, and its locator."""
        if segment is None:
            return {}, None, ""
        capture = parsed[segment].raw.glance_at(position)
        whole = None if capture.harvested else capture_digest(capture)
        return parts_of(capture), whole, capture.locator

    work.execute(
        """UPDATE versions SET name = stored_name FROM records WHERE is_current
           AND (versions.segment, versions.position, versions.ordinal)
               = (records.segment, records.position, records.ordinal)"""
    )  # the reduce has told more namesakes apart
    _gather_names(work, name)
    lines = list(work.query(_ITS_VERSIONS))
    for document, source, locator, place, url, doi, text, *stored, is_current, is_copy in lines:
        parts, whole, file = contents(*stored)
        part = place if whole and place in parts and len(parts) > 1 else None
        yield Withdrawal(
            document,
            source,
            locator,
            part=part,
            key=_key_in_exports(work, locator.removeprefix(f"{file}/"), locator),
            url=url if _is_only_its(work, "url = $value", url) else None,
            doi=doi,
            digest=parts.get(part or locator, whole) if text else None,
            text=text,
            is_copy=is_copy,
            is_past=not is_current,
        )
    query = "SELECT source, locator FROM records WHERE stored_name = $name AND segment IS NULL"
    for source, locator in () if lines else work.query(query, name=name):  # never fetched
        yield Withdrawal(name, source, locator)


def _key_in_exports(work: Workspace, key: str, locator: str) -> str | None:
    is_lasting = key != locator and key.startswith(("doi:", "pmid:"))
    return key if is_lasting and _is_only_its(work, "ends_with(locator, $value)", key) else None


def _is_only_its(work: Workspace, condition: str, value: str | None) -> bool:
    """Chapters can share a DOI or an address, and then neither may bar the others."""
    query = f"FROM versions WHERE {condition} AND is_current AND name NOT IN (FROM own) LIMIT 1"
    return not list(work.query(f"SELECT 1 {query}", value=value))


def _gather_names(work: Workspace, name: str) -> None:
    work.execute("CREATE OR REPLACE TABLE own AS SELECT $name AS name", name=name)
    known = 0
    while known < (known := work.count("SELECT count(*) FROM own")):
        work.execute(_SAME_DOCUMENT)
