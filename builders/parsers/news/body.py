"""An article's body, one paragraph a line: from a known layout, or from any page."""

import warnings
from collections.abc import Iterable
from configparser import ConfigParser
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, cast

from lxml import etree
from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news.metadata import date_in_url
from kpcorpus.builders.parsers.news.page import LINKED_DATA, UNSPACED, Page, css, text_in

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
    """The body in the first layout that finds one."""
    for layout in layouts:
        if paragraphs := layout.paragraphs(page):
            return paragraphs
    # A date in the address marks an article in another template. Without, it is a list of links.
    return plain_paragraphs(page) if date_in_url(page.address) else []


def plain_paragraphs(page: Page) -> list[str]:
    """What trafilatura finds unaided. It is in the rows of `kptimes-2019`, which never change."""
    return _tidy(
        _extracted(page.root, prune_xpath="//aside | //figure | //figcaption").splitlines()
    )


def guess_paragraphs(page: Page) -> list[str]:
    """The body of a page whose layout is unknown."""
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
    """It takes under 250 characters for a failure, but in Chinese they are a whole report."""
    config: ConfigParser = deepcopy(_trafilatura().settings.DEFAULT_CONFIG)
    if is_dense:
        config["DEFAULT"]["MIN_EXTRACTED_SIZE"] = "80"
    return config


@cache
def _trafilatura() -> ModuleType:
    with warnings.catch_warnings(action="ignore"):  # it misses SOCKS, which only its downloads use
        return import_module("trafilatura")


def _pruned(root: HtmlElement) -> HtmlElement:
    """trafilatura copies and searches its tree many times, so the less it gets the quicker."""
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
    """Teasers beside the `<article>` that has the headline and text. They swamp a short one."""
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
