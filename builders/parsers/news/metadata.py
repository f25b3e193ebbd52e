"""An article's authors, date and categories, and its site's names, where most sites put them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self
from urllib.parse import urlsplit

from kpcorpus.builders.parsers.fields import first_date, iso_date
from kpcorpus.builders.parsers.news.page import UNSPACED, Page, plain_text, squeezed
from kpcorpus.records import Record, Subject, Text

_DATED_PATH = re.compile(r"/((?:19|20)\d\d/\d\d/\d\d)/")
_DATE_TAGS = ("article:published_time", "datepublished", "dc.date.issued", "pubdate", "date")
_BETWEEN_AUTHORS = re.compile(r",(?! (?:Jr|Sr|M\.D|Ph\.D)\b) (?:and )?| and | & ", re.IGNORECASE)
_AROUND_SITE_NAME = re.compile(r" [-–—·•»*/] |--|::|[|｜：_（]|(?<=[^\x00-\u2fff])[-－]")
_EAST_ASIAN_DAY = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_LONGEST_DATELINE = 80  # characters
_CUT_LENGTHS = (109, 110)  # search engines once took no longer headline
_EDITION = re.compile(r"^(?:www\d*|m|mobile|amp)\.(?=.*\.)")
_SECOND_LEVELS = ("co", "com", "net", "or", "org")  # as in example.co.uk


@dataclass(frozen=True)
class SiteNames:
    """A site's names as bare letters: "The Daily Post" and dailypost.com both give "dailypost"."""

    declared: frozenset[str]
    domain: str

    @classmethod
    def of(cls, page: Page) -> Self:
        return cls.among(_declared_names(page), page.host)

    @classmethod
    def among(cls, declared: Iterable[str], host: str) -> Self:
        labels = [label for label in host.split(".")[:-1] if label not in _SECOND_LEVELS]
        domain = _squeezed(labels[-1]) if labels else ""
        return cls(frozenset(filter(None, map(_squeezed, declared))), domain)

    def includes(self, text: str) -> bool:
        """True if the text is one of the site's names, or its domain."""
        return _squeezed(text) in (self.declared | {self.domain}) - {""}

    def declares(self, text: str) -> bool:
        """True if the site declares this name. A domain may be a plain word: weather.com."""
        return _squeezed(text) in self.declared

    def resembles(self, text: str) -> bool:
        """True if the text is most of a name, as "朝日新聞" is of "朝日新聞デジタル"."""
        part = _squeezed(text)
        return any(name.startswith(part) and len(name) <= 2 * len(part) for name in self.declared)

    def brands(self, text: str) -> bool:
        """True if the text starts with one of the site's names, as "Daily Post Deals" does."""
        words = re.split(r"[\s-]+", text, maxsplit=4)
        return any(self.includes(" ".join(words[:count])) for count in range(1, len(words) + 1))


def article(
    page: Page, title: str, paragraphs: Sequence[str], subjects: Iterable[Subject]
) -> Record:
    """Make a record of these fields, and take the rest from the page's metadata and address."""
    dates = [*page.metas(*_DATE_TAGS), *strings_in(page.linked_data.get("datePublished"))]
    return Record(
        titles=(Text(title),) if title else (),
        descriptions=(Text("\n".join(paragraphs), role="abstract"),) if paragraphs else (),
        subjects=tuple(subjects),
        url=page.url,
        date=date_in_url(page.address) or first_date(dates),
        authors=authors_of(page),
        categories=categories_in_url(page.address) or sections_of(page),
        headline=page.meta("og:description", "description"),
    )


def publisher_of(page: Page) -> str | None:
    """Name the publisher by its host, which unlike its name is unique and the same on all pages."""
    if any(map(str.isalpha, page.host.rpartition(".")[2])) and "." in page.host:
        return _EDITION.sub("", page.host)
    return next(map(plain_text, _declared_names(page)), page.host or None)


