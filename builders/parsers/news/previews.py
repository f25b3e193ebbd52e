"""Pages that hold only part of their article: a paywall's preview, or one page of several."""

import re
from itertools import islice

from cssselect import SelectorError
from lxml import etree
from lxml.cssselect import CSSSelector
from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.metadata import strings_in
from kpcorpus.builders.parsers.news.page import UNSPACED, Page, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count
from kpcorpus.text.matching import tokens

_PAGE_NUMBER = re.compile(r"([?&]page=\d+|/(page/)?\d{1,2}/?)$")
_MARKUP = re.compile(r"<[^<>]*>")
# In words. No paid article is as short as the first, and few previews as long as the last.
_SHORTEST_ARTICLE, _USUAL_PREVIEW, _LONGEST_PREVIEW = 100, 250, 600
_BOXES_AFTER = 5  # among which a paywall follows the text
_LONGEST_CREDIT = 8  # words, in a last line that needs no full stop
_LAST_PARAGRAPHS = 3
_ELLIPSES = ("...", "…", "…]", "…)")


def why_partial(story: Story) -> str | None:
    if has_other_pages(story.page):
        return "it is one page of several"
    if _is_paid(story.page) and _is_cut(story):
        return "it is a preview of a paid article"
    return None


def has_other_pages(page: Page) -> bool:
    """A blog's `next` is the next post, so only this address with a page number counts."""
    own = _PAGE_NUMBER.sub("", page.address).rstrip("/")
    links = filter(None, map(page.absolute, page.links("next") + page.links("prev")))
    return any(
        link != page.address and _PAGE_NUMBER.sub("", link).rstrip("/") == own for link in links
    )


def _is_paid(page: Page) -> bool:
    items = (page.linked_data, *page.linked_items("WebPage"), *_parts(page))
    marks = [
        *(item.get("isAccessibleForFree") for item in items),
        *page.metas("isaccessibleforfree"),
    ]
    tier = page.meta("article:content_tier", "og:article:content_tier")
    return tier == "locked" or any(str(mark).lower().endswith("false") for mark in marks)


def _is_cut(story: Story) -> bool:
    """Many sites send the whole of a paid article, and hide it with a script."""
    words, stated = word_count(story.body), _stated_words(story.page)
    if words > _LONGEST_PREVIEW:
        return 2 * words < stated
    last = story.paragraphs[-_LAST_PARAGRAPHS:]
    if any(text.endswith(_ELLIPSES) or cues.PAYWALL_NOTICE.search(text.lower()) for text in last):
        return True
    if stated:
        return words < 0.7 * stated
    return (
        words < _SHORTEST_ARTICLE
        or (
            words < _USUAL_PREVIEW and (_breaks_off(story.paragraphs[-1]) or _ends_at_a_wall(story))
        )
        or _lacks_declared_text(story)
        or _lacks_paid_part(story)
    )


def _breaks_off(paragraph: str) -> bool:
    *others, last = paragraph.split()
    return len(others) >= _LONGEST_CREDIT and last.isalpha() and last.islower()


def _ends_at_a_wall(story: Story) -> bool:
    """A paywall's box is seldom read as part of the body."""
    last = next(reversed(story.blocks), None)
    around = () if last is None else (last, *last.iterancestors())
    if any(_is_named_a_wall(element) for element in around if element.tag not in ("body", "html")):
        return False  # the text behind it was sent
    following = (box for element in around for box in element.itersiblings())
    return any(
        any(map(_is_named_a_wall, box.iter())) or cues.PAYWALL_NOTICE.search(text_in(box).lower())
        for box in islice(following, _BOXES_AFTER)
        if box.tag not in ("footer", "nav", "script")
    )


def _is_named_a_wall(element: HtmlElement) -> bool:
    return "paywall" in f"{element.get('class')} {element.get('id')}".lower()


def _lacks_declared_text(story: Story) -> bool:
    declared = _MARKUP.sub(" ", " ".join(strings_in(story.page.linked_data.get("articleBody"))))
    return len(set(tokens(story.body))) < 0.7 * len(set(tokens(declared)))


def _lacks_paid_part(story: Story) -> bool:
    """Whether the elements that the page names as paid for are missing, or hold only a notice."""
    selectors = [
        name for part in _parts(story.page) for name in strings_in(part.get("cssSelector"))
    ]
    try:
        paid = set(CSSSelector(", ".join(selectors), translator="html")(story.page.root))
    except (SelectorError, etree.XPathError, RecursionError):  # also where there is none
        return False
    within = (
        text for block, text in story.blocks.items() if paid & {block, *block.iterancestors()}
    )
    return sum(map(len, within)) < len(story.body) / 5


def _parts(page: Page) -> list[dict[str, object]]:
    parts = page.linked_data.get("hasPart")
    return [
        part for part in (parts if isinstance(parts, list) else [parts]) if isinstance(part, dict)
    ]


def _stated_words(page: Page) -> int:
    """Without spaces, there is no telling what a site counts as a word."""
    count = str(page.linked_data.get("wordCount"))[:9]
    return int(count) if count.isdecimal() and not UNSPACED.search(page.title) else 0
