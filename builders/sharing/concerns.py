"""What a curator should look into: low yields, failing sources and conflicting licences.

The build warns of some of these. The report flags them all, with their causes and remedies.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kpcorpus.builders.cleaning import overruling_setting
from kpcorpus.builders.sharing.glossary import code_meaning, likely_cause
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.policy import Policy, is_licensed
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.records import Reason
from kpcorpus.store.health import Health, health_of_sources
from kpcorpus.store.ledger import has_ledger, open_ledger
from kpcorpus.text.licenses import conflict, counted_as, license_id
from kpcorpus.wording import counted

_LOW_YIELD, _FEWEST_RECORDS = 0.1, 20
_MAIN_LOSS = 0.25  # of a source's records, from which one reason is explained without a flag
_CAUSES_SHOWN = 3
# These are the curator's or the source's own choice, and say nothing of how well it is read.
_CHOSEN = (Reason.FILTERED, Reason.OPTED_OUT, Reason.EXCLUDED, Reason.DELETED, Reason.RETRACTED)
_PARTICULARS = re.compile(r"(?<!\S)[^\s\d/]*[\d/]\S*")  # numbers, and the names of documents


@dataclass
class DropCause:
    """Records that one rule emptied or, without a `rule`, that have much the same detail."""

    rule: str | None
    detail: str  # of the first record
    records: int = 0


class DropCauses:
    """Counts the lines of dropped.parquet by source, reason and cause."""

    def __init__(self) -> None:
        self._causes: defaultdict[tuple[str, str], dict[str, DropCause]] = defaultdict(dict)

    def add(self, drop: Mapping[str, Any]) -> None:
        rule, detail = next(iter(drop["rules"]), None), drop["detail"] or ""
        known = self._causes[drop["source"], drop["reason"]]
        known.setdefault(rule or _PARTICULARS.sub("", detail), DropCause(rule, detail)).records += 1

    def commonest(self, source: str, reason: str) -> list[DropCause]:
        causes = self._causes[source, reason].values()
        return sorted(causes, key=lambda cause: -cause.records)[:_CAUSES_SHOWN]


class Concern(NamedTuple):
    label: str
    explanation: str
    remedy: str
    causes: Sequence[DropCause] = ()
    is_flag: bool = True


class SourceView(NamedTuple):
    name: str
    stats: SourceStats
    health: Health | None  # which only a corpus folder knows
    concerns: list[Concern]

    @property
    def flags(self) -> list[str]:
        return [concern.label for concern in self.concerns if concern.is_flag]


class Conflicts(NamedTuple):
    """The documents whose licence conflicts with the dataset's, by what `publish` does."""

    withheld: int
    on_users_word: int


def low_yield_reason(source: SourceStats) -> str | None:
    """Give the commonest reason for a drop, if under a tenth of the wanted records are kept."""
    lost = _losses(source)
    wanted = source.documents + lost.total()
    is_low = wanted >= _FEWEST_RECORDS and source.documents < _LOW_YIELD * wanted
    return max(lost, key=lost.__getitem__) if is_low else None


def license_conflicts(stats: Stats, declared: str | None) -> dict[str, str]:
    """Say of each of the documents' licences which of its terms the `declared` licence lacks."""
    own, names = license_id([declared]), _license_counts(stats) if declared else ()
    return {name: why for name in names if (why := conflict(name, own))}


def license_warning(stats: Stats, declared: str | None) -> list[str]:
    conflicts, counts = license_conflicts(stats, declared), _license_counts(stats)
    if not conflicts:
        return []
    listed = ", ".join(f"{counts[name]:,} {name} ({why})" for name, why in conflicts.items())
    documents = counted(sum(counts[name] for name in conflicts), "document")
    return [
        f"The dataset's licence is {declared}, which conflicts with that of {documents}: {listed}. "
        "`publish` withholds their text unless you set `with_text`. To drop them instead, set "
        "`licenses` under [build]."
    ]


def count_conflicts(stats: Stats, corpus: Corpus) -> Conflicts | None:
    """Count the documents in conflict. None if a licence is stated and no document conflicts."""
    conflicts = license_conflicts(stats, corpus.settings.dataset.license)
    total = sum(_license_counts(stats)[name] for name in conflicts)
    policy = Policy.of_corpus(corpus)
    on_users_word = sum(
        source.licenses.get(license, 0)
        for name, source in stats.sources.items()
        if name in policy.allowed and not policy.ban(name)
        for license in conflicts
    )
    is_of_note = total or not is_licensed(corpus.settings)
    return Conflicts(total - on_users_word, on_users_word) if is_of_note else None


def source_views(stats: Stats, corpus: Corpus | None, causes: DropCauses) -> list[SourceView]:
    """List the sources for the report: the flagged ones first, then from the lowest yield up."""
    health = {}
    if corpus and has_ledger(corpus.raw):
        with open_ledger(corpus.raw) as ledger:
            health = health_of_sources(ledger)
    conflicts = license_conflicts(stats, corpus.settings.dataset.license if corpus else None)
    views = []
    for name, own in stats.sources.items():
        concerns = _concerns(name, own, health.get(name), conflicts, causes)
        views.append(SourceView(name, own, health.get(name), list(concerns)))
    return sorted(
        views, key=lambda view: (not view.flags, view.stats.documents / (view.stats.records or 1))
    )


def _losses(source: SourceStats) -> Counter[str]:
    return Counter({why: count for why, count in source.dropped.items() if why not in _CHOSEN})


def _license_counts(stats: Stats) -> Counter[str]:
    """Count documents by licence. Format 1 stored only its commonest statements of rights."""
    counts = Counter(stats.licenses)
    for statement, documents in () if counts else stats.rights.items():
        counts[counted_as(license_id([statement]), statement)] += documents
    return counts


def _concerns(
    name: str,
    source: SourceStats,
    health: Health | None,
    conflicts: dict[str, str],
    causes: DropCauses,
) -> Iterator[Concern]:
    if health and health.advice:
        yield Concern("failing", health.advice, "Run `kpcorpus status`, which gives the cause.")
    if not source.records:
        remedy = "Check its address or `path` in corpus.toml, and run `kpcorpus run`."
        yield Concern("empty", "It has given no record.", remedy)
    for reason, records in _losses(source).most_common(1):
        if low_yield_reason(source) or records >= _MAIN_LOSS * source.records:
            yield _main_loss(source, reason, causes.commonest(name, reason))
    if failures := source.dropped.get(Reason.INTERNAL_ERROR):
        yield Concern(
            "errors",
            f"kpcorpus or a plugin failed on {failures:,} of its records.",
            "Report the fault, with the traceback that `kpcorpus build` logs.",
            causes.commonest(name, Reason.INTERNAL_ERROR),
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


def _main_loss(source: SourceStats, reason: str, causes: Sequence[DropCause]) -> Concern:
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
