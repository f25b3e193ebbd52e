"""An article's body, one paragraph a line: from a known layout, or from any page."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from configparser import ConfigParser
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from itertools import chain, islice, takewhile
from types import ModuleType
from typing import Any, cast

from lxml import etree
from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.metadata import date_in_url
from kpcorpus.builders.parsers.news.non_articles import HEADINGS, teaser_around
from kpcorpus.builders.parsers.news.page import LINKED_DATA, UNSPACED, Page, css, squeezed, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count

_NEVER_TEXT = ("aside", "button", "figure", "form", "iframe", "noscript", "script", "style", "svg")
_BESIDE_THE_TEXT = (
    *("aside", "button", "dialog", "figcaption", "figure", "footer", "iframe", "img", "nav"),
    *("input", "link", "meta", "picture", "rp", "rt", "script", "select", "style", "svg", "video"),
)
_LATER_TEASERS = etree.XPath("following::article[.//*[self::h2 or self::h3][.//a or ancestor::a]]")
_SHORT_BODY = 500  # characters
_SHARE_EXPECTED = 0.4  # of the text in a page's paragraphs
_BLOCKS = frozenset(
    ("blockquote", "br", "dd", "div", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "tr")
)

_LEVELS_APART = 5  # between a block and what holds them all, unless that is an `<article>`
_MOST_KINDS = 3
_SENTENCE, _STOPS = 8, (".", "。", "।", '"', "”", "“", "»")  # prose has as many words, or ends so
_NEVER_BODY = ("article", "aside", "figure", "footer", "form", "header", "nav", "template")


@dataclass(frozen=True)
class Layout:
    """Where one template of a site keeps the body. Both fields are CSS selectors."""

    body: str
    clutter: str | None = None  # what lies within the body and is no part of it

    def paragraphs(self, page: Page) -> list[str]:
        paragraphs = []
        read: set[HtmlElement] = set()  # one part can lie within another
        for part in page.select(self.body):
            if part not in read:
                clutter = css(self.clutter)(part) if self.clutter and len(part) else ()
                paragraphs += paragraphs_within(part, set(clutter))
                read.update(part.iter())
        return paragraphs


def paragraphs_within(part: HtmlElement, clutter: set[HtmlElement]) -> list[str]:
    paragraphs: list[list[str]] = [[]]
    walk = etree.iterwalk(part, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS:
            paragraphs.append([])
        elif element.tag in ("td", "th"):
            paragraphs[-1].append(" ")
        if event == "end":
            paragraphs[-1].append("" if element is part else element.tail or "")
        elif element in clutter or element.tag in _NEVER_TEXT:
            walk.skip_subtree()
        else:
            paragraphs[-1].append(element.text or "")
    return _tidy(map("".join, paragraphs))


def paragraphs_in(page: Page, layouts: Iterable[Layout]) -> list[str]:
    """Read the body with the first layout that finds one."""
    for layout in layouts:
        if paragraphs := layout.paragraphs(page):
            return paragraphs
    # A date in the address marks an article in another template. Without, it is a list of links.
    return plain_paragraphs(page) if date_in_url(page.address) else []


def plain_paragraphs(page: Page) -> list[str]:
    """Read the body with trafilatura unaided, for `kptimes-2019`, whose rows never change."""
    return _tidy(
        _extracted(page.root, prune_xpath="//aside | //figure | //figcaption").splitlines()
    )


def guess_paragraphs(page: Page) -> list[str]:
    """Read the body of a page whose layout is unknown."""
    tree = _pruned(page.root)
    config = _settings(is_dense=bool(UNSPACED.search(page.meta("og:title") or page.title)))
    text = _extracted(tree, config=config, fast=True)
    # Its other methods take as long again, and add nothing unless much was left out.
    if len(text) < max(_SHORT_BODY, _SHARE_EXPECTED * _length_of_paragraphs(tree)):
        text = _extracted(tree, config=config)
    return _tidy(text.splitlines())


def _extracted(tree: HtmlElement, **options: Any) -> str:
    try:
        return _trafilatura().extract(tree, include_comments=False, **options) or ""
    except RecursionError:
        return ""


@cache
def _settings(*, is_dense: bool) -> ConfigParser:
    """Configure trafilatura, which rejects under 250 characters: a whole report in Chinese."""
    config: ConfigParser = deepcopy(_trafilatura().settings.DEFAULT_CONFIG)
    if is_dense:
        config["DEFAULT"]["MIN_EXTRACTED_SIZE"] = "80"
    return config


@cache
def _trafilatura() -> ModuleType:
    with warnings.catch_warnings(action="ignore"):  # it misses SOCKS, which only its downloads use
        return import_module("trafilatura")


def _pruned(root: HtmlElement) -> HtmlElement:
    """Copy the tree without what is never body, since trafilatura searches it many times."""
    tree = root.makeelement("html")
    tree.extend(map(deepcopy, root.iterfind("body")))
    etree.strip_elements(tree, *_BESIDE_THE_TEXT, with_tail=False)
    etree.strip_attributes(tree, "href", "target", "title", "aria-label", "tabindex", "data-testid")
    etree.strip_tags(tree, "ruby", "rb")  # or a name with a reading would be a paragraph
    for other in _other_articles(tree):
        other.clear(keep_tail=True)
    tree.extend(map(deepcopy, root.iterfind(LINKED_DATA)))  # its last resort
    return tree


def _other_articles(tree: HtmlElement) -> list[HtmlElement]:
    """Find the teasers after the `<article>` with the headline, which would swamp a short text."""
    own = tree.find(".//article//h1")
    if own is None:
        return []
    around = list(own.iterancestors("article"))[-1]
    if _length_of_paragraphs(around) < _SHORT_BODY / 2:
        return []
    return cast("list[HtmlElement]", _LATER_TEASERS(around))


def _length_of_paragraphs(tree: HtmlElement) -> int:
    return sum(len(text_in(paragraph)) for paragraph in tree.iter("p"))


def _tidy(paragraphs: Iterable[str]) -> list[str]:
    return [text for paragraph in paragraphs if (text := " ".join(paragraph.split()))]


def with_all_blocks(story: Story) -> Story:
    """Add the body's other blocks, where advertisements divide it and trafilatura read only one."""
    read: Counter[HtmlElement] = Counter()
    for element, text in story.blocks.items():
        has_lines = element.tag == "div" and element.find("br") is not None
        read[element if has_lines else next(element.iterancestors())] += len(text)
    longest = read.most_common(_MOST_KINDS)  # a fact box may be longer than the first block
    for main, size in longest:
        if 4 * size > longest[0][1] and len(blocks := _blocks_like(main)) > 1:
            story = _with_unread(story, blocks, read)
    return story


