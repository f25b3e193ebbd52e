"""The editors' keywords on any site: of a page's lists, the one with the best evidence."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from importlib.resources import files
from itertools import islice, pairwise
from json import JSONDecoder
from urllib.parse import unquote, urlsplit

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.metadata import (
    authors_of,
    categories_in_url,
    names_in,
    sections_of,
    strings_in,
)
from kpcorpus.builders.parsers.news.page import Page, plain_text, squeezed, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count
from kpcorpus.limits import MAX_SUBJECTS

# But not the commas of "Oslo (Norway, EU)", "10,000 steps" and "Ann Lee, Jr.".
_SEPARATOR = re.compile(
    r"[,;|，；、،](?![^()]{0,200}\)|(?<=\d,)000|(?<=,) ?(?:[JS]r|Inc|Ltd|D\.C)\.?(?:[,;]|$))"
)
_BETWEEN_IDEOGRAPHS = re.compile(r"[\u3040-\u9fff]{2}([ /])[\u3040-\u9fff]{2}")
_SLASHED = re.compile(r"[A-ZÀ-Þ][^/]{2,}(?:/ ?[A-ZÀ-Þ][^/]{2,}){2,}")  # unlike a path or HIV/AIDS
_COUNTED = re.compile(r"(.+?) ?\((?!(?:19|20)\d\d\))\d+\)")  # "Harbor (398)", but not a year
_PACKED_TAGS = ("news_keywords", "keywords", "parsely-tags", "sailthru.tags")
_REPEATED_TAGS = ("article:tag", "og:article:tag", "dc.subject", "dcterms.subject")
_ANY_OTHER_TAG = re.compile(r"(?:tags?|keywords?|topics)$")  # as for advertising and analytics
_TAGS_IN_SCRIPT = re.compile(rb'"(?:tags|keywords|topics)": ?(?=\[)')
_MOST_IN_SCRIPTS, _LONGEST_IN_SCRIPT = 50, 20_000  # lists, and bytes of each
_SLUG = re.compile(r"[a-z\d]+(?:-[a-z\d]+)+")
_USUAL_MOST = 12  # keywords; a longer list is more likely a program's
# What each kind of evidence adds to the chance that a keyword is right.
_ANY, _MENTIONED, _ONLY_SHOWN, _REPEATED, _ALSO_SHOWN = 0.15, 0.15, 0.25, 0.3, 0.4

Keywords = Sequence[str]

_JUNK = tomllib.loads(files(__package__).joinpath("junk.toml").read_text("utf-8"))
_HOUSEKEEPING = frozenset(_JUNK["housekeeping"])
_AS_LISTED = str.maketrans("-", " ", "'’")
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


def editors_keywords(story: Story, shown: Keywords) -> Keywords:
    """Choose the editors' keywords among a page's lists. `shown` are its tags that are links."""
    found = list(dict.fromkeys(map(tuple, filter(None, _keyword_lists(story.page)))))
    if too_long := [keywords for keywords in found if len(keywords) > MAX_SUBJECTS]:
        return too_long[0]  # slow to judge, and its record is dropped as too large
    junk = _JunkFilter(story)
    whole = {keyword for keywords in (shown, *found) for keyword in keywords if "," in keyword}
    lists = [junk.without_junk(_rejoined(keywords, sorted(whole))) for keywords in found]
    has_labels = [any(map(_MACHINE_LABEL.search, keywords)) for keywords in found]
    by_editors = [kept for kept, is_mixed in zip(lists, has_labels, strict=True) if not is_mixed]
    best = _best(list(filter(None, lists)), by_editors, junk.without_junk(shown), story)
    return best if len(best) > 1 else _last_resort(story, junk, len(best) + 1) or best


def _split_keywords(values: Iterable[str]) -> list[str]:
    """Split the contents of meta tags into keywords, each once and in order."""
    keywords: dict[str, str] = {}
    for value in map(plain_text, values):
        for piece in filter(None, map(str.strip, _pieces(value))):
            keywords.setdefault(piece.casefold(), piece)
    return list(keywords.values())


def _pieces(value: str) -> list[str]:
    names = value.strip(";, ").split(";")
    if "," in value and len(names) > value.count(",") and all(map(_is_one_name, names)):
        return names  # "Lee, Ann; Floods"
    pieces = _SEPARATOR.split(value)
    between = _BETWEEN_IDEOGRAPHS.search(value) if len(pieces) == 1 else None
    if len(pieces) == 1 and _SLASHED.fullmatch(value):
        return value.split("/")
    # Two words may be one person's name.
    return value.split(between[1]) if between and value.count(between[1]) > 1 else pieces


def _is_one_name(text: str) -> bool:
    return text.count(",") == text.count(", ") < 2


def _keyword_lists(page: Page) -> Iterator[Keywords]:
    """Give a page's lists of keywords: first those that editors fill in, since they win a tie."""
    yield from (_listed_keywords(page.metas(name)) for name in _REPEATED_TAGS)
    yield from (_split_keywords(page.metas(name)) for name in _PACKED_TAGS)
    web_page = next(iter(page.linked_items("WebPage")), {})
    for item in (*page.own_articles, web_page, web_page.get("mainEntity")):
        if isinstance(item, dict):
            yield _listed_keywords(strings_in(item.get("keywords")))
    yield _listed_keywords(page.listed_keywords)


