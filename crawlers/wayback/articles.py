"""Telling from an address which article it is, and from when."""

import re
from dataclasses import dataclass

from kpcorpus.archived_pages import without_default_port

_ARTICLE_PATH = re.compile(r"[^?]*/(?:18|19|20)\d\d/\d\d/\d\d/[^?]*[^\W\d]")
_DATE = re.compile(r"[/_=-]((?:18|19|20)\d\d)(?:[/_-](\d\d)(?:[/_-](\d\d))?)?(?=[/_.]|$)")
_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|hp|ref|smid|_r)(=|$)")


def is_article(url: str) -> bool:
    """Whether the address has a date and then a name: /2016/12/08/world/slug.html."""
    return _ARTICLE_PATH.match(url) is not None


def without_noise(url: str) -> str:
    """Where the path names an article, a query only says how a reader got there."""
    path, _, query = without_default_port(url).partition("#")[0].partition("?")
    kept = [part for part in query.split("&") if part and not _TRACKING.match(part)]
    return path if is_article(path) or not kept else f"{path}?{'&'.join(kept)}"


def identity(url: str) -> str:
    """The same for all the addresses under which an archive holds one page."""
    return without_noise(url).partition("://")[2].removeprefix("www.").rstrip("/")


@dataclass(frozen=True)
class Period:
    """Both ends are inclusive, and given as digits from YYYY on."""

    first: str | None
    last: str | None

    def may_hold(self, url: str) -> bool:
        """False only if the address names a year, month or day outside the period."""
        found = _DATE.search(url)
        if not found:
            return True
        date = "".join(filter(None, found.groups()))
        first, last = (self.first or "0")[: len(date)], (self.last or "9")[: len(date)]
        return first <= date and date[: len(last)] <= last
