"""A first look at a repository: where its endpoint is, what it offers, and what to ask for."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.job import Job
from kpcorpus.crawlers.oai.discovery import find_endpoint
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint
from kpcorpus.crawlers.oai.formats import richest_first
from kpcorpus.crawlers.oai.offers import ask_for_offer
from kpcorpus.crawlers.web.addresses import LOCAL_CONTACT, is_this_machine
from kpcorpus.crawlers.web.engine import run_spider
from kpcorpus.crawlers.web.spider import SourceSpider
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import Progress
from kpcorpus.settings import Settings
from kpcorpus.sources import OaiSource
from kpcorpus.store.appender import Appender
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recorder import Recorder
from kpcorpus.toml_files import validated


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
