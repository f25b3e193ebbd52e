"""Pages without a whole article: lists of articles, paywalls' previews, and one page of several."""

import re
from itertools import accumulate, chain, islice
from urllib.parse import urlsplit

from cssselect import SelectorError
from lxml import etree
from lxml.cssselect import CSSSelector
from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.metadata import date_in_url, strings_in
from kpcorpus.builders.parsers.news.page import ARTICLE_TYPES, UNSPACED, Page, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count
from kpcorpus.text.matching import tokens

_INDEX_TYPES = "CollectionPage|ProfilePage|SearchResultsPage"
_HOME = re.compile(r"\w+://[^/?]+/*(?:index\.\w+)?")
_LATER_PAGE = re.compile(r"/page/\d+$")
_FEWEST_TEASERS = 3
_SHORTEST_ARTICLE, _LONGEST_TEASER = 100, 700  # characters
_LEVELS_IN_A_TEASER, _MOST_IN_A_TEASER = 4, 200  # elements
HEADINGS = ("h2", "h3", "h4", "h5")

_PAGE_NUMBER = re.compile(r"([?&]page=\d+|/(page/)?\d{1,2}/?)$")
_MARKUP = re.compile(r"<[^<>]*>")
# In words. No paid article is as short as the first, and few previews as long as the last.
_SHORTEST_PAID_ARTICLE, _USUAL_PREVIEW, _LONGEST_PREVIEW = 100, 250, 600
_BOXES_AFTER = 5  # among which a paywall follows the text
_LONGEST_CREDIT = 8  # words, in a last line that needs no full stop
_LAST_PARAGRAPHS = 3
_ELLIPSES = ("...", "…", "…]", "…)")


def why_no_article(story: Story) -> str | None:
    """Say why a page is no article, if so. `og:type` is ignored: many sites call every page one."""
    page = story.page
    if _is_home(page):
        return "it is a home page"
    is_described = _describes_an_article(page)
    is_claimed = is_described or _is_dated(page)
    is_collection, is_filed = bool(page.linked_items(_INDEX_TYPES)), _has_index_address(page)
    if not is_claimed and is_collection:
        return "it says that it is a list of pages"
    if not is_claimed and is_filed and not _has_own_text(story, _LONGEST_TEASER):
        return "it is the page of a tag, a section or an author"
    # A section may open with a few lines on itself, and an article may be a list of links.
    if (is_collection or is_filed) and not is_described:
        least = len(story.body) / 2
    else:
        least = _SHORTEST_ARTICLE if is_claimed else min(len(story.body) / 3, _LONGEST_TEASER)
    if not _has_own_text(story, least) and _has_teasers(story):
        return "it lists other articles"
    return None


def _is_home(page: Page) -> bool:
    """True if both of a page's addresses are the home page. Some sites call it canonical."""
    fetched = page.absolute(page.fetched_url or "")
    return bool(fetched and _HOME.fullmatch(fetched) and _HOME.fullmatch(page.address))


def _describes_an_article(page: Page) -> bool:
    """True if the JSON-LD describes one dated article, and not each that a section lists."""
    headlines = {str(item.get("headline")) for item in page.linked_items(ARTICLE_TYPES)}
    return len(headlines) < _FEWEST_TEASERS and bool(page.linked_data.get("datePublished"))


def _is_dated(page: Page) -> bool:
    return bool(page.metas("article:published_time") or date_in_url(page.address.rstrip("/")))


def _has_index_address(page: Page) -> bool:
    """True for an address such as /tag/floods/, and not for /tag/floods/river-rises."""
    path = _LATER_PAGE.sub("", urlsplit(page.address).path.strip("/"))
    last = "/" + "/".join(path.split("/")[-2:])
    folders = (cues.TAG_FOLDER, cues.SECTION_FOLDER, cues.AUTHOR_FOLDER)
    return any(folder.match(last) for folder in folders)


def _has_own_text(story: Story, characters: float) -> bool:
    own = (text for block, text in story.blocks.items() if teaser_around(block, story) is None)
    return any(length > characters for length in accumulate(map(len, own)))


def _has_teasers(story: Story) -> bool:
    """True if the text comes from several teasers, or the page has nothing but their links."""
    if len({teaser_around(block, story) for block in story.blocks} - {None}) >= _FEWEST_TEASERS:
        return True
    links = (link for link in story.page.root.iter("a") if _is_headline(link, story))
    headlines = set(filter(None, map(text_in, links)))
    rest = (text for text in story.paragraphs if not _is_one_of(text, headlines))
    return len(headlines) >= _FEWEST_TEASERS and sum(map(len, rest)) < _SHORTEST_ARTICLE


def _is_one_of(paragraph: str, headlines: set[str]) -> bool:
    """True if a paragraph is mostly headlines, perhaps with a date beside them."""
    return 2 * sum(len(headline) for headline in headlines if headline in paragraph) > len(
        paragraph
    )


