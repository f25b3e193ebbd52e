"""Parse: each segment that is not cached becomes its records, and an index of their traits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa

from kpcorpus.builders.cleaning.habits.learning import group_of, traits_of
from kpcorpus.builders.cleaning.habits.traits import Trait, trait_fingerprint
from kpcorpus.builders.pipeline.cache import (
    BATCH_RECORDS,
    TRAITS_SCHEMA,
    Parsed,
    ParsedRecord,
    ParsedSegment,
    cache_key,
    code_digest,
    not_cached,
)
from kpcorpus.builders.pipeline.map.candidates import parse_capture
from kpcorpus.builders.pipeline.map.history import load_ledger, load_versions
from kpcorpus.builders.pipeline.map.names import name_versions
from kpcorpus.builders.pipeline.map.traces import trace_of
from kpcorpus.builders.pipeline.reduce.withdrawals import load_withdrawals
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.folders import replacing_file
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.recovery import recall, recovered
from kpcorpus.store.segments import DamagedSegmentError
from kpcorpus.store.upkeep import distrust

_log = get_logger(__name__)


@dataclass(frozen=True)
class ParseTask:
    recipe: Recipe
    sources: dict[str, Source]  # those to read, by name
    code_digest: str
    output: ParsedSegment


def parse_segments(work: Workspace, workers: Workers, *, whole_past: bool = False) -> Parsed:
    """See that the ledger's segments are parsed, and fill `entries` and `versions`.

    What format 1 had replaced bears on no split before the upgrade, and needs `whole_past`.
    """
    with open_ledger(work.corpus.raw) as found, recovered(found) as ledger:
        if whole_past:
            recall(ledger)
        ledger.database.execute("BEGIN")  # one view of it, since `inspect` holds no lock
        load_ledger(work, ledger)
        load_withdrawals(work, ledger.withdrawals)
        tasks = {task.output: task for task in _plan(work, ledger)}
        ledger.database.rollback()
        segments = [output.raw for output in tasks]
        try:
            for segment in segments:
                if not segment.looks_untouched():
                    segment.require_intact()
            pending = not_cached(list(tasks), workers)
            _log.info(
                "Reusing %d unchanged segments from the cache, and reading %d that it lacks for "
                "these captures, settings and code (%.12s).",
                *(len(tasks) - len(pending), len(pending), code_digest()),
            )
            workers.run("Reading segments", parse_segment, [tasks[output] for output in pending])
        except DamagedSegmentError:
            current = {segment.id for segment in ledger.segments() if segment.length}
            if all(segment.id in current for segment in segments):  # else `compact` moved them
                for segment in segments:
                    distrust(ledger, segment)
            raise
    work.open_indexes("parsed", TRAITS_SCHEMA, {output.raw.id: output.index for output in tasks})
    load_versions(work)
    name_versions(work)
    return {output.raw.id: output for output in tasks}


def _plan(work: Workspace, ledger: Ledger) -> Iterator[ParseTask]:
    folder = work.corpus.cache.resolve() / "parsed"
    folder.mkdir(exist_ok=True)
    known = {source.name: source for source in work.corpus.settings.sources}
    for (name,) in work.query("SELECT DISTINCT source FROM stored"):
        known[name] = known.get(name) or ledger.source_as_crawled(name)
    work.insert("set_splits", ((name, own.split) for name, own in known.items() if own.split))
    used = dict(work.query("SELECT segment, list(DISTINCT source) FROM stored GROUP BY segment"))
    for segment in ledger.segments():
        if segment.id in used:
            sources = {name: known[name] for name in sorted(used[segment.id])}
            raw = replace(segment, folder=segment.folder.resolve())
            key = cache_key(segment.sha256, work.recipe, sources.values(), "ignore_patterns")
            output = ParsedSegment(raw, folder, key, tuple(sources))
            yield ParseTask(work.recipe, sources, code_digest(), output)


def parse_segment(task: ParseTask) -> None:
    task.output.require_same_setup(task.code_digest)
    records, index = _records(task), []
    with replacing_file(task.output.content) as draft, draft.open("wb") as file:
        # A stage at a time, which keeps its code and tables in the processor's caches.
        while batch := list(islice(records, BATCH_RECORDS)):
            observed = [_with_traits(parsed, task) for parsed in batch]
            index += [
                _index_line(parsed, traits) | {"size": file.write(msgspec.msgpack.encode(parsed))}
                for parsed, traits in observed
            ]
    task.output.seal(pa.Table.from_pylist(index, TRAITS_SCHEMA))


def _records(task: ParseTask) -> Iterator[ParsedRecord]:
    for stored in task.output.raw.captures():
        capture, source = stored.capture, task.sources.get(stored.source)
        outcomes = parse_capture(capture, task.recipe, source) if source else ()
        for ordinal, outcome in enumerate(outcomes):
            record = outcome.as_far_as_known
            # The address of a reply that holds records is not the address of any of them.
            is_part = outcome.locator != capture.locator
            own_locator = outcome.locator if is_part else None
            yield ParsedRecord(
                position=stored.position,
                ordinal=ordinal,
                source=stored.source,
                locator=outcome.locator if capture.harvested else None,
                is_part=is_part,
                key=record.handle or record.identifier or record.url or own_locator,
                url=record.url if is_part or capture.harvested else capture.url or record.url,
                captured_at=capture.captured_at,
                publisher=group_of(record, task.recipe),
                traits=[],
                outcome=outcome,
            )


def _with_traits(parsed: ParsedRecord, task: ParseTask) -> tuple[ParsedRecord, list[Trait]]:
    record, separator = parsed.outcome.record, task.sources[parsed.source].separator
    try:
        found = traits_of(record, task.recipe, separator) if record else ()
        traits = {trait_fingerprint(trait.kind, trait.text): trait for trait in found}
    except Exception as error:
        return msgspec.structs.replace(parsed, outcome=parsed.outcome.failed("cleaning", error)), []
    return msgspec.structs.replace(parsed, traits=list(traits)), list(traits.values())


def _index_line(parsed: ParsedRecord, traits: list[Trait]) -> dict[str, Any]:
    kinds, texts, signs = zip(*traits, strict=True) if traits else ((), (), ())
    return {
        "position": parsed.position,
        "ordinal": parsed.ordinal,
        "source": parsed.source,
        "locator": parsed.locator,
        "key": parsed.key,
        "publisher": parsed.publisher,
        "captured_at": parsed.captured_at,
        **trace_of(parsed.outcome, parsed.url),
        "traits": parsed.traits,
        "kinds": kinds,
        "texts": texts,
        "signs": signs,
    }
