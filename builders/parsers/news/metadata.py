"""An article's authors, date and categories, and its site's names, where most sites put them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from kpcorpus.builders.parsers.fields import first_date, iso_date
from kpcorpus.builders.parsers.news.page import Page, plain_text
from kpcorpus.records import Record, Subject, Text

_DATED_PATH = re.compile(r"/((?:19|20)\d\d/\d\d/\d\d)/")
_DATE_TAGS = ("article:published_time", "datepublished", "dc.date.issued", "pubdate", "date")
_BETWEEN_AUTHORS = re.compile(r",(?! (?:Jr|Sr|M\.D|Ph\.D)\b) (?:and )?| and | & ", re.IGNORECASE)
_SECOND_LEVELS = ("co", "com", "net", "or", "org")  # as in example.co.uk


@dataclass(frozen=True)
class SiteNames:
    """Each name is squeezed: "The Daily Post" and dailypost.com both give "dailypost"."""

    declared: frozenset[str]
    domain: str

    @classmethod
    def of(cls, page: Page) -> Self:
        declared = [
            *page.metas("og:site_name", "application-name"),
            *strings_in(page.linked_data.get("publisher")),
        ]
        labels = [label for label in page.host.split(".")[:-1] if label not in _SECOND_LEVELS]
        domain = _squeezed(labels[-1]) if labels else ""
        return cls(frozenset(filter(None, map(_squeezed, declared))), domain)

    def includes(self, text: str) -> bool:
        """Whether the text is one of the site's names."""
        return _squeezed(text) in (self.declared | {self.domain}) - {""}

    def declares(self, text: str) -> bool:
        """Whether it is a name for certain. A domain can be a plain word: weather.com."""
        return _squeezed(text) in self.declared

    def brands(self, text: str) -> bool:
        """Whether the text starts with one of the names, as "Daily Post Deals" does."""
        words = re.split(r"[\s-]+", text, maxsplit=4)
        return any(self.includes(" ".join(words[:count])) for count in range(1, len(words) + 1))


def article(
    page: Page, title: str, paragraphs: Sequence[str], subjects: Iterable[Subject]
) -> Record:
    """A record with these fields, and the rest from the page's metadata and address."""
    dates = [*page.metas(*_DATE_TAGS), *strings_in(page.linked_data.get("datePublished"))]
    return Record(
        titles=(Text(title),) if title else (),
        descriptions=(Text("\n".join(paragraphs), role="abstract"),) if paragraphs else (),
        subjects=tuple(subjects),
        url=page.url,
        date=date_in_url(page.address) or first_date(dates),
        authors=authors_of(page),
        categories=categories_in_url(page.address) or _sections(page),
        headline=page.meta("og:description", "description"),
    )


def date_in_url(url: str) -> str | None:
    found = _DATED_PATH.search(urlsplit(url).path)
    return iso_date(found[1]) if found else None


def categories_in_url(url: str) -> tuple[str, ...]:
    """The folders between date and slug, as in /2016/12/08/world/americas/slug.html."""
    *before, after = _DATED_PATH.split(urlsplit(url).path, maxsplit=1)
    return tuple(after.removesuffix("/index.html").strip("/").split("/")[:-1]) if before else ()


def authors_of(page: Page) -> tuple[str, ...]:
    bylines = list(strings_in(page.linked_data.get("author"))) or page.metas("author")
    return names_in(byline for byline in bylines if "://" not in byline)


def names_in(bylines: Iterable[str]) -> tuple[str, ...]:
    """The people in lines such as "By Ann Lee and Bo Ray"."""
    lines = (re.sub(r"(?i)^by\b:?", "", plain_text(byline)) for byline in bylines)
    names = (name.strip() for line in lines for name in _BETWEEN_AUTHORS.split(line))
    return tuple(dict.fromkeys(filter(None, names)))


def strings_in(value: object) -> Iterator[str]:
    """The texts in a JSON-LD value: a string, a thing with a name, or a list of those."""
    for item in value if isinstance(value, list) else [value]:
        text = item.get("name") if isinstance(item, dict) else item
        if isinstance(text, str) and text.strip():
            yield text


def _sections(page: Page) -> tuple[str, ...]:
    sections = page.metas("article:section") or strings_in(page.linked_data.get("articleSection"))
    names = map(plain_text, sections)
    return tuple(dict.fromkeys(name for name in names if not name.isdecimal() and len(name) < 50))


def _squeezed(name: str) -> str:
    return re.sub(r"^the\s*|\W", "", name.strip().casefold())