def title_of(page: Page, site: SiteNames) -> str:
    """Choose the headline, else the title for social media, else the tab's. Drop the site's name.

    Letting these vote does no better: pages on which they agree alike have opposite labels.
    """
    headings = [heading for heading in page.headings if not site.includes(heading)]
    declared = (
        *strings_in(page.linked_data.get("headline")),
        *page.metas("og:title", "twitter:title"),
        page.title,
    )
    bare = (_without_site(plain_text(title), site, headings) for title in declared)
    title = next((text for text in chain(bare, headings) if text and not site.includes(text)), "")
    if title.endswith(("…", "...")) or len(title) in _CUT_LENGTHS:
        return next(
            (text for text in headings if squeezed(text).startswith(squeezed(title))), title
        )
    return title


def day_published(page: Page) -> str | None:
    """Find the day of publication in the surest place that has it, or else the month or year."""
    stated = (
        *strings_in(page.linked_data.get("datePublished")),
        *page.metas(*_DATE_TAGS),
        *(
            day
            for item in page.linked_items("Page")
            for day in strings_in(item.get("datePublished"))
        ),
        date_in_url(page.address) or "",
    )
    dates = list(filter(None, map(iso_date, stated)))
    return next((date for date in dates if date.count("-") == 2), None) or (
        _guessed_day(page) or next(iter(dates), None)
    )


def date_in_url(url: str) -> str | None:
    found = _DATED_PATH.search(urlsplit(url).path)
    return iso_date(found[1]) if found else None


def categories_in_url(url: str) -> tuple[str, ...]:
    """Give the folders between date and slug, as in /2016/12/08/world/americas/slug.html."""
    *before, after = _DATED_PATH.split(urlsplit(url).path, maxsplit=1)
    return tuple(after.removesuffix("/index.html").strip("/").split("/")[:-1]) if before else ()


def authors_of(page: Page) -> tuple[str, ...]:
    bylines = list(strings_in(page.linked_data.get("author"))) or page.metas("author")
    return names_in(byline for byline in bylines if "://" not in byline)


def names_in(bylines: Iterable[str]) -> tuple[str, ...]:
    """Split lines such as "By Ann Lee and Bo Ray" into names."""
    lines = (re.sub(r"(?i)^by\b:?", "", plain_text(byline)) for byline in bylines)
    names = (name.strip() for line in lines for name in _BETWEEN_AUTHORS.split(line))
    return tuple(dict.fromkeys(filter(None, names)))


def strings_in(value: object) -> Iterator[str]:
    """Give the texts in a JSON-LD value: a string, a thing with a name, or a list of those."""
    for item in value if isinstance(value, list) else [value]:
        text = item.get("name") if isinstance(item, dict) else item
        if isinstance(text, str) and text.strip():
            yield text


def _declared_names(page: Page) -> Iterator[str]:
    yield from page.metas("og:site_name", "application-name")
    yield from strings_in(page.linked_data.get("publisher"))
    yield from strings_in(page.linked_items("WebSite|NewsMediaOrganization"))


def _without_site(title: str, site: SiteNames, headings: Sequence[str]) -> str:
    shown = set(map(squeezed, headings))
    for separator in list(_AROUND_SITE_NAME.finditer(title))[-3:]:
        start, end = title[: separator.start()].strip(), title[separator.end() :].strip()
        if site.includes(start):
            return end
        is_tail = (
            site.includes(end)
            or (site.brands(end) and separator[0].strip() in "|｜*")
            or (separator[0] == "_" and UNSPACED.match(end))  # as Chinese sites name their sections
        )
        if start and (is_tail or squeezed(start) in shown):
            return start
    return title


def _guessed_day(page: Page) -> str | None:
    from htmldate import find_date

    # Its own limit is today, and a build must not depend on when it runs.
    find = partial(find_date, page.root, original_date=True, max_date="2099-12-31")
    if day := find(extensive_search=False):
        return day
    lines = (text for text in page.root.itertext() if len(text) < _LONGEST_DATELINE)
    if found := next(filter(None, map(_EAST_ASIAN_DAY.search, lines)), None):
        return iso_date("-".join(found.groups()))
    day = find()
    return None if day and day.endswith("-01") else day  # as it completes a lone year or month


def sections_of(page: Page) -> tuple[str, ...]:
    sections = page.metas("article:section") or strings_in(page.linked_data.get("articleSection"))
    names = map(plain_text, sections)
    return tuple(dict.fromkeys(name for name in names if not name.isdecimal() and len(name) < 50))


def _squeezed(name: str) -> str:
    return re.sub(r"^the\s*|\W", "", name.strip().casefold())
