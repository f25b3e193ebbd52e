"""Warnings of the sources that give no rows or few, each with its likely cause."""

from collections.abc import Iterator, Mapping

from kpcorpus.builders.parsers.exports.roles import ADVICE
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.sharing.cautions import likely_cause, low_yield_reason
from kpcorpus.config.sources import Source
from kpcorpus.dataset.stats import SourceStats

_EXPLAINED = 10  # sources; any others are only named


def yield_warnings(work: Workspace, counts: Mapping[str, SourceStats]) -> Iterator[str]:
    """A source that is not in `counts` gives no rows."""
    fruitful = {name: own for name, own in counts.items() if own.documents}
    poor = [
        source
        for source in work.corpus.settings.sources
        if source.name not in fruitful or low_yield_reason(fruitful[source.name])
    ]
    for source in poor[:_EXPLAINED]:
        own = fruitful.get(source.name)
        gives = _few_rows(work, source, own) if own else f"no rows: {_all_drops(work, source)}"
        yield f"The source {source.name!r} gives {gives}"
    if others := [source.name for source in poor[_EXPLAINED:]]:
        yield f"{len(others):,} more sources give few rows or none: {', '.join(others)}."


def _few_rows(work: Workspace, source: Source, counts: SourceStats) -> str:
    [(reason, detail)] = work.query(
        """SELECT reason, detail FROM records WHERE source = $source AND reason = $reason
           GROUP BY ALL ORDER BY count(*) DESC, min(id) LIMIT 1""",
        source=source.name,
        reason=low_yield_reason(counts),
    )
    return (
        f"only {counts.documents:,} documents from {counts.records:,} records: "
        f"{counts.dropped[reason]:,} {reason} (most often: {detail})."
    ) + _cause(source, reason, detail)


def _all_drops(work: Workspace, source: Source) -> str:
    reasons = list(
        work.query(
            """SELECT reason, count(*), arg_min(detail, id) FROM records WHERE source = $source
               GROUP BY reason ORDER BY 2 DESC, 1""",
            source=source.name,
        )
    )
    if not reasons:
        return "nothing has been crawled from it."
    described = [f"{count:,} {reason} (first: {detail})" for reason, count, detail in reasons]
    commonest, _, detail = reasons[0]
    return f"{', '.join(described)}.{_cause(source, commonest, detail)}"


def _cause(source: Source, reason: str, detail: str | None) -> str:
    says_what_to_do = detail and (detail.startswith(ADVICE) or ". Save " in detail)
    return "" if says_what_to_do else f" {likely_cause(reason, source.kind)}".rstrip()
