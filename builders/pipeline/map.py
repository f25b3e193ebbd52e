"""Map: each segment that is not cached becomes candidate documents and an index of them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.cache import INDEX_SCHEMA, Mapped, MappedSegment, code_digest
from kpcorpus.builders.pipeline.candidates import (
    Outcome,
    clean_record,
    make_candidate,
    parse_capture,
)
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source, WebSource
from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import replacing_file
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Record
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.segments import DamagedSegmentError, Segment, StoredCapture
from kpcorpus.store.upkeep import distrust
from kpcorpus.text.fingerprints import fingerprint, label_fingerprint, minhash_bands
from kpcorpus.text.matching import tokens

_log = get_logger(__name__)

_BATCH_CAPTURES = 100
_PACING = WebSource.model_fields.keys() - Source.model_fields.keys()
# These say when and which records are fetched, or what the reduce does, and not how one is read.
_NOT_MAPPED = {*_PACING, "ids", "from_", "to", "split", "ignore_keyphrases"}
_ENTRY_CELLS = attrgetter(
    "source", "locator", "key", "first_crawl", "segment", "position", "reason", "error"
)
_Line = dict[str, Any]  # of the index


@dataclass(frozen=True)
class SegmentTask:
    recipe: Recipe
    sources: dict[str, Source]  # those to read, by name
    code_digest: str
    output: MappedSegment


def map_segments(work: Workspace, workers: Workers) -> Mapped:
    """Load the ledger into the table `entries`, and see that its segments are mapped."""
    with open_ledger(work.corpus.raw) as ledger:
        ledger.database.execute("BEGIN")  # one view of it, since `inspect` holds no lock
        entries = (ledger.entries(source.name) for source in work.corpus.settings.sources)
        work.insert("entries", map(_ENTRY_CELLS, chain.from_iterable(entries)))
        tasks = list(_plan(work, ledger))
        ledger.database.rollback()
        segments = [task.output.raw for task in tasks]
        try:
            for segment in segments:
                if not segment.looks_untouched():
                    segment.require_intact()
            workers.run("Reading segments", map_segment, _not_cached(tasks, workers))
        except DamagedSegmentError:
            current = {segment.id for segment in ledger.segments() if segment.length}
            if all(segment.id in current for segment in segments):  # else `compact` moved them
                for segment in segments:
                    distrust(ledger, segment)
            raise
    return {task.output.raw.id: task.output for task in tasks}


def _plan(work: Workspace, ledger: Ledger) -> Iterator[SegmentTask]:
    folder = work.corpus.cache.resolve() / "mapped"
    folder.mkdir(exist_ok=True)
    configured = {source.name: source for source in work.corpus.settings.sources}
    used = dict(work.query("SELECT segment, list(DISTINCT source) FROM entries GROUP BY segment"))
    for segment in ledger.segments():
        if segment.id in used:
            sources = {name: configured[name] for name in sorted(used[segment.id])}
            raw = replace(segment, folder=segment.folder.resolve())
            output = MappedSegment(raw, folder, _cache_key(segment, work.recipe, sources))
            yield SegmentTask(work.recipe, sources, code_digest(), output)


def _cache_key(segment: Segment, recipe: Recipe, sources: dict[str, Source]) -> str:
    settings = [source.model_dump_json(exclude=_NOT_MAPPED) for source in sources.values()]
    inputs = segment.sha256, recipe.name, settings, code_digest()
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _not_cached(tasks: list[SegmentTask], workers: Workers) -> list[SegmentTask]:
    """The largest first, so that the workers finish together."""
    outputs = [task.output for task in tasks]
    whole = workers.run("Checking the cache", MappedSegment.is_whole, outputs, is_light=True)
    pending = [task for task, is_whole in zip(tasks, whole, strict=True) if not is_whole]
    _log.info(
        "Reusing %d unchanged segments from the cache, and mapping %d that it lacks for these "
        "captures, settings and code (%.12s).",
        *(len(tasks) - len(pending), len(pending), code_digest()),
    )
    return sorted(pending, key=lambda task: -task.output.raw.length)


def map_segment(task: SegmentTask) -> None:
    if task.code_digest != code_digest() or not task.output.folder.is_dir():
        raise KpcorpusError(
            "A worker has other versions of kpcorpus, its libraries or its parsers, or does not "
            f"see {task.output.folder}. Give every worker the same environment and folder."
        )
    wanted = (stored for stored in task.output.raw.captures() if stored.source in task.sources)
    index = []
    with replacing_file(task.output.candidates) as draft, draft.open("wb") as candidates:
        while batch := list(islice(wanted, _BATCH_CAPTURES)):
            index += _map_batch(batch, task, candidates)
    with replacing_file(task.output.index) as draft, draft.open("wb") as file:
        pq.write_table(pa.Table.from_pylist(index, INDEX_SCHEMA), file, use_dictionary=False)
    task.output.seal()


def _map_batch(batch: list[StoredCapture], task: SegmentTask, candidates: BinaryIO) -> list[_Line]:
    """A stage at a time, which keeps its code and tables in the processor's caches."""
    parsed = [
        (stored, ordinal, outcome)
        for stored in batch
        for ordinal, outcome in enumerate(
            parse_capture(stored.capture, task.recipe, task.sources[stored.source])
        )
    ]
    cleaned = [
        (stored, ordinal, clean_record(outcome, task.recipe, task.sources[stored.source]))
        for stored, ordinal, outcome in parsed
    ]
    return [
        {"position": stored.position, "ordinal": ordinal}
        | _identity(outcome, stored.capture)
        | _store(outcome, stored.capture, candidates)
        for stored, ordinal, outcome in cleaned
    ]


def _identity(outcome: Outcome, capture: Capture) -> _Line:
    drop = outcome.drop
    record = outcome.record or (
        Record(identifier=drop.identifier, revision=drop.revision) if drop else Record()
    )
    # The address of a reply that holds records is not the address of any of them.
    is_part = outcome.locator != capture.locator
    own_locator = outcome.locator if is_part else None
    return {
        "locator": outcome.locator if capture.harvested else None,
        "is_part": is_part,
        "key": record.handle or record.identifier or record.url or own_locator,
        "url": record.url if is_part or capture.harvested else capture.url or record.url,
        "revision_of": record.revision and record.revision.of,
        "revision": record.revision and record.revision.order,
    }


def _store(outcome: Outcome, capture: Capture, file: BinaryIO) -> _Line:
    """Why the record is dropped, or else its fingerprints and its candidate's place in the file."""
    if drop := outcome.drop:
        return {"reason": drop.reason, "detail": drop.detail, "traceback": outcome.traceback}
    record, cleaned = outcome.record, outcome.cleaned
    assert record is not None
    assert cleaned is not None
    try:
        words = [tokens(row.abstract) for row in cleaned.rows]
        candidate = make_candidate(record, cleaned, words, capture.captured_at)
        encoded = msgspec.msgpack.encode(candidate)
        subjects = sorted(set(map(label_fingerprint, candidate.subjects)))
        rows = [
            {
                "language": row.language,
                "text": fingerprint(" ".join(own_words)),
                "keyphrases": [label_fingerprint(keyphrase.text) for keyphrase in row.keyphrases],
                "bands": minhash_bands(own_words),
            }
            for row, own_words in zip(cleaned.rows, words, strict=True)
        ]
    except Exception as error:
        return _store(outcome.failed("indexing", error), capture, file)
    return {"start": file.tell(), "size": file.write(encoded), "subjects": subjects, "rows": rows}
