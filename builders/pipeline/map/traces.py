"""A record's trace: fingerprints by which it is known again, and which hold none of its text.

They are taken before cleaning, which changes with releases and habits. Corpora keep them for good,
so the way that they are computed must never change.
"""

import html
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from kpcorpus.builders.pipeline.map.candidates import Outcome
from kpcorpus.text.fingerprints import (
    SHINGLE_WORDS,
    fingerprint,
    shingle_hashes,
    word_hashes,
)
from kpcorpus.text.matching import tokens

SAMPLE_SIZE = 32
TRACE_COLUMNS = {
    "place": pa.string(),  # what the source calls the record: its locator, or an id in its file
    "url": pa.string(),
    "doi": pa.string(),
    "date": pa.string(),
    "has_subjects": pa.bool_(),
    "split": pa.string(),
    "is_sure": pa.bool_(),
    "content": pa.uint64(),  # of all that was read, but for the parameters of its address
    "title": pa.uint64(),
    "text": pa.uint64(),  # of its abstracts together, by which 0.1.0 ordered namesakes too
    "sample": pa.list_(pa.uint64()),  # the lowest hashes of that text's shingles
}

_ENTITY = re.compile(r"&#?\w{1,32};")
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_PARAMETERS = re.compile(r"[?;].*|/\(S\(\w+\)\)")


def trace_of(outcome: Outcome, url: str | None) -> dict[str, Any]:
    record = outcome.as_far_as_known
    words = words_of(text.value for text in record.descriptions if text.role != "note")
    title = words_of(text.value for text in record.titles[:1])
    steady = replace(record, url=_PARAMETERS.sub("", record.url or ""), revision=None)
    content = steady, _PARAMETERS.sub("", url or ""), outcome.drop and outcome.drop.reason
    return {
        "place": record.revision.of if record.revision else outcome.locator,
        "url": url,
        "doi": record.doi,
        "date": record.date,
        "split": record.split,
        "is_sure": not record.revision or record.revision.is_sure,
        "has_subjects": bool(record.subjects),
        "content": fingerprint(msgspec.json.encode(content)),
        "title": fingerprint(title) if title else None,
        "text": fingerprint(words) if words else None,
        "sample": shingle_sample(words),
    }


def words_of(texts: Iterable[str]) -> str:
    """The same words, joined by spaces, whatever markup and accents' encoding a platform gives."""
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), " ".join(texts))
    return " ".join(tokens(unicodedata.normalize("NFKC", _TAG.sub(" ", unescaped))))


def shingle_sample(words: str) -> list[int]:
    """Two texts have about that share of their samples in common which they have of the longer."""
    if len(hashes := word_hashes(words)) < SHINGLE_WORDS:
        return []
    lowest = np.sort(shingle_hashes(hashes))[: 2 * SAMPLE_SIZE]
    return list(dict.fromkeys(lowest.tolist()))[:SAMPLE_SIZE]
