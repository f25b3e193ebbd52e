"""A document's rows as Arrow lines, which go from the cache to the shards as they are."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa

from kpcorpus.builders.cleaning.documents import Keyphrase, Row
from kpcorpus.builders.pipeline.cache import parquet_of, read_slots
from kpcorpus.builders.pipeline.workspace import Workspace, table_of
from kpcorpus.config.recipes import Recipe
from kpcorpus.dataset.schema import RECORD_COLUMNS, SCHEMA, SEVERAL_LANGUAGES
from kpcorpus.text.copies import search_keys
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.presence import (
    TALLIES,
    Absence,
    SearchedText,
    prmu_class,
    searched_texts,
    tally_of,
)

_CONTENT = ("language", "title", "abstract", "title_language", "variants", "keyphrase_languages",
            "keyphrases", "prmu")  # fmt: skip
# What the later steps decide by, which is in the table `rows`.
_FACTS = {
    "slot": pa.int64(),
    "place": pa.int16(),  # in the document; null for the row that joins several
    "reason": pa.string(),  # why it is removed
    "is_joined": pa.bool_(),  # it is the document's row in `joined`, which has the next two
    "sha256": pa.binary(),  # of the document, as in the URL lists
    "size": pa.int32(),  # of the document, in bytes
    "text": pa.uint64(),  # a fingerprint of the abstract's words
    "titled_text": pa.uint64(),  # of those and the title's
    "shingles": pa.int32(),  # about how many `keys` are drawn from
}
_TALLIES = {f"n_{name}": pa.int32() for name in TALLIES}
ROWS = pa.schema(
    _FACTS
    | {"keys": pa.list_(pa.uint32())}  # by which its copies are looked for
    | _TALLIES
    | {name: SCHEMA.field(name).type for name in (*_CONTENT, *RECORD_COLUMNS)}
)
_IN_TABLE = ", ".join(["language", *_FACTS, *_TALLIES])

Line = tuple[object, ...]  # of `ROWS`


class Candidate(NamedTuple):
    """A cleaned record, which may still be dropped."""

    slot: int
    rows: Sequence[Row]
    reasons: Sequence[str | None]  # why each row is removed
    metadata: Sequence[Any]  # the values of `RECORD_COLUMNS`


class _Content(NamedTuple):
    """The columns that `_CONTENT` names, but for the last two, and what they are counted from."""

    language: str
    title: str
    abstract: str
    title_language: str | None
    variants: list[tuple[str, ...]]
    keyphrase_languages: list[str]
    absences: list[Absence]  # what the text lacks of each keyphrase
    words: int

    @property
    def columns(self) -> Line:
        """The columns of `ROWS` from the tallies to `prmu`."""
        tallies = tally_of(self.words, self.variants, self.absences)
        keyphrases = [forms[0] for forms in self.variants]
        return *tallies, *self[:6], keyphrases, list(map(prmu_class, self.absences))


def lines_of(candidates: Sequence[Candidate], recipe: Recipe) -> list[list[Line]]:
    """Give each candidate a line for each row, and one that joins those that stay if several do."""
    rows = [row for one in candidates for row in one.rows]
    titled = [(row.language, row.title, row.abstract) for row in rows]
    texts = searched_texts(titled, frozen=recipe.follows_paper)
    found = zip(texts, [*map(_content, rows, texts)], [*map(_hashes, texts)], strict=True)
    return [list(_lines(one, [*islice(found, len(one.rows))], recipe)) for one in candidates]


def _lines(
    candidate: Candidate, found: list[tuple[SearchedText, _Content, Line]], recipe: Recipe
) -> Iterator[Line]:
    slot, _, reasons, metadata = candidate
    staying = {text: own for (text, own, _), why in zip(found, reasons, strict=True) if not why}
    # docs/dataset.md gives this form, so that anyone can check a document against a URL list.
    document = msgspec.json.encode(
        [(own.language, own.title, own.abstract, own.variants) for own in staying.values()]
    )
    whole = True, hashlib.sha256(document).digest(), len(document)
    for place, (text, own, hashes) in enumerate(found):
        in_joined = whole if staying.keys() == {text} else (False, None, None)
        yield slot, place, reasons[place], *in_joined, *hashes, *own.columns, *metadata
    if len(staying) > 1:
        joined = _joined(staying, recipe.keeps_repeats)
        yield slot, None, None, *whole, None, None, None, None, *joined.columns, *metadata


def _hashes(text: SearchedText) -> Line:
    """Fingerprint a text without and with its title, and give its shingles' count and keys."""
    # A title that many texts share would propose them all as copies, so only a long one counts.
    in_title = len(text.title_words.split())
    hashes = text.word_hashes[in_title if 3 * in_title < len(text.word_hashes) else 0 :]
    own = fingerprint(text.words)
    return own, fingerprint(f"{text.title_words} {own}"), len(hashes), search_keys(hashes)


