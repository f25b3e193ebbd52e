"""History: every version of a record that the corpus has had, as traces.

They come from the current captures, from the superseded ones, and from raw/history.parquet, which
takes the traces of those that `compact` or `withdraw` discards.
"""

import glob

import duckdb

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import replacing_file
from kpcorpus.store.ledger import Ledger
from kpcorpus.store.upgrade import PAST_IN_FORMAT_1

HISTORY_FILE = "history.parquet"

_PLACES = "source, locator, key, first_crawl, since_crawl, segment, position"
_KEPT = """source, locator, key, first_crawl, since_crawl, name, captured_at,
           place, url, doi, date, has_subjects, content, title, text"""
_IN_SEGMENTS = """
    CREATE VIEW in_segments AS
    SELECT stored.*, ordinal, captured_at, place, url, doi, date, has_subjects, content, title,
        text, sample, stored.source || ':' || regexp_replace(
            coalesce(stored.key, parsed.key, stored.locator), '[[:cntrl:]]', ' ', 'g'
        ) AS name
    FROM stored JOIN parsed USING (segment, position)
    WHERE stored.locator = coalesce(parsed.locator, stored.locator)
"""
# A run is the versions of one record in a row that read the same, as with a new session token in
# each reply. It counts as one version, which has the time, name and address of the first.
_RECORD = f"""
    PARTITION BY source, locator, place, key, since_crawl = {PAST_IN_FORMAT_1}
    ORDER BY since_crawl, is_current, first_crawl, content, captured_at, name, trace
"""
_RUNS = f"""
    CREATE TABLE runs AS
    WITH changed AS (SELECT DISTINCT source, locator FROM traces WHERE NOT is_current),
    ordered AS (
        SELECT *, content IS DISTINCT FROM lag(content) OVER ({_RECORD}) AS begins
        FROM traces JOIN changed USING (source, locator)
    )
    SELECT trace, is_current,
        last_value(if(begins, trace, NULL) IGNORE NULLS) OVER ({_RECORD}) AS first
    FROM ordered
"""
_VERSIONS = """
    INSERT INTO versions BY NAME
    SELECT own.* EXCLUDE (trace, key, is_superseded, content) REPLACE (
        first.first_crawl AS first_crawl, first.since_crawl AS since_crawl, first.name AS name,
        first.url AS url, first.captured_at AS captured_at
    ), own.trace AS version
    FROM traces own LEFT JOIN runs USING (trace)
    JOIN traces first ON first.trace = coalesce(runs.first, own.trace)
    WHERE own.is_current OR (
        own.trace = runs.first AND own.trace NOT IN (SELECT first FROM runs WHERE is_current)
    )
"""


def load_ledger(work: Workspace, ledger: Ledger) -> None:
    """Fill `entries`, `stored` and `released`."""
    names = [source.name for source in work.corpus.settings.sources]
    read = ledger.database.execute
    work.insert("entries", read(f"SELECT {_PLACES}, reason, error FROM entries WHERE NOT deleted"))
    work.insert("stored", read(f"SELECT {_PLACES}, NULL, NULL FROM superseded"))
    work.insert("released", read("SELECT * FROM released"))
    work.execute("UPDATE stored SET is_current = false, is_superseded = true")
    work.execute(
        f"""INSERT INTO stored
            SELECT {_PLACES}, source IN $names, false FROM entries WHERE segment NOT NULL""",
        names=names,
    )
    work.execute("DELETE FROM entries WHERE source NOT IN $names", names=names)


def load_versions(work: Workspace) -> None:
    """Fill `versions`, and make the view `samples`. The segments must have been parsed."""
    work.execute(_IN_SEGMENTS)
    _open_history(work)
    work.execute(
        f"""CREATE TABLE traces AS SELECT row_number() OVER () AS trace, * FROM (
                SELECT {_KEPT}, segment, position, ordinal, is_current, is_superseded
                FROM in_segments
                UNION ALL SELECT {_KEPT}, NULL, NULL, rowid, false, true FROM history
            );
            CREATE VIEW samples AS
                SELECT trace AS version, sample
                FROM parsed JOIN traces USING (segment, position, ordinal)
                UNION ALL SELECT trace, sample
                FROM history JOIN traces ON history.rowid = ordinal WHERE segment IS NULL;
            {_RUNS}; {_VERSIONS}"""
    )


def _open_history(work: Workspace) -> None:
    path = work.corpus.raw / HISTORY_FILE
    work.execute(f"CREATE TABLE history AS SELECT {_KEPT}, sample FROM in_segments LIMIT 0")
    if path.exists():
        try:
            work.database.read_parquet(glob.escape(str(path)), hive_partitioning=False).insert_into(
                "history"
            )
        except duckdb.Error as error:
            raise KpcorpusError(
                f"{path} is damaged. Restore it from a backup. If you delete it instead, texts "
                "that have moved or lost their twins may change split."
            ) from error


def has_unsaved_history(ledger: Ledger) -> bool:
    return bool(ledger.database.execute("SELECT 1 FROM superseded LIMIT 1").fetchall())


def save_history(work: Workspace, ledger: Ledger) -> None:
    """Take the superseded versions out of the ledger, after which their captures may go."""
    if not has_unsaved_history(ledger):
        return
    past = work.database.sql(
        f"""SELECT {_KEPT}, sample
            FROM traces SEMI JOIN (FROM runs WHERE trace = first) USING (trace)
            JOIN samples ON version = trace WHERE is_superseded ORDER BY ALL"""
    )
    with replacing_file(work.corpus.raw / HISTORY_FILE) as draft:
        past.write_parquet(str(draft), compression="zstd")
    ledger.database.execute("DELETE FROM superseded")
    ledger.database.commit()
