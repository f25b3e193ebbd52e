"""`export`: DATA's rows go into files in the format of another tool."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import regex

from kpcorpus.builders.pipeline.workers import seldom_collecting
from kpcorpus.builders.sharing.statistics import prmu_classes
from kpcorpus.corpus import SETTINGS_FILE, check_output
from kpcorpus.dataset.data_files import json_line
from kpcorpus.dataset.examples import Example, language_option
from kpcorpus.dataset.reader import locate, stream_data
from kpcorpus.dataset.schema import FORMAT_VERSION, SCHEMA, STATS_FILE, columns_of
from kpcorpus.dataset.spans import Span, occurrences, word_spans
from kpcorpus.errors import KpcorpusError, UsageError, unknown_choice
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress

_BATCH_ROWS = 256  # so that a batch stays in the processor's cache
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SCHEMAS = [
    pa.schema({column.name: column.type for column in columns_of(version)})
    for version in range(2, FORMAT_VERSION + 1)
]
# JSON allows these within a string, but `splitlines` would cut it there.
_LINE_BREAKS = {each.encode(): f"\\u{ord(each):04x}".encode() for each in "\x85\u2028\u2029"}
# The first column is pandas' row number. `id` is ours, and lets scores be matched to rows.
_PAPYRUS_COLUMNS = ("", "title", "sentences", "label", "language", "index", "id")
_PAPYRUS_SEPARATOR = re.compile(r" +,(?= |$)")
_KPEVAL_SEPARATOR = re.compile(";")
_KPEVAL_WORD = regex.compile(r"\w+(?:[-‐'’./&]\w+)*|\S")
_HANDLE = re.compile(r"[^:]+:[\d.]+/(\d+)")


@dataclass(frozen=True)
class ExportedFile:
    path: Path
    splits: tuple[str, ...]  # none if DATA is a single file
    rows: int
    altered_keyphrases: int  # those that held the format's separator, which became a comma


@dataclass(frozen=True)
class ExportResult:
    format: str
    config: str | None
    files: tuple[ExportedFile, ...]


class Format(NamedTuple):
    line: Callable[[Example, int], str]  # of an example and its number
    suffix: str = ".jsonl"
    header: str = ""
    separator: re.Pattern[str] | None = None  # which no keyphrase can hold


def export(
    data: str | Path,
    *,
    format: str,
    out: str | Path,
    config: str | None = None,
    split: str | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
) -> ExportResult:
    """Write one config of DATA as `jsonl`, `kptimes`, `papyrus-tsv`, `kpeval` or `bio`.

    Every split is written, or `split` alone. If `out` has an extension it is one file, and
    otherwise a folder that gets a file for each split. `language` is for rows that state none.
    """
    if format not in FORMATS:
        raise unknown_choice("format", format, FORMATS)
    language_option(language)
    location = locate(data, config)
    if split and location.splits and split not in location.splits:
        raise unknown_choice("split", split, location.splits)
    splits = (split,) if split and location.splits else location.splits
    is_built = any((Path(data) / name).is_file() for name in (SETTINGS_FILE, STATS_FILE))

    def batches(split: str) -> Iterator[list[Any]]:
        # A built dataset needs none of the reader's checks, and reads three times as fast without.
        shards = list(location.files(split)) if is_built else []
        if shards and all(map(_has_our_columns, shards)):
            for shard in shards:
                yield from _built_rows(shard)
        else:
            examples = stream_data(data, config=config, split=split, language=language)
            yield from iter(lambda: list(islice(examples, _BATCH_ROWS)), [])

    files = []
    for path, held in _destinations(Path(data), Path(out), splits, FORMATS[format]).items():
        rows = (batch for one in held or [""] for batch in batches(one))
        files.append(ExportedFile(path, held, *_write(path, FORMATS[format], rows, progress)))
    return ExportResult(format, location.config, tuple(files))


def _destinations(
    data: Path, out: Path, splits: Sequence[str], format: Format
) -> dict[Path, tuple[str, ...]]:
    if out.suffix[1:2].isalpha() and not out.is_dir():
        destinations = {out: tuple(splits)}
    elif splits:
        destinations = {out / f"{split}{format.suffix}": (split,) for split in splits}
    else:
        destinations = {out / f"{data.name.partition('.')[0]}{format.suffix}": ()}
    for path in destinations:
        if path.suffix.lower() in (".parquet", ".csv", ".gz", ".xz", ".bz2", ".zip"):
            raise UsageError(f"This format is plain text. End --out in {format.suffix}.")
        # Of a corpus only the dataset is read, so a file beside it is welcome.
        if path.resolve().is_relative_to(data.resolve()) and not (data / SETTINGS_FILE).is_file():
            raise UsageError(f"{path} is among the files being read. Choose another --out.")
        check_output(path, "export", [data])
    return destinations


@seldom_collecting()
def _write(
    path: Path, format: Format, batches: Iterable[list[Any]], progress: Progress
) -> tuple[int, int]:
    """Write examples or built rows. Count them, and the keyphrases that held the separator."""
    rows = altered = 0
    with replacing_output(path, "export") as draft, draft.open("wb") as file:
        file.write(format.header.encode())
        for batch in batches:
            is_built = not isinstance(batch[0], Example)
            if is_built and format is FORMATS["jsonl"]:
                file.write(_json_lines(batch))
            else:
                for number, example in enumerate(map(_example, batch) if is_built else batch, rows):
                    file.write(format.line(example, number).encode())
                    if separator := format.separator:
                        altered += sum(bool(separator.search(one)) for one in example.keyphrases)
            rows += len(batch)
            progress.update(f"Writing {path.name}", rows, None)
    return rows, altered


def _has_our_columns(shard: Path) -> bool:
    try:
        return any(map(pq.read_schema(shard).equals, _SCHEMAS))
    except (pa.ArrowException, OSError):
        return False


def _built_rows(shard: Path) -> Iterator[list[Any]]:
    """Read a shard in batches of rows, each a struct with the shard's columns."""
    try:
        with pq.ParquetFile(shard) as file, ThreadPoolExecutor(1) as reader:
            row = msgspec.defstruct("Row", file.schema_arrow.names, gc=False)
            batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
            ahead = reader.submit(next, batches, None)  # Arrow decompresses without the GIL
            while (batch := ahead.result()) is not None:
                ahead = reader.submit(next, batches, None)
                columns = {name: _values(batch[name]) for name in batch.schema.names}
                columns["title"] = [title or "" for title in columns["title"]]
                yield list(map(row, *columns.values()))
    except (pa.ArrowException, OSError):
        raise KpcorpusError(f"{shard} is damaged. Build the dataset again.") from None


