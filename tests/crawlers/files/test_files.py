"""The source `files`. All content here is made up."""

import bz2
import gzip
import lzma
import os
import random
import tarfile
import zipfile
from datetime import UTC, datetime
from io import BytesIO

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from harness.stores import bodies, captures, entries, make_corpus, stored
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.files import containers
from kpcorpus.crawlers.files.streams import zstd
from kpcorpus.records import Capture
from kpcorpus.store.ledger import open_ledger

PAGES = {"a.html": b"<p>a</p>", "sub/b.xml": b"<b/>", "sub/empty.html": b""}
URL = "https://example.org/"


def tar_of(files):
    archive = BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            header = tarfile.TarInfo(f"./{name}")
            header.size, header.mtime = len(content), 1_600_000_000
            tar.addfile(header, BytesIO(content))
    return archive.getvalue()


def zip_of(files):
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as folder:
        for name, content in files.items():
            folder.writestr(zipfile.ZipInfo(name), content)
    return archive.getvalue()


def response(name, body, status="200 OK", year=2020, kind="response", **headers):
    archive = BytesIO()
    writer = WARCWriter(archive, gzip=False)
    pairs = [(key.replace("_", "-"), value) for key, value in headers.items()]
    record = writer.create_warc_record(
        URL + name,
        kind,
        BytesIO(body),
        len(body),
        warc_headers_dict={"WARC-Date": f"{year}-01-02T03:04:05.678Z"},
        http_headers=StatusAndHeaders(status, pairs, protocol="HTTP/1.1"),
    )
    writer.write_record(record)
    return archive.getvalue()


def saved(folder, files, path="saved"):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return make_corpus(folder, {"kind": "files", "path": path})


def test_a_folder_is_kept_current(tmp_path):
    crawl(saved(tmp_path, PAGES | {".DS_Store": b"", ".git/HEAD": b""}, "."))
    assert bodies(tmp_path) == PAGES
    first = captures(tmp_path)["sub/b.xml"]
    (tmp_path / "a.html").write_bytes(b"<p>A</p>")
    (tmp_path / "sub/empty.html").unlink()
    os.utime(tmp_path / "sub/b.xml", (0, 0))
    [result] = crawl(tmp_path).sources
    assert (result.new, result.changed, result.unchanged, result.deleted) == (0, 1, 1, 1)
    assert bodies(tmp_path) == {"a.html": b"<p>A</p>", "sub/b.xml": b"<b/>"}
    assert captures(tmp_path)["sub/b.xml"] == first


def test_untouched_files_are_read_again_only_by_full(tmp_path):
    crawl(saved(tmp_path, {"saved": tar_of(PAGES)}))
    assert crawl(tmp_path).sources[0].unchanged == 0
    assert crawl(tmp_path, full=True).sources[0].unchanged == 3
    assert len(stored(tmp_path)) == 3


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_a_tar_under_any_compression_and_any_name(tmp_path, pack):
    crawl(saved(tmp_path, {"saved": pack(tar_of(PAGES | {"._a.html": b"macOS"}))}))
    assert bodies(tmp_path) == PAGES
    assert captures(tmp_path)["a.html"].captured_at == datetime.fromtimestamp(1_600_000_000, UTC)


def test_archives_in_a_folder_give_their_members(tmp_path):
    inner = tar_of({"c.html.gz": gzip.compress(b"c")})
    crawl(saved(tmp_path, {"saved/x.zip": zip_of({"a.html": b"a", "inner.tar": inner})}))
    assert bodies(tmp_path) == {"x.zip/a.html": b"a", "x.zip/inner.tar/c.html.gz": b"c"}


def test_a_single_file_is_known_by_its_name(tmp_path):
    crawl(saved(tmp_path, PAGES, "sub/b.xml"))
    assert bodies(tmp_path) == {"b.xml": b"<b/>"}


def test_odd_files_are_counted(tmp_path):
    saved(tmp_path, {"saved/a.html": b"a", os.fsdecode(b"saved/th\xe8se.html"): b"b"})
    os.mkfifo(tmp_path / "saved/pipe")
    (tmp_path / "saved/loop").symlink_to(tmp_path / "saved")
    (tmp_path / "saved/dangling").symlink_to(tmp_path / "nowhere")
    [result] = crawl(tmp_path).sources
    assert (result.new, result.refused, result.failed) == (2, 1, 1)


