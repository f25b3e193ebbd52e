"""`run` over OAI-PMH, as a scheduler calls it."""

import shutil
import subprocess
import tarfile
import threading
from collections import Counter

import pytest

from harness.command import COMMAND, kpcorpus
from harness.items import abstract, dataset_bytes, drops, keyphrases, rows
from harness.oai_records import dc, thesis
from harness.oai_server import Repository, Stored, offset_of
from harness.server import Reply, serve
from harness.stores import entries, make_corpus
from kpcorpus.builders import diff
from kpcorpus.crawlers import crawl
from kpcorpus.errors import KpcorpusError
from kpcorpus.workflows import run


@pytest.fixture
def site():
    records = {f"oai:x:9999/{number}": Stored(thesis(number)) for number in range(30)}
    with serve(Repository(records)) as site:
        yield site


def corpus_of(site, folder, **settings):
    return make_corpus(folder, {"kind": "oai", "url": f"{site.url}/oai"}, **settings)


def contents(corpus):
    return {row["id"]: row | {"captured_at": None} for row in rows(corpus)}


def test_changes_apply_and_nothing_else_moves(site, tmp_path):
    repository, corpus = site.pages, corpus_of(site, tmp_path / "scheduled")
    run(corpus, workers=1)
    before = dataset_bytes(corpus)
    run(corpus, workers=1, full=True)
    assert dataset_bytes(corpus) == before
    old = shutil.copytree(corpus / "dataset", tmp_path / "old")

    repository.put("oai:x:9999/1", thesis(1, also=["tidal power"]))
    repository.put("oai:x:9999/2", None)
    repository.put("oai:x:9999/77", thesis(77))
    repository.sent.clear()
    changes = run(corpus, workers=1).build.changes
    assert len(repository.sent) == 3
    for found in (changes, diff(old, corpus)):
        assert (found.added, found.changed, found.removed, found.unchanged) == (1, 1, 1, 28)
    fresh = corpus_of(site, tmp_path / "fresh")
    run(fresh, workers=1)
    assert contents(corpus) == contents(fresh)


def test_a_repository_that_changes_its_identifiers_keeps_its_documents(site, tmp_path):
    repository = site.pages
    run(corpus_of(site, tmp_path), workers=1)
    before = contents(tmp_path)
    repository.records = {f"oai:moved:{name[6:]}": one for name, one in repository.records.items()}
    run(tmp_path, workers=1, full=True)
    assert contents(tmp_path) == before


def test_shrinking_and_withdrawing(site, tmp_path):
    run(corpus_of(site, tmp_path, build={"exclude_documents": ["site:9999/29"]}), workers=1)
    assert drops(tmp_path)["site:9999/29"][0] == "excluded"
    before = dataset_bytes(tmp_path)
    for number in range(5):
        site.pages.put(f"oai:x:9999/{number}", None)
    with pytest.raises(KpcorpusError, match="--allow-shrink"):
        run(tmp_path, workers=1)
    assert dataset_bytes(tmp_path) == before
    assert run(tmp_path, workers=1, allow_shrink=True).build.stats.documents == 24


def test_every_faulty_record_is_counted_and_the_text_is_true(site, tmp_path):
    repository = site.pages
    text = abstract(1) + " L&apos;un of R&amp;D holds at p < 0.05."
    repository.put("oai:x:9999/1", dc(title="Twice", description=text, subject=keyphrases(1)))
    repository.put("oai:x:9999/2", "")
    repository.put("oai:x:9999/3", "<dc>p < 0.05</dc>")
    repository.fault = lambda query, body: (
        Reply(status=500) if b"Thesis 25<" in body else None  # a list of identifiers has no titles
    )
    kpcorpus("run", corpus_of(site, tmp_path), "--workers", 1, status=3)
    reasons = Counter(reason for reason, _ in drops(tmp_path).values())
    assert reasons == {"no_text": 1, "unreadable": 1, "unavailable": 1}
    abstracts = {row["title"]: row["abstract"] for row in rows(tmp_path)}
    assert len(abstracts) == 27
    assert abstracts["Twice"].endswith(" L'un of R&D holds at p < 0.05.")


def test_a_killed_harvest_resumes(site, tmp_path):
    repository, killed = site.pages, threading.Event()

    def hang_until_killed(query, body):
        if offset_of(query) == 20 and not killed.is_set():
            while len(entries(tmp_path)) < 20:  # the crawl commits while it waits
                killed.wait(0.1)
            process.kill()
            killed.set()

    repository.fault = hang_until_killed
    with subprocess.Popen([*COMMAND, "crawl", corpus_of(site, tmp_path)]) as process:
        assert killed.wait(120)
    repository.sent.clear()
    assert crawl(tmp_path).complete
    assert (len(entries(tmp_path)), len(repository.sent)) == (30, 10)


def test_the_real_replies_and_fragments_go_through_files(real_data, tmp_path):
    names = ("replies", "fragments", "landing")
    paths = {name: real_data / "oai" / f"{name}.tar.xz" for name in names}
    sources = [{"name": name, "kind": "files", "path": str(path)} for name, path in paths.items()]
    stats = run(make_corpus(tmp_path, *sources), workers=1).build.stats
    with tarfile.open(paths["landing"]) as archive:
        pages = sum(member.isfile() for member in archive)
    # 3,632 records and 14 replies with none; 5 dim, 1 xoai and 12 METS records.
    assert [stats.sources[name].records for name in names] == [3_632 + 14, 18, pages]
    assert stats.records == stats.documents + sum(stats.dropped.values())
    unread = Counter(
        document.partition(":")[0]
        for document, (reason, _) in drops(tmp_path).items()
        if reason in ("unreadable", "error_page")
    )
    assert unread == {"replies": 8, "landing": 2}  # errors, and JSON
