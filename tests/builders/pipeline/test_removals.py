"""A removal follows the text, and the register outlives raw/."""

import gzip
import shutil
from dataclasses import replace

import duckdb
import pytest

from harness.data_files import Notes
from harness.exports import paper, scopus_csv
from harness.items import abstract, built, drops, keyphrases, page_with, rows
from harness.server import serve
from harness.stores import listed
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.builders import build, publish
from kpcorpus.crawlers import crawl
from kpcorpus.store.register import catch_up, load_register, release_register
from kpcorpus.workflows import inspect_sample, run, withdraw

TEXT = f"The xylophone {abstract('secret')}"
ONE_WORD_CHANGED = TEXT.replace(" the ", " one ", 1)
EVEN = {"split_shares": [1, 1, 1]}


def page(key, text=None, title=None):
    return page_with(
        ("citation_title", title or f"Thesis {key}"),
        ("DC.identifier", f"http://hdl.handle.net/9999/{key}"),
        ("DCTERMS.abstract", text or abstract(key)),
        *(("DC.subject", subject) for subject in keyphrases(key)),
    )


PAGES = {n: page(n) for n in range(1, 12)} | {0: page(0, TEXT)}


def is_stored(corpus):
    return any(b"xylophone" in gzip.decompress(p.read_bytes()) for p in corpus.glob("raw/*.gz"))


def is_published(corpus):
    return any("xylophone" in row["abstract"] for row in rows(corpus))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("removals")
    built(folder, PAGES)
    return folder


@pytest.fixture(scope="module")
def withdrawn(original, tmp_path_factory):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("withdrawn") / "corpus")
    withdraw(folder, "9999/0")
    return folder


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            scopus_csv(
                [replace(paper(1), abstract=f"{TEXT} © 2021 Some House. All rights reserved.")]
            ),
        ),
        ("b.html", page(50, ONE_WORD_CHANGED, "Thesis 0")),
        ("c.html", page(51, ONE_WORD_CHANGED, "Under another title")),
        ("d.html", page(52, " ".join(TEXT.split()[:70]), "Thesis 0")),
    ],
    ids=["exported", "edited", "retitled", "shortened"],
)
def test_a_withdrawn_text_that_comes_another_way_stays_out_and_is_erased(
    withdrawn, tmp_path, name, content
):
    corpus, notes = shutil.copytree(withdrawn, tmp_path / "corpus"), Notes()
    (corpus / "pages" / name).write_text(content, "utf-8")
    crawl(corpus)
    assert is_stored(corpus)
    stats = build(corpus, workers=1, progress=notes).stats
    assert (stats.documents, stats.dropped, is_stored(corpus)) == (11, {"excluded": 2}, False)
    assert "come back" in notes[0]
    crawl(corpus, full=True)
    assert not is_stored(corpus)


def test_so_does_a_page_that_is_captured_again_with_a_parameter(tmp_path):
    def site_page(request):
        number = request.path.strip("/")
        content = page(number, TEXT if number == "0" else None).replace("DC.identifier", "other")
        return f"{content}<!-- {request.target} -->" if number.isdecimal() else None

    with serve(site_page) as site:
        urls = [f"{site.url}/{n}" for n in range(3)]
        run(listed(tmp_path, *urls), workers=1)
        withdraw(tmp_path, urls[0])
        run(listed(tmp_path, *urls, f"{urls[0]}?utm_source=mail"), workers=1)
    assert (len(rows(tmp_path)), is_stored(tmp_path)) == (2, False)


def test_texts_from_its_template_and_its_namesakes_are_not_taken_along(tmp_path):
    template = abstract("template", words=100)
    pages = {n: page(n, f"{template} {abstract(n, words=25)}", "Annual report") for n in range(7)}
    built(tmp_path, pages | {7: page(7, title="Annual report")})
    [document] = withdraw(tmp_path, "9999/3").documents
    assert (document.other_names, len(rows(tmp_path))) == ((), 7)


