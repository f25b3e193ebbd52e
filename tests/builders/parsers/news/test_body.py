from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.articles import TITLE, prose, read_article, text_of

PARAGRAPHS = [prose(number, 50) for number in range(10)]
ADVERT = '<div class="ad-slot"><span>Advertisement</span></div>'
BLOCK = '<div class="grid"><div class="article-body">{}</div></div>'
OTHER = f"<p>{prose(20)}</p><p>{prose(21)}</p>"


def marked(paragraphs):
    return "".join(f"<p>{text}</p>" for text in paragraphs)


def lines_of(blocks, after="", frame="article"):
    body = f"<{frame}><h1>{TITLE}</h1>{ADVERT.join(blocks)}</{frame}>{after}"
    return text_of(read_article(body=body)).splitlines()


@settings(max_examples=10)
@given(st.sets(st.integers(1, 9)), st.sampled_from(["article", "main", "div"]))
def test_a_body_is_the_same_wherever_it_is_cut(cuts, frame):
    ends = [0, *sorted(cuts), None]
    parts = (PARAGRAPHS[start:end] for start, end in pairwise(ends))
    lines = lines_of([BLOCK.format(marked(part)) for part in parts], frame=frame)
    assert [line for line in lines if line != "Advertisement"] == PARAGRAPHS


@pytest.mark.parametrize(
    "later",
    [
        '<div class="article-body article-body--continued">{}</div>',
        '<div class="paywall"><div class="inner"><div class="article-body">{}</div></div></div>',
        '<div class="article-body-2">{}</div>',
        '<div class="subscriber-only relative"><div class="article-body">{}</div></div>',
        '<section class="article-body">{}</section>',
    ],
)
def test_a_later_block_may_be_named_and_wrapped_otherwise(later):
    blocks = [BLOCK.format(marked(PARAGRAPHS[:6])), later.format(marked(PARAGRAPHS[6:]))]
    assert lines_of(blocks) == PARAGRAPHS


def test_a_later_block_keeps_its_subheadings_and_loses_its_boxes():
    link = '<p>Read also: <a href="/other">Ferry fares rise again for all the commuters</a></p>'
    inner = f'<div class="box">{OTHER}</div>{link}<h3>Next</h3>{marked(PARAGRAPHS[6:])}'
    blocks = [BLOCK.format(marked(PARAGRAPHS[:6])), f"<h2>Later</h2>{BLOCK.format(inner)}"]
    assert lines_of(blocks) == [*PARAGRAPHS[:6], "Later", "Next", *PARAGRAPHS[6:]]


@pytest.mark.parametrize(
    "other",
    [
        f'<section id="comments">{BLOCK.format(OTHER)}</section>',
        f'<div class="relatedStories">{BLOCK.format(OTHER)}</div>',
        f'<div class="article-body author-bio">{OTHER}</div>',
        f"<aside>{BLOCK.format(OTHER)}</aside>",
        f"<article>{BLOCK.format(OTHER)}</article>",
        BLOCK.format(f'<h3><a href="/other">Ferry fares rise</a></h3><p>{prose(20, 30)}</p>'),
        BLOCK.format(marked(PARAGRAPHS[:2])),
    ],
    ids=["comments", "related", "author", "aside", "article", "teaser", "copy"],
)
def test_what_only_looks_like_a_block_stays_out(other):
    assert lines_of([BLOCK.format(marked(PARAGRAPHS)), other]) == PARAGRAPHS


@pytest.mark.parametrize("frame", ["article", "div"])
def test_the_next_article_on_an_endless_page_stays_out(frame):
    after = f"<{frame}><h1>Fares rise</h1>{BLOCK.format(OTHER)}</{frame}>"
    assert lines_of([BLOCK.format(marked(PARAGRAPHS))], after, frame) == PARAGRAPHS
