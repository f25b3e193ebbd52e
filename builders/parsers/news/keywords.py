"""The editors' keywords on any site: the best of a page's lists, without the junk."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

from kpcorpus.builders.parsers.news.metadata import SiteNames, authors_of, names_in, strings_in
from kpcorpus.builders.parsers.news.page import Page, plain_text
from kpcorpus.limits import MAX_SUBJECTS

_JUNK = tomllib.loads(files(__package__).joinpath("junk.toml").read_text("utf-8"))
_HOUSEKEEPING = frozenset(_JUNK["housekeeping"])
_NEWS, _ENTITY_TYPE, _WRAPPING, _MACHINE_LABEL, _ODD_SHAPE = (
    re.compile("|".join(_JUNK[kind]))
    for kind in ("news", "entity_types", "wrapping", "machine_labels", "odd_shapes")
)
# But not the commas of "Oslo (Norway, EU)" and "10,000 steps".
_SEPARATOR = re.compile(r"[,;|，；、،](?![^()]{0,200}\)|(?<=\d,)000)")
_BYLINE_TAG = re.compile(r"authors?$")  # also those for analytics, such as sailthru.author
_SPACED_IDEOGRAPHS = re.compile(r"[\u3040-\u9fff]+(\s+[\u3040-\u9fff]+){2,}")
_LONGEST_KEYWORD = 100  # characters
_MOST_FOR_ONE_ARTICLE = 30  # keywords
_ENOUGH_TO_JUDGE = 5  # keywords, from which a list can be judged as a whole


@dataclass(frozen=True)
class _Article:
    """What keywords are held against. All text is case-folded."""

    site: SiteNames
    title: str
    summary: str
    text: str
    bylines: Sequence[str]

    def mentions(self, keyword: str) -> bool:
        return keyword.casefold() in self.text


def editors_keywords(page: Page, site: SiteNames, title: str, body: str) -> list[str]:
    """The first list that has several keywords left once cleaned, or else the first with one."""
    bylines = page.metas(*filter(_BYLINE_TAG.search, page.all_metas))
    article = _Article(
        site,
        title.casefold(),
        summary=" ".join([title, *page.metas("description", "og:description")]).casefold(),
        text=f"{title}\n{body}".casefold(),
        bylines=[name.casefold() for name in (*authors_of(page), *names_in(bylines))],
    )
    lists = [_without_junk(keywords, article) for keywords in _keyword_lists(page)]
    return max(lists, key=lambda keywords: min(len(keywords), 2))


def split_keywords(values: Iterable[str]) -> list[str]:
    """The keywords in the contents of some tags, each once, in their order."""
    keywords: dict[str, str] = {}
    for value in map(plain_text, values):
        pieces = value.split() if _SPACED_IDEOGRAPHS.fullmatch(value) else _SEPARATOR.split(value)
        for piece in filter(None, map(str.strip, pieces)):
            keywords.setdefault(piece.casefold(), piece)
    return list(keywords.values())


def _keyword_lists(page: Page) -> Iterator[list[str]]:
    """From the tags that editors fill in to those that programs do."""
    yield split_keywords(page.metas("news_keywords"))
    yield _listed_keywords(page.metas("article:tag"))
    yield split_keywords(page.metas("keywords"))
    yield split_keywords(page.metas("parsely-tags"))
    yield _listed_keywords(list(strings_in(page.linked_data.get("keywords"))))
    yield split_keywords(page.metas("sailthru.tags"))


def _listed_keywords(values: list[str]) -> list[str]:
    """Where each keyword has a value of its own, a comma is part of it: "Portland, Oregon"."""
    is_one_each = len(set(values)) > 1 and all(value.count(",") < 2 for value in values)
    return list(dict.fromkeys(map(plain_text, values))) if is_one_each else split_keywords(values)


def _without_junk(keywords: Sequence[str], article: _Article) -> list[str]:
    if len(keywords) > MAX_SUBJECTS:  # slow to judge, and its record is dropped as too large
        return list(keywords)
    if any(map(_ENTITY_TYPE.search, keywords)) or _is_cut_from_the_summary(keywords, article):
        return []
    if _describes_the_site(keywords, article):
        keywords = [word for word in keywords if word.casefold() in article.title]
    short = (keyword for keyword in keywords if len(keyword) <= _LONGEST_KEYWORD)
    unwrapped = dict.fromkeys(_WRAPPING.sub("", keyword).strip() for keyword in short)
    return [keyword for keyword in unwrapped if not _is_junk(keyword, article)]


def _is_junk(keyword: str, article: _Article) -> bool:
    folded = keyword.casefold()
    if (
        not any(map(str.isalnum, keyword))
        or _MACHINE_LABEL.search(keyword)
        or folded.replace("-", " ") in _HOUSEKEEPING
        or _NEWS.fullmatch(keyword)
        or article.site.declares(keyword)
        or _is_a_title(folded, article)
        or _is_a_signature(folded, article)
    ):
        return True
    is_suspect = (
        _ODD_SHAPE.search(keyword)
        or article.site.brands(keyword)
        or any(name in folded for name in article.bylines if len(name) > 3)
    )
    return bool(is_suspect) and not article.mentions(keyword)


def _is_a_title(folded: str, article: _Article) -> bool:
    words = len(folded.split())
    return words > 10 or (words > 4 and bool(article.title) and article.title in folded)


def _is_a_signature(folded: str, article: _Article) -> bool:
    """Whether it names an author whom the text mentions only once, as when it is signed."""
    is_byline = folded in article.bylines and folded not in article.title
    return is_byline and article.text.count(folded) < 2


def _is_cut_from_the_summary(keywords: Sequence[str], article: _Article) -> bool:
    """Whether a program made the list from the words of the title or the description."""
    if len(keywords) < _ENOUGH_TO_JUDGE or any(" " in keyword for keyword in keywords):
        return False
    offsets = [article.summary.find(keyword.casefold()) for keyword in keywords]
    in_order = sum(0 <= first < second for first, second in pairwise(offsets))
    return in_order >= len(keywords) / 2


def _describes_the_site(keywords: Sequence[str], article: _Article) -> bool:
    """Whether the list is the same on every page, as far as one page can show it."""
    about_site = sum(bool(article.site.includes(word) or _NEWS.search(word)) for word in keywords)
    if about_site >= max(3, len(keywords) / 4):
        return True
    return len(keywords) > _MOST_FOR_ONE_ARTICLE and (
        sum(map(article.mentions, keywords)) < len(keywords) / 2
    )
