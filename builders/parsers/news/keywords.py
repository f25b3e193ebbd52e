"""The editors' keywords on any site: of a page's lists, the one with the best evidence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from json import JSONDecoder

from kpcorpus.builders.parsers.news.junk import JunkFilter
from kpcorpus.builders.parsers.news.metadata import strings_in
from kpcorpus.builders.parsers.news.page import Page, plain_text, squeezed
from kpcorpus.builders.parsers.news.story import Story
from kpcorpus.limits import MAX_SUBJECTS

# But not the commas of "Oslo (Norway, EU)", "10,000 steps" and "Ann Lee, Jr.".
_SEPARATOR = re.compile(
    r"[,;|，；、،](?![^()]{0,200}\)|(?<=\d,)000|(?<=,) ?(?:[JS]r|Inc|Ltd|D\.C)\.?(?:[,;]|$))"
)
_BETWEEN_IDEOGRAPHS = re.compile(r"[\u3040-\u9fff]{2}([ /])[\u3040-\u9fff]{2}")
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


def editors_keywords(story: Story, shown: Keywords) -> Keywords:
    """`shown` holds the tags that the page shows as links."""
    found = list(dict.fromkeys(map(tuple, filter(None, _keyword_lists(story.page)))))
    if too_long := [keywords for keywords in found if len(keywords) > MAX_SUBJECTS]:
        return too_long[0]  # slow to judge, and its record is dropped as too large
    junk = JunkFilter(story)
    whole = {keyword for keywords in (shown, *found) for keyword in keywords if "," in keyword}
    lists = [junk.without_junk(_rejoined(keywords, sorted(whole))) for keywords in found]
    best = _best(list(filter(None, lists)), junk.without_junk(shown), story)
    return best if len(best) > 1 else _last_resort(story, junk, len(best) + 1) or best


def _split_keywords(values: Iterable[str]) -> list[str]:
    """The keywords in the contents of some tags, each once, in their order."""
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
    # Two words may be one person's name.
    return value.split(between[1]) if between and value.count(between[1]) > 1 else pieces


def _is_one_name(text: str) -> bool:
    return text.count(",") == text.count(", ") < 2


def _keyword_lists(page: Page) -> Iterator[Keywords]:
    """From the tags that editors fill in to those that programs do, which settles a tie."""
    yield from (_listed_keywords(page.metas(name)) for name in _REPEATED_TAGS)
    yield from (_split_keywords(page.metas(name)) for name in _PACKED_TAGS)
    web_page = next(iter(page.linked_items("WebPage")), {})
    for item in (*page.own_articles, web_page, web_page.get("mainEntity")):
        if isinstance(item, dict):
            yield _listed_keywords(strings_in(item.get("keywords")))
    yield _listed_keywords(page.listed_keywords)


def _last_resort(story: Story, junk: JunkFilter, fewest: int) -> Keywords:
    """The text must agree, as a lone `about` is often the section and other tags hold anything."""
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
    """The tags in the data from which scripts draw the page, unless it has other articles' too."""
    lists = set()
    for key in islice(_TAGS_IN_SCRIPT.finditer(page.source), _MOST_IN_SCRIPTS):
        text = page.source[key.end() : key.end() + _LONGEST_IN_SCRIPT].decode(errors="ignore")
        with suppress(ValueError, RecursionError):
            lists.add(tuple(_listed_keywords(strings_in(JSONDecoder().raw_decode(text)[0]))))
    lists.discard(())
    return lists.pop() if len(lists) == 1 else ()


def _listed_keywords(values: Iterable[str]) -> list[str]:
    """Where each keyword has a value of its own, a comma is part of it: "Portland, Oregon"."""
    distinct = list(dict.fromkeys(map(plain_text, values)))
    is_one_each = len(distinct) > 1 and all(value.count(",") < 2 for value in distinct)
    return distinct if is_one_each else _split_keywords(distinct)


def _rejoined(keywords: Sequence[str], whole: Iterable[str]) -> list[str]:
    """With the names that were split at their comma, and that another list has whole."""
    text = "\0".join(("", *keywords, ""))
    for name in whole:
        text = text.replace("\0".join(("", *map(str.strip, name.split(",")), "")), f"\0{name}\0")
    return text.split("\0")[1:-1]


def _best(lists: list[Keywords], shown: Keywords, story: Story) -> Keywords:
    """The list with the highest F1 to be expected, given each keyword's chance of being right."""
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
        return min(len(keywords), 2), hits / (len(keywords) + expected + 1) * (1 - is_slugs / 4)

    return max(candidates, key=merit)


def _chances(
    candidates: list[Keywords], lists: list[Keywords], shown: frozenset[str], story: Story
) -> dict[str, float]:
    """Each keyword's chance of being the editors'. Lists that are the same count once."""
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
