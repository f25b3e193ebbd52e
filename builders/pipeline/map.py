"""Map: each segment that is not cached becomes candidate documents and an index of them."""

import hashlib
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.cache import INDEX_SCHEMA, Mapped, MappedSegment, code_version
from kpcorpus.builders.pipeline.candidates import (
    Reading,
    clean_reading,
    make_candidate,
    parse_capture,
)
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace, remove_other_workspaces
from kpcorpus.config.recipes import Recipe
from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import replacing_file
from kpcorpus.records import Capture, Record
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.segments import DamagedSegmentError, Segment, StoredCapture
from kpcorpus.store.upkeep import distrust
from kpcorpus.text.fingerprints import fingerprint, label_fingerprint, minhash_bands
from kpcorpus.text.matching import tokens

_BATCH_CAPTURES = 100
_Line = dict[str, Any]  # of the index


@dataclass(frozen=True)
class SegmentTask:
    segment: Segment
    recipe: Recipe
    separators: dict[str, str | None]  # for each source to read
    code_version: str
    output: MappedSegment


def map_segments(work: Workspace, workers: Workers) -> Mapped:
    """Load the ledger into the table `entries`, and see that its segments are mapped."""
    with open_ledger(work.corpus.raw) as ledger:
        _load_entries(work, ledger)
        tasks = _plan(work, ledger)
        try:
            for task in tasks:
                if not task.segment.looks_untouched():
                    task.segment.require_intact()
            pending = _not_cached(tasks, workers)
            pending.sort(key=lambda task: -task.segment.length)
            workers.run("Reading segments", map_segment, pending)
        except DamagedSegmentError:
            for task in tasks:
                distrust(ledger, task.segment)
            raise
    return {task.segment.id: task.output for task in tasks}


def prune_cache(work: Workspace, mapped: Mapped) -> None:
    """Remove the results that this build did not use. Call it under the corpus's lock."""
    remove_other_workspaces(work)
    used = {segment.digest for segment in mapped.values()}
    for path in (work.corpus.cache / "mapped").iterdir():
        if path.stem not in used:
            path.unlink(missing_ok=True)


def _not_cached(tasks: list[SegmentTask], workers: Workers) -> list[SegmentTask]:
    outputs = [task.output for task in tasks]
    whole = workers.run("Checking the cache", MappedSegment.is_whole, outputs, is_light=True)
    return [task for task, is_whole in zip(tasks, whole, strict=True) if not is_whole]


def _load_entries(work: Workspace, ledger: Ledger) -> None:
    work.execute(
        """CREATE TABLE entries (source TEXT, locator TEXT, key TEXT, first_crawl INTEGER,
               segment INTEGER, position BIGINT, reason TEXT, error TEXT)"""
    )
    work.insert(
        "entries",
        (
            (e.source, e.locator, e.key, e.first_crawl, e.segment, e.position, e.reason, e.error)
            for source in work.corpus.settings.sources
            for e in ledger.entries(source.name)
        ),
    )


def _plan(work: Workspace, ledger: Ledger) -> list[SegmentTask]:
    (work.corpus.cache / "mapped").mkdir(exist_ok=True)
    query = "SELECT segment, list(DISTINCT source) FROM entries GROUP BY segment"
    sources = dict(work.query(query))
    return [
        _task(work, segment, sources[segment.id])
        for segment in ledger.segments()
        if segment.id in sources
    ]


def _task(work: Workspace, segment: Segment, names: list[str]) -> SegmentTask:
    sources = work.corpus.settings.sources
    separators = {source.name: source.separator for source in sources if source.name in names}
    inputs = segment.sha256, work.recipe.name, sorted(separators.items()), code_version()
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    return SegmentTask(
        replace(segment, folder=segment.folder.resolve()),
        work.recipe,
        separators,
        code_version(),
        MappedSegment(work.corpus.cache.resolve() / "mapped", digest),
    )


def map_segment(task: SegmentTask) -> None:
    if task.code_version != code_version() or not task.output.folder.is_dir():
        raise KpcorpusError(
            "A worker has other versions of kpcorpus or its libraries, or does not see "
            f"{task.output.folder}. Give every worker the same environment and folder."
        )
    wanted = (stored for stored in task.segment.captures() if stored.source in task.separators)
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
        (stored, ordinal, reading)
        for stored in batch
        for ordinal, reading in enumerate(parse_capture(stored.capture, task.recipe))
    ]
    cleaned = [
        (stored, ordinal, clean_reading(reading, task.recipe, task.separators[stored.source]))
        for stored, ordinal, reading in parsed
    ]
    return [
        {"position": stored.position, "ordinal": ordinal}
        | _identity(reading, stored.capture)
        | _outcome(reading, stored.capture, candidates)
        for stored, ordinal, reading in cleaned
    ]


def _identity(reading: Reading, capture: Capture) -> _Line:
    record = reading.record or Record()
    # The address of a reply that holds records is not the address of any of them.
    is_part = reading.locator != capture.locator
    own_locator = reading.locator if is_part else None
    return {
        "locator": reading.locator if capture.harvested else None,
        "key": record.handle or record.identifier or record.url or own_locator,
        "url": record.url if is_part or capture.harvested else capture.url or record.url,
    }


def _outcome(reading: Reading, capture: Capture, file: BinaryIO) -> _Line:
    """Why the record is dropped, or else its fingerprints and its candidate's place in the file."""
    if reading.drop:
        return {"reason": reading.drop.reason, "detail": reading.drop.detail}
    record, cleaned = reading.record, reading.cleaned
    assert record is not None
    assert cleaned is not None
    words = [tokens(row.abstract) for row in cleaned.rows]
    candidate = make_candidate(record, cleaned, words, capture.captured_at)
    return {
        "start": file.tell(),
        "size": file.write(msgspec.msgpack.encode(candidate)),
        "subjects": sorted(set(map(label_fingerprint, candidate.subjects))),
        "rows": [
            {
                "language": row.language,
                "text": fingerprint(" ".join(own_words)),
                "keyphrases": [label_fingerprint(keyphrase.text) for keyphrase in row.keyphrases],
                "bands": minhash_bands(own_words),
            }
            for row, own_words in zip(cleaned.rows, words, strict=True)
        ],
    }
