from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.articles import (
    ARTICLE,
    TITLE,
    URL,
    linked_data,
    page,
    prose,
    read,
    read_article,
    story,
    text_of,
)
from kpcorpus.builders.parsers import parse
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Capture, Drop, Reason, Record


def test_the_fields_of_an_article_on_any_site():
    head = linked_data(author=[{"name": "Ann Lee"}], datePublished="2020-02-03T04:05:06Z")
    record = read_article(head, article__section="Local")
    assert record.titles[0].value == TITLE
    assert text_of(record) == f"{prose(1)} HIV/AIDS.\n{prose(2)}"
    assert (record.url, record.date) == (URL, "2020-02-03")
    assert (record.authors, record.categories) == (("Ann Lee",), ("Local",))
    assert (record.type, record.publisher) == ("news", "dailyferry.example")


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://m.north.papers.example/a", "north.papers.example"),
        ("http://127.0.0.1:8000/a", "Daily Ferry"),
        (None, "Daily Ferry"),
    ],
)
def test_the_publisher_is_the_host_or_else_the_sites_name(address, expected):
    assert read(page(ARTICLE, og__site_name="Daily Ferry"), address).publisher == expected


@pytest.mark.parametrize(
    ("title", "head"),
    [
        (f"{TITLE} * Daily Ferry * by Ann Lee", ""),
        (f"Daily Ferry | {TITLE}", ""),
        (f"{TITLE} - Local - Ferries", ""),
        ("You won't believe this vote", linked_data(headline=TITLE)),
        ("Daily Ferry", linked_data(headline=TITLE[:-9] + "...")),
        ("Daily Ferry", ""),
    ],
)
def test_the_title_is_the_headline_without_the_sites_name(title, head):
    assert (
        read(page(ARTICLE, URL, title, head, og__site_name="Daily Ferry")).titles[0].value == TITLE
    )


@pytest.mark.parametrize(
    "ending", ["：港新聞デジタル", "_港新聞デジタル", "（港新聞デジタル）", "_社会_港网"]
)
def test_a_sites_name_goes_also_without_spaces(ending):
    title = f"橋の建設を否決{ending}"
    record = read(page(f"<p>{prose(1)}</p>", URL, title, og__site_name="港新聞デジタル"))
    assert record.titles[0].value == "橋の建設を否決"


@pytest.mark.parametrize(
    ("head", "line"),
    [
        (linked_data(datePublished="Mon Feb 03 19:20:36 CET 2020"), "<time>03.02.2020</time>"),
        (
            linked_data("WebPage", mainEntity={"@type": "Article", "datePublished": "2020-02-03"}),
            "",
        ),
        ("", '<time datetime="2020-02-03T10:00">Monday</time>'),
        ("", '<span class="date">2020年2月3日</span>'),
    ],
)
def test_the_day_is_found_wherever_it_stands(head, line):
    assert read_article(head, line + ARTICLE).date == "2020-02-03"


def test_a_copyright_year_is_no_day():
    assert read_article(body=ARTICLE + "<footer>© 2019 Daily Ferry</footer>").date is None


def test_a_brief_without_spaces_keeps_its_paragraphs():
    lines = [
        f"第{day}日，市议会否决了港口大桥的方案，老城区的居民更愿意保留渡轮。" for day in "一二三"
    ]
    body = f"<article><h1>否决大桥</h1>{''.join(f'<p>{line}</p>' for line in lines)}</article>"
    assert text_of(read(page(body, URL, "否决大桥"))).splitlines() == lines


def test_a_reading_above_a_name_is_no_part_of_the_body():
    rest = "市長は三日の夜に記者会見を開き、港の橋の建設を見送ると発表した。" * 4
    body = f"<article><p>昨日、<ruby><rb>港</rb><rt>みなと</rt></ruby>{rest}</p></article>"
    assert text_of(read_article(body=body)) == f"昨日、港{rest}"


@pytest.mark.parametrize(
    ("canonical", "expected"),
    [("/local/a#top", "https://paper.example/local/a"), ("/", None), ("http://[", None)],
)
def test_a_canonical_url_must_name_a_page(canonical, expected):
    assert read(page("<p>Text</p>", canonical), "https://paper.example/a?x=1").url == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_page_is_read_as_served_and_as_saved_again(encoding):
    html = page("", title="Café", head='<meta charset="windows-1252">')
    assert read(html.encode(encoding)).titles[0].value == "Café"


def test_a_page_with_keywords_past_the_limit_is_too_large():
    html = page(ARTICLE, keywords=",".join(f"toll {n}" for n in range(MAX_SUBJECTS + 1)))
    [(_, drop)] = parse(Capture("page.html", html.encode(), datetime.now(UTC)), "news")
    assert drop.reason == Reason.TOO_LARGE


def test_a_page_too_deep_to_read_whole_is_dropped():
    assert read(story(1).replace("<body>", "<body>" + "<div>" * 5000)).reason == Reason.UNREADABLE


SAMPLES = [story(1), page(ARTICLE, URL, TITLE, linked_data(author="A", keywords="b, c"))]
INSERTS = st.text(max_size=8) | st.sampled_from(["<", '"', "[", ";", ",", "</p>", "//[", "&#0;"])


@settings(max_examples=40)
@given(st.sampled_from(SAMPLES), st.integers(0, 700), st.integers(0, 30), INSERTS)
def test_a_damaged_page_gives_a_record_or_a_drop(html, start, length, insert):
    assert isinstance(read(html[:start] + insert + html[start + length :]), Record | Drop)
