import json
import re
import shutil
from collections import Counter
from contextlib import contextmanager
from statistics import fmean

import pyarrow.parquet as pq
import pytest

from harness.data_files import write_lines
from harness.small_corpus import HEBREW, SITE_LABEL, item_page, thesis_page
from harness.stores import make_corpus
from kpcorpus.builders import report
from kpcorpus.workflows import run

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"
NO_TRAFFIC = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("no chromium on PATH; on Debian, run: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_TRAFFIC)


@pytest.fixture(scope="module")
def corpus_report(built_corpus, tmp_path_factory):
    return report(built_corpus, out=tmp_path_factory.mktemp("report")).path


@contextmanager
def opened(browser, path, width=1200, state=""):
    """The page, which must ask for nothing, log nothing and never be wider than the screen."""
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.goto(path.as_uri() + state)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert {request.partition("?")[0] for request in requests} <= {path.as_uri(), "about:blank"}
    assert complaints == []
    page.close()


@pytest.mark.parametrize("width", [1200, 340])
def test_search_filter_and_show_more(browser, corpus_report, width):
    with opened(browser, corpus_report, width) as page:
        rows = page.locator("#rows")
        shown, count = rows.locator("article:visible"), rows.locator("output")
        assert (shown.count(), count.inner_text()) == (5, "81 of 81")
        rows.get_by_role("button").click()
        assert shown.count() == 25

        rows.get_by_label("Language").select_option("fr")
        assert (shown.count(), count.inner_text()) == (5, "40 of 81")
        rows.get_by_role("searchbox").fill("ECOLOGIE humides")
        assert count.inner_text() == "20 of 81"
        rows.get_by_role("searchbox").fill("site:123/13")
        assert shown.count() == 1
        assert set(shown.locator("mark").all_inner_texts()) == set(
            shown.locator(".P").all_inner_texts()
        )
        assert not rows.get_by_role("button").is_visible()
        rows.get_by_label("Language").select_option("en")
        assert (shown.count(), count.inner_text()) == (0, "0 of 81")

        page.get_by_label("Reason").select_option("no_text")
        assert page.locator("#drops article:visible a").all_inner_texts() == ["site:123/61"]


def view_of(page):
    rows = page.locator("#rows")
    controls = [control.input_value() for control in rows.locator("search [name]").all()]
    return controls, rows.locator("article:visible .name").all_inner_texts()


def test_a_view_comes_back_after_back_and_from_its_address(browser, corpus_report):
    with opened(browser, corpus_report) as page:
        page.get_by_label("Language").select_option("fr")
        page.get_by_label("Search these rows").fill("écologie")
        page.locator("#rows").get_by_role("button").click()
        view, address = view_of(page), page.url
        assert (view[0], len(view[1])) == (["écologie", "fr", ""], 20)
        page.goto("about:blank")
        page.go_back()
        assert view_of(page) == view
    with opened(browser, corpus_report, state=address.removeprefix(corpus_report.as_uri())) as page:
        assert view_of(page) == view


def test_an_address_with_values_that_the_page_lacks_shows_everything(browser, corpus_report):
    with opened(browser, corpus_report, state="?rows.language=xx&rows.shown=many") as page:
        assert page.locator("#rows output").inner_text() == "81 of 81"
        assert page.get_by_label("Language").input_value() == ""


TEXTS = {
    "work": "L’œuvre de cet âge (C++) a une validation.",
    "sewage": "The sewage of an agent, by cross-validation.",
    "order": "Cet âge est une oeuvre, dit l'homme.",
    "han": "河流生态系统的DNA研究",
    "hindi": "किताब की कीमत",
}
SEARCHES = {
    "oeuvre": {"work": ["œuvre"], "order": ["oeuvre"]},
    "ŒUVRE": {"work": ["œuvre"], "order": ["oeuvre"]},
    "l'oeuvre": {"work": ["L’œuvre"]},
    "l’homme": {"order": ["l'homme"]},
    "age": {"work": ["âge"], "order": ["âge"]},
    "age*": {"work": ["âge"], "order": ["âge"], "sewage": ["agent"]},
    "validation": {"work": ["validation"], "sewage": ["validation"]},
    '"une oeuvre"': {"order": ["une oeuvre"]},
    "« âge est »": {"order": ["âge est"]},
    '"une validation': {"work": ["une validation"]},
    "(c++)": {"work": ["(C++)"]},
    "生态 dna": {"han": ["生态", "DNA"]},
    "की": {"hindi": ["की"]},
    "english": {},
    "han": {"han": []},
}


def test_search_finds_whole_words_of_the_data_and_marks_them(browser, tmp_path):
    rows = [{"id": id, "abstract": text, "keyphrases": ["cet"]} for id, text in TEXTS.items()]
    (tmp_path / "data").mkdir()
    write_lines(tmp_path / "data" / "validation.jsonl", rows)
    write_lines(tmp_path / "data" / "test.jsonl", [rows[-1] | {"id": "x", "abstract": "Silt."}])
    with opened(browser, report(tmp_path / "data", out=tmp_path).path) as page:
        for query, expected in SEARCHES.items():
            page.get_by_role("searchbox").fill(query)
            found = page.locator("article:visible").evaluate_all(
                """items => items.map(item => [item.querySelector(".name").innerText,
                       [...item.querySelectorAll(".match")].map(mark => mark.textContent)])"""
            )
            assert (query, dict(found)) == (query, expected)
        page.get_by_role("searchbox").fill('"de cet âge"')  # across a keyphrase's own mark
        assert page.locator(".match").all_text_contents() == ["de ", "cet", " âge"]
        page.get_by_role("searchbox").fill("")
        assert page.locator(".match").count() == 0
        assert set(TEXTS.values()) < set(page.locator(".text").all_text_contents())


def test_the_page_explains_its_words(browser, corpus_report):
    with opened(browser, corpus_report) as page:
        assert "Keyphrases per row" in page.locator("figcaption b").all_inner_texts()
        assert "present" not in page.locator("#statistics").inner_text().lower()
        assert "joined has one row for each document" in page.locator("#statistics").inner_text()
        assert "French (fr)" in page.get_by_label("Language").inner_text()
        assert "Hebrew (he)" in page.locator("#shape .bars").inner_text()
        drop = page.locator("#drops article[data-reason=no_text]").inner_text()
        assert "No abstract or article body." in drop
        assert "A thesis with no abstract" in drop


def test_on_a_phone_a_table_keeps_its_row_labels(browser, corpus_report):
    with opened(browser, corpus_report, width=340) as page:
        table = page.locator("#statistics .scrolling")
        label, last = table.locator("tbody th").first, table.locator("tbody tr td:last-child").first
        before = label.bounding_box()
        assert table.evaluate("node => { node.scrollLeft = 9999; return node.scrollLeft }") > 100
        assert label.bounding_box()["x"] == pytest.approx(before["x"], abs=1)
        assert label.inner_text().split() == ["multilingual", "train"]
        assert before["x"] + before["width"] < last.bounding_box()["x"] < 340


def test_the_keyboard_reaches_new_items_and_every_charts_values(browser, corpus_report):
    with opened(browser, corpus_report) as page:
        page.get_by_label("Search these rows").fill("écologie")
        page.locator("#rows").get_by_role("button").press("Enter")  # the last time that it shows
        assert page.locator("#rows article:visible").nth(5).evaluate("n => n.matches(':focus')")

        charts = page.locator("figure:has(.columns, .stacks)").all()
        assert len(charts) == 4
        for chart in charts:
            chart.locator("summary").press("Enter")
            assert chart.locator(".values li").first.is_visible()


def test_the_figures_are_those_of_the_parquet_files(browser, corpus_report, built_corpus):
    dataset = built_corpus / "dataset"
    rows = pq.read_table(dataset / "multilingual").to_pylist()
    drops = pq.read_table(built_corpus / "dropped.parquet").to_pylist()
    documents = {row["document"] for row in rows}
    distinct = {(row["language"], one.casefold()) for row in rows for one in row["keyphrases"]}
    languages = Counter(row["language"] for row in rows)
    with opened(browser, corpus_report) as page:

        def values(caption):
            lines = page.locator("figure", has_text=caption).locator(".values li")
            pairs = (re.match(r"(.*): (\d+) ", line).groups() for line in lines.all_text_contents())
            return {label: int(value) for label, value in pairs if int(value)}

        headline = [len(documents), len(rows), len(languages), len(distinct)]
        assert page.locator("header dd").all_inner_texts() == list(map(str, headline))
        losses = map(str.split, page.locator("#funnel .loss").all_inner_texts())
        assert {words[0]: int(words[-2][1:]) for words in losses} == Counter(
            drop["reason"] for drop in drops
        )
        assert values("Years") == Counter(row["date"][:4] for row in rows)
        assert values("per row") == Counter(str(len(row["keyphrases"])) for row in rows)
        classes = values("PRMU").items()
        assert {(label.split("(")[1][:2], label.split()[-1][0]): n for label, n in classes} == (
            Counter((row["language"], one.lower()) for row in rows for one in row["prmu"])
        )
        lines = [line.split() for line in page.locator("#statistics tbody tr").all_inner_texts()]
        assert len(lines) == len(list(dataset.glob("*/*.parquet")))
        for config, split, count, _, keyphrases, *_ in lines:
            own = pq.read_table(next(dataset.glob(f"{config}/{split}-*")))["keyphrases"].to_pylist()
            assert int(count) == len(own)
            assert float(keyphrases) == pytest.approx(fmean(map(len, own)), abs=0.056)


def test_right_to_left_text_starts_at_the_right(browser, corpus_report):
    with opened(browser, corpus_report) as page:
        page.get_by_label("Language").select_option("he")
        text = page.locator("#rows article:visible .text")
        assert text.inner_text() == HEBREW  # which begins with a Latin word
        first, second = (mark.bounding_box() for mark in text.locator("mark").all()[-2:])
        assert text.evaluate("node => getComputedStyle(node).direction") == "rtl"
        assert first["x"] > second["x"]


def test_markup_stays_text(browser, tmp_path):
    row = dict.fromkeys(("id", "title", "abstract", "date"), MARKUP) | {
        "keyphrases": [MARKUP, "x" * 500],
        "url": "javascript:alert(1)",
    }
    data = tmp_path / "<i>rows.jsonl"
    data.write_text(json.dumps(row) + "\n" + json.dumps(row | {"id": MARKUP + "2"}))
    with opened(browser, report(data, out=tmp_path).path, width=340) as page:
        for selector in ("h3", ".text", ".keyphrases li", ".origin bdi", "#frequent bdi"):
            assert page.locator(selector).first.inner_text().removesuffix("2") == MARKUP
        assert page.locator("h1").inner_text() == data.name
        assert page.locator("img, article b, article a").count() == 0


def test_the_bad_sources_among_many_come_first_and_say_why(browser, tmp_path):
    names = [*(f"good{number}" for number in range(12)), "bare", "lost"]
    sources = [{"name": name, "kind": "files", "path": name} for name in names]
    corpus = make_corpus(tmp_path / "corpus", *sources, dataset={"license": "cc-by-4.0"})
    saved = {name: [thesis_page(100 + place)] for place, name in enumerate(names[:12])}
    saved["good0"] = list(map(thesis_page, range(30)))
    saved["good1"] = [thesis_page(50).replace("CC BY", "CC BY-ND 4.0")]
    saved["bare"] = [item_page(number, "No abstract", [], ["silt"]) for number in range(25)]
    for name, pages in saved.items():
        (corpus / name).mkdir()
        for number, page in enumerate(pages):
            (corpus / name / f"{number}.html").write_text(page, "utf-8")
    run(corpus, workers=1)

    with opened(browser, report(corpus).path, width=340) as page:
        shown = page.locator("#sources details:visible")
        flags = [
            (one.locator(".name").inner_text(), *one.locator("summary strong").all_inner_texts())
            for one in shown.all()
        ]
        assert flags[:4] == [
            ("bare", "low yield"),
            ("lost", "failing", "empty"),
            ("good1", "licence"),
            ("good0",),
        ]
        assert len(flags) == 10
        for one in shown.all()[:4]:
            one.locator("summary").click()
        bare, lost, restricted, good = shown.all_inner_texts()[:4]
        assert "0 of 25" in bare
        assert "no_text 25" in bare
        assert "Never crawled in full" in lost
        assert "cc-by-nd-4.0 1" in restricted
        assert SITE_LABEL in good
