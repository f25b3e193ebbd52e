"""Clean: each segment's records become candidates or drops, with their source's habits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import pyarrow as pa
from msgspec import structs

from kpcorpus.builders.cleaning import clean
from kpcorpus.builders.cleaning.documents import KEYWORD_LIST_RULE, Change, Cleaned, Field
from kpcorpus.builders.cleaning.habits.labels import SITE_LABEL_RULE
from kpcorpus.builders.cleaning.habits.learning import group_of
from kpcorpus.builders.cleaning.habits.traits import Habits, matches
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.parsers.opt_outs import Sites, with_site_opt_outs
from kpcorpus.builders.pipeline.cache import CacheFile, how_it_is_read
from kpcorpus.builders.pipeline.filters import RowFilter
from kpcorpus.builders.pipeline.learn import SourceHabits
from kpcorpus.builders.pipeline.parse import Parsed, ParsedSegment
from kpcorpus.builders.pipeline.rows import ROWS, Candidate, Line, Rows, lines_of
from kpcorpus.builders.pipeline.workspace import Workspace, table_of
from kpcorpus.config.habits import Habit
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.schema import RECORD_COLUMNS
from kpcorpus.logs import get_logger
from kpcorpus.opt_outs import refusals
from kpcorpus.records import Drop, Reason, Record
from kpcorpus.store.suggested import SUGGESTION_RULE, is_suggestion
from kpcorpus.text.fingerprints import label_fingerprint
from kpcorpus.text.licenses import counted_as

_log = get_logger(__name__)

_TEXTS, _COUNTS = pa.list_(pa.string()), pa.map_(pa.string(), pa.int32())
CLEANED = pa.schema(
    {
        "slot": pa.int64(),
        "first_text": pa.uint64(),  # of a candidate's first row, which orders records of one name
        "reason": pa.string(),
        "detail": pa.string(),
        "is_advice": pa.bool_(),
        "traceback": pa.string(),
        "title": pa.string(),  # the first, cut short
        **dict.fromkeys(("type", "date", "database", "rights", "license"), pa.string()),
        "counted_license": pa.string(),
        "opt_out": _TEXTS,
        "refusals": _TEXTS,  # those of `opt_out` that refuse mining or training
        "labels": _TEXTS,  # the site labels that it had, in its own spelling
        "ignored_by": _TEXTS,  # the entries of `ignore_patterns` that match
        "removed_keyphrases": _COUNTS,  # by rule
        "removed_abstracts": _COUNTS,
        "keyword_lists": pa.int32(),
        "removed_examples": pa.map_(pa.string(), pa.string()),  # a subject for each rule
    }
)
_TITLE_CHARACTERS, _EXAMPLE_CHARACTERS = 200, 60
_NOTHING = Cleaned((), ())
_TEXT = ROWS.get_field_index("text")
_METADATA = attrgetter(*RECORD_COLUMNS)


@dataclass(frozen=True)
class Cleaner:
    """All that decides what becomes of one source's records."""

    recipe: Recipe
    source: Source
    found: dict[str, dict[int, Habit | None]]  # its habits, by publisher
    site_labels: frozenset[int]
    sites: Sites
    row_filter: RowFilter

    @cached_property
    def inputs(self) -> tuple[object, ...]:
        found = [(publisher, sorted(own.items())) for publisher, own in self.found.items() if own]
        settings = how_it_is_read(self.source, "habits")
        return settings, found, sorted(self.site_labels), self.sites, self.row_filter

    def clean(self, batch: Sequence[Parsed]) -> list[tuple[Parsed, Cleaned]]:
        """Clean records. Give each with its columns' final values and any drop, and its rows."""
        results = [(parsed, _NOTHING) for parsed in batch]
        groups: dict[str, dict[int, Record]] = defaultdict(dict)
        for number, parsed in enumerate(batch):
            if parsed.record:
                group = group_of(parsed.record, self.recipe, self.source)
                groups[group][number] = _authors_own(parsed.record)
        for publisher, records in groups.items():
            habits = Habits(self.found.get(publisher, {}), self.source.ignore_patterns)
            found = clean(list(records.values()), self.recipe, self.source.separator, habits)
            for (number, record), cleaned in zip(records.items(), found, strict=True):
                if isinstance(cleaned, Exception):
                    results[number] = batch[number].failed("cleaning", cleaned), _NOTHING
                else:
                    results[number] = self._finished(batch[number], record, cleaned)
        return results

    def _finished(self, parsed: Parsed, record: Record, cleaned: Cleaned) -> tuple[Parsed, Cleaned]:
        if parsed.record and parsed.record is not record:
            marked = filter(is_suggestion, parsed.record.subjects)
            removals = (Change("keyphrase", SUGGESTION_RULE, one.value) for one in marked)
            cleaned = structs.replace(cleaned, changes=(*removals, *cleaned.changes))
        drop = cleaned.drop or _unusable(record, cleaned)
        record = with_site_opt_outs(record, parsed.url, self.sites)
        categories, rights, license = cleaned.categories, cleaned.rights, cleaned.license
        if (categories, rights, license) != (record.categories, record.rights, record.license):
            record = replace(record, categories=categories, rights=rights, license=license)
        return Parsed(parsed.source, parsed.url, record, drop), self._without_labels(cleaned)

    def _without_labels(self, cleaned: Cleaned) -> Cleaned:
        """Remove site labels in any other spelling than the one that their habit has removed."""
        if not (labels := self.labels_among(cleaned.keyphrases)):
            return cleaned
        rows = (
            structs.replace(
                row, keyphrases=tuple(k for k in row.keyphrases if not self.labels_among([k.text]))
            )
            for row in cleaned.rows
        )
        return structs.replace(
            cleaned,
            rows=tuple(rows),
            keyphrases=tuple(text for text in cleaned.keyphrases if text not in labels),
            headings=(*labels, *cleaned.headings),
            changes=(*cleaned.changes, *(Change("keyphrase", SITE_LABEL_RULE, t) for t in labels)),
        )

    def labels_among(self, subjects: Sequence[str]) -> list[str]:
        labels = self.site_labels
        return [text for text in subjects if label_fingerprint(text) in labels] if labels else []


