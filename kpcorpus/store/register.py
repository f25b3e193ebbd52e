"""The register: what was decided about each text that a corpus has had. It holds none of them.

A build works on it as the table that register.sql describes. A release carries a copy without
names or addresses, from which splits and withdrawals come back if raw/ is lost or is an old backup.
That copy is a text file, so that no tool takes it for a shard.
"""

import base64
import glob
from importlib.resources import files
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from kpcorpus.errors import KpcorpusError
from kpcorpus.outputs import replacing_file

STORED_FILE = "register.parquet"  # in raw/
WITHDRAWN, COPY = "withdrawn", "copy"

_BATCH_LINES = 50_000
_LONGEST_HEADING = 200
_HASH_LISTS = ("sample", "also_like")
_RELEASED = pa.schema(
    dict.fromkeys(("name_hash", "title", "text"), pa.uint64())
    | {"origin": pa.uint32()}
    | dict.fromkeys(("origin_source", "origin_date", "source_split", "pinned_split"), pa.string())
    | dict.fromkeys(("state", *_HASH_LISTS), pa.string())
)
_IN_RELEASE = "register WHERE line IN (SELECT min(line) FROM register GROUP BY name_hash, text)"
_ORIGIN = "concat(origin, origin_date, pinned_split)"  # what decides a split, beside the settings
# The first line of a released copy. The rest need not be read if the register gives the same line.
_HEADING = f"""
    SELECT format('# Register, format 3: {{}} texts, {{}} withdrawn, {{}}\n', count(*),
        count(state), coalesce(bit_xor(hash_of(concat(name_hash, text, {_ORIGIN}))), 0))
    FROM
"""
# The released texts that the register lacks. One that it has withdrawn since is not among them.
_LACKING = """
    SELECT count(*) FROM (
        SELECT name_hash, text, {origin}, state NOT NULL AS is_withdrawn FROM released
        EXCEPT SELECT name_hash, text, {origin}, state NOT NULL FROM register
        EXCEPT SELECT name_hash, text, {origin}, false FROM register
    )
"""
# What was released comes first, with its origins. Lines of the corpus's own captures, which are
# those with a `version`, lose their origins, and the next build finds them again.
_CATCH_UP = """
    CREATE TABLE merged AS
    SELECT * REPLACE (row_number() OVER (ORDER BY is_own, line) AS line) FROM (
        SELECT *, rowid AS line, false AS is_own FROM released
        UNION ALL BY NAME
        SELECT * REPLACE (
            if(version IS NULL, origin, NULL) AS origin,
            if(text IN (SELECT text FROM released WHERE sample NOT NULL), NULL, sample) AS sample
        ), true AS is_own FROM register
    );
    TRUNCATE register;
    INSERT INTO register BY NAME SELECT * EXCLUDE (is_own) FROM merged ORDER BY line;
    UPDATE register SET state = own.state
        FROM (SELECT name_hash, text, max(state) AS state FROM merged GROUP BY ALL) own
        WHERE register.name_hash = own.name_hash AND register.text IS NOT DISTINCT FROM own.text;
    DROP TABLE merged
"""


def load_register(database: duckdb.DuckDBPyConnection, raw: Path) -> None:
    """Make the table `register`, which is empty if the corpus has none yet."""
    database.execute(files(__package__).joinpath("register.sql").read_text("utf-8"))
    if (path := raw / STORED_FILE).exists():
        try:
            lines = database.read_parquet(glob.escape(str(path)), hive_partitioning=False)
            lines.insert_into("register")
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            raise KpcorpusError(
                f"{path} is damaged. Restore it from a backup, or delete it: splits and "
                "withdrawals then come back from the dataset or from the Hub."
            ) from error


def save_register(database: duckdb.DuckDBPyConnection, raw: Path) -> None:
    with database.cursor() as cursor, replacing_file(raw / STORED_FILE) as draft:
        lines = cursor.sql("FROM register").to_arrow_reader(_BATCH_LINES)
        texts = [field.name for field in lines.schema if field.type == "string"]
        options = {"use_dictionary": False, "write_statistics": False}
        compression = dict.fromkeys(texts, "zstd")  # hashes do not compress
        with pq.ParquetWriter(draft, lines.schema, compression=compression, **options) as writer:
            for batch in lines:
                writer.write_batch(batch)


