"""A first look at a repository: where its endpoint is, what it offers, and what to ask for."""

import asyncio
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any
from urllib.parse import urljoin

from sickle import Sickle
from sickle.oaiexceptions import NoSetHierarchy

from kpcorpus.crawlers.http.failures import RobotsError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.robots import AGENT, sitemaps_in
from kpcorpus.crawlers.oai.discovery import find_endpoint
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint, base_url
from kpcorpus.crawlers.oai.landing_pages import have_more_keywords
from kpcorpus.crawlers.trials import look_at, trial_settings
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import Item
from kpcorpus.oai.strict_xml import Element
from kpcorpus.progress import Progress

_log = get_logger(__name__)

MAX_PAGES_OF_SETS = 20

_FORMATS = tomllib.loads(files(__package__).joinpath("formats.toml").read_text("utf-8"))
_SIGNS_OF_OJS = {"oai_marc", "rfc1807"}
_PLAIN_ADDRESS = re.compile(r"https?://[!-~]+", re.IGNORECASE)  # fit to be shown in a command


@dataclass(frozen=True)
class Repository:
    endpoint: str
    name: str
    deleted_records: str | None  # how long deletions are reported: no, transient or persistent
    formats: tuple[str, ...]
    sets: dict[str, str]  # names, by setSpec
    has_more_sets: bool
    format: str  # the richest in which it lists records
    records: int | None  # by its own count, if it gives one
    landing_pages: bool  # whether they have keywords that the records lack


def describe_repository(
    url: str,
    *,
    oai_set: str | None,
    contact: str | None,
    list_sets: bool,
    obey_robots: bool = True,
    progress: Progress,
) -> Repository:
    """Look at an endpoint or home page, under the same rules of politeness as a crawl."""
    settings = trial_settings(url, contact, "oai", url=url, set=oai_set, obey_robots=obey_robots)

    async def look(web: Fetcher) -> Repository:
        endpoint = Endpoint(await find_endpoint(url, web), web)
        client = _Client(endpoint, asyncio.get_running_loop())
        name, deleted_records = await asyncio.to_thread(client.identity)
        namespaces = await asyncio.to_thread(client.namespaces)
        sets, has_more = await asyncio.to_thread(client.sets) if list_sets else ({}, False)
        # Every repository must offer oai_dc, whatever it says.
        prefixes = richest_first(namespaces) or ["oai_dc"]
        prefix, records, first_items = await _choose_format(endpoint, prefixes, oai_set)
        offers = name, deleted_records, tuple(namespaces), sets, has_more, prefix, records
        return Repository(endpoint.url, *offers, await have_more_keywords(first_items, endpoint))

    async def look_or_advise(web: Fetcher) -> Repository:
        try:
            return await look(web)
        except RobotsError as error:
            raise KpcorpusError(await _ways_round_robots(error.url, url, web)) from None

    return look_at(settings, look_or_advise, progress)


async def _choose_format(
    endpoint: Endpoint, prefixes: list[str], oai_set: str | None
) -> tuple[str, int | None, tuple[Item, ...]]:
    """Find the first format that lists records, and give its size and its first records too."""
    records = None
    in_set = {"set": oai_set} if oai_set else {}
    for prefix in prefixes:
        try:
            page = await endpoint.ask("ListRecords", {"metadataPrefix": prefix, **in_set})
        except BadReplyError as error:
            _log.info("The format %s is passed over: %s", prefix, error)
            continue
        if page.reply.token or page.reply.items:
            size = page.reply.list_size if page.reply.token else len(page.reply.items)
            return prefix, size, page.reply.items
        _log.info("The format %s is passed over: it lists no records", prefix)
        if page.error_code in (None, "noRecordsMatch", "noSetHierarchy"):
            records = 0
    return prefixes[0], records, ()


async def _ways_round_robots(forbidden: str, given: str, web: Fetcher) -> str:
    sitemap = "URL_OF_ITS_SITEMAP"
    with suppress(KpcorpusError):
        rules = await web.fetch(urljoin(given, "/robots.txt"), obey_robots=False)
        named = filter(None, map(_PLAIN_ADDRESS.match, sitemaps_in(rules)))
        sitemap = next((shlex.quote(found[0]) for found in named), sitemap)
    return (
        f"robots.txt forbids {base_url(forbidden)}, so it is not harvested. You can:\n"
        f"- ask the repository's managers to allow the user agent {AGENT} there;\n"
        "- add --ignore-robots, if the site is yours or you have its permission "
        "(in corpus.toml, that is `obey_robots = false`);\n"
        f"- crawl its pages instead: kpcorpus init DIR --sitemap {sitemap}"
    )


@dataclass(frozen=True)
class _Response:
    xml: Element


class _Client(Sickle):  # type: ignore[misc]
    """Sickle, made to use our own connection for its robots.txt, limits and strict parsing.

    A harvest needs none of its answers, so whatever the repository fails to tell is left out.
    """

    def __init__(self, endpoint: Endpoint, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(endpoint.url)
        self._endpoint = endpoint
        self._loop = loop
        self._pages_left = MAX_PAGES_OF_SETS + 2

    def identity(self) -> tuple[str, str | None]:
        """Ask for the repository's name, and for how long it reports deletions."""
        about = {}
        with suppress(BadReplyError):
            about = dict(self.Identify())
        return _first(about, "repositoryName"), _first(about, "deletedRecord") or None

    def namespaces(self) -> dict[str, str]:
        found: dict[str, str] = {}
        with suppress(BadReplyError, NoSetHierarchy):
            found |= _pairs(self.ListMetadataFormats(), "metadataPrefix", "metadataNamespace")
        return found

    def sets(self) -> tuple[dict[str, str], bool]:
        """Ask for the sets' names by setSpec, and tell whether there may be more."""
        found: dict[str, str] = {}
        try:
            with suppress(NoSetHierarchy):
                found |= _pairs(self.ListSets(), "setSpec", "setName")
        except BadReplyError:
            return found, True
        return found, False

    def harvest(self, verb: str, **arguments: str) -> _Response:
        if not self._pages_left:
            raise BadReplyError("too many pages")
        self._pages_left -= 1
        asking = asyncio.run_coroutine_threadsafe(self._endpoint.ask(verb, arguments), self._loop)
        reply = asking.result().reply
        if reply.envelope is None or (reply.error and reply.error.code != "noSetHierarchy"):
            raise BadReplyError(str(reply.error))
        if not str(reply.envelope.tag).startswith(self.oai_namespace):
            raise BadReplyError("it is not in the namespace of OAI-PMH 2.0")
        return _Response(reply.envelope)


def _pairs(entries: Iterator[Any], key: str, value: str) -> Iterator[tuple[str, str]]:
    return ((_first(fields, key), _first(fields, value)) for fields in map(dict, entries))


def _first(fields: dict[str, list[str | None]], name: str) -> str:
    return " ".join((fields.get(name, [None])[0] or "").split())


def richest_first(namespaces: Mapping[str, str]) -> list[str]:
    """Rank the prefixes that kpcorpus can read, given a repository's namespaces by prefix."""
    ranked: list[str] = []
    for name, known in _FORMATS.items():
        # OJS's MARC has an article in one language, and its oai_dc in all of them.
        if name == "marcxml" and _SIGNS_OF_OJS & namespaces.keys():
            continue
        ranked += [prefix for prefix in namespaces if prefix.lower() in known["prefixes"]]
        ranked += [
            prefix
            for prefix, namespace in namespaces.items()
            if any(part in namespace.lower() for part in known["namespaces"])
        ]
    return list(dict.fromkeys(ranked))