def _last_resort(story: Story, junk: "_JunkFilter", fewest: int) -> Keywords:
    """Take keywords from `about`, other meta tags or scripts, if the text mentions enough."""
    page = story.page
    about = _listed_keywords(strings_in(page.linked_data.get("about")))
    tags = map(page.metas, filter(_ANY_OTHER_TAG.search, page.all_metas))
    for listed in (about, *map(_listed_keywords, tags), _scripts_keywords(page)):
        keywords = junk.without_junk(listed) if len(listed) < MAX_SUBJECTS else []
        is_stated = listed is about and len(keywords) > 1
        if is_stated or fewest <= len(keywords) <= 2 * sum(map(story.mentions, keywords)):
            return keywords
    return ()


def _scripts_keywords(page: Page) -> Keywords:
    """Read the tags in a page's script data, unless that has other articles' tags too."""
    lists = set()
    for key in islice(_TAGS_IN_SCRIPT.finditer(page.source), _MOST_IN_SCRIPTS):
        text = page.source[key.end() : key.end() + _LONGEST_IN_SCRIPT].decode(errors="ignore")
        with suppress(ValueError, RecursionError):
            lists.add(tuple(_listed_keywords(strings_in(JSONDecoder().raw_decode(text)[0]))))
    lists.discard(())
    return lists.pop() if len(lists) == 1 else ()


def _listed_keywords(values: Iterable[str]) -> list[str]:
    """Read a list of keywords. If each has a value of its own, "Portland, Oregon" stays whole."""
    distinct = list(dict.fromkeys(map(plain_text, values)))
    is_one_each = len(distinct) > 1 and all(value.count(",") < 2 for value in distinct)
    return distinct if is_one_each else _split_keywords(distinct)


def _rejoined(keywords: Sequence[str], whole: Iterable[str]) -> list[str]:
    """Join the names that a list has split at their comma, and that another list has whole."""
    text = "\0".join(("", *keywords, ""))
    for name in whole:
        text = text.replace("\0".join(("", *map(str.strip, name.split(",")), "")), f"\0{name}\0")
    return text.split("\0")[1:-1]


def _best(
    lists: list[Keywords], by_editors: Sequence[Keywords], shown: Keywords, story: Story
) -> Keywords:
    """Choose the list with the highest expected F1, given each keyword's chance of being right."""
    # A site often shows only those of its tags that have a page, so they just vouch for a list.
    shown_keys = _keys(shown)
    longer = (keywords for keywords in lists if len(keywords) >= len(shown))
    is_part = any(2 * len(shown_keys & _keys(keywords)) >= len(shown) for keywords in longer)
    candidates = lists if is_part else [*lists, shown]
    chances = _chances(candidates, lists, shown_keys, story)
    expected = sum(chances.values())

    def merit(keywords: Keywords) -> tuple[int, float]:
        hits = sum(chances[key] for key in sorted(_keys(keywords)))
        is_slugs = any(map(_SLUG.fullmatch, keywords)) and not any(" " in word for word in keywords)
        # A list that had machine labels mostly has more of them, which look like words.
        trust = 0.75 if is_slugs or keywords not in (shown, *by_editors) else 1
        return min(len(keywords), 2), trust * hits / (len(keywords) + expected + 1)

    return max(candidates, key=merit)


