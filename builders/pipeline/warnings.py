"""Warnings: sources that give little, settings that match nothing, and kpcorpus's own faults."""

from collections.abc import Iterator, Mapping

from kpcorpus.builders.pipeline.filters import filter_warnings
from kpcorpus.builders.pipeline.learn import SAMPLE_RECORDS, SourceHabits, rulings, spellings
from kpcorpus.builders.pipeline.plan import Plan
from kpcorpus.builders.pipeline.removals import lines_named
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.sharing.concerns import license_warning, low_yield_reason
from kpcorpus.builders.sharing.glossary import likely_cause
from kpcorpus.config.sources import Source
from kpcorpus.credentials import redacted
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason
from kpcorpus.text.fingerprints import label_fingerprint

_log = get_logger(__name__)

_EXPLAINED = 10  # sources or causes; any others are only named
_NOT_READ = f"('{Reason.UNREADABLE}', '{Reason.TOO_LARGE}')"  # a crawl has said why
_DROPS = f"""(
    SELECT id, slot, source, locator, records.reason, records.detail,
        coalesce(is_advice, records.reason IN {_NOT_READ}) AS is_advice
    FROM records LEFT JOIN cleaned USING (slot) WHERE records.reason NOT NULL
)"""


def warnings_of(plan: Plan, stats: Stats) -> tuple[str, ...]:
    work = plan.work
    found = [
        *yield_warnings(work, stats.sources),
        *_unread_files(work),
        *(line for own in plan.habits.values() for line in _unmatched(work, own, stats)),
        *filter_warnings(work),
        *plan.corrections.warnings(work),
        *license_warning(stats, work.settings.dataset.license),
        *_unknown_exclusions(work),
    ]
    if lost := stats.dropped.get(Reason.INTERNAL_ERROR):
        found.append(
            f"{lost:,} records are dropped as `internal_error`, for a fault in kpcorpus or a "
            "plugin. Please report it, with the tracebacks that `kpcorpus -v build` shows."
        )
    return tuple(found)


def log_internal_errors(work: Workspace) -> None:
    """From the cache, so that it does not matter where or when a segment was cleaned."""
    for traceback, count, document in work.query(
        """SELECT traceback, count(*), arg_min(document, id) FROM records JOIN cleaned USING (slot)
           WHERE traceback NOT NULL GROUP BY traceback ORDER BY min(id)"""
    ):
        _log.error("An internal error cost %d records, first %s:\n%s", count, document, traceback)


def yield_warnings(work: Workspace, counts: Mapping[str, SourceStats]) -> Iterator[str]:
    """Of each source that gives few rows or none, as one does that is not in `counts`."""
    fruitful = {name: own for name, own in counts.items() if own.documents}
    poor = [
        source
        for source in work.settings.sources
        if source.name not in fruitful or low_yield_reason(fruitful[source.name])
    ]
    for source in poor[:_EXPLAINED]:
        own = fruitful.get(source.name)
        gives = _few_rows(work, source, own) if own else f"no rows: {_all_drops(work, source)}"
        yield f"The source {source.name!r} gives {gives}"
    if others := [source.name for source in poor[_EXPLAINED:]]:
        yield f"{len(others):,} more sources give few rows or none: {', '.join(others)}."


def _few_rows(work: Workspace, source: Source, counts: SourceStats) -> str:
    [(reason, detail, is_advice)] = work.query(
        f"""SELECT reason, detail, is_advice FROM {_DROPS} WHERE source = $source
                AND reason = $reason
            GROUP BY ALL ORDER BY count(*) DESC, min(id) LIMIT 1""",
        source=source.name,
        reason=low_yield_reason(counts),
    )
    return (
        f"only {counts.documents:,} documents from {counts.records:,} records: "
        f"{counts.dropped[reason]:,} {reason} (most often: {detail})."
    ) + _cause(source, reason, is_advice)


def _all_drops(work: Workspace, source: Source) -> str:
    query = f"""SELECT reason, count(*), arg_min(detail, id), arg_min(is_advice, id) FROM {_DROPS}
                WHERE source = $source GROUP BY reason ORDER BY 2 DESC, 1"""
    if not (reasons := list(work.query(query, source=source.name))):
        return "nothing has been crawled from it."
    described = [f"{count:,} {reason} (first: {detail})" for reason, count, detail, _ in reasons]
    commonest, *_, is_advice = reasons[0]
    return f"{', '.join(described)}.{_cause(source, commonest, is_advice)}"


def _cause(source: Source, reason: str, is_advice: bool) -> str:
    return "" if is_advice else f" {likely_cause(reason, source.kind)}".rstrip()


def _unread_files(work: Workspace) -> Iterator[str]:
    """Beside files that give rows, one that gives none would pass unnoticed."""
    is_fruitful = "source IN (SELECT source FROM records WHERE reason IS NULL)"
    for source, count, locator, detail in work.query(
        f"""SELECT source, count(*), min(locator), detail FROM {_DROPS}
            WHERE is_advice AND slot NOT NULL AND {is_fruitful}
            GROUP BY source, detail ORDER BY count(*) DESC, 1, 3 LIMIT {_EXPLAINED}"""
    ):
        yield f"{count:,} of the records of {source!r} give no row, such as {locator}: {detail}"
    for source, count, detail in work.query(
        f"""SELECT source, count(*), arg_min(detail, id) FROM records WHERE slot IS NULL
            AND reason IN {_NOT_READ} AND {is_fruitful}
            GROUP BY source ORDER BY 1 LIMIT {_EXPLAINED}"""
    ):
        yield f"{count:,} of the records of {source!r} cannot be read. For example, {detail}."


def _unmatched(work: Workspace, habits: SourceHabits, stats: Stats) -> Iterator[str]:
    """A warning for each value in a source's settings that no record of it has."""
    source, unmatched = habits.source, []
    labels = set(map(label_fingerprint, stats.site_labels.get(source.name, ())))
    for entry in source.ignore_keyphrases or ():
        unmatched += [("ignore_keyphrases", entry)] * labels.isdisjoint(spellings(entry))
    if source.ignore_patterns:
        query = """SELECT unnest(ignored_by) FROM records JOIN cleaned USING (slot)
                   WHERE source = $source"""
        used = {pattern for (pattern,) in work.query(query, source=source.name)}
        unmatched += [("ignore_patterns", p) for p in source.ignore_patterns if p not in used]
    # Of a larger source, only a sample is known.
    if all(lesson.records <= SAMPLE_RECORDS for lesson in habits.lessons.values()):
        seen = {trait for lesson in habits.lessons.values() for trait in lesson.findings}
        unmatched += [
            (f"habits.{h}", v) for h, v, _, traits in rulings(source) if not traits & seen
        ]
    for setting, entry in () if work.release else unmatched:
        is_pattern = setting == "ignore_keyphrases" and "*" in entry
        yield (
            f"`{setting}` of the source {source.name!r} has {entry!r}, which matches nothing."
            + " Patterns belong in `ignore_patterns`." * is_pattern
        )


def _unknown_exclusions(work: Workspace) -> Iterator[str]:
    names = work.settings.build.exclude_documents
    query = "SELECT unnest([name, document]) FROM records WHERE removed_by NOT NULL"
    known = (
        {*lines_named(work, names), *(name for (name,) in work.query(query))} if names else set()
    )
    for name in sorted(set(names) - known):
        yield f"`exclude_documents` names {redacted(name)!r}, but no record has that `document`."
