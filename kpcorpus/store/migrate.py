"""From formats 1 and 2 to format 3. Nothing else in kpcorpus knows what those were like.

The ledger is upgraded by whichever command first writes to it. The register is made by the first
build, since only a build can read the captures.
"""

import glob
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa

from kpcorpus.corpus import Corpus
from kpcorpus.dataset.release import read_list, read_release
from kpcorpus.dataset.schema import REGISTER_FILE, RELEASE_FOLDER
from kpcorpus.errors import KpcorpusError
from kpcorpus.sessions import without_session
from kpcorpus.store.register import COPY
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD
from kpcorpus.text.traces import SAMPLE_SIZE

FORMAT_VERSION = 3
# Format 1 did not say when a version was captured. These numbers put it before every later crawl.
CURRENT_IN_FORMAT_1, _LEFT_OUT_IN_FORMAT_1 = -2, -1
MAY_HOLD_WALLS = "may hold walls"  # a bookmark, which has the next crawl look for stored walls

_HISTORY_FILE = "history.parquet"  # where format 2 kept the traces of discarded captures
_KEPT_TABLES = ("segments", "entries", "sources", "crawls", "bookmarks")
# A source that the last finished crawl passed over had left the settings, and so the dataset.
_MARK_AS_FORMAT_1 = f"""
    UPDATE entries SET since_crawl = iif(
        source IN (SELECT source FROM crawls WHERE id >= coalesce((
            SELECT id FROM crawls GROUP BY id HAVING count(finished_at) = count(*)
            ORDER BY id DESC LIMIT 1
        ), 0)),
        {CURRENT_IN_FORMAT_1}, {_LEFT_OUT_IN_FORMAT_1}
    ) WHERE segment IS NOT NULL
"""
# Version 0.1.0 stored walls as pages and gave pages up in outages. It kept a harvest's settings
# only in its bookmark.
_UPGRADE_BOOKMARKS = (
    f"""UPDATE bookmarks SET name = '{MAY_HOLD_WALLS}'
        WHERE name = 'permissions' AND json_extract(value, '$.knows_walls') IS NULL""",
    f"""UPDATE entries SET checked_crawl = -1 WHERE failures
        AND source IN (SELECT source FROM bookmarks WHERE name = '{MAY_HOLD_WALLS}')""",
    """INSERT OR IGNORE INTO sources SELECT source, json_object(
           'name', source, 'kind', 'oai', 'url', json_extract(value, '$.scope[0]'),
           'format', json_extract(value, '$.scope[1]'), 'set', json_extract(value, '$.scope[2]')
       ) FROM bookmarks WHERE name = 'harvest'""",
    "DELETE FROM bookmarks WHERE name IN ('permissions', 'settings', 'choice')",
)
_ADD_HISTORY = f"""
    INSERT INTO arrivals BY NAME
    SELECT hash_of(concat_ws(' ', source, locator, place, content)) AS version, name, source,
        locator, place, url, doi, date, captured_at, since_crawl AS crawl, first_crawl,
        has_subjects, title, text, sample,
        if(text IN (SELECT text FROM withdrawals), '{COPY}', NULL) AS state
    FROM history WHERE text NOT NULL
    QUALIFY 1 = row_number() OVER (PARTITION BY version ORDER BY crawl)
"""
# Version 0.1.0 gave each text the split of its own name, and dropped its near-duplicates.
_PIN_AS_FORMAT_1 = f"""
    WITH old AS (FROM register WHERE crawl <= 0 AND sample NOT NULL),
    shingles AS (SELECT line, len(sample) AS size, unnest(sample) AS shingle FROM old),
    near_duplicates AS (
        SELECT own.line FROM shingles own
        JOIN (FROM shingles QUALIFY count(*) OVER (PARTITION BY shingle) <= {SAMPLE_SIZE}) other
            ON own.shingle = other.shingle AND other.line < own.line
        GROUP BY own.line, other.line, own.size
        HAVING count(*) >= {NEAR_DUPLICATE_JACCARD} * own.size
    )
    INSERT INTO kept_splits
    SELECT line, NULL FROM old ANTI JOIN near_duplicates USING (line)
    WHERE line NOT IN (SELECT line FROM kept_splits)
"""


