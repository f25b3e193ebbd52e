"""Checks: refuse a plan that would lose too many rows, and warn of what the curator should know."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.cleaning import overruling_setting
from kpcorpus.builders.pipeline import Plan
from kpcorpus.builders.pipeline.filters import filter_warnings
from kpcorpus.builders.pipeline.learn import SAMPLE_RECORDS, SourceHabits, overrides, spellings
from kpcorpus.builders.pipeline.removals import lines_named
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write import write_dropped
from kpcorpus.builders.sharing.concerns import license_warning, low_yield_reason
from kpcorpus.builders.sharing.glossary import code_meaning, likely_cause
from kpcorpus.config.sources import Source
from kpcorpus.credentials import redacted
from kpcorpus.dataset.schema import MULTILINGUAL, Dataset
from kpcorpus.dataset.stats import SourceStats, Stats
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason
from kpcorpus.text.fingerprints import label_fingerprint
from kpcorpus.wording import counted

_log = get_logger(__name__)

_EXPLAINED = 10  # sources or causes; any others are only named
_NOT_READ = f"('{Reason.UNREADABLE}', '{Reason.TOO_LARGE}')"  # a crawl has said why
_DROPS = f"""(
    SELECT * REPLACE (coalesce(is_advice, reason IN {_NOT_READ}) AS is_advice) FROM described
    WHERE reason NOT NULL
)"""
# The rule of cleaning that has left most of a source's records without keyphrases or a text.
_COMMONEST_RULE = """
    SELECT rule, count(*) FROM (
        SELECT unnest(emptied_by) AS rule FROM described WHERE source = $source AND reason = $reason
    ) GROUP BY rule ORDER BY 2 DESC, 1 LIMIT 1
"""


class NoRowsError(KpcorpusError):
    """Every record was dropped."""


def require_rows(work: Workspace) -> None:
    if work.count("SELECT count(*) FROM documents"):
        return
    explanation = " ".join([*_low_yields(work, {}), *filter_warnings(work)])
    if work.corpus.dataset.exists():
        raise NoRowsError(f"{explanation} The old dataset stays.")
    write_dropped(work)
    raise NoRowsError(f"{explanation} Each record is listed in {work.corpus.dropped}.")


def limit_shrinking(work: Workspace) -> None:
    """Refuse a fall in rows of more than `max_shrink`. Withdrawn documents' do not count."""
    corpus, limit = work.corpus, work.settings.build.max_shrink
    try:
        before = Dataset.open(corpus.folder).stats
    except UsageError:  # there is none, or it is damaged
        before = None
    rows = work.count("SELECT count(*) FROM staying_rows WHERE place NOT NULL")
    if before and before.rows - rows <= limit * before.rows:
        return
    withdrawn = set(work.column("SELECT DISTINCT public(document) FROM withdrawals"))
    old_rows = sum(name not in withdrawn for name in _documents_of_rows(corpus.dataset))
    if (fall := (old_rows - rows) / max(old_rows, 1)) > limit:
        causes = _causes(work, before) if before else []
        raise KpcorpusError(
            f"The rows would fall by {fall:.0%}, from {old_rows:,} to {rows:,}"
            + (f" ({', '.join(causes)})" if causes else "")
            + f", which is more than `max_shrink` ({limit:.0%}).\n"
            "The old dataset stays. If the fall is right, run again with --allow-shrink."
        )


def _documents_of_rows(dataset: Path) -> list[str]:
    try:
        shards = (
            pq.ParquetFile(path).read(["document"])
            for path in (dataset / MULTILINGUAL).glob("*.parquet")
        )
        return [name for shard in shards for name in shard["document"].to_pylist()]
    except (pa.ArrowException, OSError):
        raise KpcorpusError(
            f"{dataset} is too damaged to tell whether the rows would fall. "
            "To replace it, run again with --allow-shrink."
        ) from None


