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
_HOME = re.compile(r"\w+://[^/?]+/*(?:index\.\w+)?")
_PAGE_NUMBER = re.compile(r"/page/\d+$")
_FEWEST_TEASERS = 3
_SHORTEST_ARTICLE, _LONGEST_TEASER = 100, 700  # characters
_LEVELS_IN_A_TEASER, _MOST_IN_A_TEASER = 4, 200  # elements
HEADINGS = ("h2", "h3", "h4", "h5")


def why_no_article(story: Story) -> str | None:
    """`og:type` is no witness, since many sites call every page an article."""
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
    """Some sites name their home page as every article's canonical URL, so that is not enough."""
    fetched = page.absolute(page.fetched_url or "")
    return bool(fetched and _HOME.fullmatch(fetched) and _HOME.fullmatch(page.address))


def _describes_an_article(page: Page) -> bool:
    """A section may describe each article that it lists, and then none is its own."""
    headlines = {str(item.get("headline")) for item in page.linked_items(ARTICLE_TYPES)}
    return len(headlines) < _FEWEST_TEASERS and bool(page.linked_data.get("datePublished"))


def _is_dated(page: Page) -> bool:
    return bool(page.metas("article:published_time") or date_in_url(page.address.rstrip("/")))


def _has_index_address(page: Page) -> bool:
    """As /tag/floods/ has, and not /tag/floods/river-rises."""
    path = _PAGE_NUMBER.sub("", urlsplit(page.address).path.strip("/"))
    last = "/" + "/".join(path.split("/")[-2:])
    folders = (cues.TAG_FOLDER, cues.SECTION_FOLDER, cues.AUTHOR_FOLDER)
    return any(folder.match(last) for folder in folders)


def _has_own_text(story: Story, characters: float) -> bool:
    own = (text for block, text in story.blocks.items() if teaser_around(block, story) is None)
    return any(length > characters for length in accumulate(map(len, own)))


def _has_teasers(story: Story) -> bool:
    """Whether its text comes from several teasers, or there is nothing but their links."""
    if len({teaser_around(block, story) for block in story.blocks} - {None}) >= _FEWEST_TEASERS:
        return True
    links = (link for link in story.page.root.iter("a") if _is_headline(link, story))
    headlines = set(filter(None, map(text_in, links)))
    rest = (text for text in story.paragraphs if not _is_one_of(text, headlines))
    return len(headlines) >= _FEWEST_TEASERS and sum(map(len, rest)) < _SHORTEST_ARTICLE


def _is_one_of(paragraph: str, headlines: set[str]) -> bool:
    """But for a date or the like beside it."""
    return 2 * sum(len(headline) for headline in headlines if headline in paragraph) > len(
        paragraph
    )


def teaser_around(block: HtmlElement, story: Story) -> HtmlElement | None:
    """A teaser is a box with a link to another article, and perhaps its summary or whole text."""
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
    """Whether it has another article's headline, as a link or above one such as "Read more"."""
    has_heading = any(map(text_in, box.iterdescendants(*HEADINGS)))
    leads_on = _stands_for_a_page if has_heading else _is_headline
    return any(leads_on(link, story) for link in box.iter("a"))


def _is_headline(link: HtmlElement, story: Story) -> bool:
    is_heading = any(True for _ in chain(link.iterancestors(*HEADINGS), link.iter(*HEADINGS)))
    return word_count(text_in(link)) >= (2 if is_heading else 5) and _stands_for_a_page(link, story)


def _stands_for_a_page(link: HtmlElement, story: Story) -> bool:
    """Whether it leads to another page of the site, and not from within a sentence."""
    text, address = text_in(link), link.get("href", "")
    around = map(text_in, link.iterancestors("p"))
    if any(len(line) > 1.5 * len(text) and not line.startswith(text) for line in around):
        return False
    return bool(text) and story.is_on_site(address) and story.leads_away(address)
