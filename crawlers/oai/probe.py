"""A first look at a repository: where its endpoint is, what it offers, and what to ask for."""

import asyncio
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from sickle import Sickle
from sickle.oaiexceptions import NoSetHierarchy

from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import OaiSource
from kpcorpus.config.validation import validated
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.context import Job
from kpcorpus.crawlers.http.addresses import LOCAL_CONTACT, is_this_machine
from kpcorpus.crawlers.http.engine import SourceSpider, run_spider
from kpcorpus.crawlers.oai.discovery import find_endpoint
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.oai.strict_xml import Element
from kpcorpus.progress import Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recorder import Appender, Recorder

MAX_PAGES_OF_SETS = 20

_FORMATS = tomllib.loads(files(__package__).joinpath("formats.toml").read_text("utf-8"))
_SIGNS_OF_OJS = {"oai_marc", "rfc1807"}


@dataclass(frozen=True)
class Offer:
    name: str
    deleted_records: str | None  # how long deletions are reported: no, transient or persistent
    namespaces: dict[str, str]  # by metadata prefix
    sets: dict[str, str]  # names, by setSpec
    has_more_sets: bool


@dataclass(frozen=True)
class _Response:
    xml: Element


class _Client(Sickle):  # type: ignore[misc]
    """Sickle over the harvester's connection, for its robots.txt, limits and strict parsing."""

    def __init__(self, endpoint: Endpoint, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(endpoint.url)
        self._endpoint = endpoint
        self._loop = loop
        self.pages_left = MAX_PAGES_OF_SETS + 2

    def harvest(self, verb: str, **arguments: str) -> _Response:
        if not self.pages_left:
            raise BadReplyError("too many pages")
        self.pages_left -= 1
        asking = asyncio.run_coroutine_threadsafe(self._endpoint.ask(verb, arguments), self._loop)
        reply = asking.result().reply
        if reply.envelope is None or (reply.error and reply.error.code != "noSetHierarchy"):
            raise BadReplyError(str(reply.error))
        if not str(reply.envelope.tag).startswith(self.oai_namespace):
            raise BadReplyError("it is not in the namespace of OAI-PMH 2.0")
        return _Response(reply.envelope)


@dataclass(frozen=True)
class Repository:
    endpoint: str
    name: str
    deleted_records: str | None
    formats: tuple[str, ...]
    sets: dict[str, str]
    has_more_sets: bool
    format: str  # the richest in which it lists records
    records: int | None  # by its own count, if it gives one


@dataclass(frozen=True)
class _Probe(Job):
    list_sets: bool = True
    found: list[Repository] = field(default_factory=list)


def probe(
    url: str,
    *,
    oai_set: str | None,
    contact: str | None,
    list_sets: bool,
    obey_robots: bool = True,
    progress: Progress,
) -> Repository:
    """Look at an endpoint or home page, under the same rules of politeness as a crawl."""
    settings = trial_settings(url, contact, set=oai_set, obey_robots=obey_robots)
    source = cast(OaiSource, settings.sources[0])
    with (
        TemporaryDirectory(prefix="kpcorpus-") as folder,
        open_ledger(Path(folder), create=True) as ledger,
    ):
        recorder = Recorder(Appender(ledger), source.name, crawl=1)
        job = _Probe(Corpus(Path(folder), settings), recorder, progress, list_sets=list_sets)
        run_spider(_ProbeSpider, source, job)
    if not job.found:
        raise KpcorpusError(" ".join(job.problems))
    return job.found[0]


def trial_settings(url: str, contact: str | None, **source: object) -> Settings:
    """The settings of a corpus that lasts for one look at a repository."""
    source |= {"name": "repository", "kind": "oai", "url": url}
    try:
        validated(source, OaiSource)
    except UsageError:
        raise UsageError(
            f"{url!r} is not an address that starts with http:// or https://."
        ) from None
    if is_this_machine(url):
        source["delay"] = 0
        contact = contact or LOCAL_CONTACT
    elif not contact:
        raise UsageError(
            "A repository's managers must be able to reach whoever harvests it. "
            "Add your address, as in: --contact you@example.org"
        )
    return validated({"contact": contact, "source": [source]}, Settings)


class _ProbeSpider(SourceSpider[OaiSource]):
    async def run(self) -> None:
        job = cast(_Probe, self.job)
        endpoint = Endpoint(await find_endpoint(self.source.url, self.web), self.web)
        offer = await ask_for_offer(endpoint, list_sets=job.list_sets)
        # Every repository must offer oai_dc, whatever it says.
        chosen, records = await self._choose(
            endpoint, richest_first(offer.namespaces) or ["oai_dc"]
        )
        job.found.append(
            Repository(
                endpoint=endpoint.url,
                name=offer.name,
                deleted_records=offer.deleted_records,
                formats=tuple(offer.namespaces),
                sets=offer.sets,
                has_more_sets=offer.has_more_sets,
                format=chosen,
                records=records,
            )
        )

    async def _choose(self, endpoint: Endpoint, prefixes: list[str]) -> tuple[str, int | None]:
        """Servers also advertise formats that fail or hold nothing, so each is tried."""
        records = None
        in_set = {"set": self.source.set} if self.source.set else {}
        for prefix in prefixes:
            try:
                page = await endpoint.ask("ListRecords", {"metadataPrefix": prefix, **in_set})
            except BadReplyError:
                continue
            if page.reply.token or page.reply.items:
                return prefix, page.reply.list_size if page.reply.token else len(page.reply.items)
            if page.error_code in (None, "noRecordsMatch", "noSetHierarchy"):
                records = 0
        return prefixes[0], records


async def ask_for_offer(endpoint: Endpoint, *, list_sets: bool) -> Offer:
    client = _Client(endpoint, asyncio.get_running_loop())
    return await asyncio.to_thread(_offer, client, list_sets)


def _offer(client: _Client, list_sets: bool) -> Offer:
    """A harvest needs none of this, so whatever the repository fails to tell is left out."""
    namespaces: dict[str, str] = {}
    sets: dict[str, str] = {}
    about, has_all_sets = {}, not list_sets
    with suppress(BadReplyError):
        about = dict(client.Identify())
    with suppress(BadReplyError, NoSetHierarchy):
        namespaces |= _pairs(client.ListMetadataFormats(), "metadataPrefix", "metadataNamespace")
    if list_sets:
        with suppress(BadReplyError):
            with suppress(NoSetHierarchy):
                sets |= _pairs(client.ListSets(), "setSpec", "setName")
            has_all_sets = True
    name, deleted = _first(about, "repositoryName"), _first(about, "deletedRecord")
    return Offer(name, deleted or None, namespaces, sets, not has_all_sets)


def _pairs(entries: Iterator[Any], key: str, value: str) -> Iterator[tuple[str, str]]:
    return ((_first(fields, key), _first(fields, value)) for fields in map(dict, entries))


def _first(fields: dict[str, list[str | None]], name: str) -> str:
    return " ".join((fields.get(name, [None])[0] or "").split())


def richest_first(namespaces: Mapping[str, str]) -> list[str]:
    """The prefixes that can be read, from a repository's namespaces by prefix."""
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