def _chances(
    candidates: list[Keywords], lists: list[Keywords], shown: frozenset[str], story: Story
) -> dict[str, float]:
    """Estimate each keyword's chance of being the editors'. Equal lists count once."""
    listings = Counter(key for keys in {*map(_keys, lists)} for key in keys)
    chances: dict[str, float] = {}
    for keywords in candidates:
        for keyword in keywords:
            key = squeezed(keyword)
            chance = _ANY + _MENTIONED * story.mentions(keyword) + _REPEATED * (listings[key] > 1)
            chance += _ALSO_SHOWN * (key in shown) if listings[key] else _ONLY_SHOWN
            chance *= min(1, _USUAL_MOST / len(keywords))
            chances[key] = max(chance, chances.get(key, 0))
    return chances


def _keys(keywords: Iterable[str]) -> frozenset[str]:
    return frozenset(map(squeezed, keywords))


class _JunkFilter:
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
        if len(keywords) > 1 and all(map(_COUNTED.fullmatch, keywords)):
            keywords = [_COUNTED.sub(r"\1", keyword) for keyword in keywords]
        short = (keyword for keyword in keywords if len(keyword) <= _LONGEST_KEYWORD)
        unwrapped = dict.fromkeys(_WRAPPING.sub("", keyword).strip() for keyword in short)
        kept = [keyword for keyword in unwrapped if not self._is_junk(keyword)]
        unmentioned = [word for word in kept if not self._story.mentions(word)]
        if len(unmentioned) > _MOST_SECTIONS:
            menu = {word for word in unmentioned if squeezed(word) in self._story.menus}
            kept = [word for word in kept if word not in menu or len(menu) <= _MOST_SECTIONS]
        if self._describes_the_site(keywords, kept):
            return [keyword for keyword in kept if keyword.casefold() in self._title]
        return [] if all(word.isdigit() or self._is_a_section(word) for word in kept) else kept

    def _is_junk(self, keyword: str) -> bool:
        folded, site = keyword.casefold(), self._story.site
        if (
            not any(map(str.isalnum, keyword))
            or _MACHINE_LABEL.search(keyword)
            or folded.translate(_AS_LISTED) in _HOUSEKEEPING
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
        """True for `Key: value`, unless the text has the part before the colon, as of a title."""
        key = _KEY.match(keyword)
        return key is not None and not (word_count(key[1]) > 1 and self._story.quotes(key[1]))

    def _is_a_publisher(self, name: str) -> bool:
        """True if a name is the site's owner's, or that of a sister site in its menus."""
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
        """Collect the words of each name that the page shows as an author's."""
        named = (
            element
            for element in self._story.page.root.iter("a", "span", "address", "p", "div")
            if _marks_an_author(element.get("class"), element.get("rel"), element.get("href"))
        )
        lines = (text for text in map(text_in, named) if len(text) <= _LONGEST_BYLINE)
        return {frozenset(name.casefold().split()) for name in (*names_in(lines), *self._bylines)}

    def _is_a_section(self, keyword: str) -> bool:
        """True for a section's name: a broad topic beside other keywords, and a default alone."""
        return squeezed(keyword) in self._sections and not self._story.quotes(keyword)

    def _is_a_title(self, folded: str) -> bool:
        has_title = word_count(self._title) > 4 and self._title in folded
        return has_title or word_count(folded) > 10

    def _is_a_signature(self, keyword: str) -> bool:
        """True if the keyword names an author whom the text names once, as in a signature."""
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
        """True if a program made the list from the words of the title, summary or address.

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
        """True if the list would be the same on every page, as far as one page can show that."""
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