def _values(column: pa.Array) -> list[Any]:
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()  # type: ignore[no-any-return]
    # Arrow would import pandas to make them.
    times = column.view(pa.int64()).to_pylist()
    return [None if each is None else _EPOCH + timedelta(milliseconds=each) for each in times]


def _example(row: Any) -> Example:
    """Give a built row's example, with the columns that the other tools' formats have."""
    return Example(
        *(row.id, row.title, row.abstract, tuple(row.keyphrases), tuple(map(tuple, row.variants))),
        *(row.language, tuple(row.keyphrase_languages)),
        document=row.document,
        url=row.url,
        date=row.date,
        authors=tuple(row.authors),
        categories=tuple(row.categories),
        headline=row.headline,
        prmu=tuple(row.prmu),
    )


def _json_lines(rows: list[Any]) -> bytes:
    lines = msgspec.json.Encoder().encode_lines(rows)
    # Quicker than a search for each line break: they begin with C2 or E2, and end in 85, A8 or A9.
    data = np.frombuffer(lines, np.uint8)
    starts = np.flatnonzero((data[:-2] | 0x20) == 0xE2)
    if np.any((data[starts + 1] == 0x85) | ((data[starts + 2] | 1) == 0xA9)):
        for character, escape in _LINE_BREAKS.items():
            lines = lines.replace(character, escape)
    return lines


