"""What a repository says of itself, asked with Sickle."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sickle import Sickle
from sickle.oaiexceptions import NoSetHierarchy

from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint
from kpcorpus.oai.strict_xml import Element

MAX_PAGES_OF_SETS = 20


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