def upgrade_ledger(database: sqlite3.Connection, version: int) -> None:
    """Make today's tables, with what those of `version` hold. A kill leaves that version."""
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'sqlite_sequence'"
    old = [name for (name,) in database.execute(query)]
    renames = "".join(f"ALTER TABLE {table} RENAME TO old_{table};" for table in old)
    tables = files(__package__).joinpath("ledger.sql").read_text("utf-8")
    database.executescript(
        f"BEGIN IMMEDIATE; {renames} {tables} PRAGMA user_version = {FORMAT_VERSION};"
    )
    # The counter, and not the rows, knows the ids of segments that were compacted away.
    database.execute("UPDATE sqlite_sequence SET name = 'segments' WHERE name = 'old_segments'")
    for table in old:
        if table in _KEPT_TABLES:
            columns = ", ".join(
                row[1] for row in database.execute(f"PRAGMA table_info(old_{table})")
            )
            database.execute(f"INSERT INTO {table} ({columns}) SELECT * FROM old_{table}")
    for table in old:
        database.execute(f"DROP TABLE old_{table}")
    if version == 1:
        database.execute(_MARK_AS_FORMAT_1)
    for statement in _UPGRADE_BOOKMARKS:
        database.execute(statement)
    database.commit()


@contextmanager
def migrating(database: duckdb.DuckDBPyConnection, corpus: Corpus) -> Iterator[None]:
    """Surround the first filling of the register, so that it is as if there had always been one.

    Before it, what format 2 knew of discarded captures joins the `arrivals`. After it, each
    document of the present dataset is in `kept_splits`.
    """
    if database.execute("SELECT 1 FROM register LIMIT 1").fetchall():
        yield
        return
    _add_history(database, corpus.raw / _HISTORY_FILE)
    yield
    database.from_arrow(_present_splits(corpus)).create_view("present")
    database.execute(
        """INSERT INTO kept_splits SELECT line, split
           FROM register JOIN present ON public(name) = document WHERE origin IS NULL"""
    )
    if corpus.settings.steps.follows_similar_texts:
        database.execute(_PIN_AS_FORMAT_1)


def discard_history(raw: Path) -> None:
    """Delete format 2's history, once the register that holds it is saved."""
    (raw / _HISTORY_FILE).unlink(missing_ok=True)


def _add_history(database: duckdb.DuckDBPyConnection, path: Path) -> None:
    if path.exists():
        try:
            history = database.read_parquet(glob.escape(str(path)), hive_partitioning=False)
            history.create_view("history")
            database.execute(_ADD_HISTORY)
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            raise KpcorpusError(
                f"{path} is damaged. Restore it from a backup. If you delete it instead, texts "
                "that come back after a deletion may change split."
            ) from error


def _present_splits(corpus: Corpus) -> pa.Table:
    """List the dataset's documents with their splits, unless the settings now ask for others."""
    splits: dict[str, str] = {}
    folder, settings = corpus.dataset / RELEASE_FOLDER, corpus.settings
    with suppress(KpcorpusError):  # without a dataset, they are worked out as they were before
        release = read_release(folder)
        asked = [
            (each.recipe, each.steps.split_shares, each.build.split_dates)
            for each in (settings, release.as_built(settings))
        ]
        if asked[0] == asked[1] and not (folder / REGISTER_FILE).exists():
            for split in release.splits:
                for line in read_list(folder, split):
                    splits[line.document] = splits[without_session(line.document)] = split
    schema = pa.schema({"document": pa.string(), "split": pa.string()})
    return pa.table([list(splits), list(splits.values())], schema=schema)
