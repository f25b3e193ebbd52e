"""The raw store: its WARC, and how it survives damage."""

import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest
from hypothesis import given
from hypothesis import strategies as st
from isal import isal_zlib
from warcio.archiveiterator import ArchiveIterator

from harness.pywb import running_pywb
from harness.server import serve
from harness.stores import bodies, captures, entries, make_corpus, numbered, stored
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.records import Capture
from kpcorpus.store import segments
from kpcorpus.store.appender import Appender
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recorder import Recorder
from kpcorpus.store.upkeep import repair
from kpcorpus.workflows import compact

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Six pages, crawled into three segments."""
    monkeypatch.setattr(segments, "SEGMENT_RECORDS", 2)
    with serve({f"/{number}": f"pagé {number}" for number in range(1, 7)}) as site:
        crawl(numbered(tmp_path, site, 6, concurrency=1))
        site.requests.clear()
        yield site


def segment_files(folder):
    return sorted((folder / "raw").glob("*.warc.gz"))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@given(
    source=st.text(min_size=1),
    locator=st.text(min_size=1),
    body=st.binary(),
    url=st.sampled_from([None, "https://example.org/a?b=%2F"]),
    harvested=st.booleans(),
    header=st.text(),
    date=st.datetimes(timezones=st.just(UTC)).map(lambda date: date.replace(microsecond=0)),
)
def test_a_capture_comes_back_as_it_went_in(source, locator, body, url, harvested, header, date):
    capture = Capture(locator, body, date, url, headers=(("X-Any", header),), harvested=harvested)
    name, back = segments.decode(
        isal_zlib.decompress(segments.encode(source, capture), segments.GZIP)
    )
    assert (name, replace(back, headers=capture.headers)) == (source, capture)


def test_a_scheme_in_capitals_does_not_change_the_body():
    member = segments.encode("site", Capture("a", b"body", NOON, "HTTP://example.org/"))
    assert segments.decode(isal_zlib.decompress(member, segments.GZIP))[1].body == b"body"


def test_warcio_reads_the_segments_and_their_digests_hold(site, tmp_path):
    found = {}
    for path in segment_files(tmp_path):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                found[record.rec_headers["WARC-Target-URI"]] = record.content_stream().read()
                assert record.digest_checker.passed
    assert len(found) == 6
    assert found == bodies(tmp_path)


def test_pywb_replays_the_segments(site, tmp_path):
    with running_pywb(tmp_path / "pywb") as archive:
        archive.hold_warcs(segment_files(tmp_path))
        for url, capture in captures(tmp_path).items():
            with urlopen(f"{archive.url}/web/{capture.captured_at:%Y%m%d%H%M%S}id_/{url}") as reply:
                assert reply.read() == capture.body
    assert site.requests == []


def test_a_files_source_reads_another_corpuss_segments(site, tmp_path):
    crawl(make_corpus(tmp_path / "copy", {"kind": "files", "path": "../raw"}))
    assert captures(tmp_path).items() <= captures(tmp_path / "copy").items()


def test_what_was_not_committed_is_cut_off_and_fetched_again(site, tmp_path):
    with (
        suppress(InterruptedError),
        open_ledger(tmp_path / "raw") as ledger,
        Appender(ledger) as appender,
    ):
        appender.append("site", Capture(f"{site.url}/7", b"lost", NOON))
        raise InterruptedError
    site.pages["/7"] = "new"
    result = crawl(numbered(tmp_path, site, 7))
    assert (site.paths, result.damaged_segments) == (["/7"], ())
    assert len(stored(tmp_path)) == 7


def test_a_torn_last_record_is_cut_off(site, tmp_path):
    last = segment_files(tmp_path)[-1]
    whole = last.read_bytes()
    last.write_bytes(whole + whole[:40])
    assert len(bodies(tmp_path)) == 6
    assert crawl(tmp_path).damaged_segments == ()
    assert (last.read_bytes(), site.paths) == (whole, [])


@pytest.mark.parametrize("damage", [flip_a_bit, os.unlink, lambda path: os.truncate(path, 100)])
def test_a_damaged_segment_is_named_and_its_pages_are_fetched_again(site, tmp_path, damage):
    before, victim = bodies(tmp_path), segment_files(tmp_path)[1]
    damage(victim)
    for reader in (bodies, compact):
        with pytest.raises(KpcorpusError, match=victim.name):
            reader(tmp_path)
    assert crawl(tmp_path).damaged_segments == (str(victim),)
    assert site.paths == ["/3", "/4"]
    assert bodies(tmp_path) == before


@pytest.mark.parametrize("finder", ["compact", "full"])
def test_damage_that_leaves_size_and_time_alone_is_found_too(site, tmp_path, finder):
    victim = segment_files(tmp_path)[0]
    times = victim.stat()
    flip_a_bit(victim)
    os.utime(victim, ns=(times.st_atime_ns, times.st_mtime_ns))
    if finder == "compact":
        with pytest.raises(KpcorpusError, match=victim.name):
            compact(tmp_path)
    assert crawl(tmp_path, full=finder == "full").damaged_segments == (str(victim),)
    assert len(bodies(tmp_path)) == 6


def test_a_copied_store_is_not_damaged(site, tmp_path):
    for path in segment_files(tmp_path):
        os.utime(path, (0, 0))
    with open_ledger(tmp_path / "raw") as ledger:
        assert repair(ledger) == []


def test_a_newer_ledger_is_refused(site, tmp_path):
    with closing(sqlite3.connect(tmp_path / "raw" / "ledger.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(KpcorpusError, match=r"format version 99.*Upgrade"):
        crawl(tmp_path)


@pytest.mark.parametrize(("content", "cause"), [(b"", "no ledger"), (b"x" * 999, "cannot be used")])
def test_a_lost_ledger_is_not_silently_replaced(site, tmp_path, content, cause):
    (tmp_path / "raw" / "ledger.sqlite").write_bytes(content)
    with pytest.raises(KpcorpusError, match=cause):
        crawl(tmp_path)


def test_compact_keeps_exactly_the_current_captures(site, tmp_path):
    site.pages["/1"] = "edited"
    crawl(numbered(tmp_path, site, 5), full=True)
    before, untouched = captures(tmp_path), segment_files(tmp_path)[1]
    first_crawls = [entry.first_crawl for entry in entries(tmp_path).values()]
    result = compact(tmp_path)
    assert (result.captures_dropped, result.segments_before, result.segments_after) == (2, 4, 3)
    assert result.bytes_after == sum(path.stat().st_size for path in segment_files(tmp_path))
    assert (captures(tmp_path), len(stored(tmp_path))) == (before, 5)
    assert [entry.first_crawl for entry in entries(tmp_path).values()] == first_crawls
    assert untouched.exists()
    files = segment_files(tmp_path)
    compact(tmp_path)
    assert segment_files(tmp_path) == files


def test_compact_keeps_a_reply_while_one_of_its_records_is_current(tmp_path):
    make_corpus(tmp_path, {"kind": "oai", "url": "http://127.0.0.1/oai"})
    with open_ledger(tmp_path / "raw", create=True) as ledger, Appender(ledger) as appender:
        for body, digests in ((b"1", {"a": "1"}), (b"2", {"a": "2", "b": "2"}), (b"3", {"b": "3"})):
            reply = Capture("list", body, NOON, harvested=True)
            Recorder(appender, "site", 1).keep_records(reply, digests)
    assert compact(tmp_path).captures_dropped == 1
    assert bodies(tmp_path) == {"a": b"2", "b": b"3"}
