"""Finding a publisher's feeds and sitemaps from its home page."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from lxml import etree

from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.robots import sitemaps_in
from kpcorpus.crawlers.lists.sitemaps import NotASitemapError, Sitemap, read_sitemap
from kpcorpus.crawlers.trials import look_at, trial_settings
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.records import Capture

_log = get_logger(__name__)

_USUAL_FEEDS = ("/feed", "/rss", "/rss.xml", "/feed.xml", "/atom.xml", "/index.xml")
_USUAL_SITEMAPS = ("/news-sitemap.xml", "/sitemap.xml", "/sitemap_index.xml")
_FEED_TYPE = re.compile(r"(?:rss|atom|rdf)\+xml", re.IGNORECASE)
_FEED_ADDRESS = re.compile(r"\b(?:rss|atom|feeds?)\b", re.IGNORECASE)
_NO_ARTICLES = re.compile(r"\b(?:comments?|podcasts?|videos?|images?|tags?|authors?)\b")
_MOST_TRIED = 10  # of each kind


@dataclass(frozen=True)
class NewsSite:
    feeds: tuple[str, ...]
    sitemaps: tuple[str, ...]
    archives: tuple[str, ...]  # indexes of sitemaps, which may list millions and are not needed
    page: Capture  # at the address that was given

    @property
    def lists(self) -> dict[str, str | list[str]]:
        """The feeds and sitemaps as the keys of a `pages` source."""
        found = {"feed": self.feeds, "sitemap": self.sitemaps}
        return {key: list(all_) if all_[1:] else all_[0] for key, all_ in found.items() if all_}


def find_news_site(
    url: str, *, contact: str | None, obey_robots: bool, progress: Progress
) -> NewsSite:
    """Find a site's feeds and sitemaps from any of its pages, or from a feed or sitemap."""
    settings = trial_settings(url, contact, "pages", feed=url, obey_robots=obey_robots)
    return look_at(settings, lambda web: _find(url, web), progress)


async def _find(url: str, web: Fetcher) -> NewsSite:
    page = await web.fetch(url)
    here = page.url or url
    with suppress(NotASitemapError):
        return _site({url: read_sitemap(page.body, here)}, page)
    robots = await web.robots_txt(here, found_at=url)
    named = sitemaps_in(robots) if robots else []
    found = await _read(_feed_links(page), here, web) or await _first(_USUAL_FEEDS, here, web)
    found |= await _read(named, here, web) or await _read(_USUAL_SITEMAPS, here, web)
    if not any(one.is_rolling and not one.is_feed for one in found.values()):
        children = (child for one in found.values() for child in one.sitemaps)
        within = await _read(filter(_is_named_news, children), here, web)
        found |= {address: one for address, one in within.items() if one.is_rolling}
    if not found:
        raise KpcorpusError(_why_none(url, page))
    return _site(found, page)


def _site(found: dict[str, Sitemap], page: Capture) -> NewsSite:
    feeds = [url for url, one in found.items() if one.is_feed]
    sitemaps = [url for url in found if url not in feeds]
    has_news = any(found[url].is_rolling for url in sitemaps)
    archives = [url for url in sitemaps if has_news and found[url].sitemaps]
    chosen = [url for url in sitemaps if url not in archives]
    return NewsSite(tuple(feeds), tuple(chosen), tuple(archives), page)


async def _read(links: Iterable[str], here: str, web: Fetcher) -> dict[str, Sitemap]:
    """Read the links that are feeds or sitemaps. Of two with the same pages, keep the first."""
    found: dict[str, Sitemap] = {}
    wanted = (link for link in dict.fromkeys(links) if not _NO_ARTICLES.search(_path(link)))
    for link in sorted(wanted, key=lambda link: not _is_named_news(link))[:_MOST_TRIED]:
        try:
            url = urljoin(here, link)
            reply = await web.fetch(url, found_at=here, retry_if=lambda _: False)
            listed = read_sitemap(reply.body if reply.status == 200 else b"", reply.url or url)
        except (RefusedError, UnavailableError, NotASitemapError, ValueError) as error:
            _log.info("%s is passed over: %s", link, error)
            continue
        if all(
            (listed.pages, listed.sitemaps) != (one.pages, one.sitemaps) for one in found.values()
        ):
            found[url] = listed
    return found


async def _first(paths: Iterable[str], here: str, web: Fetcher) -> dict[str, Sitemap]:
    for path in paths:
        if found := await _read([path], here, web):
            return found
    return {}


def _feed_links(page: Capture) -> Iterator[str]:
    """List the feeds that a page's head declares, or else its links that look like feeds."""
    root = etree.HTML(page.body) if page.body.strip() else None
    if root is None:
        return
    declared = [link for link in root.iter("link") if _FEED_TYPE.search(link.get("type", ""))]
    shown = [link for link in root.iter("a") if _FEED_ADDRESS.search(link.get("href", ""))]
    yield from filter(None, (link.get("href", "").strip() for link in declared or shown))


def _is_named_news(link: str) -> bool:
    return "news" in _path(link)


def _path(link: str) -> str:
    return re.sub(r"^\w*:?//[^/]*", "", link).lower().replace("_", "-")


def _why_none(url: str, page: Capture) -> str:
    if obstacle := Webpage(page).wall or (page.status != 200 and f"HTTP {page.status}"):
        return f"No feed or sitemap can be found at {url}: the reply is {obstacle}."
    return (
        f"{url} names no feed or sitemap, in its page or its robots.txt, and has none at the usual "
        "paths. If you know of one, give its address. Or try a `ccnews` source."
    )