def release_register(database: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Write the copy of the register that a release carries."""
    with database.cursor() as cursor, path.open("wb") as file:
        file.write(_heading(cursor))
        query = f"SELECT {', '.join(_RELEASED.names)} FROM {_IN_RELEASE} ORDER BY line"
        options = csv.WriteOptions(delimiter="\t", batch_size=_BATCH_LINES)
        with csv.CSVWriter(file, _RELEASED, write_options=options) as writer:
            for batch in cursor.sql(query).to_arrow_reader(_BATCH_LINES):
                columns = [
                    _packed(batch[n]) if n in _HASH_LISTS else batch[n] for n in _RELEASED.names
                ]
                writer.write_batch(pa.record_batch(columns, schema=_RELEASED))


def is_released_as(database: duckdb.DuckDBPyConnection, released: Path) -> bool:
    """Tell whether a release's copy was made from the register as it is now."""
    with released.open("rb") as file:
        return file.readline(_LONGEST_HEADING) == _heading(database)


def catch_up(database: duckdb.DuckDBPyConnection, released: Path, *, overrules: bool) -> bool:
    """Take over the texts and withdrawals that only a release knows. True if there are any.

    A release that `overrules` is also right about the origins of the texts that both know.
    """
    if is_released_as(database, released):
        return False
    try:
        _load_released(database, released)
    except (ValueError, KeyError) as error:
        if database.execute("SELECT 1 FROM register LIMIT 1").fetchall():
            return False  # the next release replaces it
        raise KpcorpusError(
            f"{released} is damaged, and raw/ has no register either. Restore one of them, or "
            "texts may change split and withdrawn ones come back. To go on anyway, delete it."
        ) from error
    [(lacking,)] = database.execute(_LACKING.format(origin=_ORIGIN if overrules else 0)).fetchall()
    if lacking:
        database.execute(_CATCH_UP)
    database.execute("DROP TABLE released")
    return bool(lacking)


def _load_released(database: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Make the table `released`."""
    names = ", ".join(_RELEASED.names)
    database.execute(f"CREATE OR REPLACE TABLE released AS SELECT {names} FROM register LIMIT 0")
    cells = csv.ConvertOptions(column_types=_RELEASED, null_values=[""], strings_can_be_null=True)
    with path.open("rb") as file:
        heading = file.readline(_LONGEST_HEADING)
        for batch in csv.open_csv(file, None, csv.ParseOptions(delimiter="\t"), cells):
            columns = {
                n: _unpacked(batch[n]) if n in _HASH_LISTS else batch[n] for n in _RELEASED.names
            }
            database.from_arrow(pa.table(columns)).insert_into("released")
    if heading.split() != _heading(database, "released").split():  # git may change line ends
        raise ValueError("The lines are not those that the heading sums up.")


def _heading(database: duckdb.DuckDBPyConnection, lines: str = _IN_RELEASE) -> bytes:
    [(heading,)] = database.execute(_HEADING + lines).fetchall()
    return str(heading).encode()


def _packed(lists: pa.ListArray) -> pa.StringArray:
    """Write lists of hashes in Base64, all at once, since nine bytes make twelve characters."""
    padded = np.zeros((len(hashes := lists.flatten()), 9), np.uint8)
    padded[:, :8] = hashes.to_numpy().astype(">u8").view(np.uint8).reshape(-1, 8)
    ends = np.append(0, lists.value_lengths().fill_null(0).to_numpy().cumsum()) * 12
    buffers = map(pa.py_buffer, (ends.astype(np.int32), base64.b64encode(padded.tobytes())))
    return pa.StringArray.from_buffers(len(lists), *buffers)


def _unpacked(texts: pa.StringArray) -> pa.ListArray:
    cells = texts.fill_null("").to_pylist()
    padded = np.frombuffer(base64.b64decode("".join(cells), validate=True), np.uint8).reshape(-1, 9)
    hashes = padded[:, :8].copy().view(">u8").ravel().astype(np.uint64)
    ends = np.cumsum([0, *(len(cell) // 12 for cell in cells)], dtype=np.int32)
    return pa.ListArray.from_arrays(ends, hashes, mask=texts.is_null())
