"""What `suggest` has proposed for records, so that a build takes none for an author's keyphrase.

The corpus keeps fingerprints of every suggestion. Those in a file for DSpace also carry a mark in
their language tag, by which any other corpus knows them.
"""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.corpus import Corpus
from kpcorpus.outputs import replacing_file
from kpcorpus.records import Subject
from kpcorpus.store.withdrawals import is_withdrawing
from kpcorpus.text.characters import unaccented
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.traces import words_of

SUGGESTION_RULE = "suggestion"
LANGUAGE_MARK = "-x-kpcorpus-"  # BCP 47 keeps what follows `x` for private use
MODEL_CACHE = "suggest"  # a folder of the cache

_FOLDER = "suggested"  # in raw/, with a file for each run, so that writing needs no lock
SCHEMA = pa.schema({"key": pa.uint64(), "phrase": pa.uint64(), "is_accepted": pa.bool_()})
_MAY_SEPARATE = re.compile(r"[^\w\s'’-]|\s-|--")
_MOST_PARTS = 8


class Suggested(NamedTuple):
    keys: tuple[int, ...]  # hashes of the record's name and text
    phrase: str


def is_suggestion(subject: Subject) -> bool:
    return LANGUAGE_MARK in (subject.language or "").lower().replace("_", "-")


def phrase_fingerprint(phrase: str) -> int:
    """Hash a phrase whatever its case, accents and punctuation. Corpora store the result."""
    return fingerprint(unaccented(words_of([phrase])))


def remember_suggestions(corpus: Corpus, found: Iterable[Suggested], *, accepted: bool) -> None:
    pairs = {(key, each) for one in found for each in _forms(one.phrase) for key in one.keys}
    if lines := [(*pair, accepted) for pair in sorted(pairs)]:
        (corpus.raw / _FOLDER).mkdir(exist_ok=True)
        path = (
            corpus.raw
            / _FOLDER
            / f"{hashlib.sha256(repr(lines).encode()).hexdigest()[:32]}.parquet"
        )
        if not path.exists():
            with replacing_file(path) as draft, draft.open("wb") as file:
                pq.write_table(pa.table(list(zip(*lines, strict=True)), schema=SCHEMA), file)


def suggestion_files(raw: Path) -> list[Path]:
    return sorted(raw.glob(f"{_FOLDER}/*.parquet"))


def erase_cached_model(corpus: Corpus) -> None:
    """During a withdrawal, delete the model that `suggest` trained: it has the rows' phrases."""
    if is_withdrawing(corpus.raw):
        shutil.rmtree(corpus.cache / MODEL_CACHE, ignore_errors=True)


def _forms(phrase: str) -> Iterator[int]:
    """Fingerprint the phrase, and the parts that cleaning may split it into."""
    parts = [part for part in _MAY_SEPARATE.split(phrase) if part.strip()][:_MOST_PARTS]
    yield phrase_fingerprint(phrase)
    for start, end in combinations(range(len(parts) + 1), 2):
        yield phrase_fingerprint(" ".join(parts[start:end]))