def _causes(work: Workspace, before: Stats) -> list[str]:
    records = work.count("SELECT count(*) FROM records")
    causes = [f"{before.records - records:,} fewer records"] if records < before.records else []
    for reason, count in work.query(
        "SELECT reason, count(*) FROM records WHERE reason NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    ):
        if (more := count - before.dropped.get(reason, 0)) > 0:
            causes.append(f"{more:,} more dropped as `{reason}`")
    return causes


def warnings_of(plan: Plan, stats: Stats) -> tuple[str, ...]:
    work = plan.work
    found = [
        *_low_yields(work, stats.sources),
        *_unread_files(work),
        *(line for own in plan.habits.values() for line in _unmatched(work, own, stats)),
        *filter_warnings(work),
        *plan.corrections.warnings(),
        *license_warning(stats, work.settings.dataset.license),
        *_unknown_exclusions(work),
    ]
    if lost := stats.dropped.get(Reason.INTERNAL_ERROR):
        found.append(
            f"{counted(lost, 'record is', 'records are')} dropped as `internal_error`, for a "
            "fault in kpcorpus or a plugin. Please report it, with the tracebacks that "
            "`kpcorpus -v build` shows."
        )
    return tuple(found)


def log_internal_errors(work: Workspace) -> None:
    """Log the tracebacks that the cache holds, wherever and whenever a segment was cleaned."""
    for traceback, count, document in work.query(
        """SELECT traceback, count(*), arg_min(document, id) FROM described
           WHERE traceback NOT NULL GROUP BY traceback ORDER BY min(id)"""
    ):
        _log.error("An internal error cost %d records, first %s:\n%s", count, document, traceback)


def _low_yields(work: Workspace, counts: Mapping[str, SourceStats]) -> Iterator[str]:
    """Warn of each source that gives few documents, or none if `counts` lacks it."""
    fruitful = {name: own for name, own in counts.items() if own.documents}
    poor = [
        source
        for source in work.settings.sources
        if source.name not in fruitful or low_yield_reason(fruitful[source.name])
    ]
    for source in poor[:_EXPLAINED]:
        if own := fruitful.get(source.name):
            documents = counted(own.documents, "document")
            gives = f"only {documents} from {own.records:,} records"
        reasons = " ".join(_why_dropped(work, source, low_yield_reason(own) if own else None))
        yield f"The source {source.name!r} gives {gives if own else 'no documents'}. {reasons}"
    if others := [source.name for source in poor[_EXPLAINED:]]:
        more = counted(len(others), "more source gives", "more sources give")
        yield f"{more} few documents or none: {', '.join(others)}."


def _why_dropped(work: Workspace, source: Source, only: str | None) -> Iterator[str]:
    """Explain a source's drops, the commonest first, or `only` those with one reason."""
    query = f"""SELECT reason, sum(records),
                    arg_max((document, detail, is_advice), (records, -first))
                FROM (SELECT reason, detail, is_advice, count(*) AS records, min(id) AS first,
                          arg_min(document, id) AS document
                      FROM {_DROPS} WHERE source = $source AND reason = coalesce($only, reason)
                      GROUP BY ALL)
                GROUP BY reason ORDER BY 2 DESC, 1"""
    drops = list(work.query(query, source=source.name, only=only))
    for reason, count, (document, detail, _) in drops:
        example = f"{'such as ' * (count > 1)}{document}: {str(detail).rstrip('.')}"
        yield f"{counted(count, 'record is', 'records are')} dropped as `{reason}`, {example}."
    if not drops:
        yield "Nothing has been crawled from it."
        return
    reason, count, (*_, is_advice) = drops[0]
    rule, hit = next(work.query(_COMMONEST_RULE, source=source.name, reason=reason), ("", 0))
    if 2 * hit > count and (meaning := code_meaning(rule)):
        yield f"What cleaning removed was mostly taken for this: {meaning}"
        if setting := overruling_setting(rule):
            yield f"If that is wrong, see `{setting}` under the source in corpus.toml."
    if not is_advice and (cause := likely_cause(reason, source.kind)):
        yield cause


def _unread_files(work: Workspace) -> Iterator[str]:
    """Warn of files that give no rows, which would pass unnoticed beside those that do."""
    is_fruitful = "source IN (SELECT source FROM records WHERE reason IS NULL)"
    for source, count, locator, detail in work.query(
        f"""SELECT source, count(*), min(locator), detail FROM {_DROPS}
            WHERE is_advice AND slot NOT NULL AND {is_fruitful}
            GROUP BY source, detail ORDER BY count(*) DESC, 1, 3 LIMIT {_EXPLAINED}"""
    ):
        records = counted(count, "record")
        yield f"The dataset lacks {records} of the source {source!r}, as in {locator}: {detail}"
    for source, count, detail in work.query(
        f"""SELECT source, count(*), arg_min(detail, id) FROM records WHERE slot IS NULL
            AND reason IN {_NOT_READ} AND {is_fruitful}
            GROUP BY source ORDER BY 1 LIMIT {_EXPLAINED}"""
    ):
        yield f"{count:,} of the records of {source!r} cannot be read. For example, {detail}."


def _unmatched(work: Workspace, habits: SourceHabits, stats: Stats) -> Iterator[str]:
    """Warn of each value in a source's settings that none of its records has."""
    source, unmatched = habits.source, []
    labels = set(map(label_fingerprint, stats.site_labels.get(source.name, ())))
    for entry in source.ignore_keyphrases or ():
        unmatched += [("ignore_keyphrases", entry)] * labels.isdisjoint(spellings(entry))
    if source.ignore_patterns:
        query = "SELECT unnest(ignored_by) FROM described WHERE source = $source"
        used = set(work.column(query, source=source.name))
        unmatched += [("ignore_patterns", p) for p in source.ignore_patterns if p not in used]
    # Of a larger source, only a sample is known.
    if all(lesson.records <= SAMPLE_RECORDS for lesson in habits.lessons.values()):
        seen = {trait for lesson in habits.lessons.values() for trait in lesson.findings}
        unmatched += [
            (f"habits.{h}", v) for h, v, _, traits in overrides(source) if not traits & seen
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
    known = {*lines_named(work, names), *work.column(query)} if names else set()
    for name in sorted(set(names) - known):
        yield f"`exclude_documents` names {redacted(name)!r}, but no record has that `document`."
