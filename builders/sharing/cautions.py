"""What a curator should know before sharing a dataset, as far as stats.json tells it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from kpcorpus.builders.sharing.glossary import glossary
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.opt_outs import refusals
from kpcorpus.records import Reason
from kpcorpus.text.licenses import conflict, counted_as, license_id

LOW_YIELD, _FEWEST_RECORDS = 0.1, 20
_NAMED = 5
# These are the curator's or the source's own choice, and say nothing of how well it is read.
_CHOSEN = (Reason.FILTERED, Reason.OPTED_OUT, Reason.EXCLUDED, Reason.DELETED, Reason.RETRACTED)


def low_yield(source: SourceStats) -> str | None:
    """The likely cause, if under a tenth of a source's records are documents."""
    if reason := low_yield_reason(source):
        dropped = f"{source.dropped[reason]:,} are dropped as `{reason}`"
        return f"{dropped}. {likely_cause(reason, source.kind)}"
    return None


def low_yield_reason(source: SourceStats) -> str | None:
    lost = {reason: count for reason, count in source.dropped.items() if reason not in _CHOSEN}
    wanted = source.documents + sum(lost.values())
    is_low = wanted >= _FEWEST_RECORDS and source.documents < LOW_YIELD * wanted
    return max(lost, key=lost.__getitem__) if is_low else None


def likely_cause(reason: str, kind: str) -> str:
    """Of most records being dropped for this reason, in a source of this kind."""
    causes: dict[str, str] = glossary()["causes"]
    return causes.get(f"{reason} {kind}") or causes.get(reason, "")


def license_counts(stats: Stats) -> Mapping[str, int]:
    """Format 1 counted only its most frequent statements of rights."""
    counts = Counter(stats.licenses)
    for statement, documents in () if counts else stats.rights.items():
        counts[counted_as(license_id([statement]), statement)] += documents
    return counts


def license_conflicts(stats: Stats, declared: str | None) -> dict[str, str]:
    """What stands against the dataset's licence in each licence of its documents."""
    own = license_id([declared])
    return {name: why for name in license_counts(stats) if own and (why := conflict(name, own))}


def license_warning(stats: Stats, declared: str | None) -> list[str]:
    conflicts, counts = license_conflicts(stats, declared), license_counts(stats)
    if not conflicts:
        return []
    listed = ", ".join(f"{counts[name]:,} {name} ({why})" for name, why in conflicts.items())
    total = f"{'' if stats.licenses else 'at least '}{sum(counts[name] for name in conflicts):,}"
    return [
        f"The dataset's licence is {declared}, which conflicts with that of {total} documents: "
        f"{listed}. Choose what to keep with `licenses` under [build], state another licence, "
        "or publish with --urls-only."
    ]


def publishing_warnings(stats: Stats, declared: str | None, with_text: bool) -> tuple[str, ...]:
    of_text = [*license_warning(stats, declared), *_opt_outs(stats)] if with_text else []
    return (*of_text, *_databases(stats, with_text))


def _opt_outs(stats: Stats) -> Iterator[str]:
    if stats.opted_out:
        signals = refusals(stats.opt_outs)
        yield (
            f"The sites of {stats.opted_out:,} documents have opted out of text mining or training "
            f"({', '.join(signals[:_NAMED])}{', …' * (len(signals) > _NAMED)}), and their text is "
            "in this upload. Set `drop_opted_out = true` under [build], or use --urls-only."
        )


def _databases(stats: Stats, with_text: bool) -> Iterator[str]:
    known = glossary()["databases"]
    for database, documents in stats.databases.items():
        about = known["any"] | {"name": database} | known.get(database, {})
        if caution := about["text" if with_text else "urls"]:
            yield f"{documents:,} documents are from {about['name']}. {caution}"
