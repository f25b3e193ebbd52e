"""The source `pubmed`, on a copy of its folders with made-up papers."""

import gzip
import hashlib
import re
from dataclasses import replace

import pytest

from harness.data_files import Notes
from harness.exports import paper, pubmed_xml
from harness.server import Reply, serve
from harness.stores import entries, make_corpus
from kpcorpus.crawlers import crawl, pubmed
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.workflows import init, rebuild, run


class Mirror(dict):
    """Its files, by path. It lists its folders and honours ranges as the real server does."""

    def add(self, path, papers, deleted=()):
        self[path] = body = gzip.compress(pubmed_xml(papers, deleted).encode(), mtime=0)
        self[f"{path}.md5"] = f"MD5({path})= {hashlib.md5(body).hexdigest()}\n".encode()

    def answer(self, request):
        path = request.path.removeprefix("/pubmed/")
        if path.endswith("/"):
            names = [name.removeprefix(path) for name in self if name.startswith(path)]
            return "".join(f'<a href="{n}">{n}</a>  2026-01-29 14:48   19M\n' for n in names)
        body, wanted = self.get(path), re.findall(r"\d+", request.headers.get("Range", ""))
        if body is None or not wanted:
            return body
        start, end = map(int, wanted)
        return Reply(body[start : end + 1], 206, {"Content-Range": f"bytes {start}-/{len(body)}"})


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setattr(pubmed, "PIECE_BYTES", 600)
    files = Mirror()
    files.add("baseline/pubmed26n0001.xml.gz", [paper(1), paper(2)])
    files.add("baseline/pubmed26n0002.xml.gz", [paper(3), paper(4)])
    with serve(files.answer) as files.site:
        make_corpus(tmp_path, {"kind": "pubmed", "url": files.site.url + "/pubmed"})
        yield files


def fetched(mirror):
    """The numbers of the files that were downloaded since the last call."""
    numbers = {int(path[-11:-7]) for path in mirror.site.paths if path.endswith(".gz")}
    mirror.site.requests.clear()
    return numbers


def test_the_preset_follows_the_daily_updates(tmp_path, mirror):
    folder, notes = tmp_path / "pubmed", Notes()
    started = init(folder, preset="pubmed", contact="lab@example.org")
    assert "GB of disk" in started.notes[0]
    line = f'url = "{mirror.site.url}/pubmed/"\ndelay = 0'
    settings, changed = re.subn(r'(?m)^url = ".*"', line, started.path.read_text("utf-8"))
    assert changed == 1
    started.path.write_text(settings, "utf-8")
    crawl(folder, progress=notes)
    assert "2 files to fetch, about 39.8 MB" in notes[0]
    assert fetched(mirror) == {1, 2}

    edited = replace(paper(1), keywords=("beaver dams", "silt"))
    mirror.add("updatefiles/pubmed26n0003.xml.gz", [edited, paper(5)], deleted=[2])
    assert run(folder, workers=1).crawl.complete
    assert fetched(mirror) == {3}
    rows = (row for split in list_splits(folder) for row in read_data(folder, split=split).examples)
    assert {row.document: row.keyphrases for row in rows} == {
        f"pubmed:pmid:{one.number}": one.keywords for one in (edited, *map(paper, (3, 4, 5)))
    }


def test_a_file_with_a_wrong_checksum_is_left_out_and_asked_for_again(tmp_path, mirror):
    path = "baseline/pubmed26n0001.xml.gz"
    good, mirror[path] = mirror[path], mirror["baseline/pubmed26n0002.xml.gz"]
    [result] = crawl(tmp_path).sources
    assert (result.new, "checksum" in result.problem) == (2, True)
    mirror[path] = good
    fetched(mirror)
    assert crawl(tmp_path).complete
    assert (fetched(mirror), len(entries(tmp_path))) == ({1}, 4)


def test_a_crawl_that_was_stopped_goes_on(tmp_path, mirror):
    assert not crawl(tmp_path, limit=3).complete
    fetched(mirror)
    assert (crawl(tmp_path).sources[0].new, fetched(mirror)) == (1, {2})


def test_a_sweep_finds_a_file_that_was_issued_again(tmp_path, mirror):
    crawl(tmp_path)
    mirror.add("baseline/pubmed26n0002.xml.gz", [paper(3)])
    fetched(mirror)
    assert (crawl(tmp_path, full=True).sources[0].deleted, fetched(mirror)) == (1, {2})


def test_last_years_files_go_only_once_the_new_baseline_is_whole(tmp_path, mirror):
    crawl(tmp_path)
    mirror.clear()
    assert not crawl(tmp_path).complete
    mirror.add("baseline/pubmed27n0001.xml.gz", [paper(1), paper(3)])
    assert crawl(tmp_path).sources[0].deleted == 0
    mirror.add("updatefiles/pubmed27n0002.xml.gz", [paper(6)])
    assert crawl(tmp_path).sources[0].deleted == 4
    assert {locator[:9] for locator in entries(tmp_path)} == {"pubmed27n"}


def test_its_release_is_rebuilt_from_the_same_files(tmp_path, tmp_path_factory, mirror):
    run(tmp_path, workers=1)
    mirror.add("updatefiles/pubmed26n0003.xml.gz", [paper(5)])
    copy = tmp_path_factory.mktemp("copy")
    result = rebuild(tmp_path, copy, allow_local=True, delay=0, workers=1)
    assert (result.verified, result.changed, result.missing) == (4, 0, 0)
