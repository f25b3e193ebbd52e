import re
import shutil
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from statistics import fmean

import pyarrow.parquet as pq
import pytest

from harness.data_files import write_lines
from harness.small_corpus import HEBREW, SITE_LABEL, item_page, thesis_page
from harness.stores import make_corpus
from kpcorpus.builders.cleaning import CLEANERS, overruling_setting
from kpcorpus.builders.sharing.glossary import code_meaning
from kpcorpus.workflows import report, run

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"
NO_TRAFFIC = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SCHEME = "info:eu-repo/classification/MSC/"


@pytest.fixture(scope="module")
def opened():
    """Opens a file in the one tab that all tests share, since a new tab costs more than a test.

    The page must ask for nothing, log nothing and never be wider than the screen.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("no chromium on PATH; on Debian, run: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    requests, complaints = [], []

    @contextmanager
    def opened(path, width=1200, state=""):
        requests.clear()
        complaints.clear()
        if page.viewport_size["width"] != width:
            page.set_viewport_size({"width": width, "height": 800})
        if page.url != path.as_uri() + state:
            page.goto(path.as_uri() + state)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert {request.partition("?")[0] for request in requests} <= {path.as_uri()}
        assert complaints == []

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=NO_TRAFFIC).new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        yield opened


@pytest.fixture(scope="module")
def corpus_report(built_corpus, tmp_path_factory):
    return report(built_corpus, out=tmp_path_factory.mktemp("a report #1")).path


def with_subjects(page, subjects):
    tags = "".join(f'<meta name="DC.subject" content="{subject}">' for subject in subjects)
    return re.sub('<meta name="DC.subject".*(?=</head>)', tags, page)


@pytest.fixture(scope="module")
def sources_report(tmp_path_factory):
    """Of a dozen sources, some with a fault each."""
    saved = {f"good{number}": [thesis_page(100 + number)] for number in range(7)}
    saved["good0"] = list(map(thesis_page, range(21)))
    saved["restricted"] = [thesis_page(n).replace("CC BY", "CC BY-ND 4.0") for n in range(50, 53)]
    saved["bare"] = [item_page(number, "No abstract", [], ["silt"]) for number in range(20)]
    saved["mx-coded"] = [
        thesis_page(60),
        *(with_subjects(thesis_page(n), [f"{SCHEME}60G{n % 100}"]) for n in range(220, 240)),
        *(with_subjects(thesis_page(n), []) for n in (240, 241)),
    ]
    saved["good6"].append(with_subjects(thesis_page(80), ["silt"]))
    saved["broken"] = [thesis_page(70), thesis_page(71)]
    sources = [{"name": name, "kind": "files", "path": name} for name in (*saved, "lost")]
    corpus = tmp_path_factory.mktemp("sources") / "corpus"
    make_corpus(corpus, *sources, dataset={"license": "cc-by-4.0"})
    for name, pages in saved.items():
        (corpus / name).mkdir()
        for number, page in enumerate(pages):
            (corpus / name / f"{number}.html").write_text(page, "utf-8")

    def failing(records, *others, clean=CLEANERS["theses"]):
        if any(record.handle == "123/71" for record in records):
            raise IndexError
        return clean(records, *others)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(CLEANERS, "theses", failing)
        run(corpus, workers=1)
    return report(corpus).path


def shown_names(page, section):
    return page.locator(f"#{section} article:visible .name").all_inner_texts()


def test_search_filter_and_show_more(opened, corpus_report):
    with opened(corpus_report) as page:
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
    controls = page.locator("#rows search [name]").evaluate_all("all => all.map(one => one.value)")
    return controls, shown_names(page, "rows")


def test_an_empty_result_says_so_and_can_be_undone(opened, corpus_report):
    with opened(corpus_report, state="?rows.q=zebra&rows.language=fr&drops.q=thesis") as page:
        message = page.locator("#rows .nothing")
        assert message.inner_text().startswith("None of these rows matches. Try fewer words")
        message.locator("a").press("Enter")
        assert (page.locator("#rows output").inner_text(), message.is_visible()) == (
            "81 of 81",
            False,
        )
        assert page.locator("#drops [name=q]").input_value() == "thesis"


def test_back_undoes_one_step_and_a_view_comes_back_from_its_files_address(opened, corpus_report):
    with opened(corpus_report) as page:
        views = [view_of(page)]
        page.locator("#rows [name=language]").select_option("fr")
        views.append(view_of(page))
        page.locator("#rows [name=q]").focus()
        page.keyboard.type("eco*")
        views.append(view_of(page))
        page.locator("#rows [name=split]").select_option("train")
        page.locator("#rows .more").press("Enter")
        view, address = view_of(page), page.url
        assert (view[0], len(view[1]) > 5) == (["eco*", "fr", "train"], True)
        for earlier in reversed(views):
            page.go_back()
            assert view_of(page) == earlier
        assert address.startswith("file:")
        page.goto(address)
        assert view_of(page) == view


def test_an_address_with_values_that_the_page_lacks_shows_everything(opened, corpus_report):
    with opened(corpus_report, state="?rows.language=xx&rows.shown=many") as page:
        assert page.locator("#rows output").inner_text() == "81 of 81"
        assert page.get_by_label("Language").input_value() == ""


TEXTS = {
    "work": "L’œuvre de cet âge (C++) a une validation.",
    "sewage": "The sewage of an agent, by cross-validation.",
    "order": "Cet âge est une oeuvre, dit l'homme.",
    "han": "河流生态系统的DNA研究",
    "hindi": "किताब की कीमत",
    "virus": "After Covid‑19, 1.5 of 2,000 beds.",
    "joined": "COVID19 in 15 wards",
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
    "(c++)": {"work": ["C++"]},
    "c#": {},
    "covid 19": {"virus": ["Covid", "19"], "joined": ["COVID19"]},
    '"covid 19"': {"virus": ["Covid‑19"], "joined": ["COVID19"]},
    "covid-19": {"virus": ["Covid‑19"], "joined": ["COVID19"]},
    "sewage, validation?": {"sewage": ["sewage", "validation"]},
    "beds,after": {"virus": ["After", "beds"]},
    "1.5 2,000": {"virus": ["1.5", "2,000"]},
    "open-uct": {"sewage": ["open-uct"]},
    "生态 dna": {"han": ["生态", "DNA"]},
    "की": {"hindi": ["की"]},
    "english": {},
    "han": {"han": []},
}


def test_search_finds_whole_words_whatever_their_punctuation_and_marks_them(opened, tmp_path):
    rows = [{"id": id, "abstract": text, "keyphrases": ["cet"]} for id, text in TEXTS.items()]
    rows[1]["source"] = "open-uct"
    (tmp_path / "data").mkdir()
    write_lines(tmp_path / "data" / "validation.jsonl", rows)
    write_lines(tmp_path / "data" / "test.jsonl", [rows[-1] | {"id": "x", "abstract": "Silt."}])
    with opened(report(tmp_path / "data", out=tmp_path, language="en").path) as page:
        found = page.get_by_role("searchbox").evaluate(
            """(box, queries) => Object.fromEntries(queries.map((query) => {
                box.value = query;
                box.dispatchEvent(new Event("input", { bubbles: true }));
                const shown = [...document.querySelectorAll("article:not([hidden])")];
                return [query, Object.fromEntries(shown.map((item) => [
                    item.querySelector(".name").textContent,
                    [...item.querySelectorAll(".match")].map((mark) => mark.textContent),
                ]))];
            }))""",
            list(SEARCHES),
        )
        assert found == SEARCHES
        page.get_by_role("searchbox").fill('"de cet âge"')  # across a keyphrase's own mark
        assert page.locator(".match").all_text_contents() == ["de ", "cet", " âge"]
        page.get_by_role("searchbox").fill("")
        assert page.locator(".match").count() == 0
        assert set(TEXTS.values()) < set(page.locator(".text").all_text_contents())


def test_the_page_explains_its_words(opened, corpus_report):
    with opened(corpus_report) as page:
        assert "Keyphrases per row" in page.locator("figcaption b").all_inner_texts()
        assert "present" not in page.locator("#statistics").inner_text().lower()
        assert "joined has one row for each document" in page.locator("#statistics").inner_text()
        assert "French (fr)" in page.get_by_label("Language").inner_text()
        assert "Hebrew (he)" in page.locator("#shape .bars").inner_text()
        drop = page.locator("#drops article[data-reason=no_text]").inner_text()
        assert "No abstract or article body." in drop
        assert "A thesis with no abstract" in drop


def test_on_a_phone_a_table_keeps_its_row_labels(opened, corpus_report):
    with opened(corpus_report, width=340) as page:
        table = page.locator("#statistics .scrolling")
        label, last = table.locator("tbody th").first, table.locator("tbody tr td:last-child").first
        before = label.bounding_box()
        assert table.evaluate("node => { node.scrollLeft = 9999; return node.scrollLeft }") > 100
        assert label.bounding_box()["x"] == pytest.approx(before["x"], abs=1)
        assert label.inner_text().split() == ["en", "train"]
        assert before["x"] + before["width"] < last.bounding_box()["x"] < 340


def test_the_keyboard_reaches_new_items_and_every_charts_values(opened, corpus_report):
    with opened(corpus_report) as page:
        page.get_by_label("Search these rows").fill("écologie")
        page.locator("#rows").get_by_role("button").press("Enter")  # the last time that it shows
        assert page.locator("#rows article:visible").nth(5).evaluate("n => n.matches(':focus')")

        charts = page.locator("figure:has(.columns, .stacks)").all()
        assert len(charts) == 4
        for chart in charts:
            chart.locator("summary").press("Enter")
            assert chart.locator(".values li").first.is_visible()


def test_the_figures_are_those_of_the_parquet_files(opened, corpus_report, built_corpus):
    dataset = built_corpus / "dataset"
    rows = pq.read_table(dataset / "multilingual").to_pylist()
    drops = pq.read_table(built_corpus / "dropped.parquet").to_pylist()
    documents = {row["document"] for row in rows}
    distinct = {(row["language"], one.casefold()) for row in rows for one in row["keyphrases"]}
    languages = Counter(row["language"] for row in rows)
    with opened(corpus_report) as page:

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
        assert {line[0] for line in lines} == {*languages, "all", "joined"}
        for group, split, count, _, keyphrases, *_ in lines:
            config = group if (dataset / group).is_dir() else "multilingual"
            stored = pq.read_table(next(dataset.glob(f"{config}/{split}-*"))).to_pylist()
            own = [r["keyphrases"] for r in stored if group in ("all", "joined", r["language"])]
            assert int(count) == len(own)
            assert float(keyphrases) == pytest.approx(fmean(map(len, own)), abs=0.056)


def test_right_to_left_text_starts_at_the_right(opened, corpus_report):
    with opened(corpus_report) as page:
        page.get_by_label("Language").select_option("he")
        text = page.locator("#rows article:visible .text")
        assert text.inner_text() == HEBREW  # which begins with a Latin word
        first, second = (mark.bounding_box() for mark in text.locator("mark").all()[-2:])
        assert text.evaluate("node => getComputedStyle(node).direction") == "rtl"
        assert first["x"] > second["x"]


@pytest.fixture(scope="module")
def errors_report(tmp_path_factory):
    """Of rows from many years, in which all that can be markup is."""
    folder = tmp_path_factory.mktemp("errors")
    row = dict.fromkeys(("title", "abstract", "date", "source"), MARKUP) | {
        "keyphrases": [MARKUP, "x" * 500],
        "url": "javascript:alert(1)",
    }
    years = [1900, *range(1930, 2026)]
    rows = [row | {"id": f"{MARKUP}{year}", "date": f"{year}{MARKUP}"} for year in years]
    rows.append({"id": "silt", "abstract": "Silt.", "keyphrases": ["silt", "river dam", "mud"]})
    said = {MARKUP: [f"{MARKUP} too", "x" * 500], "other": ["Silts", "dam", "sand"]}
    files = {
        name: write_lines(folder / f"{n}.jsonl", [{"id": r["id"], "keyphrases": own} for r in rows])
        for n, (name, own) in enumerate(said.items())
    }
    data = write_lines(folder / "<i>rows.jsonl", rows)
    return report(data, out=folder, predictions=files, language="en").path


def test_markup_stays_text(opened, errors_report):
    with opened(errors_report, width=340, state="?rows.q=img&outputs.q=img") as page:
        for selector in (
            *("#rows h3", ".text", ".keyphrases li", "#frequent bdi", "#rows .origin .searched"),
            *("#errors tbody th", ".listed bdi", "#outputs h3", "#outputs h4 bdi"),
        ):
            assert page.locator(selector).first.text_content().strip() == MARKUP
        assert page.locator("h1").inner_text() == "<i>rows.jsonl"
        assert page.locator("img, article b, article a").count() == 0


def test_no_labels_of_years_overlap_on_a_phone(opened, errors_report):
    with opened(errors_report, width=340, state="?rows.q=img&outputs.q=img") as page:
        labels = page.locator("figure.wide .columns span:visible").evaluate_all(
            """all => all.map((one) => [one.textContent, one.getBoundingClientRect().toJSON()])"""
        )
        assert (labels[0][0][:4], labels[-1][0][-4:], len(labels) > 2) == ("1900", "2025", True)
        assert all(one["right"] < next["left"] for (_, one), (_, next) in pairwise(labels))


def test_gold_stands_beside_each_systems_output(opened, errors_report):
    with opened(errors_report, state="?outputs.q=silt") as page:
        gold, _, other = page.locator("#outputs article:visible .outputs > div").all()
        assert gold.locator("li").all_inner_texts() == [
            *("silt", "river dam missed by all", "mud missed by all")
        ]
        judged = other.locator("li").evaluate_all("all => all.map(o => [o.className, o.innerText])")
        assert judged == [["matched", "Silts"], ["near", "dam for river dam"], ["wrong", "sand"]]
        assert gold.bounding_box()["y"] == other.bounding_box()["y"]


def source_view(page, name):
    """The opened view of a source that is listed."""
    view = page.locator(f"#sources details:has(.name:text-is('{name}'))")
    view.evaluate("view => { view.open = true }")
    return view


def test_flagged_sources_come_first_and_each_flag_has_a_remedy(opened, sources_report):
    with opened(sources_report, width=340) as page:
        flags = page.locator("#sources summary:visible").evaluate_all(
            "all => all.map(one => [...one.querySelectorAll('b, strong')].map(o => o.innerText))"
        )
        assert flags[:6] == [
            ["bare", "low yield"],
            ["lost", "failing", "empty"],
            ["mx-coded", "low yield"],
            ["broken", "errors"],
            ["restricted", "licence"],
            ["good6"],
        ]
        assert len(flags) == 10
        said = {
            "bare": ["0 of 20", "20 of this kind: no abstract or body"],
            "lost": ["Never crawled in full", "Run kpcorpus status", "Check its address or path"],
            "broken": ["failed on 1 of its records", "IndexError in cleaning", "Report the fault"],
            "restricted": ["3 of its documents", "cc-by-nd-4.0 3 Credit the author, no changed"],
            "good6": ["Main loss", "too_few_keyphrases", "lower its min_keyphrases"],
            "good0": [SITE_LABEL],
        }
        for name, phrases in said.items():
            text = source_view(page, name).inner_text()
            assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_low_yield_has_one_cause_with_its_subjects_and_its_remedy(opened, sources_report):
    with opened(sources_report, width=340) as page:
        view = source_view(page, "mx-coded")
        coded, bare = view.locator(".causes li").all_inner_texts()
        assert coded.startswith("20 had nothing left after the rule classification_scheme.")
        assert code_meaning("classification_scheme") in coded
        assert f"{SCHEME}60G" in coded
        assert bare == "2 of this kind: it has no subjects"
        assert overruling_setting("classification_scheme") in view.locator(".remedy").inner_text()
        assert f"{SCHEME}60G" in view.locator(".removed").inner_text()


def test_every_counted_code_is_explained_and_so_is_the_licence(opened, sources_report):
    with opened(sources_report, width=340) as page:
        meanings = page.locator(".codes code, .funnel code").evaluate_all(
            "all => all.map(code => [code.textContent, code.nextElementSibling.textContent])"
        )
        assert {"site_label", "internal_error", "cc-by"} < dict(meanings).keys()
        assert [code for code, meaning in meanings if len(meaning) < 10] == []
        assert (
            page.locator("header #rights")
            .inner_text()
            .startswith(
                "3 of the 32 documents (9.4%) conflict with this licence: their own allows less. "
                "publish withholds the text and keyphrases of these"
            )
        )


def test_a_source_leads_to_its_rows_and_drops_and_back(opened, sources_report):
    with opened(sources_report, width=340) as page:
        page.locator("#rows [name=q]").fill("restricted")
        assert {name.partition(":")[0] for name in shown_names(page, "rows")} == {"restricted"}
        view = source_view(page, "mx-coded")
        view.locator("a:text('Read its rows')").click()
        assert view_of(page) == (["", "", "", "mx-coded"], ["mx-coded:123/60"])
        assert page.locator("#rows").bounding_box()["y"] == pytest.approx(16, abs=2)
        page.go_back()
        assert view_of(page)[0] == ["restricted", "", "", ""]
        view.locator("a:text('See its drops')").press("Enter")
        assert page.locator("#drops output").inner_text() == "22 of 44"
        page.locator("#drops [name=q]").fill("mx-coded, it has no subjects")
        assert sorted(shown_names(page, "drops")) == ["mx-coded:123/240", "mx-coded:123/241"]
