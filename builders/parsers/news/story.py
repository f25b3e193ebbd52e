"""An article's title and body as they were read, and where on its page they stand."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news.metadata import SiteNames
from kpcorpus.builders.parsers.news.page import UNSPACED, Page, squeezed, text_in
from kpcorpus.text.matching import tokens

_OPENING = 20  # characters, by which a paragraph is found again on the page
_HOLDERS_OF_TEXT = (
    *("p", "div", "li", "td", "dd", "blockquote", "pre", "section", "article", "h2", "h3", "h4"),
    *("a", "span", "b", "strong", "i", "em", "font", "br"),
)
_INNER = ("article", "main", "header", "nav", "footer")
_WORD = re.compile(r"[^\s\-–/&,.:;()'’\"・·#]+")
_SHORT_WORD = re.compile("[a-z]{1,3}")  # which is part of too many others
_THAI_OR_LAO = re.compile(r"[\u0e00-\u0eff]")
_SHORTEST_STEM = 5  # characters


@dataclass(frozen=True)
class Story:
    """An article's title and body, with which the page's links and keywords are compared."""

    page: Page
    site: SiteNames
    title: str
    paragraphs: Sequence[str]

    @cached_property
    def body(self) -> str:
        return "\n".join(self.paragraphs)

    @cached_property
    def folded(self) -> str:
        """Join the title, body and summary, in no letter case."""
        summary = self.page.meta("og:description", "description") or ""
        return f"{self.title}\n{self.body}\n{'' if summary in self.body else summary}".casefold()

    @cached_property
    def blocks(self) -> dict[HtmlElement, str]:
        """Find the elements in which paragraphs start, in order. Short ones are missed."""
        unseen: defaultdict[str, deque[str]] = defaultdict(deque)
        for paragraph in self.paragraphs:
            unseen[paragraph.removeprefix("- ")[:_OPENING]].append(paragraph)  # "- " opens an item
        blocks: dict[HtmlElement, str] = {}
        for element in self.page.root.iter(*_HOLDERS_OF_TEXT):
            text = element.tail if element.tag == "br" else element.text
            if element.tag == "p" and len(element):  # it may start with a link, or a dateline
                text = element.text_content()
            if not text or len(text) < _OPENING or text.isspace():
                continue
            opening = " ".join(text[:500].split(maxsplit=_OPENING))[:_OPENING]
            if len(opening) == _OPENING and (waiting := unseen.get(opening)):
                block = next(element.iterancestors()) if element.tag == "br" else element
                blocks[block] = blocks.get(block, "") + waiting.popleft()
        return blocks

    @cached_property
    def menus(self) -> dict[str, str]:
        """Map the squeezed text of each link in header, menus and footer to its address."""
        boxes = self.page.root.iter("header", "nav", "footer")
        outer = (box for box in boxes if next(box.iterancestors(*_INNER), None) is None)
        links = (link for box in outer for link in box.iter("a"))
        return {squeezed(text_in(link)): link.get("href", "") for link in links}

    def without(self, lines: Iterable[str]) -> Self:
        """Drop the paragraphs that are just one of `lines`, in whatever punctuation."""
        unwanted = set(map(squeezed, lines)) - {""}
        longest = 3 * max(map(len, unwanted), default=0)  # with spaces and punctuation
        kept = [
            text
            for text in self.paragraphs
            if len(text) > longest or squeezed(text) not in unwanted
        ]
        return self if len(kept) == len(self.paragraphs) else replace(self, paragraphs=kept)

    def leads_away(self, address: str) -> bool:
        """True if a link's address is that of another page."""
        address = address.partition("#")[0].strip()
        if not self.page.address.rstrip("/.").endswith(address.rstrip("/.").rpartition("/")[2]):
            return True  # the usual case, told without resolving it
        return bool(address) and self.page.absolute(address) != self.page.address

    def is_on_site(self, address: str) -> bool:
        host = address.partition("//")[2].partition("/")[0]
        return not host or self.site.domain in squeezed(host)

    def quotes(self, keyword: str) -> bool:
        folded = keyword.casefold()
        return folded in (self._words if _SHORT_WORD.fullmatch(folded) else self.folded)

    def mentions(self, keyword: str) -> bool:
        """True if the story has over half of the keyword's words, in any order and inflection."""
        words = _WORD.findall(keyword.casefold())
        return 2 * sum(map(self._has_word, words)) > len(words)

    def _has_word(self, word: str) -> bool:
        if len(word) > 2 and UNSPACED.search(word):
            pairs = list(map("".join, pairwise(word)))
            return 2 * sum(pair in self.folded for pair in pairs) > len(pairs)
        return self.quotes(word[: max(_SHORTEST_STEM, len(word) - 2)])

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(tokens(self.folded))


def word_count(text: str) -> float:
    """Count a text's words, at two characters each in Chinese or Japanese, and five in Thai."""
    spaced, characters = UNSPACED.subn(" ", text)
    thai = len(_THAI_OR_LAO.findall(text)) if characters else 0
    return len(spaced.split()) + (characters - thai) / 2 + thai / 5
