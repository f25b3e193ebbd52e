"""Every expected value here is what version 0.1.0 gives, right or wrong. Change none."""

from datetime import UTC, datetime

import pytest

from harness.articles import (
    ARTICLE,
    TITLE,
    URL,
    keyphrases_of,
    linked_data,
    page,
    prose,
    story_url,
    text_of,
)
from kpcorpus.builders.parsers import parse
from kpcorpus.config.recipes import recipe_named
from kpcorpus.records import Capture, Record

INNER = linked_data("WebPage", mainEntity={"@type": "Article", "author": "Al", "keywords": "a1,b2"})
PAID = linked_data(isAccessibleForFree=False)
TAG_LINKS = (
    '<p>Tags: <a rel="tag" href="/tag/a">Ferry</a> <a rel="tag" href="/tag/b">Harbor</a></p>'
)
RUBY = f"<article><p>{prose(1)} <ruby>港<rt>みなと</rt></ruby></p></article>"


def read(html, recipe="kptimes-2019"):
    capture = Capture("page.html", html.encode(), datetime(2019, 7, 1, tzinfo=UTC))
    [(_, record)] = parse(capture, "news", frozen=recipe_named(recipe).follows_paper)
    return record if isinstance(record, Record) else None


def keywords(listed, **tags):
    return page(ARTICLE, URL, TITLE, keywords=listed, **tags)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (keywords("Ferry,Harbor", news_keywords="Tolls,Taxes"), ["Tolls", "Taxes"]),
        (keywords("Ferry,Harbor", article__tag=["Oslo, Norway", "Toll"]), ["Oslo, Norway", "Toll"]),
        (keywords("Ferry,Harbor", news_keywords="Tolls"), ["Ferry", "Harbor"]),
        (keywords("Live,Top story,EditorsChoice"), ["Live", "Top story", "EditorsChoice"]),
        (keywords("Video,ctp_a,topStories,a/b,HIV/AIDS,tag:Tolls,News"), ["HIV/AIDS", "Tolls"]),
        (keywords(f"Ann Lee,By Ann Lee,{TITLE},Tolls", author="Ann Lee"), ["Tolls"]),
        (keywords("Ferry Post,Ferry Post Deals,Tolls", og__site_name="Ferry Post"), ["Tolls"]),
        (keywords("Tolls,Ann Lee PERSON"), []),
        (keywords("council,votes,against,harbor,bridge"), []),
        (keywords("council,votes,against,harbor"), ["council", "votes", "against", "harbor"]),
        (keywords("news,local news,daily news,Harbor,Tolls"), ["Harbor"]),
        (keywords(",".join(["Harbor", *(f"Toll {n}" for n in range(30))])), ["Harbor"]),
        (keywords("港湾 橋梁 G7"), ["港湾 橋梁 G7"]),
        (page(ARTICLE.replace("</article>", f"{TAG_LINKS}</article>"), URL, TITLE, INNER), []),
        (page('<div id="jtarticle">Text</div>', keywords="港湾 橋梁 G7"), ["港湾 橋梁 G7"]),
    ],
)
def test_the_keyphrases_stay(html, expected):
    assert keyphrases_of(read(html)) == expected


def test_the_title_and_date_stay():
    head = linked_data(headline=TITLE, datePublished="2020-02-03")
    html = page(ARTICLE, URL, "A vote | Daily Ferry", head, date="2020-02-04")
    assert (read(html).titles[0].value, read(html).date) == ("A vote", "2020-02-04")
    assert (read(html, "news").titles[0].value, read(html, "news").date) == (TITLE, "2020-02-03")


@pytest.mark.parametrize("address", [URL, story_url(1)])
def test_the_body_and_authors_stay_also_in_a_newspapers_unknown_layout(address):
    record = read(page(RUBY, address, TITLE, INNER))
    assert (text_of(record), record.authors) == (f"{prose(1)} 港", ())


def test_what_is_a_preview_or_no_article_stays():
    assert read(page(f"<p>{prose(1, 60)}</p>", URL, TITLE, PAID)).partial
    assert not read(page(f"<p>{prose(1, 150)}..</p>", URL, TITLE, PAID)).partial
    assert read(page(ARTICLE, URL, TITLE, linked_data("CollectionPage"))).descriptions
    assert not read(page("", "https://www.nytimes.com/section/us")).descriptions
