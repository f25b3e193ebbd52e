import pytest

from harness.articles import ARTICLE, linked_data, page, prose, read, text_of
from kpcorpus.records import Reason, Record

SITE = "https://dailyferry.example"
DATED = linked_data(headline="A vote", datePublished="2020-02-03")
PUBLISHED = '<meta property="article:published_time" content="2020-02-03">'


def teasers(template):
    parts = (
        template.format(link=f'<a href="/a/{n}">{prose(n, 8)}</a>', summary=prose(n + 9, 30))
        for n in range(8)
    )
    return f"<main><h1>Local</h1>{''.join(parts)}</main>"


CARDS = teasers("<article><h2>{link}</h2><p>{summary}</p></article>")


@pytest.mark.parametrize(
    ("path", "body", "head"),
    [
        ("/", ARTICLE, ""),
        ("/index.html", ARTICLE, ""),
        ("/local", CARDS, ""),
        ("/local", teasers("<ul><li>{link} <span>{summary}</span></li></ul>"), ""),
        ("/local", teasers("<p>{link} – {summary}</p>"), ""),
        ("/local", teasers('<div><h2>Vote</h2><p>{summary}</p><a href="/a">More</a></div>'), ""),
        ("/local", CARDS.replace("</p>", f" {prose(30, 150)}</p>"), ""),
        ("/tag/ferry/", CARDS.replace("</h1>", f"</h1><p>{prose(20, 40)}</p>"), PUBLISHED),
        ("/local", CARDS, DATED),
        ("/local", CARDS.replace("</h1>", f"</h1><p>{prose(20, 30)}</p>"), ""),
        ("/local", teasers("<li>{link}</li>"), ""),
        ("/local", teasers("<h3>{link}</h3><p>{summary}</p>"), ""),
        ("/local", ARTICLE, linked_data("CollectionPage")),
        ("/tag/ferry/", f"<h1>Ferry</h1><p>{prose(1, 40)}</p>", ""),
        ("/tag/ferry/page/2/", f"<h1>Ferry</h1><p>{prose(1, 40)}</p>", ""),
    ],
)
def test_home_section_and_tag_pages_are_no_articles(path, body, head):
    html = page(body, SITE + path, "Local", head, keywords="Ferry,Harbor", og__type="article")
    assert read(html, SITE + path).reason == Reason.NOT_AN_ARTICLE


@pytest.mark.parametrize(
    ("path", "body", "head"),
    [
        ("/a/9", ARTICLE + CARDS, ""),
        (
            "/a/9",
            f"<article><h1>Brief</h1><p>{prose(1, 40)}</p></article><aside>{CARDS}</aside>",
            "",
        ),
        ("/a/9", CARDS.replace('href="/', 'href="https://shop.example/'), ""),
        ("/?p=9", ARTICLE, ""),
        ("/topics/bridge-vote", ARTICLE, ""),
        ("/a/9", ARTICLE, DATED + linked_data("CollectionPage")),
        ("/a/9", CARDS.replace("</h1>", f"</h1><p>{prose(20, 40)}</p>"), DATED),
    ],
)
def test_an_article_among_teasers_or_at_such_an_address_stays(path, body, head):
    assert isinstance(read(page(body, SITE + "/", "A vote", head), SITE + path), Record)


def test_the_teasers_after_a_brief_are_no_part_of_it():
    brief = f"<main><article><h1>Brief</h1><p>{prose(1, 60)}</p></article>"
    html = page(CARDS.replace("<main><h1>Local</h1>", brief), SITE + "/a/9", "Brief")
    assert text_of(read(html)) == prose(1, 60)


def test_a_known_sites_section_is_no_article_either():
    html = page(CARDS, "https://www.nytimes.com/section/world", news_keywords="World,Europe")
    assert read(html).reason == Reason.NOT_AN_ARTICLE
