"""Each source as the report shows it, with those that need a curator's eye first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kpcorpus.builders.cleaning import overruling_setting
from kpcorpus.builders.sharing.cautions import (
    license_conflicts,
    license_counts,
    likely_cause,
    losses,
    low_yield_reason,
)
from kpcorpus.builders.sharing.drops import Cause, Drops
from kpcorpus.builders.sharing.glossary import code_meaning
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.policy import Policy, is_licensed
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.records import Reason
from kpcorpus.store.health import Health, health_of_sources
from kpcorpus.store.ledger import has_ledger, open_ledger

_CAUSES_SHOWN = 3
_MAIN_LOSS = 0.25  # of a source's records, from which one reason is explained without a flag


class Concern(NamedTuple):
    label: str
    explanation: str
    remedy: str
    causes: Sequence[Cause] = ()
    is_flag: bool = True


class SourceView(NamedTuple):
    name: str
    stats: SourceStats
    health: Health | None  # which only a corpus folder knows
    concerns: list[Concern]

    @property
    def flags(self) -> list[str]:
        return [concern.label for concern in self.concerns if concern.is_flag]


class Rights(NamedTuple):
    """The documents whose licence conflicts with the dataset's, by what `publish` does."""

    withheld: int
    on_users_word: int


def source_views(stats: Stats, corpus: Corpus | None, drops: Drops) -> list[SourceView]:
    health = {}
    if corpus and has_ledger(corpus.raw):
        with open_ledger(corpus.raw) as ledger:
            health = health_of_sources(ledger)
    conflicts = license_conflicts(stats, corpus.settings.dataset.license if corpus else None)
    views = []
    for name, own in stats.sources.items():
        concerns = _concerns(name, own, health.get(name), conflicts, drops)
        views.append(SourceView(name, own, health.get(name), list(concerns)))
    return sorted(
        views,
        key=lambda view: (not view.flags, view.stats.documents / (view.stats.records or 1)),
    )


def rights_of(stats: Stats, corpus: Corpus | None) -> Rights | None:
    """None unless a corpus states no licence, or one that conflicts with some documents'."""
    if not corpus:
        return None
    conflicts = license_conflicts(stats, corpus.settings.dataset.license)
    total, policy = sum(license_counts(stats)[name] for name in conflicts), Policy.of_corpus(corpus)
    on_users_word = sum(
        documents
        for name, source in stats.sources.items()
        if name in policy.allowed and not policy.ban(name)
        for license, documents in source.licenses.items()
        if license in conflicts
    )
    is_of_note = total or not is_licensed(corpus.settings)
    return Rights(total - on_users_word, on_users_word) if is_of_note else None


def _concerns(
    name: str, source: SourceStats, health: Health | None, conflicts: dict[str, str], drops: Drops
) -> Iterator[Concern]:
    if health and health.advice:
        yield Concern("failing", health.advice, "Run `kpcorpus status`, which gives the cause.")
    if not source.records:
        remedy = "Check its address or `path` in corpus.toml, and run `kpcorpus run`."
        yield Concern("empty", "It has given no record.", remedy)
    for reason, records in losses(source).most_common(1):
        if low_yield_reason(source) or records >= _MAIN_LOSS * source.records:
            yield _main_loss(source, reason, drops.causes(name, reason)[:_CAUSES_SHOWN])
    if failures := source.dropped.get(Reason.INTERNAL_ERROR):
        yield Concern(
            "errors",
            f"kpcorpus or a plugin failed on {failures:,} of its records.",
            "Report the fault, with the traceback that `kpcorpus build` logs.",
            drops.causes(name, Reason.INTERNAL_ERROR)[:_CAUSES_SHOWN],
        )
    if own := {license: n for license, n in source.licenses.items() if license in conflicts}:
        listed = ", ".join(f"`{license}` ({conflicts[license]})" for license in own)
        yield Concern(
            "licence",
            f"The dataset's licence conflicts with that of {sum(own.values()):,} of its "
            f"documents: {listed}.",
            "`publish` withholds their text unless `with_text = true`. Set that only for a source "
            "whose text you have the right to publish.",
        )


def _main_loss(source: SourceStats, reason: str, causes: Sequence[Cause]) -> Concern:
    dropped = f"{source.dropped[reason]:,} of its records are dropped as `{reason}`."
    remedy = likely_cause(reason, source.kind)
    if causes and causes[0].rule and (setting := overruling_setting(causes[0].rule)):
        meant = "abstracts" if reason == Reason.NO_TEXT else "the authors' own keywords"
        blank = "" if setting.islower() else ", with a value shown here for the word in capitals"
        remedy = (
            f"If these are {meant}, set `{setting}` under this `[[source]]` in corpus.toml{blank}. "
            f"Then build again. If they are not, the source was read rightly. {remedy}"
        )
    is_low = bool(low_yield_reason(source))
    label = "low yield" if is_low else "Main loss"
    return Concern(label, f"{dropped} {code_meaning(reason)}", remedy, causes, is_flag=is_low)
