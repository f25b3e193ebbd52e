from dataclasses import replace

import pytest

from harness.articles import story, story_url
from harness.items import rows
from harness.news_pages import KNOWN_SITES, saved_pages
from harness.pywb import running_pywb
from harness.stores import make_corpus
from harness.wayback import Archived
from kpcorpus.workflows import rebuild, run


@pytest.fixture(params=["made up", "real"])
def pages(request):
    if request.param == "made up":
        return {story_url(number): story(number).encode() for number in range(4)}
    saved = saved_pages(request.getfixturevalue("real_data"), *KNOWN_SITES, "other")
    return {labels["url"]: capture.body for labels, capture in saved}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with running_pywb(tmp_path_factory.mktemp("pywb")) as archive:
        yield archive


def test_pages_go_through_crawl_build_and_rebuild(pages, archive, tmp_path):
    held = {url: Archived(url, "20190612083000", body) for url, body in pages.items()}
    archive.hold(held.values())
    source = {"kind": "wayback", "urls": "urls.txt", "at": "20190701", "archive": archive.url}
    original = make_corpus(tmp_path / "original", source, recipe="news")
    (original / "urls.txt").write_text("\n".join(pages), "utf-8")
    assert run(original, workers=1).crawl.sources[0].new == len(pages)
    released = rows(original)
    assert {f"{row['captured_at']:%Y%m%d%H%M%S}" for row in released} == {"20190612083000"}

    options = {"archive": archive.url, "delay": 0, "workers": 1}
    assert rebuild(original, tmp_path / "same", **options).verified == len(released)
    assert rows(tmp_path / "same") == released

    removed, altered = [row for row in released if "nytimes.com/2016" in row["url"]][:2]
    del held[removed["url"]]
    capture = held[altered["url"]]
    held[capture.url] = replace(capture, body=capture.body.replace(b" the ", b" a "))
    archive.hold(held.values())
    result = rebuild(original, tmp_path / "other", **options)
    assert {(each.status, each.document) for each in result.examples} == {
        ("missing", removed["document"]),
        ("changed", altered["document"]),
    }
    assert result.verified == len(released) - 2
