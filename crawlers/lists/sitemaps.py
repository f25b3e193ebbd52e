"""Sitemaps as sitemaps.org defines them: XML lists, indexes of lists, text, and RSS or Atom."""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from urllib.parse import urljoin

from lxml import etree

from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import GONE
from kpcorpus.crawlers.lists.listings import RECENT, Listing, Page, PageTable
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES, MAX_SITEMAPS
from kpcorpus.records import Capture
from kpcorpus.sessions import without_session
from kpcorpus.store.ledger import Entry

_UNREAD = "an unread sitemap"
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.DOTALL)
_TEXT_SITEMAP = re.compile(rb"https?://", re.IGNORECASE)
_FEED = re.compile(rb"<(?:rss|(?:\w+:)?feed|rdf:RDF)[\s>]")
_ROOT = re.compile(rb"<!--.*?-->|(<[A-Za-z])", re.DOTALL)
_SNIFFED_BYTES = 4096
_CAMPAIGN = re.compile(r"(?<=[?&])utm_\w+=[^&]*(?:&|$)")


class NotASitemapError(KpcorpusError):
    """The reply is something else, or is damaged."""


@dataclass(frozen=True)
class Sitemap:
    pages: dict[str, str | None]  # the `lastmod` of each
    sitemaps: list[str]
    # Feeds and news sitemaps list only the latest articles. These are their keywords, if any.
    recent: dict[str, list[str]] | None = None
    is_feed: bool = False

    @property
    def is_rolling(self) -> bool:
        return self.recent is not None


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """Read a sitemap found at `url`. Unlike Scrapy's reader, this never returns half of one."""
    content = _unzipped(body).removeprefix(BOM_UTF8).lstrip()  # lxml does the decoding
    if _TEXT_SITEMAP.match(content):
        return Sitemap(dict.fromkeys(content.decode("utf-8", "replace").split()), [])
    if _is_feed(content):
        recent = {_absolute(link, url): words for link, words in _read_feed(content).items()}
        return Sitemap(dict.fromkeys(recent, RECENT), [], recent, is_feed=True)
    content = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", content)
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
        # At any depth, since some sites wrap their <urlset> in another element.
        entries, children = (
            {
                _absolute(location, url): entry
                for entry in root.iter(tag)
                if (location := (entry.findtext("{*}loc") or "").strip())
            }
            for tag in ("{*}url", "{*}sitemap")
        )
        kind = etree.QName(root).localname
    except (etree.XMLSyntaxError, ValueError) as error:
        raise NotASitemapError(f"it is not an XML sitemap or feed: {error}") from None
    if next(root.iter("{*}urlset", "{*}sitemapindex"), None) is None:
        raise NotASitemapError(f"it is <{kind}>, not an XML sitemap or feed")
    recent = {
        page: [keywords.text for keywords in news.iterfind("{*}keywords") if keywords.text]
        for page, entry in entries.items()
        if (news := entry.find("{*}news")) is not None
    }
    versions = {
        page: RECENT if page in recent else (entry.findtext("{*}lastmod") or "").strip() or None
        for page, entry in entries.items()
    }
    # On a quiet day a news sitemap is empty, and only its namespace tells what it is.
    is_quiet = not entries and any("sitemap-news" in name for name in root.nsmap.values())
    return Sitemap(versions, list(children), recent if recent or is_quiet else None)