def test_members_past_the_limits_are_refused_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MAX_REPLY_BYTES", 1000)
    onion = b"core"
    for _ in range(10):
        onion = gzip.compress(onion)
    files = {"big": bytes(1001), "bomb.gz": gzip.compress(bytes(10**6)), "onion": onion}
    assert crawl(saved(tmp_path, {"saved": tar_of(files | PAGES)})).complete
    assert bodies(tmp_path) == PAGES
    assert {entries(tmp_path)[name].reason for name in files} == {"too_large"}


def test_a_damaged_page_does_not_hide_its_neighbours_or_their_deletion(tmp_path):
    crawl(saved(tmp_path, {"saved": tar_of(PAGES)}))
    files = {"cut.html.gz": gzip.compress(b"page")[:-9], "a.html": b"a"}
    assert crawl(saved(tmp_path, {"saved": tar_of(files)})).complete
    assert bodies(tmp_path) == {"a.html": b"a"}
    assert entries(tmp_path)["cut.html.gz"].reason == "unreadable"


def test_a_broken_archive_protects_only_its_own_members_from_deletion(tmp_path):
    crawl(saved(tmp_path, {"saved/x.tar": tar_of({"a": b"a"}), "saved/y.html": b"y"}))
    (tmp_path / "saved/y.html").unlink()
    assert not crawl(saved(tmp_path, {"saved/x.tar": b"not a tar"})).complete
    assert bodies(tmp_path) == {"x.tar/a": b"a"}


WARC = response("a", b"a") + response("b", b"b" * 2000)