def _with_unread(story: Story, blocks: list[HtmlElement], read: Counter[HtmlElement]) -> Story:
    unread = [block for block in blocks if 2 * read[block] < len(text_in(block))]
    missed = {block for block in unread if teaser_around(block, story) is None}
    if not missed:
        return story
    styles = {element.get("class") for element in story.blocks}
    lines = [(block, text) for block in blocks for text in _lines_of(block, styles)]
    places = {squeezed(text): place for place, text in enumerate(story.paragraphs)}
    place = next((places[key] for _, text in lines if (key := squeezed(text)) in places), 0) - 1
    at = defaultdict(list, {number: [text] for number, text in enumerate(story.paragraphs)})
    for block, text in lines:
        if block in missed and squeezed(text) not in places:
            at[place].append(text)
        place = max(place, places.setdefault(squeezed(text), place))
    return replace(story, paragraphs=[text for number in sorted(at) for text in at[number]])


def _blocks_like(main: HtmlElement) -> list[HtmlElement]:
    """Find the article's blocks that have the class names of `main`, or of its paragraphs."""
    around = [main, *main.iterancestors()]
    scope = next((up for up in around if up.tag == "article"), around[: _LEVELS_APART + 1][-1])
    own = {word for up in around[: around.index(scope)] for word in cues.words_naming(up)}
    names, styles = _names(main), {p.get("class") for p in main.iterfind("p[@class]")}
    blocks: list[HtmlElement] = []
    has_paragraphs, has_passed = main.find("p") is not None, False
    for block in scope.iter(str(main.tag), "div", "section", "h1"):
        if block.tag == "h1" and scope.tag != "article":  # another article starts
            if has_passed:
                break
            blocks.clear()
        has_passed |= block is main
        if has_paragraphs and next(block.iterchildren("p"), None) is None:
            continue
        fewer, more = sorted((names, _names(block)), key=len)
        is_styled = has_passed and any(p.get("class") in styles for p in block.iterchildren("p"))
        if is_styled or (fewer <= more and len(more) <= 2 * len(fewer)):
            apart = list(takewhile(lambda up: up not in around, (block, *block.iterancestors())))
            if block is main or (apart and not any(_is_beside(up, own) for up in apart)):
                blocks.append(block)
    return blocks


def _names(block: HtmlElement) -> set[str]:
    """Give the words of a block's class. A block with none gets its wrapper's, as in "grid>"."""
    for level, up in enumerate(islice(chain([block], block.iterancestors()), _LEVELS_APART)):
        if words := cues.words_naming(up):
            return {word + ">" * level for word in words}
    return {">"}


def _is_beside(element: HtmlElement, own: set[str]) -> bool:
    words = " ".join(sorted(cues.words_naming(element) - own))
    is_named_so = cues.FURNITURE.search(words) or cues.INSERTS.search(words)
    return element.tag in _NEVER_BODY or bool(is_named_so)


def _lines_of(block: HtmlElement, styles: set[str | None]) -> list[str]:
    """Read a block's prose and the subheading before it, without boxes and links to articles."""
    clutter = {
        part
        for part in block
        if (part.tag in ("div", "section") and part.get("class") not in styles)
        or _is_beside(part, cues.words_naming(block))
        or 3 * sum(len(text_in(link)) for link in part.iter("a")) > 2 * len(text_in(part))
    }
    lines = paragraphs_within(block, clutter)
    wrappers = islice(chain([block], block.iterancestors()), _LEVELS_APART)
    before = next((one for up in wrappers if (one := up.getprevious()) is not None), None)
    if not any(text.endswith(_STOPS) or word_count(text) >= _SENTENCE for text in lines):
        return []
    return [text_in(before), *lines] if before is not None and before.tag in HEADINGS else lines
