"""Lists of articles, previews and articles of several pages. Every page here is made up."""

import pytest

from harness.articles import ARTICLE, URL, linked_data, page, prose, read, read_article, text_of
from kpcorpus.records import Reason, Record

SITE = "https://dailyferry.example"
DATED = linked_data(headline="A vote", datePublished="2020-02-03")
PUBLISHED = '<meta property="article:published_time" content="2020-02-03">'

FIRST, SECOND = (f"<p>{prose(number, words=120)}</p>" for number in (1, 2))
PAID_PART = {"hasPart": {"isAccessibleForFree": "False", "cssSelector": ".paid"}}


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


def is_preview(text, free=False, **fields):
    head = linked_data(isAccessibleForFree=free, **fields)
    return bool(read_article(head, f"<article>{text}</article>").partial)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (f"<p>{prose(1, words=50)}</p>", {}),
        (FIRST + SECOND.replace(".</p>", "…</p>"), {}),
        (FIRST + SECOND + "<p>La suite de cet article est réservée aux abonnés.</p>", {}),
        (FIRST + "<aside>Subscribe to continue reading.</aside>", {}),
        (FIRST + '<div class="paywall"><button>Tilaa</button></div>', {}),
        (FIRST.replace(".</p>", "</p>"), {}),
        (FIRST + SECOND, {"wordCount": 900}),
        (FIRST, {"articleBody": " ".join(f"word{number}" for number in range(300))}),
        (FIRST + SECOND + '<div class="paid"><button>Pay</button></div>', PAID_PART),
        (FIRST + SECOND, PAID_PART),
    ],
)
def test_a_paid_article_that_is_cut_is_a_preview(text, fields):
    assert is_preview(text, **fields)
    assert not is_preview(text, free=True, **fields | {"hasPart": None})


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (FIRST + SECOND, {}),
        (FIRST + SECOND + FIRST.replace("<p>", "<p>Then ") + '<div class="paywall"></div>', {}),
        (FIRST + "<p>Reporting by Ann Lee, with agencies</p>", {}),
        (f'{FIRST}<div class="paid">{SECOND}</div>', PAID_PART),
        (f"<p>{prose(1, words=50)}</p>", {"wordCount": "52"}),
        (FIRST + SECOND, {"hasPart": {"cssSelector": "..["}}),
        (f"<p>{'市議会は港の橋の建設を否決し、住民は渡し船の存続を求めている。' * 9}</p>", {}),
    ],
)
def test_a_paid_article_that_is_sent_whole_is_none(text, fields):
    assert not is_preview(text, **fields)


def test_only_this_articles_next_page_makes_it_partial():
    assert read_article(f'<link rel="next" href="{URL}?page=2">').partial
    assert not read_article('<link rel="next" href="/local/another-post">').partial