@dataclass(frozen=True)
class CleanTask:
    segment: ParsedSegment
    cleaners: dict[str, Cleaner]  # by source
    credentials: Credentials
    records: CacheFile
    rows: CacheFile


def make_cleaners(
    work: Workspace, habits: dict[str, SourceHabits], sites: dict[str, Sites]
) -> dict[str, Cleaner]:
    filters = RowFilter.by_source(work.settings)
    return {
        name: Cleaner(
            work.recipe, own.source, own.found, own.site_labels, sites[name], filters[name]
        )
        for name, own in habits.items()
    }


def clean_segments(
    work: Workspace,
    segments: dict[int, ParsedSegment],
    cleaners: dict[str, Cleaner],
    credentials: Credentials,
) -> tuple[Rows, list[CacheFile]]:
    """Make the view `cleaned` and the table `rows`, for the segments that have a current record."""
    tasks = []
    query = "SELECT DISTINCT slot >> 32 FROM versions WHERE is_current AND slot NOT NULL ORDER BY 1"
    for segment in map(segments.__getitem__, work.column(query)):
        own = {name: cleaners[name] for name in segment.sources if name in cleaners}
        inputs = segment.index.path.stem, [one.inputs for one in own.values()], credentials.digest
        outputs = (CacheFile.of(work.corpus, kind, *inputs) for kind in ("cleaned", "rows"))
        tasks.append(CleanTask(segment, own, credentials, *outputs))
    pending = [task for task in tasks if not (task.records.is_whole() and task.rows.is_whole())]
    _log.info("Cleaning %d of %d segments. The rest are cached.", len(pending), len(tasks))
    pending.sort(key=lambda task: -task.segment.raw.length)  # so that workers finish together
    work.workers.run("Cleaning", clean_segment, pending)
    work.view_files("cleaned", CLEANED, (task.records.path for task in tasks))
    files = [file for task in tasks for file in (task.records, task.rows)]
    return Rows(work, {task.segment.raw.id: task.rows.path for task in tasks}), files


