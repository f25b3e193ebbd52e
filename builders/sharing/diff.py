"""What was added, changed and removed between two datasets, read from their lists and rows."""

import filecmp
import glob
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.dataset.release import LIST_COLUMNS, built_with, read_release
from kpcorpus.dataset.schema import MULTILINGUAL, RELEASE_FOLDER, SCHEMA, SHARD_NUMBERS, Dataset
from kpcorpus.errors import KpcorpusError, UsageError

_KINDS = ("added", "changed", "removed")
# Each query gives a document, a digest, and whether that is a row's.
_OF_LIST = rf"""
    SELECT document, hash($split, url, captured_at, sha256), false
    FROM read_csv($path, delim = e'\t', quote = '', header = true, auto_detect = false,
        columns = {dict.fromkeys(LIST_COLUMNS, "TEXT")}, hive_partitioning = false)"""
# A row is hashed as text, because DuckDB's hash of several values can miss one that moves.
_OF_SHARD = r"""
    SELECT replace(replace(replace(document, e'\t', '%09'), e'\n', '%0A'), e'\r', '%0D'),
        hash(row({columns})::TEXT), true
    FROM read_parquet($path, hive_partitioning = false)"""


@dataclass(frozen=True)
class Changes:
    """Counts of documents. One has changed if its split has, or any column of both datasets."""

    added: int
    changed: int
    removed: int
    unchanged: int
    documents: dict[str, list[str]]  # under "added", "changed" and "removed"
    versions: tuple[str, str] | None = None  # of kpcorpus, if two different ones built them


def no_changes(documents: int) -> Changes:
    return Changes(0, 0, 0, documents, {kind: [] for kind in _KINDS})


def diff(old: str | Path, new: str | Path) -> Changes:
    """Compare two dataset or corpus folders, and name every document that differs."""
    folders = Dataset.open(old).folder, Dataset.open(new).folder
    for folder in folders:
        if not _lists(folder):
            raise KpcorpusError(f"{folder} has no URL lists in {RELEASE_FOLDER}/. Build it again.")
    with duckdb.connect() as database:
        return compare(database, *folders, listed=None)


def compare(
    database: duckdb.DuckDBPyConnection,
    old: Path,
    new: Path,
    listed: int | None,
    differing: tuple[list[Path], list[Path]] | None = None,
) -> Changes:
    """Compare datasets, and name up to `listed` documents each as added, changed and removed.

    `old` need not exist. `differing` has the shards of each that the other lacks, if known.
    """
    before, after = differing or _differing_shards(old, new)
    columns = ", ".join(f'"{name}"' for name in _shared_columns([*before, *after]))
    for side, folder, shards in (("old", old, before), ("new", new, after)):
        table = f"{side}_documents"
        database.execute(f"CREATE TABLE {table} (document TEXT, digest UBIGINT, is_row BOOL)")
        for path in _lists(folder):
            with path.open(encoding="utf-8-sig", errors="replace") as lines:
                is_list = tuple(lines.readline().split()) == LIST_COLUMNS
            if not (is_list and _load(database, table, _OF_LIST, path, split=path.stem)):
                raise KpcorpusError(f"{path} is damaged. Delete it and build again.")
        for shard in shards if old.exists() else ():  # a damaged one's documents count as changed
            _load(database, table, _OF_SHARD.format(columns=columns), shard)
    database.execute(
        """CREATE TABLE changes AS
           WITH old AS (SELECT document, bit_xor(digest) AS digest FROM old_documents GROUP BY ALL),
                new AS (SELECT document, bit_xor(digest) AS digest FROM new_documents GROUP BY ALL)
           SELECT document, CASE WHEN old.digest IS NULL THEN 'added'
                                 WHEN new.digest IS NULL THEN 'removed'
                                 WHEN old.digest = new.digest THEN 'unchanged'
                                 ELSE 'changed' END AS kind
           FROM old FULL JOIN new USING (document)"""
    )
    counts = dict.fromkeys((*_KINDS, "unchanged"), 0)
    counts |= database.execute("SELECT kind, count(*) FROM changes GROUP BY kind").fetchall()
    named = f"SELECT document FROM changes WHERE kind = '{{}}' ORDER BY 1 LIMIT {listed or 'ALL'}"
    documents = {
        kind: [document for (document,) in database.execute(named.format(kind)).fetchall()]
        for kind in _KINDS
    }
    was, now = (built_with(folder / RELEASE_FOLDER) for folder in (old, new))
    versions = (was, now) if was and now and was != now else None
    return Changes(**counts, documents=documents, versions=versions)


def count_lost_texts(database: duckdb.DuckDBPyConnection) -> int:
    """After `compare`, count the documents that have rows in the old dataset alone."""
    with_rows = "SELECT document FROM {}_documents WHERE is_row"
    return len(database.sql(f"{with_rows.format('old')} EXCEPT {with_rows.format('new')}"))


def _differing_shards(old: Path, new: Path) -> tuple[list[Path], list[Path]]:
    before, after = (sorted((one / MULTILINGUAL).glob(f"*-{SHARD_NUMBERS}")) for one in (old, new))
    same = set()
    for first, second in product(before, after):
        # A build links the shards that it keeps, so those need not be read.
        if first.samefile(second) or filecmp.cmp(first, second, shallow=False):
            same |= {first, second}
    return [one for one in before if one not in same], [one for one in after if one not in same]


def _lists(dataset: Path) -> list[Path]:
    """Find a dataset's URL lists by its splits, since a user may keep other tables beside them."""
    lists = sorted((dataset / RELEASE_FOLDER).glob("*.tsv"))
    with suppress(UsageError):
        splits = read_release(dataset / RELEASE_FOLDER).splits
        return [path for path in lists if path.stem in splits]
    return lists


def _shared_columns(shards: list[Path]) -> list[str]:
    names = set(SCHEMA.names)
    for shard in shards:
        with suppress(pa.ArrowException, OSError):
            names &= set(pq.read_schema(shard).names)
    return sorted(names)


def _load(
    database: duckdb.DuckDBPyConnection, table: str, query: str, path: Path, **values: object
) -> bool:
    """Insert what a query reads from a file, and tell whether the file could be read."""
    try:
        database.execute(f"INSERT INTO {table} {query}", {"path": glob.escape(str(path)), **values})
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, UnicodeDecodeError):
        return False
    return True