@pytest.mark.parametrize("setting", ["exclude_documents", "corrections"])
def test_a_removed_row_stays_out_after_an_edit_and_a_move_until_it_is_let_in(
    original, tmp_path, setting
):
    corpus = shutil.copytree(original, tmp_path / "corpus")
    if setting == "corrections":
        inspect_sample(corpus, out=corpus / "sheet.csv")
        sheet = (corpus / "sheet.csv").read_text("utf-8").replace(" | ".join(keyphrases(0)), "")
        (corpus / "sheet.csv").write_text(sheet, "utf-8")
    settings = {setting: ["site:9999/0" if setting == "exclude_documents" else "sheet.csv"]}
    for change in (page(0, TEXT), page(0, ONE_WORD_CHANGED), page(60, TEXT + " End.", "Thesis 0")):
        result = built(corpus, {0: change}, build=settings)
        assert (result.stats.documents, result.warnings, is_published(corpus)) == (11, (), False)
    assert built(corpus, {}).stats.documents == 12


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """Its texts have the splits of names that they no longer have, and one is withdrawn."""
    folder = tmp_path_factory.mktemp("moved")
    settings = {"build": EVEN, "dataset": {"license": "cc-by-4.0"}, "publish": {"repo": "lab/all"}}
    built(folder, {n: page(n + 100, abstract(n), f"Thesis {n}") for n in range(1, 12)}, **settings)
    built(folder, PAGES, **settings)
    withdraw(folder, "9999/0")
    return folder


def splits(corpus):
    return {row["title"]: row["split"] for row in rows(corpus)}


@pytest.mark.parametrize("lost", [["raw"], ["raw", "dataset", ".cache"], ["raw/register.parquet"]])
def test_splits_and_withdrawals_come_back_from_the_dataset_or_the_hub(moved, tmp_path, hub, lost):
    corpus = shutil.copytree(moved, tmp_path / "corpus")
    publish(corpus)
    released = hub.repo("lab/all").files()["urls/register.txt"]
    assert b"site:" not in released
    for path in map(corpus.joinpath, lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert run(corpus, workers=1).publish.documents == 11
    assert (splits(corpus), is_stored(corpus)) == (splits(moved), False)
    assert drops(corpus) == {"site:9999/0": ("excluded", "it was withdrawn")}
    assert hub.repo("lab/all").files()["urls/register.txt"] == released


def test_a_copy_that_was_cut_between_lines_restores_nothing(moved, tmp_path):
    corpus = shutil.copytree(moved, tmp_path / "corpus")
    copy = corpus / "dataset" / "urls" / "register.txt"
    copy.write_bytes(b"".join(copy.read_bytes().splitlines(keepends=True)[:-1]))
    (corpus / "raw" / "register.parquet").unlink()
    with pytest.raises(KpcorpusError, match=r"register\.txt is damaged"):
        build(corpus, workers=1)


def test_a_release_that_differs_only_in_pinned_splits_is_caught_up_with(moved, tmp_path):
    with duckdb.connect() as database:
        load_register(database, moved / "raw")
        database.execute("UPDATE register SET pinned_split = 'test'")
        release_register(database, tmp_path / "register.txt")
        database.execute("UPDATE register SET pinned_split = NULL")
        assert catch_up(database, tmp_path / "register.txt", overrules=True)
        assert database.sql("SELECT pinned_split FROM register WHERE line = 1").fetchall() == [
            ("test",)
        ]


def test_publish_alone_sends_nothing_that_was_built_without_them(moved, tmp_path, hub):
    publish(shutil.copytree(moved, tmp_path / "first"))
    corpus = shutil.copytree(moved / "pages", tmp_path / "fresh" / "pages").parent
    shutil.copy(moved / "corpus.toml", corpus)
    crawl(corpus)
    build(corpus, workers=1)
    assert splits(corpus).items() - splits(moved).items() > {
        ("Thesis 0", splits(corpus)["Thesis 0"])
    }
    for _ in range(2):
        with pytest.raises(UsageError, match="knows splits or withdrawals"):
            publish(corpus)
    build(corpus, workers=1)
    publish(corpus)
    assert splits(corpus) == splits(moved)