def clean_segment(task: CleanTask) -> None:
    task.records.require_same_setup()
    by_source: dict[str, dict[int, Parsed]] = defaultdict(dict)
    for slot, parsed in enumerate(task.segment.records(task.credentials), task.segment.first_slot):
        if parsed.source in task.cleaners:
            by_source[parsed.source][slot] = parsed
    records: list[Line] = []
    rows: list[Line] = []
    for name, own in by_source.items():
        cleaner = task.cleaners[name]
        results = dict(zip(own, cleaner.clean(list(own.values())), strict=True))
        lines = _index(results, cleaner)
        for slot, (parsed, cleaned) in results.items():
            first_text = lines[slot][0][_TEXT] if slot in lines else None
            records.append((slot, first_text, *_facts(parsed, cleaned, cleaner)))
            rows += lines.get(slot, ())
    task.rows.write(table_of(rows, ROWS))
    task.records.write(table_of(records, CLEANED))


def _authors_own(record: Record) -> Record:
    """Remove the subjects that are marked as suggestions."""
    own = tuple(subject for subject in record.subjects if not is_suggestion(subject))
    return record if len(own) == len(record.subjects) else replace(record, subjects=own)


def _unusable(record: Record, cleaned: Cleaned) -> Drop | None:
    if record.partial:
        return Drop(Reason.PARTIAL_TEXT, record.partial)
    if not cleaned.rows:
        return Drop(Reason.NO_TEXT, _all_removed(cleaned, "abstract") or "no abstract or body")
    if not cleaned.keyphrases:
        return Drop(
            Reason.NO_KEYPHRASES, _all_removed(cleaned, "keyphrase") or "it has no subjects"
        )
    return None


def _all_removed(cleaned: Cleaned, field: Field) -> str | None:
    """Say that cleaning removed all of a record's subjects or descriptions, if it had any."""
    removed = (one.before for one in cleaned.changes if one.field == field and not one.after)
    if (first := next(removed, None)) is None:
        return None
    what, example = "subjects" if field == "keyphrase" else "descriptions", " ".join(first.split())
    quoted = (
        f", such as “{example[:_EXAMPLE_CHARACTERS]}{'…' * (len(example) > _EXAMPLE_CHARACTERS)}”"
    )
    return f"cleaning removed all its {what}{quoted * bool(example)}"


def _index(results: dict[int, tuple[Parsed, Cleaned]], cleaner: Cleaner) -> dict[int, list[Line]]:
    """Give the lines of the records that are not dropped, by slot. Any error becomes a drop."""

    def together(slots: list[int]) -> dict[int, list[Line]]:
        try:
            return dict(zip(slots, lines_of([*map(candidate, slots)], cleaner.recipe), strict=True))
        except Exception as error:
            if len(slots) > 1:
                return {slot: own for one in slots for slot, own in together([one]).items()}
            parsed, cleaned = results[slots[0]]
            results[slots[0]] = parsed.failed("indexing", error), cleaned
            return {}

    def candidate(slot: int) -> Candidate:
        parsed, cleaned = results[slot]
        reasons = list(map(cleaner.row_filter, cleaned.rows))
        return Candidate(slot, cleaned.rows, reasons, _METADATA(parsed.record))

    return together([slot for slot, (parsed, _) in results.items() if not parsed.drop])


def _facts(parsed: Parsed, cleaned: Cleaned, cleaner: Cleaner) -> Line:
    """Give a record's columns of `CLEANED`, from `reason` on."""
    record, patterns = parsed.record or Record(), cleaner.source.ignore_patterns
    # A record with too few or too many keyphrases keeps its rows, which `corrections` may mend.
    drop = parsed.drop or cleaner.row_filter.drop_for_counts(cleaned.rows)
    title = " ".join(normalise(record.titles[0].value).split()) if record.titles else ""
    edits = [change for change in cleaned.changes if change.field == "keyphrase"]
    subjects = [*cleaned.keyphrases, *(edit.before for edit in edits)] if patterns else []
    return (
        *((drop.reason, drop.detail, drop.is_advice) if drop else (None, None, False)),
        *(parsed.traceback, title[:_TITLE_CHARACTERS] or None),
        *(record.type, record.date, record.database, record.rights, record.license),
        *(counted_as(record.license, record.rights), record.opt_out, refusals(record.opt_out)),
        cleaner.labels_among(cleaned.headings),
        [pattern for pattern in patterns if matches(pattern, subjects)],
        list(cleaned.removals("keyphrase").items()),
        list(cleaned.removals("abstract").items()),
        sum(change.rule == KEYWORD_LIST_RULE for change in cleaned.changes),
        list(
            {edit.rule: edit.before[:_TITLE_CHARACTERS] for edit in edits if not edit.after}.items()
        ),
    )
