import json
import shutil
from contextlib import contextmanager

import pytest

from harness.small_corpus import HEBREW
from kpcorpus.builders import report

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
def opened(browser, path, width=1200):
    """The page, which must ask for nothing, log nothing and never be wider than the screen."""
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.goto(path.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert (requests, complaints) == ([path.as_uri()], [])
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
