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
from zlib import crc32

import msgspec
import numpy as np
import pyarrow as pa

from kpcorpus.builders.pipeline.candidates import Outcome
from kpcorpus.text.fingerprints import SHINGLE_WORDS, fingerprint
from kpcorpus.text.matching import tokens

SAMPLE_SIZE = 32
TRACE_COLUMNS = {
    "place": pa.string(),  # what the source calls the record: its locator, or an id in its file
    "url": pa.string(),
    "doi": pa.string(),
    "date": pa.string(),
    "has_subjects": pa.bool_(),
    "content": pa.uint64(),  # of all that was read, but for the parameters of its address
    "title": pa.uint64(),
    "text": pa.uint64(),  # of its abstracts together; null if it has none
    "sample": pa.list_(pa.uint64()),  # the lowest hashes of that text's shingles
}

_ENTITY = re.compile(r"&#?\w{1,32};")
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_PARAMETERS = re.compile(r"[?;].*|/\(S\(\w+\)\)")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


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
        "has_subjects": bool(record.subjects),
        "content": fingerprint(msgspec.json.encode(content).decode()),
        "title": fingerprint(" ".join(title)) if title else None,
        "text": fingerprint(" ".join(words)) if words else None,
        "sample": shingle_sample(words),
    }


def words_of(texts: Iterable[str]) -> list[str]:
    """The same words whatever markup and encoding of accents a platform gives them."""
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), " ".join(texts))
    return tokens(unicodedata.normalize("NFKC", _TAG.sub(" ", unescaped)))


def shingle_sample(words: list[str]) -> list[int]:
    """Two texts have about that share of their samples in common which they have of the longer."""
    shingles = len(words) - SHINGLE_WORDS + 1
    if shingles < 1:
        return []
    of_words = np.fromiter(map(crc32, map(str.encode, words)), np.uint64, len(words))
    hashes = np.zeros(shingles, np.uint64)
    for offset in range(SHINGLE_WORDS):
        hashes = (hashes ^ (hashes >> 29) ^ of_words[offset : offset + shingles]) * _MIXER
    return sorted(set(np.sort(hashes)[: 4 * SAMPLE_SIZE].tolist()))[:SAMPLE_SIZE]
