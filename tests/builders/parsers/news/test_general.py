import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.articles import keyphrases_of, page, prose, read, story, text_of
from kpcorpus.builders.parsers import parse
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Capture, Drop, Reason, Record

URL = "https://www.dailyferry.example/local/bridge-vote"
TITLE = "Council votes against the harbor bridge"
ARTICLE = f"""<nav><a href="/">Home</a></nav><article><h1>{TITLE}</h1><p>{prose(1)} HIV/AIDS.</p>
    <figure><figcaption>A caption</figcaption></figure><p>{prose(2)}</p></article>"""


def linked_data(**fields):
    graph = {"@graph": [{"@type": "WebSite"}, {"@type": "NewsArticle"} | fields]}
    return f'<script type="application/ld+json">{json.dumps(graph)}</script>'


def read_article(head="", body=ARTICLE, **tags):
    title = f"{TITLE} | Daily Ferry"
    return read(page(body, URL, title, head, og__site_name="The Daily Ferry", **tags))


def test_the_fields_of_an_article_on_any_site():
    head = linked_data(author=[{"name": "Ann Lee"}], datePublished="2020-02-03T04:05:06Z")
    record = read_article(head, article__section="Local")
    assert record.titles[0].value == TITLE
    assert text_of(record) == f"{prose(1)} HIV/AIDS.\n{prose(2)}"
    assert (record.url, record.date) == (URL, "2020-02-03")
    assert (record.authors, record.categories) == (("Ann Lee",), ("Local",))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ferries; Tolls;", ["Ferries", "Tolls"]),
        ("渡轮，桥、港", ["渡轮", "桥", "港"]),
        ("渡轮 大桥 港口", ["渡轮", "大桥", "港口"]),
        ("عبارة، جسر", ["عبارة", "جسر"]),
        ("Oslo (Norway, EU), tolls, Tolls", ["Oslo (Norway, EU)", "tolls"]),
        ("@post-id:7, ctp_video, Section:local, local/transport, Front Page, Tolls", ["Tolls"]),
        ("The Daily Ferry, dailyferry deals, news, Tolls", ["Tolls"]),
        ("hiv/aids, 9/11, Star Wars: Episode I", ["hiv/aids", "9/11", "Star Wars: Episode I"]),
        ("10,000 steps,Euro 2016,100 metres", ["10,000 steps", "Euro 2016", "100 metres"]),
        ("topStories, iPhone, macOS", ["iPhone", "macOS"]),
        ("topic/tolls, sections/local", ["tolls"]),
        (f"{TITLE} - Daily Ferry, Tolls", ["Tolls"]),
        ("council, votes, against, harbor, bridge", []),
        ("Daily Ferry, local news, sports news, weather, bridge", ["bridge"]),
        ("Ann Lee PERSON, Choice Plus, Tolls", []),
    ],
)
def test_keywords_are_split_and_lose_their_junk(content, expected):
    assert keyphrases_of(read_article(keywords=content)) == expected


@pytest.mark.parametrize(
    "tags",
    [
        {"article__tag": ["Oslo, Norway", "Tolls"]},
        {"news_keywords": "video", "parsely-tags": "Oslo (Norway),Tolls"},
        {"sailthru.tags": "Oslo,Tolls"},
        {"head": linked_data(keywords=["Oslo", "Tolls"]).replace('"]', '",]')},
    ],
)
def test_keywords_are_found_wherever_sites_put_them(tags):
    first, second = keyphrases_of(read_article(**tags))
    assert (first[:4], second) == ("Oslo", "Tolls")


def test_a_keyword_that_is_listed_alone_keeps_its_comma():
    keywords = ["Oslo, Norway", "Tolls"]
    assert keyphrases_of(read_article(linked_data(keywords=keywords))) == keywords


@pytest.mark.parametrize("tag", ["author", "sailthru.author"])
@pytest.mark.parametrize(
    ("ending", "expected"),
    [("", []), ("By Ann Lee.", []), ("They chose Ann Lee, and Ann Lee agreed.", ["Ann Lee"])],
)
def test_an_author_is_a_keyword_only_if_the_article_speaks_of_them(tag, ending, expected):
    body = ARTICLE.replace("HIV/AIDS.", ending)
    assert (
        keyphrases_of(read_article(body=body, keywords="Ann Lee", **{tag: "Ann Lee"})) == expected
    )


def test_only_this_articles_next_page_makes_it_partial():
    assert read_article(f'<link rel="next" href="{URL}?page=2">').partial
    assert not read_article('<link rel="next" href="/local/another-post">').partial


def test_a_paid_article_is_partial_only_if_it_is_short():
    paid = linked_data(isAccessibleForFree=False)
    assert read_article(paid, f"<article><p>{prose(1, words=50)}</p></article>").partial
    assert not read_article(paid).partial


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


def test_a_bad_byte_costs_only_its_character():
    html = page("", title="Café X.", head='<meta charset="utf-8">').encode()
    assert read(html.replace(b"X", b"\xe9")).titles[0].value == "Café \ufffd."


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
