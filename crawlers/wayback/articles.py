"""The articles that an archive holds: those under a prefix, and those of an archived site map."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urldefrag, urljoin

from lxml import etree

from kpcorpus.archived_pages import Playback, original_url, without_default_port
from kpcorpus.config.sources import WaybackSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.lists.sitemaps import NotASitemapError, Sitemap, read_sitemap
from kpcorpus.crawlers.wayback.archive import Archive, IndexRow, NoIndexError, distance, index_rows
from kpcorpus.errors import KpcorpusError

_ARTICLE_PATH = re.compile(r"[^?]*/(?:18|19|20)\d\d/\d\d/\d\d/[^?]*[^\W\d]")
_DATE = re.compile(r"[/_=-]((?:18|19|20)\d\d)(?:[/_-](0[1-9]|1[0-2])(?:[/_-](\d\d))?)?(?=[/_.]|$)")
_SCRIPT = (".php", ".asp", ".aspx", ".jsp", ".cfm", ".cgi")  # whose query may name the article
_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|hp|ref|smid|_r)(=|$)")
_HTML = re.compile(rb"<!doctype html|<html[\s>]|<body[\s>]", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """A span of dates. Both ends are inclusive, and given as digits from YYYY on."""

    first: str | None
    last: str | None

    def may_hold_page(self, url: str) -> bool:
        """Whether a page may be from the period. /world-cup-2022/ is no date, but /2022/ is."""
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


async def captures_under_prefix(
    archive: Archive, source: WaybackSource, context: CrawlContext
) -> tuple[dict[str, Playback], bool]:
    """Find each page's capture nearest `at`, or its first, and tell if the index was whole."""
    bounds = {"url": (source.prefix or "").rstrip("*"), "from": source.from_, "to": source.to}
    query = {name: value for name, value in bounds.items() if value} | {"matchType": "prefix"}
    urls: dict[str, str] = {}  # the first row names a page, so that its locator never changes
    best: dict[str, IndexRow] = {}
    complete = True
    try:
        async for row in index_rows(archive, query):
            if row.may_be_a_page:
                url = urls.setdefault(identity(row.playback.url), without_noise(row.playback.url))
                best[url] = min(best.get(url, row), row, key=lambda row: _rank(row, source.at))
                context.advance(len(best), None, "Reading the archive's index for")
    except NoIndexError as error:
        if context.recorder.count_captured() and not context.edits.unconfirmed():
            raise UnavailableError(f"The archive may be down: {error}, unlike before.") from None
        raise KpcorpusError(
            f"The pages under {source.prefix} cannot be listed: {error}. "
            "Asking again will not help. Give `urls` or `sitemap` in place of `prefix`."
        ) from None
    except UnavailableError as error:
        problem = f"The pages under {source.prefix} cannot all be listed: {str(error).rstrip('.')}."
        if not best:
            raise UnavailableError(problem) from None
        context.incomplete(problem)
        complete = False
    if not best:
        raise KpcorpusError(
            f"The archive has no page under {source.prefix}. Check `prefix`, `from` and `to`."
        )
    return {url: row.playback for url, row in best.items()}, complete


def _rank(row: IndexRow, at: str | None) -> tuple[bool, timedelta]:
    """Order captures by nearness. One with a query comes last: it may be a print version."""
    return "?" in row.playback.url, distance(row.playback.time, at or "1900")


def read_site_map(body: bytes, url: str, period: Period) -> Sitemap:
    """Read what a site map lists from a period, ignoring the live pages' dates of change."""
    found = _read_links(body, url) if _HTML.search(body[:2048]) else read_sitemap(body, url)
    return Sitemap(
        pages=dict.fromkeys(map(without_noise, filter(period.may_hold_page, found.pages))),
        sitemaps=list(filter(period.may_hold_map, found.sitemaps)),
    )


def _read_links(body: bytes, url: str) -> Sitemap:
    """Read an HTML site map: links to dated articles are pages, and those into its folder maps."""
    root = etree.fromstring(body, etree.HTMLParser())
    links = []
    for anchor in root.iter("a") if root is not None else ():
        with suppress(ValueError):
            link = urljoin(url, original_url(anchor.get("href", "").strip()))
            links.append(urldefrag(link).url)
    here = identity(url)
    folder = re.sub(r"/[^/]*\.html?$", "", here) + "/"
    articles = [link for link in links if is_article(link) and link.startswith("http")]
    maps = [
        link
        for link in dict.fromkeys(links)
        if identity(link).startswith(folder) and identity(link) != here and not is_article(link)
    ]
    if not articles and not maps:
        raise NotASitemapError("it is a page with no links to articles or to further site maps")
    return Sitemap(dict.fromkeys(articles), maps)


def is_article(url: str) -> bool:
    """Whether the address has a date and then a name: /2016/12/08/world/slug.html."""
    return _ARTICLE_PATH.match(url) is not None


def without_noise(url: str) -> str:
    """Cut tracking parameters from a URL, and its whole query where the path names an article."""
    path, _, query = without_default_port(url).partition("#")[0].partition("?")
    kept = [part for part in query.split("&") if part and not _TRACKING.match(part)]
    is_named = is_article(path) and not path.endswith(_SCRIPT)
    return path if is_named or not kept else f"{path}?{'&'.join(kept)}"


def identity(url: str) -> str:
    """Reduce a URL to what all the addresses of one archived page have in common."""
    return without_noise(url).partition("://")[2].removeprefix("www.").rstrip("/")


def _is_folder(found: re.Match[str]) -> bool:
    return found[0].startswith("/") and found.string.startswith("/", found.end())
