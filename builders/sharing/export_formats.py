"""How each format of `export` writes a row."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import regex

from kpcorpus.builders.sharing.statistics import prmu_classes
from kpcorpus.dataset.data_files import json_line
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SCHEMA
from kpcorpus.dataset.spans import Span, occurrences, word_spans

# The first column is pandas' row number. `id` is ours, and lets scores be matched to rows.
_PAPYRUS_COLUMNS = ("", "title", "sentences", "label", "language", "index", "id")
_PAPYRUS_SEPARATOR = re.compile(r" +,(?= |$)")
_KPEVAL_SEPARATOR = re.compile(";")
_KPEVAL_WORD = regex.compile(r"\w+(?:[-‐'’./&]\w+)*|\S")
_HANDLE = re.compile(r"[^:]+:[\d.]+/(\d+)")


class Format(NamedTuple):
    line: Callable[[Example, int], str]  # of an example and its number
    suffix: str = ".jsonl"
    header: str = ""
    separator: re.Pattern[str] | None = None  # which no keyphrase can hold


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