async def walk_sitemaps(
    starts: Sequence[str],
    fetch: Callable[[str, str | None], Awaitable[Capture]],
    context: CrawlContext,
    read: Callable[[bytes, str], Sitemap] = read_sitemap,
    prepare: Callable[[Sitemap, str], Awaitable[Sitemap]] | None = None,
) -> Listing:
    """List the pages under some sitemaps. `fetch` takes a URL and the sitemap that named it.

    `prepare` sees each sitemap, with its address, before its pages are listed.
    """
    pages, top, is_rolling = PageTable(context.recorder), None, False
    waiting: deque[tuple[str, str | None]] = deque((start, None) for start in starts)
    seen, first_problem = set(starts), None
    while waiting:
        url, parent = waiting.popleft()
        try:
            reply = await fetch(url, parent)
            sitemap = _read_reply(reply, read)
        except (UnavailableError, RefusedError, NotASitemapError) as error:
            cause = str(error).rstrip(".")
            problem = f"The sitemap {url} cannot be read: {cause}."
            if parent is None and len(starts) == 1:
                passing = isinstance(error, UnavailableError)
                raise (UnavailableError if passing else KpcorpusError)(problem) from None
            # Like a page, so that it is counted, and given up before it stalls a schedule.
            context.recorder.fail(url, f"{_UNREAD}: {cause}")
            first_problem = first_problem or problem
            continue
        if (known := context.recorder.entry(url)) and known.failures and not known.captured:
            context.recorder.delete(url)
        here = reply.url or url
        sitemap = await prepare(sitemap, here) if prepare else sitemap
        top, is_rolling = top or here, is_rolling or sitemap.is_rolling
        listed = sitemap.pages.items()
        pages.add(Page(without_session(page), None, lastmod, here) for page, lastmod in listed)
        waiting += [(child, here) for child in sitemap.sitemaps if child not in seen]
        seen.update(sitemap.sitemaps)
        if len(seen) > MAX_SITEMAPS:
            raise KpcorpusError(f"{starts[0]} leads to more than {MAX_SITEMAPS:,} sitemaps.")
        context.advance(len(seen) - len(waiting), len(seen), "Reading the sitemaps of")
        del reply, sitemap, listed  # or hundreds of sources would each hold one while they wait
    if first_problem and not pages:
        raise UnavailableError(first_problem)
    if not pages and not is_rolling:
        raise KpcorpusError(f"The sitemap {starts[0]} lists no pages.")
    return Listing(pages, is_own=False, complete=first_problem is None, found_at=top)


def is_unread_sitemap(entry: Entry) -> bool:
    return not entry.captured and (entry.error or "").startswith(_UNREAD)


def _is_feed(content: bytes) -> bool:
    start = content[:_SNIFFED_BYTES].replace(b"\0", b"")  # as in UTF-16
    root = next((found for found in _ROOT.finditer(start) if found[1]), None)
    return bool(root and _FEED.match(start, root.start()))


def _read_feed(content: bytes) -> dict[str, list[str]]:
    """Read each entry's link and categories. Feeds are often malformed, and half of one will do."""
    import feedparser

    # Given text or bytes, it would try them as an address or a file's name.
    feed = feedparser.parse(BytesIO(content), sanitize_html=False, resolve_relative_uris=False)
    return {
        _without_campaign(link): [
            name for tag in entry.get("tags", ()) if (name := tag.get("label") or tag.get("term"))
        ]
        for entry in feed.entries
        if (link := (entry.get("feedburner_origlink") or entry.get("link") or "").strip())
    }


def _without_campaign(link: str) -> str:
    """Cut `utm_` parameters, so that an article has one address whichever list names it."""
    return _CAMPAIGN.sub("", link.partition("#")[0]).rstrip("?&")


def _absolute(location: str, base: str) -> str:
    try:
        return urljoin(base, location)
    except ValueError:  # it is refused when its turn comes, at no cost to the others
        return location


def _read_reply(reply: Capture, read: Callable[[bytes, str], Sitemap]) -> Sitemap:
    if reply.status != 200:
        problem = f"HTTP {reply.status}"
        raise NotASitemapError(problem) if reply.status in GONE else UnavailableError(problem)
    try:
        return read(reply.body, reply.url or reply.locator)
    except NotASitemapError:
        if wall := Webpage(reply).wall:
            raise NotASitemapError(f"the reply is {wall}") from None
        raise


def _unzipped(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        content = gzip.GzipFile(fileobj=BytesIO(body)).read(MAX_REPLY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise NotASitemapError(f"its gzip data is damaged ({error})") from None
    if len(content) > MAX_REPLY_BYTES:
        raise NotASitemapError(f"it is over the limit of {MAX_REPLY_BYTES >> 20} MiB")
    return content
