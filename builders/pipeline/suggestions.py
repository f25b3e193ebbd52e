"""Suggestions: what `suggest` proposed for a record is no author's keyphrase when it comes back.

The corpus keeps fingerprints of every suggestion. Those in a file for DSpace also carry a mark in
their language tag, by which any other corpus knows them.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.cache import digest_of
from kpcorpus.builders.pipeline.filters import RowFilter
from kpcorpus.builders.pipeline.rows import Candidate, Rows
from kpcorpus.builders.pipeline.workspace import Workspace, table_of
from kpcorpus.corpus import Corpus
from kpcorpus.outputs import replacing_file
from kpcorpus.records import Reason, Subject
from kpcorpus.store.withdrawals import is_withdrawing
from kpcorpus.text.characters import unaccented
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.traces import words_of

SUGGESTION_RULE = "suggestion"
LANGUAGE_MARK = "-x-kpcorpus-"  # BCP 47 keeps what follows `x` for private use
MODEL_CACHE = "suggest"  # a folder of the cache

_FOLDER = "suggested"  # in raw/, with a file for each run, so that writing needs no lock
_STORED = pa.schema({"key": pa.uint64(), "phrase": pa.uint64(), "is_accepted": pa.bool_()})
_MAY_SEPARATE = re.compile(r"[^\w\s'’-]|\s-|--")
_MOST_PARTS = 8
_BY_COUNT = [Reason.NO_KEYPHRASES, Reason.TOO_FEW_KEYPHRASES, Reason.TOO_MANY_KEYPHRASES]
# A database's copy of the text has keywords from the paper itself, which a model may have foreseen.
_RETURNED = """
    WITH keys AS (
        SELECT slot, records.source,
            unnest([hash_of(document), if(database IS NULL, text, NULL)]) AS key
        FROM records JOIN cleaned USING (slot) JOIN (SELECT slot, text FROM parsed) USING (slot)
        WHERE first_text NOT NULL AND (records.reason IS NULL OR records.reason IN $by_count)
    )
    SELECT slot, source, list(phrase), coalesce(list(phrase) FILTER (is_accepted), [])
    FROM keys JOIN suggested USING (key) GROUP BY ALL ORDER BY slot
"""


class Suggested(NamedTuple):
    keys: tuple[int, ...]  # hashes of the record's name and text
    phrase: str


def is_suggestion(subject: Subject) -> bool:
    return LANGUAGE_MARK in (subject.language or "").lower().replace("_", "-")


def phrase_fingerprint(phrase: str) -> int:
    """The same whatever the case, accents and punctuation. Corpora store it."""
    return fingerprint(unaccented(words_of([phrase])))


def remember_suggestions(corpus: Corpus, found: Iterable[Suggested], *, accepted: bool) -> None:
    pairs = {(key, each) for one in found for each in _forms(one.phrase) for key in one.keys}
    if lines := [(*pair, accepted) for pair in sorted(pairs)]:
        (corpus.raw / _FOLDER).mkdir(exist_ok=True)
        path = corpus.raw / _FOLDER / f"{digest_of(lines)}.parquet"
        if not path.exists():
            with replacing_file(path) as draft, draft.open("wb") as file:
                pq.write_table(table_of(lines, _STORED), file)


def remove_suggestions(work: Workspace, rows: Rows) -> frozenset[int]:
    """Take the remembered suggestions out of the rows, and give the slots of those that had any."""
    if not (files := sorted(work.corpus.raw.glob(f"{_FOLDER}/*.parquet"))):
        return frozenset()
    work.view_files("suggested", _STORED, files)
    returned = list(work.query(_RETURNED, by_count=_BY_COUNT))
    candidates, revised = rows.candidates([slot for slot, *_ in returned]), []
    filters = {source.name: RowFilter.of(work.settings, source) for source in work.settings.sources}
    drops = []
    for slot, source, offered, accepted in returned:
        left = _without(candidates[slot], set(offered), set(accepted))
        if left.rows != candidates[slot].rows:
            revised.append(left._replace(reasons=list(map(filters[source], left.rows))))
            drop = filters[source].drop_for_counts(left.rows)
            drops.append({"slot": slot, "reason": drop and drop.reason.value})
    rows.revise(revised)
    if drops:
        work.execute(
            """UPDATE records SET reason = drops.reason,
                   detail = if(drops.reason IS NULL, NULL, 'without what `suggest` gave it')
               FROM (SELECT unnest($drops::STRUCT(slot BIGINT, reason TEXT)[], recursive := true))
                   drops
               WHERE records.slot = drops.slot""",
            drops=drops,
        )
    return frozenset(one.slot for one in revised)


def erase_cached_model(corpus: Corpus) -> None:
    """During a withdrawal, delete the model that `suggest` trained: it has the rows' phrases."""
    if is_withdrawing(corpus.raw):
        shutil.rmtree(corpus.cache / MODEL_CACHE, ignore_errors=True)


def _forms(phrase: str) -> Iterator[int]:
    """Fingerprints of the phrase, and of the parts that cleaning may split it into."""
    parts = [part for part in _MAY_SEPARATE.split(phrase) if part.strip()][:_MOST_PARTS]
    yield phrase_fingerprint(phrase)
    for start, end in combinations(range(len(parts) + 1), 2):
        yield phrase_fingerprint(" ".join(parts[start:end]))


def _without(candidate: Candidate, offered: set[int], accepted: set[int]) -> Candidate:
    """Remove the accepted suggestions, and the others too if the record has nothing else.

    Those were most likely typed in from the sheet. Among other keyphrases they are good guesses.
    """
    own = {phrase_fingerprint(one.text) for row in candidate.rows for one in row.keyphrases}
    kept = set() if own <= offered else own - accepted
    rows = [
        replace(
            row, keyphrases=tuple(k for k in row.keyphrases if phrase_fingerprint(k.text) in kept)
        )
        for row in candidate.rows
    ]
    return candidate._replace(rows=rows)
