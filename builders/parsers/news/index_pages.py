"""Pages that list articles and are none themselves: home, section, tag and author pages."""

import re
from itertools import accumulate, chain, islice
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.metadata import date_in_url
from kpcorpus.builders.parsers.news.page import ARTICLE_TYPES, Page, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count

_INDEX_TYPES = "CollectionPage|ProfilePage|SearchResultsPage"
_PAGE_NUMBER = re.compile(r"/page/\d+$")
_FEWEST_TEASERS = 3
_SHORTEST_ARTICLE, _LONGEST_TEASER = 100, 700  # characters
_LEVELS_IN_A_TEASER = 4
_HEADINGS = ("h2", "h3", "h4", "h5")


def why_no_article(story: Story) -> str | None:
    """`og:type` is no witness, since many sites call every page an article."""
    page = story.page
    if _is_home(page):
        return "it is a home page"
    is_claimed = _claims_to_be_an_article(page)
    if not is_claimed and page.linked_items(_INDEX_TYPES):
        return "it says that it is a list of pages"
    if not is_claimed and _has_index_address(page) and not _has_own_text(story, _LONGEST_TEASER):
        return "it is the page of a tag, a section or an author"
    # A section may open with a few lines on itself, and an article may be a list of links.
    least = _SHORTEST_ARTICLE if is_claimed else min(len(story.body) / 3, _LONGEST_TEASER)
    if not _has_own_text(story, least) and _has_teasers(story):
        return "it lists other articles"
    return None


def _is_home(page: Page) -> bool:
    """Some sites name their home page as every article's canonical URL, so that is not enough."""
    fetched = page.absolute(page.fetched_url or "")
    return bool(fetched and not page.url and not any(urlsplit(fetched.rstrip("/"))[2:4]))


def _claims_to_be_an_article(page: Page) -> bool:
    """A section may describe each article that it lists, and then none is its own."""
    headlines = {str(item.get("headline")) for item in page.linked_items(ARTICLE_TYPES)}
    if len(headlines) < _FEWEST_TEASERS and page.linked_data.get("datePublished"):
        return True
    return bool(page.metas("article:published_time") or date_in_url(page.address.rstrip("/")))


def _has_index_address(page: Page) -> bool:
    """As /tag/floods/ has, and not /tag/floods/river-rises."""
    path = _PAGE_NUMBER.sub("", urlsplit(page.address).path.strip("/"))
    last = "/" + "/".join(path.split("/")[-2:])
    folders = (cues.TAG_FOLDER, cues.SECTION_FOLDER, cues.AUTHOR_FOLDER)
    return any(folder.match(last) for folder in folders)


def _has_own_text(story: Story, characters: float) -> bool:
    own = (text for block, text in story.blocks.items() if not _is_in_teaser(block, story.page))
    return any(length > characters for length in accumulate(map(len, own)))


def _has_teasers(story: Story) -> bool:
    """Whether its text comes from several teasers, or there is nothing but their links."""
    page = story.page
    if sum(_is_in_teaser(block, page) for block in story.blocks) >= _FEWEST_TEASERS:
        return True
    headlines = {text_in(link) for link in page.root.iter("a") if _is_headline(link, page)}
    rest = len(story.body) - sum(map(len, filter(story.quotes, headlines)))
    return len(headlines) >= _FEWEST_TEASERS and rest < _SHORTEST_ARTICLE


def _is_in_teaser(block: HtmlElement, page: Page) -> bool:
    """A teaser is a small box with a link to another article, and perhaps its summary."""
    before = block.getprevious()
    if before is not None and before.tag in _HEADINGS and len(text_in(block)) < _LONGEST_TEASER / 2:
        block = before if before.find(".//a") is not None else block
    for box in islice((block, *block.iterancestors()), _LEVELS_IN_A_TEASER + 1):
        if len(text_in(box)) > _LONGEST_TEASER or box.find(".//h1") is not None:
            return False
        if any(_is_headline(link, page) for link in box.iter("a")):
            return True
    return False


def _is_headline(link: HtmlElement, page: Page) -> bool:
    """A link to another page that is a heading, or as long as one and not within a sentence."""
    text = text_in(link)
    is_heading = any(True for _ in chain(link.iterancestors(*_HEADINGS), link.iter(*_HEADINGS)))
    if word_count(text) < (2 if is_heading else 5):
        return False
    is_in_sentence = any(len(text_in(up)) > 1.5 * len(text) for up in link.iterancestors("p"))
    return not is_in_sentence and not _leads_here(link, page)


def _leads_here(link: HtmlElement, page: Page) -> bool:
    address = link.get("href", "").partition("#")[0]
    return not address or page.absolute(address) == page.address
