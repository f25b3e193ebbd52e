"""Telling from an address which article it is, and from when."""

import re
from dataclasses import dataclass

from kpcorpus.archived_pages import without_default_port

_ARTICLE_PATH = re.compile(r"[^?]*/(?:18|19|20)\d\d/\d\d/\d\d/[^?]*[^\W\d]")
_DATE = re.compile(r"[/_=-]((?:18|19|20)\d\d)(?:[/_-](0[1-9]|1[0-2])(?:[/_-](\d\d))?)?(?=[/_.]|$)")
_SCRIPT = (".php", ".asp", ".aspx", ".jsp", ".cfm", ".cgi")  # whose query may name the article
_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|hp|ref|smid|_r)(=|$)")


def is_article(url: str) -> bool:
    """Whether the address has a date and then a name: /2016/12/08/world/slug.html."""
    return _ARTICLE_PATH.match(url) is not None


def without_noise(url: str) -> str:
    """Where the path names an article, a query only says how a reader got there."""
    path, _, query = without_default_port(url).partition("#")[0].partition("?")
    kept = [part for part in query.split("&") if part and not _TRACKING.match(part)]
    is_named = is_article(path) and not path.endswith(_SCRIPT)
    return path if is_named or not kept else f"{path}?{'&'.join(kept)}"


def identity(url: str) -> str:
    """The same for all the addresses under which an archive holds one page."""
    return without_noise(url).partition("://")[2].removeprefix("www.").rstrip("/")


@dataclass(frozen=True)
class Period:
    """Both ends are inclusive, and given as digits from YYYY on."""

    first: str | None
    last: str | None

    def may_hold_page(self, url: str) -> bool:
        """A year or month dates a page only as a folder: /world-cup-2022/ may be from any."""
        dates = _DATE.finditer(url)
        return self._may_hold(next((date for date in dates if date[3] or _is_folder(date)), None))

    def may_hold_map(self, url: str) -> bool:
        return self._may_hold(_DATE.search(url))

    def _may_hold(self, found: re.Match[str] | None) -> bool:
        if not found:
            return True
        date = "".join(filter(None, found.groups()))
        first, last = (self.first or "0")[: len(date)], (self.last or "9")[: len(date)]
        return first <= date and date[: len(last)] <= last


def _is_folder(found: re.Match[str]) -> bool:
    return found[0].startswith("/") and found.string.startswith("/", found.end())
