"""Map: each parsed segment is cleaned, with the habits that its records show, into candidates."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa

from kpcorpus.builders.cleaning.habits.traits import Habits, matches
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.pipeline.cache import (
    BATCH_RECORDS,
    FILTERED_FIELDS,
    INDEX_SCHEMA,
    Mapped,
    MappedSegment,
    Parsed,
    ParsedRecord,
    cache_key,
    code_digest,
    not_cached,
)
from kpcorpus.builders.pipeline.map.candidates import Outcome, clean_record, make_candidate
from kpcorpus.builders.pipeline.map.site_opt_outs import (
    Sites,
    sites_with_opt_outs,
    with_site_opt_outs,
)
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.habits import Habit
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.folders import replacing_file
from kpcorpus.logs import get_logger
from kpcorpus.text.fingerprints import fingerprint, label_fingerprint, minhash_bands
from kpcorpus.text.matching import tokens

_log = get_logger(__name__)

_TITLE_CHARACTERS = 200
_QUICKLY_REVISED = 16  # segments, which one process revises before a pool has started
_Line = dict[str, Any]  # of the index
_Found = dict[tuple[str, str], dict[int, Habit | None]]  # by source and publisher


@dataclass(frozen=True)
class SegmentTask:
    recipe: Recipe
    sources: dict[str, Source]
    found: _Found  # the habits that bear on the segment
    sites: dict[str, Sites]  # by source
    code_digest: str
    output: MappedSegment

    def outcome_of(self, record: ParsedRecord) -> Outcome:
        return with_site_opt_outs(record.outcome, record.url, self.sites[record.source])

    def habits_of(self, record: ParsedRecord) -> Habits:
        """Only those among its own traits, so that no other finding can change the record."""
        found = self.found.get((record.source, record.publisher), {})
        own = {trait: found[trait] for trait in record.traits if trait in found} if found else {}
        return Habits(own, self.sources[record.source].ignore_patterns)


def map_segments(work: Workspace, parsed: Parsed, workers: Workers) -> Mapped:
    tasks = {task.output: task for task in plan_mapping(work, parsed)}
    pending = not_cached(list(tasks), workers)
    is_few = len(pending) <= _QUICKLY_REVISED
    is_light = is_few and sum(output.with_other_habits() is None for output in pending) < 2
    _log.info("Cleaning %d of %d segments, for new records or habits.", len(pending), len(tasks))
    workers.run("Cleaning", map_segment, [tasks[output] for output in pending], is_light=is_light)
    return {output.raw.id: output for output in tasks}


def plan_mapping(work: Workspace, parsed: Parsed) -> Iterator[SegmentTask]:
    folder = work.corpus.cache.resolve() / "mapped"
    folder.mkdir(exist_ok=True)
    configured = {source.name: source for source in work.corpus.settings.sources}
    found, all_sites = _habits_by_segment(work), sites_with_opt_outs(work.corpus)
    used = {number for (number,) in work.query("SELECT DISTINCT segment FROM entries")}
    for number in sorted(used & parsed.keys()):  # the others were parsed only for their history
        segment = parsed[number]
        sources = {name: configured[name] for name in segment.sources if name in configured}
        key = cache_key(segment.digest, work.recipe, sources.values())
        sites = {name: all_sites[name] for name in sources}
        known = hashlib.sha256(repr((found[number], sites)).encode()).hexdigest()[:32]
        output = MappedSegment(segment.raw, folder, f"{key}-{known}", segment)
        yield SegmentTask(work.recipe, sources, found[number], sites, code_digest(), output)


def _habits_by_segment(work: Workspace) -> defaultdict[int, _Found]:
    found: defaultdict[int, _Found] = defaultdict(dict)
    if work.count("SELECT count(*) FROM habits"):  # spares a pass over the indexes
        for segment, source, publisher, trait, habit in work.query(
            """SELECT DISTINCT segment, source, publisher, trait, habit
               FROM (SELECT segment, source, publisher, unnest(traits) AS trait FROM parsed)
               JOIN habits USING (source, publisher, trait) ORDER BY ALL"""
        ):
            found[segment].setdefault((source, publisher), {})[trait] = habit and Habit(habit)
    return found


def map_segment(task: SegmentTask) -> None:
    task.output.require_same_setup(task.code_digest)
    records = (record for record in task.output.parsed.records() if record.source in task.sources)
    earlier = _earlier_lines(task.output)
    index: list[_Line] = []
    with replacing_file(task.output.content) as draft, draft.open("wb") as candidates:
        while batch := [(record, next(earlier, None)) for record in islice(records, BATCH_RECORDS)]:
            index += _map_batch(batch, task, candidates)
    task.output.seal(pa.Table.from_pylist(index, INDEX_SCHEMA))


def _earlier_lines(output: MappedSegment) -> Iterator[_Line]:
    """The index from before the habits changed, with each line's `candidate`."""
    if earlier := output.with_other_habits():
        content = earlier.content.read_bytes()
        for line in earlier.read_index().to_pylist():
            start, size = line["start"], line["size"]
            yield line | {"candidate": size and content[start : start + size]}


