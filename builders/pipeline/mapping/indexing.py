"""The task that a worker runs on one segment."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.mapping.cache import INDEX_SCHEMA, MappedSegment, code_version
from kpcorpus.builders.pipeline.mapping.candidates import make_candidate
from kpcorpus.builders.pipeline.mapping.fingerprints import (
    fingerprint,
    label_fingerprint,
    minhash_bands,
)
from kpcorpus.builders.pipeline.mapping.readings import Reading, clean_reading, parse_capture
from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import replacing_file
from kpcorpus.matching import tokens
from kpcorpus.recipes import Recipe
from kpcorpus.records import Capture, Record
from kpcorpus.store.segments import Segment, StoredCapture

_BATCH_CAPTURES = 100
_Line = dict[str, Any]  # of the index


@dataclass(frozen=True)
class SegmentTask:
    segment: Segment
    recipe: Recipe
    separators: dict[str, str | None]  # for each source to read
    code_version: str
    output: MappedSegment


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
