"""`withdraw`: gone from every file of the corpus, and for good."""

import gzip
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from harness.exports import paper, scopus_csv
from harness.items import abstract, built, drops, item_page, keyphrases, rows, save
from harness.oai_records import dc, list_records, record
from harness.oai_server import Repository
from harness.server import serve
from harness.stores import make_corpus, stored
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.builders import build
from kpcorpus.cli.app import app
from kpcorpus.crawlers import crawl
from kpcorpus.outputs import replacing_output
from kpcorpus.store.withdrawals import is_withdrawing
from kpcorpus.workflows import inspect_document, withdraw

SECRET = "xylophone"


def text(seed):
    return f"The {SECRET} {abstract(seed)}"


def thesis(n, secret=False, **fields):
    description = text(n) if secret else abstract(n)
    return dc(title=f"Thesis {n}", description=description, subject=keyphrases(n), **fields)


def export(edition):
    return scopus_csv([paper(1), replace(paper(2), abstract=text(edition))])


def files_with_secret(corpus):
    def content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pylist()).encode()
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    paths = (path for path in corpus.rglob("*.*") if path.is_file() and "saved" not in path.parts)
    return [path.name for path in paths if SECRET.encode() in content(path)]


@dataclass
class Story:
    corpus: object
    site: object
    repository: Repository
    before: list
    result: object


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Secrets in a page, in harvested and saved replies and in an export, with past and copies."""
    corpus, repository = tmp_path_factory.mktemp("withdraw"), Repository({})
    pages = {f"/{n}": item_page(n) for n in (1, 2, 3)} | {"/1": item_page(1, [text("old")])}
    repository.put("oai:x:10", thesis(10, secret=True))
    repository.put("oai:x:11", thesis(11))
    repository.put("oai:x:deleted", thesis(12, secret=True))
    reply = list_records(
        record("oai:https://x.org/20", thesis(20, True, identifier="http://hdl.handle.net/1/20")),
        record("oai:https://x.org/21", thesis(21)),
    )
    save(corpus / "saved", {"reply": reply, "twin": item_page(22, [text(1) + " The end."])})
    (corpus / "saved" / "scopus.csv").write_text(export(40))
    with serve(pages) as site, serve(repository) as endpoint:
        make_corpus(
            corpus,
            {"kind": "pages", "url": site.url + "/{id}", "ids": [1, 3]},
            {"name": "repo", "kind": "oai", "url": endpoint.url + "/oai"},
            {"name": "saved", "kind": "files", "path": "saved"},
            publish={"repo": "lab/theses"},
        )
        crawl(corpus)
        site.pages["/1"] = item_page(1, [text(1)])
        repository.put("oai:x:10", None)
        repository.put("oai:x:deleted", None)
        repository.put("oai:y:10", thesis(10, secret=True, identifier="https://doi.org/10.1234/AB"))
        crawl(corpus, full=True)
        build(corpus, workers=1)
        before = rows(corpus)
        shutil.copy(corpus / "raw" / "ledger.sqlite", corpus / "saved" / ".backup")
        names = [f"{site.url}/1", "doi:10.1234/ab", "oai:https://x.org/20", "oai:x:deleted"]
        names.append(f"https://doi.org/{paper(2).doi}")
        yield Story(corpus, site, repository, before, withdraw(corpus, names))


def test_nothing_is_left_of_them_and_the_rest_is_as_it_was(story):
    assert files_with_secret(story.corpus) == []
    assert rows(story.corpus) == [row for row in story.before if SECRET not in row["abstract"]]
    assert len(rows(story.corpus)) == 5
    assert drops(story.corpus) == dict.fromkeys(
        (
            "site:9999/1",
            "saved:9999/22",
            "repo:oai:y:10",
            "saved:1/20",
            f"saved:doi:{paper(2).doi}",
        ),
        ("excluded", "it was withdrawn"),
    )


def test_the_result_says_what_went_with_them_and_where_they_remain(story):
    assert {found.document: found.other_names for found in story.result.documents} == {
        "site:9999/1": ("saved:9999/22",),
        "repo:oai:y:10": ("repo:oai:x:10",),
        "saved:1/20": (),
        "repo:oai:x:deleted": (),
        f"saved:doi:{paper(2).doi}": (),
    }
    assert (story.result.still_in, story.result.repo) == ((story.corpus / "saved",), "lab/theses")
    assert inspect_document(story.corpus, "10.1234/ab").dropped.detail == "it was withdrawn"


def test_no_source_brings_them_back_even_with_an_older_ledger(story, tmp_path):
    corpus = shutil.copytree(story.corpus, tmp_path / "corpus")
    shutil.copy(corpus / "saved" / ".backup", corpus / "raw" / "ledger.sqlite")
    story.site.requests.clear()
    story.repository.put("oai:x:11", thesis(11, date="2001"))
    story.repository.put("oai:z:10", story.repository.records["oai:y:10"].metadata)
    reply = corpus / "saved" / "reply.html"
    reply.rename(reply.with_name("renamed.xml"))
    (corpus / "saved" / "later.csv").write_text(export(41))
    assert crawl(corpus, full=True).complete
    assert build(corpus, workers=1).warnings == ()
    assert (files_with_secret(corpus), sorted(story.site.paths)) == ([], ["/2", "/3"])
    assert {row["document"] for row in rows(corpus)} == {r["document"] for r in rows(story.corpus)}


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ("erase_withdrawn", "status"),
        ("write_dataset", "run"),
        ("write_dataset", "report"),
        ("end_withdrawal", "crawl"),
    ],
)
def test_the_next_command_finishes_a_withdrawal_that_was_killed(tmp_path, step, command):
    pages = {n: item_page(n, [text(n)] if n == 1 else None) for n in range(4)}
    save(tmp_path / "saved", pages)
    crawl(make_corpus(tmp_path, {"kind": "files", "path": "saved"}))
    build(tmp_path, workers=1)
    module = sys.modules[build.__module__]
    with (
        mock.patch.object(module, step, side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        withdraw(tmp_path, "9999/1")
    assert CliRunner().invoke(app, [command, str(tmp_path)]).exit_code == 0
    assert (files_with_secret(tmp_path), len(rows(tmp_path))) == ([], 3)
    assert not is_withdrawing(tmp_path / "raw")


def test_a_papers_table_of_errors_goes_too(tmp_path):
    built(tmp_path, {n: item_page(n, [text(n)] if n == 1 else None) for n in range(3)})
    with replacing_output(tmp_path / "latex" / "errors.tex", "report") as draft:
        draft.write_text(text(1), "utf-8")
    withdraw(tmp_path, "9999/1")
    assert files_with_secret(tmp_path) == ["1.html"]  # the curator's own saved page


def test_what_its_source_had_deleted_under_0_1_0_is_found_and_erased(tmp_path):
    corpus = shutil.copytree(Path(__file__).parents[1] / "released" / "format-1", tmp_path / "old")
    shutil.rmtree(corpus / "dataset")
    withdraw(corpus, "oai:made-up:12")
    held = b"".join(capture.body for capture in stored(corpus).values())
    assert (held.count(b"Made-up article 12"), held.count(b"Made-up article 11")) == (0, 2)


def test_the_command_asks_first(tmp_path):
    def command(*arguments, answer=None):
        return CliRunner().invoke(app, ["withdraw", str(tmp_path), *arguments], input=answer)

    built(tmp_path, {1: item_page(1), 2: item_page(2)})
    declined = command("9999/1", answer="n\n")
    assert "site:9999/1  Thesis 1" in declined.stderr
    assert type(declined.exception) is KpcorpusError
    assert type(command("9999/1").exception) is UsageError  # no answer came
    assert not (tmp_path / "raw" / "withdrawn.jsonl").exists()

    done = command("https://hdl.handle.net/9999/1", "site:9999/2#en", answer="y\n")
    assert "the Hub still has it" in done.stdout
    assert not (tmp_path / "dataset").exists()  # since no document is left
