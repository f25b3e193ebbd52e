"""Each source as the report shows it, with those that need a curator's eye first."""

from collections.abc import Iterator
from typing import NamedTuple

from kpcorpus.builders.sharing.cautions import license_conflicts, low_yield
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.records import Reason
from kpcorpus.store.health import Health, health_of_sources
from kpcorpus.store.ledger import has_ledger, open_ledger


class Concern(NamedTuple):
    label: str
    explanation: str


class SourceView(NamedTuple):
    name: str
    stats: SourceStats
    health: Health | None  # which only a corpus folder knows
    concerns: list[Concern]


def source_views(stats: Stats, corpus: Corpus | None) -> list[SourceView]:
    health = {}
    if corpus and has_ledger(corpus.raw):
        with open_ledger(corpus.raw) as ledger:
            health = health_of_sources(ledger)
    conflicts = license_conflicts(stats, corpus.settings.dataset.license if corpus else None)
    views = [
        SourceView(name, own, health.get(name), list(_concerns(own, health.get(name), conflicts)))
        for name, own in stats.sources.items()
    ]
    return sorted(
        views,
        key=lambda view: (not view.concerns, view.stats.documents / (view.stats.records or 1)),
    )


def _concerns(
    source: SourceStats, health: Health | None, conflicts: dict[str, str]
) -> Iterator[Concern]:
    if health and health.advice:
        yield Concern("failing", f"{health.advice} `kpcorpus status` gives the cause.")
    if not source.records:
        yield Concern("empty", "It has given no record.")
    if cause := low_yield(source):
        yield Concern("low yield", cause)
    if failures := source.dropped.get(Reason.INTERNAL_ERROR):
        yield Concern("errors", f"kpcorpus or a plugin failed on {failures:,} of its records.")
    if listed := [f"{name} ({conflicts[name]})" for name in source.licenses if name in conflicts]:
        yield Concern("licence", f"The dataset's licence conflicts with {', '.join(listed)}.")
