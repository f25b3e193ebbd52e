"""Current versions: the mapped records that the ledger points to, and their documents."""

import glob

import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.mapping.cache import INDEX_SCHEMA, Mapped
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.limits import MAX_ADDRESS_CHARACTERS
from kpcorpus.records import Reason

# An entry that no mapped record answers to still counts, so nothing can vanish here.
_CURRENT_VERSIONS = f"""
    INSERT INTO records BY NAME
    WITH current AS (
        SELECT entry.source, entry.locator, first_crawl, entry.segment, entry.position, ordinal,
            start, size, url, rows[1].text AS text,
            entry.source || ':' || regexp_replace(
                coalesce(entry.key, mapped.key, entry.locator), '[[:cntrl:]]', ' ', 'g'
            ) AS document,
            CASE WHEN entry.segment IS NULL THEN coalesce(entry.reason, '{Reason.UNAVAILABLE}')
                 WHEN ordinal IS NULL THEN '{Reason.UNREADABLE}'
                 ELSE mapped.reason END AS reason,
            CASE WHEN entry.segment IS NULL THEN error
                 WHEN ordinal IS NULL THEN 'it could not be read from the stored reply'
                 ELSE detail END AS detail
        FROM entries entry LEFT JOIN mapped
            ON entry.segment = mapped.segment AND entry.position = mapped.position
            AND entry.locator = coalesce(mapped.locator, entry.locator)
    )
    SELECT * EXCLUDE (first_crawl, text, url),
        coalesce(url, CASE WHEN regexp_matches(locator, '^https?://') THEN locator END) AS url,
        row_number() OVER (ORDER BY first_crawl, document, text, locator, ordinal) AS id
    FROM current
"""
_DROP_LONG_ADDRESSES = f"""
    UPDATE records SET reason = '{Reason.TOO_LARGE}',
        detail = 'more than {MAX_ADDRESS_CHARACTERS:,} characters of address'
    WHERE reason IS NULL
        AND greatest(length(document), length(url), length(locator)) > {MAX_ADDRESS_CHARACTERS}
"""


def load_current_versions(work: Workspace, mapped: Mapped) -> None:
    """Fill `records`, and make the view `fingerprints` of the candidates among them."""
    _open_indexes(work, mapped)
    work.execute(_CURRENT_VERSIONS)
    work.execute(_DROP_LONG_ADDRESSES)
    work.execute(
        """CREATE VIEW fingerprints AS
           SELECT id, source, document, subjects, rows
           FROM mapped JOIN records USING (segment, position, ordinal)
           WHERE mapped.reason IS NULL"""
    )
    work.insert(
        "sources",
        (
            (source.name, source.split, source.ignore_keyphrases is None)
            for source in work.corpus.settings.sources
        ),
    )


def _open_indexes(work: Workspace, mapped: Mapped) -> None:
    empty = work.scratch / "empty.parquet"  # gives the columns when nothing was captured
    pq.write_table(INDEX_SCHEMA.empty_table(), empty)
    paths = [str(empty), *(str(segment.index) for segment in mapped.values())]
    work.execute("CREATE TABLE indexes (segment INTEGER, file_index UBIGINT)")
    work.insert("indexes", ((segment, place) for place, segment in enumerate(mapped, start=1)))
    work.database.read_parquet(
        [glob.escape(path) for path in paths], hive_partitioning=False
    ).select("*, file_index").create_view("index_files")
    work.execute("CREATE VIEW mapped AS FROM index_files JOIN indexes USING (file_index)")
