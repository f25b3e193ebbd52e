"""The task that a worker runs on one segment."""

from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.documents import Cleaned
from kpcorpus.builders.pipeline.mapping.cache import INDEX_SCHEMA, MappedSegment, code_version
from kpcorpus.builders.pipeline.mapping.candidates import Reading, make_candidate, read_records
from kpcorpus.builders.pipeline.mapping.fingerprints import (
    fingerprint,
    label_fingerprint,
    minhash_bands,
)
from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import replacing_file
from kpcorpus.matching import tokens
from kpcorpus.recipes import Recipe
from kpcorpus.records import Capture, Record
from kpcorpus.store.segments import Segment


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
    index = []
    with replacing_file(task.output.candidates) as draft, draft.open("wb") as candidates:
        for stored in task.segment.captures():
            if stored.source not in task.separators:
                continue
            capture = stored.capture
            readings = read_records(capture, task.recipe, task.separators[stored.source])
            for ordinal, reading in enumerate(readings):
                line: dict[str, Any] = {"position": stored.position, "ordinal": ordinal}
                line |= _identity(reading, capture)
                if reading.drop:
                    line |= {"reason": reading.drop.reason, "detail": reading.drop.detail}
                elif reading.record and reading.cleaned:
                    line |= _store(reading.record, reading.cleaned, capture, candidates)
                index.append(line)
    with replacing_file(task.output.index) as draft, draft.open("wb") as file:
        pq.write_table(pa.Table.from_pylist(index, INDEX_SCHEMA), file, use_dictionary=False)


def _identity(reading: Reading, capture: Capture) -> dict[str, Any]:
    record = reading.record or Record()
    # The address of a reply that holds records is not the address of any of them.
    is_part = reading.locator != capture.locator
    own_locator = reading.locator if is_part else None
    return {
        "locator": reading.locator if capture.harvested else None,
        "key": record.handle or record.identifier or record.url or own_locator,
        "url": record.url if is_part or capture.harvested else capture.url or record.url,
    }


def _store(record: Record, cleaned: Cleaned, capture: Capture, file: BinaryIO) -> dict[str, Any]:
    """Append the candidate to the file, and give its place and fingerprints."""
    words = [tokens(row.abstract) for row in cleaned.rows]
    candidate = make_candidate(record, cleaned, words, capture.captured_at)
    return {
        "start": file.tell(),
        "size": file.write(msgspec.msgpack.encode(candidate)),
        "subjects": sorted(set(map(label_fingerprint, cleaned.keyphrases + cleaned.headings))),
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