def teaser_around(block: HtmlElement, story: Story) -> HtmlElement | None:
    """Find the teaser that holds a block: a box that links to another article, with its summary."""
    before = block.getprevious()
    if (
        before is not None
        and before.tag in HEADINGS
        and _is_brief(block)
        and _teases(before, story)
    ):
        return before
    for box in islice((block, *block.iterancestors()), _LEVELS_IN_A_TEASER + 1):
        if len(box) > _MOST_IN_A_TEASER or next(box.iter("h1"), None) is not None:
            break
        if _is_brief(box):
            if _teases(box, story):
                return box
        elif box.tag == "article":
            heading = next(box.iter(*HEADINGS), None)
            return box if heading is not None and _teases(heading, story) else None
    return None


def _is_brief(box: HtmlElement) -> bool:
    return len(" ".join(box.text_content().split(maxsplit=_LONGEST_TEASER // 2))) <= _LONGEST_TEASER


def _teases(box: HtmlElement, story: Story) -> bool:
    """True if a box has another article's headline, as a link or above one such as "Read more"."""
    has_heading = any(map(text_in, box.iterdescendants(*HEADINGS)))
    leads_on = _stands_for_a_page if has_heading else _is_headline
    return any(leads_on(link, story) for link in box.iter("a"))


def _is_headline(link: HtmlElement, story: Story) -> bool:
    is_heading = any(True for _ in chain(link.iterancestors(*HEADINGS), link.iter(*HEADINGS)))
    return word_count(text_in(link)) >= (2 if is_heading else 5) and _stands_for_a_page(link, story)


def _stands_for_a_page(link: HtmlElement, story: Story) -> bool:
    """True if a link leads to another page of the site, and not from within a sentence."""
    text, address = text_in(link), link.get("href", "")
    around = map(text_in, link.iterancestors("p"))
    if any(len(line) > 1.5 * len(text) and not line.startswith(text) for line in around):
        return False
    return bool(text) and story.is_on_site(address) and story.leads_away(address)


def why_partial(story: Story) -> str | None:
    if has_other_pages(story.page):
        return "it is one page of several"
    if _is_paid(story.page) and _is_cut(story):
        return "it is a preview of a paid article"
    return None


def has_other_pages(page: Page) -> bool:
    """True if `next` or `prev` is this address with a page number. A blog's is another post."""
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
    """True if a paid article is cut. Many sites send all of it, and hide it with a script."""
    words, stated = word_count(story.body), _stated_words(story.page)
    if words > _LONGEST_PREVIEW:
        return 2 * words < stated
    last = story.paragraphs[-_LAST_PARAGRAPHS:]
    if any(text.endswith(_ELLIPSES) or cues.PAYWALL_NOTICE.search(text.lower()) for text in last):
        return True
    if stated:
        return words < 0.7 * stated
    return (
        words < _SHORTEST_PAID_ARTICLE
        or (
            words < _USUAL_PREVIEW
            and (_breaks_off(story.paragraphs[-1]) or _ends_at_a_paywall(story))
        )
        or _lacks_declared_text(story)
        or _lacks_paid_part(story)
    )


def _breaks_off(paragraph: str) -> bool:
    *others, last = paragraph.split()
    return len(others) >= _LONGEST_CREDIT and last.isalpha() and last.islower()


def _ends_at_a_paywall(story: Story) -> bool:
    """True if a paywall's box follows the body, of which it is seldom read as a part."""
    last = next(reversed(story.blocks), None)
    around = () if last is None else (last, *last.iterancestors())
    if any(
        _is_named_a_paywall(element) for element in around if element.tag not in ("body", "html")
    ):
        return False  # the text behind it was sent
    following = (box for element in around for box in element.itersiblings())
    return any(
        any(map(_is_named_a_paywall, box.iter()))
        or cues.PAYWALL_NOTICE.search(text_in(box).lower())
        for box in islice(following, _BOXES_AFTER)
        if box.tag not in ("footer", "nav", "script")
    )


def _is_named_a_paywall(element: HtmlElement) -> bool:
    return "paywall" in f"{element.get('class')} {element.get('id')}".lower()


def _lacks_declared_text(story: Story) -> bool:
    declared = _MARKUP.sub(" ", " ".join(strings_in(story.page.linked_data.get("articleBody"))))
    return len(set(tokens(story.body))) < 0.7 * len(set(tokens(declared)))


def _lacks_paid_part(story: Story) -> bool:
    """True if the elements that the page names as paid for are missing, or hold only a notice."""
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
    """Give the page's `wordCount`, or 0 in a script without spaces, where that means anything."""
    count = str(page.linked_data.get("wordCount"))[:9]
    return int(count) if count.isdecimal() and not UNSPACED.search(page.title) else 0
