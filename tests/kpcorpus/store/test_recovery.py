"""A ledger that is older than the segments beside it, or lost."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.items import item_page
from harness.oai_records import thesis
from harness.oai_server import Repository
from harness.server import serve
from harness.stores import captures, entries, make_corpus, stored
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.store import segments
from kpcorpus.workflows import compact

LEDGER = Path("raw", "ledger.sqlite")


@dataclass
class Story:
    folder: Path
    backup: Path  # of the ledger after the first of three crawls
    site: object


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    root, repository = tmp_path_factory.mktemp("story"), Repository({})
    folder = root / "corpus"
    with serve({}) as site, serve(repository) as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "SEGMENT_RECORDS", 4)
        pages = {"kind": "pages", "urls": "urls.txt"}
        make_corpus(folder, pages, {"name": "oai", "kind": "oai", "url": endpoint.url + "/oai"})
        for day in (1, 2, 3):
            repository.today = f"2024-06-{10 * day}"
            site.pages |= {f"/{n}": item_page(n) for n in range(3 * day)}
            site.pages["/0"] = item_page(100 + day)
            lines = (f"id{n}\t{site.url}/{n}" for n in range(3 * day))
            (folder / "urls.txt").write_text("\n".join(lines))
            repository.put("oai:x:0", thesis(200 + day))
            repository.put(f"oai:x:{day}", thesis(300 + day))
            if day == 3:
                repository.put("oai:x:1", None)
            assert crawl(folder, full=True).complete
            if day == 1:
                shutil.copy(folder / LEDGER, root / "backup")
        yield Story(folder, root / "backup", site)


@pytest.fixture
def corpus(story, tmp_path):
    story.site.requests.clear()
    return shutil.copytree(story.folder, tmp_path / "corpus")


def state(folder):
    known = {**entries(folder), **entries(folder, "oai")}
    facts = {name: (e.key, e.first_crawl, e.since_crawl, e.digest) for name, e in known.items()}
    return facts, captures(folder), captures(folder, "oai")


def changes(result):
    return sum(source.new + source.changed + source.deleted for source in result.sources)


@pytest.mark.parametrize("compacted", [False, True])
def test_a_crawl_recovers_the_newer_segments_and_fetches_no_page(story, corpus, compacted):
    if compacted:
        compact(corpus)
    count = len(stored(corpus))
    shutil.copy(story.backup, corpus / LEDGER)
    result = crawl(corpus)
    assert (result.complete, result.damaged_segments, changes(result)) == (True, (), 0)
    assert (state(corpus), len(stored(corpus))) == (state(story.folder), count)
    assert story.site.paths == []


def test_compact_recovers_them_too(story, corpus):
    shutil.copy(story.backup, corpus / LEDGER)
    compact(corpus)
    assert state(corpus) == state(story.folder)


def test_a_lost_ledger_is_made_again_on_request(story, corpus):
    (corpus / LEDGER).unlink()
    with pytest.raises(KpcorpusError, match="crawl --full"):
        crawl(corpus)
    assert changes(crawl(corpus, full=True)) == 0
    assert state(corpus) == state(story.folder)


@pytest.mark.parametrize("is_torn", [True, False])
def test_a_newer_segment_may_be_torn_or_damaged(story, corpus, is_torn):
    shutil.copy(story.backup, corpus / LEDGER)
    last = max((corpus / "raw").glob("*.warc.gz"))
    whole = last.read_bytes()
    last.write_bytes(whole + whole[:40] if is_torn else whole[:100] + bytes(50) + whole[150:])
    result = crawl(corpus, full=True)
    assert result.damaged_segments == (() if is_torn else (str(last),))
    assert state(corpus)[0].keys() == state(story.folder)[0].keys()
    assert last.read_bytes() == whole if is_torn else last.with_suffix(".gz.damaged").exists()
