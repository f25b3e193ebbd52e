"""What a curator should know before sharing a dataset, as far as stats.json tells it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from kpcorpus.builders.sharing.glossary import glossary
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.records import Reason
from kpcorpus.text.licenses import conflict, counted_as, license_id

LOW_YIELD, _FEWEST_RECORDS = 0.1, 20
# These are the curator's or the source's own choice, and say nothing of how well it is read.
_CHOSEN = (Reason.FILTERED, Reason.OPTED_OUT, Reason.EXCLUDED, Reason.DELETED, Reason.RETRACTED)


def losses(source: SourceStats) -> Counter[str]:
    """The drops that nobody chose, by reason."""
    return Counter({why: count for why, count in source.dropped.items() if why not in _CHOSEN})


def low_yield_reason(source: SourceStats) -> str | None:
    """The commonest reason for a drop, if under a tenth of a source's records are documents."""
    lost = losses(source)
    wanted = source.documents + lost.total()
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
    return {
        name: why for name in license_counts(stats) if declared and (why := conflict(name, own))
    }


def license_warning(stats: Stats, declared: str | None) -> list[str]:
    conflicts, counts = license_conflicts(stats, declared), license_counts(stats)
    if not conflicts:
        return []
    listed = ", ".join(f"{counts[name]:,} {name} ({why})" for name, why in conflicts.items())
    return [
        f"The dataset's licence is {declared}, which conflicts with that of "
        f"{sum(counts[name] for name in conflicts):,} documents: {listed}. `publish` withholds "
        "their text unless it has your word. To drop them instead, set `licenses` under [build]."
    ]


def in_words(causes: Mapping[str, int]) -> str:
    """Counts by cause, as in "2 with all rights reserved, 1 of news"."""
    return ", ".join(
        f"{count:,} {glossary()['withheld'][cause]}" for cause, count in causes.items()
    )


def publishing_warnings(
    stats: Stats, on_users_word: Mapping[str, int], corrections_left_out: int
) -> tuple[str, ...]:
    warnings = list(_databases(stats))
    if on_users_word:
        warnings.append(
            f"The text of {sum(on_users_word.values()):,} documents goes up only on your word, "
            f"`with_text`: {in_words(on_users_word)}."
        )
    if corrections_left_out:
        warnings.append(
            f"What you typed to correct {corrections_left_out:,} documents is withheld with their "
            "text, so `rebuild` gives them uncorrected, and reports them as changed."
        )
    return tuple(warnings)


def _databases(stats: Stats) -> Iterator[str]:
    known = glossary()["databases"]
    for database, documents in stats.databases.items():
        about = known["any"] | {"name": database} | known.get(database, {})
        if about["terms"]:
            yield f"{documents:,} documents are from {about['name']}. {about['terms']}"