@pytest.mark.parametrize(
    ("whole", "cut"),
    [
        (tar_of(PAGES), 1024),  # between two members, where tarfile sees nothing wrong
        (tar_of(PAGES), 1100),
        (tar_of(PAGES), 1538),
        (tar_of(PAGES), 100),
        (tar_of(PAGES), 0),
        (gzip.compress(tar_of(PAGES)), -4),
        (lzma.compress(tar_of(PAGES)), -60),
        (WARC, -100),
        (WARC, len(response("a", b"a")) + 30),
        (gzip.compress(response("a", b"a")) + gzip.compress(response("b", b"b")), -150),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_an_archive_cut_short_is_reported_and_deletes_nothing(tmp_path, whole, cut):
    crawl(saved(tmp_path, {"saved.tar": whole}, "saved.tar"))
    before = bodies(tmp_path)
    assert not crawl(saved(tmp_path, {"saved.tar": whole[:cut]}, "saved.tar")).complete
    assert bodies(tmp_path) == before
    assert crawl(saved(tmp_path, {"saved.tar": whole}, "saved.tar")).complete
    assert entries(tmp_path).keys() == before.keys()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_warc_gives_its_pages_decoded_and_by_url(tmp_path, pack):
    records = [
        response("a", b"", "GET / HTTP/1.1", kind="request"),
        response("a", b"1\r\na\r\n0\r\n\r\n", Transfer_Encoding="chunked"),
        response("b", gzip.compress(b"b"), Content_Encoding="gzip"),
        response("c", brotli.compress(b"c"), Content_Encoding="br"),
        response("d", zstd.compress(b"d"), Content_Encoding="zstd"),
        response("e", b"e", "404 Not Found"),
        response("logo", b"PNG", Content_Type="image/png"),
    ]
    crawl(saved(tmp_path, {"saved": b"".join(map(pack, records))}))
    assert bodies(tmp_path) == {URL + name: name.encode() for name in "abcde"}
    gone = captures(tmp_path)[URL + "e"]
    assert (gone.url, gone.status) == (URL + "e", 404)
    assert gone.captured_at == datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert entries(tmp_path)[URL + "logo"].reason == "unreadable"


def test_the_latest_good_capture_of_a_url_counts(tmp_path):
    records = [
        response("a", b"old", year=2018),
        response("a", b"best", year=2020),
        response("a", b"older", year=2017),
        response("a", b"down", "503 Unavailable", year=2021),
    ]
    crawl(saved(tmp_path, {"saved": b"".join(records)}))
    assert bodies(tmp_path) == {URL + "a": b"best"}


def test_reading_a_urls_older_captures_again_changes_nothing(tmp_path):
    records = [response("a", b"%d" % year, year=year) for year in (2018, 2019, 2020)]
    crawl(saved(tmp_path, {"saved": b"".join(records)}))
    before = stored(tmp_path)
    [result] = crawl(tmp_path, full=True).sources
    assert (result.new, result.changed, result.unchanged) == (0, 0, 1)
    assert stored(tmp_path) == before


def test_a_limit_does_not_stall_on_a_urls_older_captures(tmp_path):
    records = [response(name, b"%d" % year, year=year) for name in "ab" for year in (2018, 2020)]
    saved(tmp_path, {"saved": b"".join(records)})
    assert any(crawl(tmp_path, limit=1).complete for _ in range(6))
    assert bodies(tmp_path) == {URL + "a": b"2020", URL + "b": b"2020"}


def test_a_limit_deletes_nothing_and_the_next_crawl_goes_on(tmp_path):
    saved(tmp_path, {"saved": tar_of(PAGES)})
    assert not crawl(tmp_path, limit=2).complete
    assert crawl(tmp_path, limit=1).complete
    assert bodies(tmp_path) == PAGES


def test_a_missing_or_empty_path_is_an_error(tmp_path):
    with pytest.raises(UsageError, match="saved does not exist"):
        crawl(saved(tmp_path, {}))
    (tmp_path / "saved").mkdir()
    with pytest.raises(KpcorpusError, match="holds no files"):
        crawl(tmp_path)


@settings(max_examples=300)
@given(
    st.sampled_from(
        [tar_of(PAGES)[:3072], gzip.compress(WARC, mtime=0), WARC[:900], zip_of(PAGES)]
    ),
    st.integers(0, 1100),
    st.binary(min_size=1, max_size=6),
)
def test_a_mutated_archive_never_raises(archive, start, noise):
    start %= len(archive)
    mutated = archive[:start] + noise + archive[start + len(noise) :]
    name = "saved.zip" if archive.startswith(b"PK") else "saved"
    for found in containers.File.at(name, 0).read(BytesIO(mutated)):
        assert found.body is not None if isinstance(found, Capture) else found.error


def test_of_a_wacz_only_the_warcs_are_read(tmp_path):
    indexes = {"datapackage.json": b"{}", "pages/pages.jsonl": b'{"id": 1}\n{"id": 2}\n'}
    crawl(saved(tmp_path, {"saved/x.wacz": zip_of({"archive/data.warc": WARC} | indexes)}))
    assert entries(tmp_path).keys() == {URL + "a", URL + "b"}


def test_a_broken_warc_protects_only_its_own_urls_from_deletion(tmp_path):
    crawl(saved(tmp_path, {"saved/x.warc": WARC, "saved/y.warc": response("c", b"c")}))
    (tmp_path / "saved/y.warc").unlink()
    assert not crawl(saved(tmp_path, {"saved/x.warc": WARC[:-100]})).complete
    assert bodies(tmp_path).keys() == {URL + "a", URL + "b"}


def test_a_broken_warc_protects_the_urls_whose_file_the_ledger_does_not_know(tmp_path):
    crawl(saved(tmp_path, {"saved/x.warc": WARC}))
    with open_ledger(tmp_path / "raw") as ledger, ledger.database:
        ledger.database.execute("UPDATE entries SET version = NULL")
    crawl(saved(tmp_path, {"saved/x.warc": WARC[:-100]}))
    assert bodies(tmp_path).keys() == {URL + "a", URL + "b"}


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("kind", ["warc", "tar"])
def test_every_whole_member_before_a_tear_is_kept(tmp_path, pack, kind):
    pages = {str(number): random.Random(number).randbytes(2000) for number in range(30)}
    if kind == "warc":
        parts = [response(name, body) for name, body in pages.items()]
    else:
        parts = [tar_of({name: body})[:2560] for name, body in pages.items()]
    torn = b"".join(map(pack, parts))[:-1000]
    assert not crawl(saved(tmp_path, {"saved": torn})).complete
    assert sorted(bodies(tmp_path).values()) == sorted(list(pages.values())[:-1])


def test_a_url_that_changed_back_has_the_time_of_its_latest_capture(tmp_path):
    records = [response("a", b"%d" % (year % 2), year=year) for year in (2019, 2020, 2021)]
    crawl(saved(tmp_path, {"saved": b"".join(records)}))
    crawl(tmp_path, full=True)
    assert captures(tmp_path)[URL + "a"].captured_at.year == 2021
