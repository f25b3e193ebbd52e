"""What sites put among their keywords that says nothing of the article, as junk.toml has it."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.resources import files
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.metadata import (
    authors_of,
    categories_in_url,
    names_in,
    sections_of,
    strings_in,
)
from kpcorpus.builders.parsers.news.page import squeezed, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count

_JUNK = tomllib.loads(files(__package__).joinpath("junk.toml").read_text("utf-8"))
_HOUSEKEEPING = frozenset(_JUNK["housekeeping"])
_NEWS, _ENTITY_TYPE, _WRAPPING, _MACHINE_LABEL, _ODD_SHAPE = (
    re.compile("|".join(_JUNK[kind]))
    for kind in ("news", "entity_types", "wrapping", "machine_labels", "odd_shapes")
)
_BYLINE_TAG = re.compile(r"(?:authors?|creator|byl(?:ine)?)$")  # such as sailthru.author
_OWNER_TAG = re.compile(r"(?:site|publisher|copyright|app_name|app-title|source|brand)$")
_KEY = re.compile(r"(\D[^:：]{0,30})[:：]\s*\S")  # of "Content type: Analysis"
_LONGEST_BYLINE = 80  # characters
_LONGEST_KEYWORD = 100  # characters
_MOST_FOR_ONE_ARTICLE = 30  # keywords
_MOST_SECTIONS = 3  # under which an article is filed. More are the site's menu.
_ENOUGH_TO_JUDGE = 4  # keywords, from which a list can be judged as a whole


class JunkFilter:
    def __init__(self, story: Story) -> None:
        page = story.page
        bylines = page.metas(*filter(_BYLINE_TAG.search, page.all_metas))
        self._story = story
        self._title = story.title.casefold()
        self._sections = set(map(squeezed, (*sections_of(page), *categories_in_url(page.address))))
        self._bylines = [name.casefold() for name in (*authors_of(page), *names_in(bylines))]

    def without_junk(self, keywords: Sequence[str]) -> list[str]:
        if any(map(_ENTITY_TYPE.search, keywords)) or self._is_cut_from_a_line(keywords):
            return []
        short = (keyword for keyword in keywords if len(keyword) <= _LONGEST_KEYWORD)
        unwrapped = dict.fromkeys(_WRAPPING.sub("", keyword).strip() for keyword in short)
        kept = [keyword for keyword in unwrapped if not self._is_junk(keyword)]
        unmentioned = [word for word in kept if not self._story.mentions(word)]
        if len(unmentioned) > _MOST_SECTIONS:
            menu = {word for word in unmentioned if squeezed(word) in self._story.menus}
            kept = [word for word in kept if word not in menu or len(menu) <= _MOST_SECTIONS]
        if self._describes_the_site(keywords, kept):
            return [keyword for keyword in kept if keyword.casefold() in self._title]
        return [] if all(map(self._is_a_section, kept)) else kept

    def _is_junk(self, keyword: str) -> bool:
        folded, site = keyword.casefold(), self._story.site
        if (
            not any(map(str.isalnum, keyword))
            or _MACHINE_LABEL.search(keyword)
            or folded.replace("-", " ") in _HOUSEKEEPING
            or _NEWS.fullmatch(keyword)
            or site.declares(keyword)
            or folded == self._story.page.host
            or self._is_a_title(folded)
            or self._is_a_signature(keyword)
        ):
            return True
        if self._story.quotes(keyword):
            return False
        return bool(
            _ODD_SHAPE.search(keyword)
            or site.brands(keyword)
            or site.resembles(keyword)
            or any(name in folded for name in self._bylines if len(name) > 3)
            or self._is_a_label(keyword)
            or self._is_a_publisher(squeezed(keyword))
        )

    def _is_a_label(self, keyword: str) -> bool:
        """Whether it is `Key: value`. Of a work's title, the text has the part before the colon."""
        key = _KEY.match(keyword)
        return key is not None and not (word_count(key[1]) > 1 and self._story.quotes(key[1]))

    def _is_a_publisher(self, name: str) -> bool:
        """Whether it is the site's owner, or a sister site that its menus lead to."""
        story = self._story
        return name in self._owners or not story.is_on_site(story.menus.get(name, ""))

    @cached_property
    def _owners(self) -> set[str]:
        page = self._story.page
        items = [*page.linked_items("Organization|WebSite"), page.linked_data.get("publisher")]
        keys = ("alternateName", "legalName", "parentOrganization", "brand")
        names = [item.get(key) for item in items if isinstance(item, dict) for key in keys]
        tags = page.metas(*filter(_OWNER_TAG.search, page.all_metas))
        return {squeezed(name) for value in (*names, tags) for name in strings_in(value)}

    @cached_property
    def _shown_bylines(self) -> set[frozenset[str]]:
        """The words of each name that the page shows as an author's."""
        named = (
            element
            for element in self._story.page.root.iter("a", "span", "address", "p", "div")
            if _marks_an_author(element.get("class"), element.get("rel"), element.get("href"))
        )
        lines = (text for text in map(text_in, named) if len(text) <= _LONGEST_BYLINE)
        return {frozenset(name.casefold().split()) for name in (*names_in(lines), *self._bylines)}

    def _is_a_section(self, keyword: str) -> bool:
        """Beside other keywords, a section's name is a broad topic. Alone, it is a default."""
        return squeezed(keyword) in self._sections and not self._story.quotes(keyword)

    def _is_a_title(self, folded: str) -> bool:
        has_title = word_count(self._title) > 4 and self._title in folded
        return has_title or word_count(folded) > 10

    def _is_a_signature(self, keyword: str) -> bool:
        """Whether it names an author whom the text mentions only once, as when it is signed."""
        folded, text = keyword.casefold(), self._story.folded
        if folded in self._title or text.count(folded) > 1:
            return False
        words = set(folded.split())
        is_unknown = 1 < len(words) < 5 and text.count(folded.split()[-1]) < 2
        return folded in self._bylines or (
            is_unknown
            and any(words <= name and len(name - words) < 2 for name in self._shown_bylines)
        )

    def _is_cut_from_a_line(self, keywords: Sequence[str]) -> bool:
        """Whether a program made the list from the words of the title, summary or address.

        Editors also take words from these, but pass over most of the others.
        """
        if len(keywords) < _ENOUGH_TO_JUDGE or any(" " in keyword for keyword in keywords):
            return False
        page = self._story.page
        path = unquote(urlsplit(page.address).path)
        titles = (self._title, page.title, *page.metas("og:title"))
        for line in (*titles, *page.metas("description", "og:description"), path):
            words = re.findall(r"[^\W_]+", line.casefold())
            places = [
                words.index(word) if word in words else -9 for word in map(str.casefold, keywords)
            ]
            if sum(0 < second - first <= 2 for first, second in pairwise(places)) > len(places) / 2:
                return True
        return False

    def _describes_the_site(self, keywords: Sequence[str], kept: Sequence[str]) -> bool:
        """Whether the list is the same on every page, as far as one page can show it."""
        story = self._story
        unmentioned = sum(not story.mentions(keyword) for keyword in kept)
        if len(keywords) > _MOST_FOR_ONE_ARTICLE and unmentioned > len(kept) / 2:
            return True
        # Many sites add their name and a bare "news" to each article's own keywords.
        about_site = sum(bool(story.site.includes(word) or _NEWS.search(word)) for word in keywords)
        is_general = any(map(_NEWS.search, kept)) or unmentioned > _ENOUGH_TO_JUDGE
        return about_site >= max(3, len(keywords) / 4) and is_general


@lru_cache(8192)  # a site uses the same few names and menus on all its pages
def _marks_an_author(names: str | None, relation: str | None, address: str | None) -> bool:
    is_filed = address and cues.AUTHOR_FOLDER.search(address)
    return bool(is_filed or cues.BYLINE.search(f"{names} {relation}".lower()))
