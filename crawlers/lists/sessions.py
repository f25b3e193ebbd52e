"""Finding out which parameters of a list's addresses hold a session, by asking without them.

`?sid=` is a session on one site and a story's id on another, so no name can tell.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TypeVar

from kpcorpus.config.sources import PageSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import FOUND, is_transient, scheme_and_host
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.sessions import (
    differ_only_in_tokens,
    looks_random,
    possible_sessions,
    without_parameter,
    without_session,
)
from kpcorpus.store.ledger import Entry

_log = get_logger(__name__)

Value = TypeVar("Value")

_VERDICTS = "sessions"  # a bookmark: for a host and a parameter, whether it holds a session
_PAGES_COMPARED = 2  # one alone may be the page that a site shows by default
_MOST_TRIED = 6
_DESCRIPTION = re.compile(rb"(?i)<title\b[^<>]*+>[^<]*+|<meta\s[^<>]*+")


class Sessions:
    def __init__(self, source: PageSource, context: CrawlContext, web: Fetcher) -> None:
        self._source, self._context, self._web = source, context, web
        self._verdicts: dict[str, bool] = context.recorder.bookmark(_VERDICTS) or {}
        self._tried: set[str] = set()

    async def plain_addresses(self, listed: Iterable[str], found_at: str | None) -> dict[str, str]:
        """Map each address of a list that holds a session to the address without the session."""
        if self._context.rebuilding:  # a release's addresses are to be fetched as they are
            return {}
        plain = {url: without_session(url) for url in listed if "=" in url}
        groups = defaultdict(list)
        for url, address in plain.items():
            for name, value in possible_sessions(address).items():
                groups[_key(address, name, value), name].append(url)
        for (key, name), urls in groups.items():
            suspects = _suspects({url: plain[url] for url in urls}, name)
            if await self._is_session(key, name, suspects.values(), found_at):
                plain |= {url: without_parameter(each, name) for url, each in suspects.items()}
        return {url: address for url, address in plain.items() if address != url}

    def is_stored_without_session(self, known: Entry) -> bool:
        """True of a page that was stored with a session, and is now stored without it too."""
        recorder = self._context.recorder
        for name, value in possible_sessions(known.locator).items():
            if self._verdicts.get(_key(known.locator, name, value)):
                twin = recorder.capture_of(recorder.entry(without_parameter(known.locator, name)))
                stored = recorder.capture_of(known)
                if twin and stored and _is_alike(stored, twin, name):
                    return True
        return False

    async def _is_session(
        self, key: str, name: str, addresses: Iterable[str], found_at: str | None
    ) -> bool:
        is_due = key not in self._verdicts or (self._context.full and not self._verdicts[key])
        wanted = list(islice(filter(self._may_ask_for, addresses), _MOST_TRIED)) if is_due else []
        if len(wanted) >= _PAGES_COMPARED and key not in self._tried:
            self._tried.add(key)
            if (verdict := await self._ask_without(name, wanted, found_at)) is not None:
                role = "holds a session" if verdict else "names pages"
                _log.info("%s: the parameter %s %s", self._source.name, name, role)
                self._verdicts[key] = verdict
                self._context.recorder.set_bookmark(_VERDICTS, self._verdicts)
        return self._verdicts.get(key, False)

    def _may_ask_for(self, address: str) -> bool:
        return self._source.wants(address) and not self._context.recorder.is_withdrawn(address)

    async def _ask_without(self, name: str, urls: list[str], found_at: str | None) -> bool | None:
        """Whether two pages each stay the same without a parameter. None if that cannot be told."""
        pairs: list[tuple[Capture, Capture]] = []
        for url in urls:
            try:
                page = await self._web.fetch(url, found_at=found_at)
                if page.status not in FOUND or Webpage(page).wall:
                    continue
                bare = await self._web.fetch(without_parameter(url, name), found_at=found_at)
            except (RefusedError, UnavailableError):
                continue
            if is_transient(bare):
                continue
            if not _says_the_same(page, bare, name):
                return False
            if not any(_is_alike(page, other, name) for other, _ in pairs):
                pairs.append((page, bare))
            if len(pairs) == _PAGES_COMPARED:
                descriptions = {_description(each, name) for each, _ in pairs}
                # Where all pages have one title, only their bodies can tell.
                return len(descriptions) > 1 or all(_is_alike(*pair, name) for pair in pairs)
        return None


def renamed(pages: dict[str, Value], addresses: Mapping[str, str]) -> dict[str, Value]:
    return {addresses.get(url, url): pages[url] for url in pages} if addresses else pages


def _key(address: str, name: str, value: str) -> str:
    """Key a URL parameter by site, name and look: one name may hold sessions and story numbers."""
    return f"{scheme_and_host(address)} {name} {'random' if looks_random(value) else 'plain'}"


def _suspects(addresses: dict[str, str], name: str) -> dict[str, str]:
    """Leave out addresses that only this parameter tells apart, or that lack a shared value."""
    values = {url: possible_sessions(each).get(name) for url, each in addresses.items()}
    bare = {url: without_parameter(each, name) for url, each in addresses.items()}
    value_uses, bare_uses = Counter(values.values()), Counter(bare.values())
    distinct = [url for url in addresses if bare_uses[bare[url]] == 1]
    shared = [url for url in distinct if value_uses[values[url]] > 1]
    return {url: addresses[url] for url in shared or distinct}


def _says_the_same(page: Capture, other: Capture, name: str) -> bool:
    """Compare pages by title and meta tags, since a body may have a clock or advertisements."""
    return page.status == other.status and _description(page, name) == _description(other, name)


def _is_alike(page: Capture, other: Capture, name: str) -> bool:
    return differ_only_in_tokens(_body(page, name), _body(other, name))


def _description(page: Capture, name: str) -> bytes:
    tags = _DESCRIPTION.findall(_body(page, name))
    return b"".join(tag for tag in tags if not re.search(rb"(?i)name=.?[\w-]*(csrf|token)", tag))


def _body(page: Capture, name: str) -> bytes:
    """Give a page's body, without the parameter `name` in its links."""
    return re.sub(rb"(?:[?&;]|&amp;)%b=[\w.,%%+=-]*" % re.escape(name.encode()), b"", page.body)
