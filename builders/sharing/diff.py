"""What was added, changed and removed between two datasets, read from their URL lists."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from kpcorpus.dataset.release import LIST_COLUMNS
from kpcorpus.dataset.schema import RELEASE_FOLDER, Dataset
from kpcorpus.errors import KpcorpusError

_KINDS = ("added", "changed", "removed")


@dataclass(frozen=True)
class Changes:
    """Counts of documents. One has changed if its text, keyphrases or split have."""

    added: int
    changed: int
    removed: int
    unchanged: int
    documents: dict[str, list[str]]  # under "added", "changed" and "removed"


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
    database: duckdb.DuckDBPyConnection, old: Path, new: Path, listed: int | None
) -> Changes:
    """`old` need not exist. `listed` limits how many documents of each kind are named."""
    for table, folder in (("old_documents", old), ("new_documents", new)):
        database.execute(f"CREATE TABLE {table} (document TEXT, split TEXT, sha256 TEXT)")
        for path in _lists(folder):
            _load_list(database, table, path)
    database.execute(
        """CREATE TABLE changes AS
           SELECT document, CASE WHEN old.sha256 IS NULL THEN 'added'
                                 WHEN new.sha256 IS NULL THEN 'removed'
                                 WHEN old.sha256 = new.sha256 AND old.split = new.split
                                     THEN 'unchanged'
                                 ELSE 'changed' END AS kind
           FROM old_documents old FULL JOIN new_documents new USING (document)"""
    )
    counts = dict.fromkeys((*_KINDS, "unchanged"), 0)
    counts |= database.execute("SELECT kind, count(*) FROM changes GROUP BY kind").fetchall()
    named = f"SELECT document FROM changes WHERE kind = '{{}}' ORDER BY 1 LIMIT {listed or 'ALL'}"
    documents = {
        kind: [document for (document,) in database.execute(named.format(kind)).fetchall()]
        for kind in _KINDS
    }
    return Changes(**counts, documents=documents)


def _lists(dataset: Path) -> list[Path]:
    return sorted((dataset / RELEASE_FOLDER).glob("*.tsv"))


def _load_list(database: duckdb.DuckDBPyConnection, table: str, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv

    try:
        lines = csv.open_csv(
            path,
            parse_options=csv.ParseOptions(delimiter="\t", quote_char=False),
            convert_options=csv.ConvertOptions(
                column_types=dict.fromkeys(LIST_COLUMNS, pa.string())
            ),
        )
        split = duckdb.ConstantExpression(path.stem)
        database.from_arrow(lines).select("document", split, "sha256").insert_into(table)
    except (pa.ArrowInvalid, duckdb.Error) as error:
        raise KpcorpusError(f"{path} is damaged. Delete it and build again.") from error