def _our_line(example: Example, _: int) -> str:
    row = {column: getattr(example, column, None) for column in SCHEMA.names}
    row |= {name: value for name, value in example.other_columns.items() if name in row}
    if example.language_assumed:
        row |= {"language": None, "keyphrase_languages": None}
    return json_line(row | {"prmu": prmu_classes(example)})


def _kptimes_line(example: Example, _: int) -> str:
    return json_line(
        {
            "id": example.id,
            "title": example.title,
            "headline": example.headline or "",
            "abstract": example.abstract,
            "keyword": example.variants,
            "date": (example.date or "").replace("-", "/"),
            "categories": example.categories,
            "author": "; ".join(example.authors),
            "url": example.url or "",
            # KPTimes has no such field, and a reader would take every row for English.
            "language": None if example.language_assumed else example.language,
        }
    )


def _papyrus_line(example: Example, number: int) -> str:
    label = " , ".join(_PAPYRUS_SEPARATOR.sub(",", phrase) for phrase in example.keyphrases)
    language = "" if example.language_assumed else example.language
    handle = _HANDLE.fullmatch(example.document or "")
    index = handle[1] if handle else example.document or example.id
    return _tsv((number, example.title, example.abstract, label, language, index, example.id))


def _kpeval_line(example: Example, _: int) -> str:
    """Write a row with spaces around its punctuation, since KPEval cuts text at spaces alone.

    Keyphrases stay as written, since that is how a model's predictions will come.
    """
    title, abstract = (
        " ".join(_KPEVAL_WORD.findall(text)) for text in (example.title, example.abstract)
    )
    target = " ; ".join(_KPEVAL_SEPARATOR.sub(",", phrase) for phrase in example.keyphrases)
    source = f"{title} [sep] {abstract}"
    return json_line({"id": example.id, "source": source, "target": target, "predictions": ""})


def _bio_line(example: Example, _: int) -> str:
    tagged = [
        pair for text in (example.title, example.abstract) for pair in _tagged_words(text, example)
    ]
    classes = list(zip(example.keyphrases, prmu_classes(example), strict=True))
    return json_line(
        {
            "id": example.id,
            "document": [word for word, _ in tagged],
            "doc_bio_tags": [tag for _, tag in tagged],
            "extractive_keyphrases": [phrase for phrase, prmu in classes if prmu == "P"],
            "abstractive_keyphrases": [phrase for phrase, prmu in classes if prmu != "P"],
        }
    )


def _tagged_words(text: str, example: Example) -> Iterator[tuple[str, str]]:
    """Tag each word and sign: `B` begins a keyphrase, `I` is inside one and `O` is outside.

    In `joined`, a few tags differ from `prmu`, which stems each abstract in its own language,
    where these use the keyphrase's.
    """
    tags: dict[int, str] = {}
    for start, end in occurrences(text, example):
        tags |= dict.fromkeys(range(start, end), "I") | {start: "B"}
    place = 0
    for start, end in (*word_spans(text), Span(len(text), len(text))):
        signs = (at for at in range(place, start) if not text[at].isspace())
        yield from ((text[at], tags.get(at, "O")) for at in signs)
        if end > start:
            yield text[start:end], tags.get(start, "O")
        place = end


def _tsv(cells: Iterable[object]) -> str:
    # Written with its own line ending, so that the writer quotes both kinds in a cell.
    line = io.StringIO()
    csv.writer(line, dialect="excel-tab").writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


FORMATS = {
    "jsonl": Format(_our_line),
    "kptimes": Format(_kptimes_line),
    "papyrus-tsv": Format(_papyrus_line, ".tsv", _tsv(_PAPYRUS_COLUMNS), _PAPYRUS_SEPARATOR),
    "kpeval": Format(_kpeval_line, separator=_KPEVAL_SEPARATOR),
    "bio": Format(_bio_line),
}
