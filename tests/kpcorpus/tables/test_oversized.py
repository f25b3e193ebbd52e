"""Small files that stand for huge tables, and large honest ones. Every row here is made up."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.stores import entries, make_corpus
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.reader import read_data
from kpcorpus.errors import UsageError
from kpcorpus.tables import read_table
from tests.kpcorpus.tables.test_tables import CELLS, HEADER, outline, workbook

MEBIBYTE = 2**20
SHEET, STYLES = "xl/worksheets/sheet2.xml", "xl/styles.xml"
CAPPED = """
import json, pathlib, resource, sys
from kpcorpus.dataset.reader import read_data
from kpcorpus.errors import UsageError

resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
messages = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_data(path, labelled=False)
    except UsageError as error:
        messages[path.name] = str(error)
peak = pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(json.dumps([messages, int(peak) // 1024]))
"""


def stuffed(part, after, piece, times, opening=b"", closing=b""):
    """A workbook with `piece` repeated in one of its parts."""
    source, file = zipfile.ZipFile(io.BytesIO(workbook([HEADER, *CELLS]))), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            head, mark, tail = source.read(name).partition(after)
            with target.open(name, "w") as stream:
                stream.write(head + mark)
                if name == part:
                    stream.writelines([opening, *[piece] * times, closing])
                stream.write(tail)
    return file.getvalue()


def parquet(column, **options):
    file = io.BytesIO()
    options = {"store_schema": False, "write_statistics": False, "compression": "zstd"} | options
    pq.write_table(pa.table({"abstract": column}), file, **options)
    return file.getvalue()


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), times), [text])


def one_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


def packed(opening, piece, mebibytes):
    """Gzip members may follow one another, so one is made and repeated."""
    return gzip.compress(opening) + gzip.compress(piece * (MEBIBYTE // len(piece))) * mebibytes


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_small_files_of_gigabytes_are_refused_in_little_time_and_memory(tmp_path):
    text, header = "a" * MEBIBYTE, b"title,abstract\n"
    files = {
        "cell.xlsx": stuffed(SHEET, b"Dams", text.encode(), 300),
        "dictionary.parquet": parquet(repeated(text, 2000)),
        "many rows.parquet": parquet(repeated("a", 4_000_000)),
        "list of long strings.parquet": parquet(one_list(repeated(text, 2000))),
        "long list.parquet": parquet(one_list(pa.nulls(10_000_000, pa.int8()))),
        "cell.csv.gz": packed(header + b"a,", b"a", 2000),
        "long rows.csv.gz": packed(header, b"a," + text[3:].encode() + b"\n", 200),
        "lines.csv.gz": packed(header + b'a,"', b"a" * 63 + b"\n", 2000),
        "columns.csv.gz": packed(header, b",", 15),
        "string.json.gz": packed(b'[{"abstract": "', b"a", 2000),
        "lists.json.gz": packed(b'[{"abstract": [', b"[],", 2000),
        "string.jsonl.gz": packed(b'{"abstract": "', b"a", 2000),
        "lists.jsonl.gz": packed(b'{"abstract": [', b"[],", 15) + gzip.compress(b"[]]}"),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, check=True)
    messages, peak_mebibytes = json.loads(done.stdout)
    assert [name for name in files if "is too large" not in messages.get(name, "")] == []
    assert peak_mebibytes < 600


DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
OVERSIZED = {
    "another part": lambda: stuffed(STYLES, b"</fonts>", b" " * MEBIBYTE, 3),
    "empty cells": lambda: stuffed(SHEET, b'<row r="1">', b"<c/>" * 1000, 100),
    "nesting": lambda: stuffed(SHEET, b'<row r="1">', b"<a>", 30_000),
    "compressed": lambda: parquet(["a" * 2 * MEBIBYTE], use_dictionary=False),
    "prefixes": lambda: parquet(["a" * 10_000] * 200, **DELTA),
    "fixed width": lambda: parquet(pa.array([b"a" * 10_000] * 200, pa.binary(10_000))),
    "in a struct": lambda: parquet([[{"n": 1, "text": "a" * 10_000}]] * 200),
    "in a map": lambda: parquet(
        pa.array([[("key", "a" * 10_000)]] * 200, pa.map_(pa.string(), pa.string()))
    ),
}


@pytest.mark.parametrize("way", OVERSIZED)
def test_a_crawl_counts_an_oversized_file_as_too_large(tmp_path, monkeypatch, way):
    monkeypatch.setattr("kpcorpus.tables.rows.UNPACKED_BYTES_OF_ANY_FILE", MEBIBYTE)
    monkeypatch.setattr("kpcorpus.tables.rows.MAX_EXPANSION", 10)
    make_corpus(tmp_path, {"kind": "files", "path": "table"})
    (tmp_path / "table").write_bytes(OVERSIZED[way]())
    crawl(tmp_path)
    assert [entry.reason for entry in entries(tmp_path).values()] == ["too_large"]


def test_a_long_row_costs_only_itself():
    long = "a" * 11_000
    book = workbook([HEADER, ["A", "a"], ["B", long], ["C", long[:6000], long[:6000]], ["D", "d"]])
    assert outline(book) == ["A", "row 3", "row 4", "D"]
    assert outline(parquet(["A", long, "C"])) == ["A", "row 2", "C"]


def test_a_long_tag_is_refused():
    book = stuffed(STYLES, b"</fonts>", b"a" * MEBIBYTE, 3, b'<a b="', b'"/>')
    assert outline(book) == ["its content"]


def test_a_quote_that_is_never_closed_is_followed_once(tmp_path):
    lines = ["title,abstract,year", *['x",y,"z'] * 30_000, "A,a,1"]
    assert outline("\n".join(lines), limit=MEBIBYTE) == ["line 2", "A"]


def test_the_allowance_grows_with_an_honest_file(tmp_path, monkeypatch):
    monkeypatch.setattr("kpcorpus.tables.rows.UNPACKED_BYTES_OF_ANY_FILE", 0)
    texts = [" ".join(str(row * word**3 % 9973) for word in range(60)) for row in range(1, 300)]
    files = {
        "a.parquet": parquet(texts, dictionary_pagesize_limit=100, write_batch_size=10),
        "b.parquet": parquet(texts, row_group_size=100, **DELTA),
        "c.xlsx": workbook([["title", "abstract"], *(["", text] for text in texts)]),
        "d.csv.gz": gzip.compress("\n,".join(["title,abstract", *texts]).encode()),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        examples = read_data(tmp_path / name, labelled=False).examples
        assert [example.abstract for example in examples] == texts
    (tmp_path / "e.csv.gz").write_bytes(packed(b"title,abstract\n", b"a,b\n", 1))
    with pytest.raises(UsageError, match="is too large: its content unpacks"):
        list(read_table(tmp_path / "e.csv.gz"))