def _content(row: Row, text: SearchedText) -> _Content:
    variants = [(keyphrase.text, *keyphrase.variants) for keyphrase in row.keyphrases]
    return _Content(
        *(row.language, row.title, row.abstract, row.title_language),
        variants,
        keyphrase_languages=[row.language] * len(variants),
        absences=list(map(text.absence, variants)),
        words=len(row.abstract.split()),
    )


def _joined(parts: dict[SearchedText, _Content], keeps_repeats: bool) -> _Content:
    titles = {part.title: part.title_language for part in parts.values() if part.title}
    in_titles = set(titles.values())
    joined = _Content(
        SEVERAL_LANGUAGES,
        " / ".join(titles),
        " ".join(part.abstract for part in parts.values()),
        SEVERAL_LANGUAGES if len(in_titles) > 1 else next(iter(in_titles), None),
        *([], [], []),
        sum(part.words for part in parts.values()),
    )
    seen = set()
    for text, part in parts.items():
        for forms, absence in zip(part.variants, part.absences, strict=True):
            if (folded := forms[0].casefold()) not in seen or keeps_repeats:
                seen.add(folded)
                for other in parts:
                    if absence and other is not text:
                        absence &= other.absence(forms)
                joined.variants.append(forms)
                joined.keyphrase_languages.append(part.language)
                joined.absences.append(absence)
    return joined


class Rows:
    """The files that hold every candidate's rows, and the table `rows` with their facts.

    A row's `file` is the number of its segment, or below 0 if this build has revised its candidate.
    """

    def __init__(self, work: Workspace, files: dict[int, Path]) -> None:
        self.files, self._work, self._revised = files, work, dict[int, int]()
        work.view_files("cached_rows", ROWS, files.values())
        work.execute(
            f"""CREATE TABLE rows AS SELECT slot >> 32 AS file, {_IN_TABLE} FROM cached_rows;
                CREATE VIEW documents AS SELECT records.*, file, sha256, size
                    FROM records JOIN rows USING (slot) WHERE is_joined AND records.reason IS NULL;
                CREATE VIEW staying_rows AS SELECT rows.*, id, document, split, is_given_test
                    FROM rows JOIN records USING (slot)
                    WHERE rows.reason IS NULL AND records.reason IS NULL"""
        )

    def read(
        self, slots: Iterable[int], columns: Sequence[str], *, revised: bool = True
    ) -> Iterator[dict[str, Any]]:
        """Read the rows in some slots, `revised` or as cached, but none that joins others."""
        by_file = defaultdict(list)
        for slot in slots:
            by_file[self._revised.get(slot, slot >> 32) if revised else slot >> 32].append(slot)

        def read(file: int) -> pa.Table:
            own = pa.array(by_file[file], pa.int64())
            return read_slots(self.files[file], own, ("place", *columns))

        count, files = self._work.workers.count, iter(by_file)
        with ThreadPoolExecutor(count) as readers:  # Arrow decompresses without the GIL
            while some := list(islice(files, 4 * count)):
                for table in readers.map(read, some):
                    yield from (line for line in table.to_pylist() if line["place"] is not None)

    def candidates(self, slots: Iterable[int]) -> dict[int, Candidate]:
        """Read the candidates in some slots, as they now are. A record without rows is none."""
        lines = self.read(slots, ("reason", *_CONTENT, *RECORD_COLUMNS))
        return {slot: _candidate(slot, [*own]) for slot, own in groupby(lines, itemgetter("slot"))}

    def revise(self, candidates: Iterable[Candidate]) -> None:
        """Put edited candidates in place of the cached ones, for this build."""
        work, file, edited = self._work, -len(self.files), list(candidates)
        if lines := [line for own in lines_of(edited, work.recipe) for line in own]:
            self.files[file] = work.scratch / f"revised{file}.parquet"
            self.files[file].write_bytes(parquet_of(table_of(lines, ROWS)))
            self._revised |= {one.slot: file for one in edited}
            work.view_files("revised_rows", ROWS, [self.files[file]])
            work.execute(
                f"""DELETE FROM rows WHERE slot IN (SELECT slot FROM revised_rows);
                    INSERT INTO rows SELECT {file}, {_IN_TABLE} FROM revised_rows"""
            )

    def remove(self, rows: Iterable[tuple[int, int]], reason: str) -> None:
        """Remove rows, each given by its slot and place."""
        gone = set(rows)
        self.revise(
            one._replace(
                reasons=[reason if (slot, n) in gone else own for n, own in enumerate(one.reasons)]
            )
            for slot, one in self.candidates({slot for slot, _ in gone}).items()
        )


def _candidate(slot: int, lines: list[dict[str, Any]]) -> Candidate:
    rows = []
    for line in lines:
        keyphrases = tuple(Keyphrase(forms[0], tuple(forms[1:])) for forms in line["variants"])
        texts = line["language"], line["title"], line["abstract"]
        rows.append(Row(*texts, keyphrases, line["title_language"]))
    metadata = [lines[0][name] for name in RECORD_COLUMNS]
    return Candidate(slot, rows, [line["reason"] for line in lines], metadata)