def _map_batch(
    batch: list[tuple[ParsedRecord, _Line | None]], task: SegmentTask, file: BinaryIO
) -> Iterator[_Line]:
    """A stage at a time, which keeps its code and tables in the processor's caches."""
    cleaned: list[tuple[ParsedRecord, _Line, Outcome | None]] = []
    for record, earlier in batch:
        habits, parsed = task.habits_of(record), task.outcome_of(record)
        own = fingerprint(repr((habits.found, parsed.as_far_as_known.opt_out)))
        if earlier and earlier["habits"] == own:
            cleaned.append((record, earlier, None))
        else:
            source = task.sources[record.source]
            outcome = clean_record(parsed, task.recipe, source, habits)
            cleaned.append((record, {"habits": own} | _described(record, outcome, source), outcome))
    for record, line, new in cleaned:
        if new:
            line |= _candidate(new, record)
        if candidate := line.pop("candidate", None):
            line |= {"start": file.tell(), "size": file.write(candidate)}
        yield line


def _described(parsed: ParsedRecord, outcome: Outcome, source: Source) -> _Line:
    """What the reduce knows of any record, dropped or not."""
    record, cleaned = outcome.as_far_as_known, outcome.cleaned
    title = record.titles[0].value if record.titles else ""
    subjects = (*cleaned.keyphrases, *cleaned.headings) if cleaned else ()
    seen = outcome.subjects_seen() if source.ignore_patterns else []
    return {
        "position": parsed.position,
        "ordinal": parsed.ordinal,
        "locator": parsed.locator,
        "is_part": parsed.is_part,
        "key": parsed.key,
        "url": parsed.url,
        "revision_of": record.revision and record.revision.of,
        "revision": record.revision and record.revision.order,
        "title": " ".join(normalise(title).split())[:_TITLE_CHARACTERS] or None,
        **{name: getattr(record, name) for name in (*FILTERED_FIELDS, "opt_out")},
        "own_site": not parsed.publisher and not record.database,
        "ignored_by": [pattern for pattern in source.ignore_patterns if matches(pattern, seen)],
        "subjects": sorted(set(map(label_fingerprint, subjects))),
    }


def _candidate(outcome: Outcome, parsed: ParsedRecord) -> _Line:
    """Why the record is dropped, or else its candidate and its rows' fingerprints."""
    if drop := outcome.drop:
        return {"reason": drop.reason, "detail": drop.detail, "traceback": outcome.traceback}
    record, cleaned = outcome.record, outcome.cleaned
    assert record is not None
    assert cleaned is not None
    try:
        words = [tokens(row.abstract) for row in cleaned.rows]
        candidate = make_candidate(record, cleaned, words, parsed.captured_at)
        encoded = msgspec.msgpack.encode(candidate)
        rows = [
            {
                "language": row.language,
                "text": fingerprint(text),
                "keyphrases": [label_fingerprint(keyphrase.text) for keyphrase in row.keyphrases],
                "bands": minhash_bands(text),
            }
            for row, text in zip(cleaned.rows, map(" ".join, words), strict=True)
        ]
    except Exception as error:
        return _candidate(outcome.failed("indexing", error), parsed)
    return {"candidate": encoded, "checksum": hashlib.sha256(encoded).digest()[:16], "rows": rows}
