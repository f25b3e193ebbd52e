"""Keyphrase datasets that have their texts in one file, or folder, and their keyphrases in another.

Either may come first in an archive, so both wait on disk until the source's last file is read.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from kpcorpus.config.sources import Columns
from kpcorpus.crawlers.files.containers import File, SavedFile, side_of
from kpcorpus.crawlers.files.streams import READ_ERRORS, Broken, Export, Found, PairedFile, Whole
from kpcorpus.exports.citations import Citation, Citations
from kpcorpus.exports.rows import untokenised
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture
from kpcorpus.tables.rows import BadRow, Line, TableError, fault, numbered_lines
from kpcorpus.text.decoding import text_stream

Contents = Iterator[tuple[SavedFile, Whole]]

# Krapivin marks the title, abstract and body. Inspec has the title first, and wraps it by tabs.
_MARKED_PARTS = re.compile(r"\s*--T\n(.*?)\n--A\n(.*?)(?:\n--B\n|\Z)", re.DOTALL)
_TITLE_FIRST = re.compile(r"(.*?)\n(?!\t)(.*)", re.DOTALL)


class _WaitingFile(NamedTuple):
    file: SavedFile
    half: PairedFile
    path: Path


def paired(contents: Iterator[tuple[SavedFile, Found]], columns: Columns) -> Contents:
    """Join the files of each paired dataset into one export. One with no partner is read alone."""
    datasets: defaultdict[str, list[_WaitingFile]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        for number, (file, found) in enumerate(contents):
            if isinstance(half := _as_paired(found), PairedFile):
                try:
                    with (path := Path(folder, str(number))).open("wb") as copy:
                        shutil.copyfileobj(half.content, copy)
                except READ_ERRORS as error:
                    damage = f"damaged or cut short: {error}"
                    yield file, Broken(half.locator, damage, f"{half.side.dataset}/")
                else:
                    held = _WaitingFile(file, replace(half, content=BytesIO()), path)
                    datasets[half.side.dataset].append(held)
            else:
                yield file, half
        for name, halves in datasets.items():
            yield from _dataset(name, halves, columns)


def _as_paired(found: Found) -> Found:
    """Take a .txt file that is nothing else for a text, which may have a .key file beside it."""
    if isinstance(found, Capture) and not found.url and (side := side_of(found.locator, True)):
        return PairedFile(found.locator, found.captured_at, side, BytesIO(found.body))
    return found


def _dataset(name: str, halves: list[_WaitingFile], columns: Columns) -> Contents:
    texts = {one.half.side.document: one for one in halves if one.half.side.is_text}
    keys = {one.half.side.document: one for one in halves if not one.half.side.is_text}
    used = {one.path for one in (*texts.values(), *keys.values())}
    if texts.keys() & keys.keys():
        citations = _lines(texts[""], keys[""]) if "" in texts else _documents(texts, keys)
        yield halves[0].file, Export(name, max(one.half.modified for one in halves), citations)
        halves = [one for one in halves if one.path not in used]
    for file, half, path in halves:
        alone = File.at(half.locator, half.modified.timestamp(), columns=columns)
        with path.open("rb") as stream:
            yield file, alone.export_or_capture(b"", stream)


def _documents(texts: dict[str, _WaitingFile], keys: dict[str, _WaitingFile]) -> Citations:
    for number, name in enumerate(sorted(texts.keys() | keys.keys()), start=1):
        place = f"document {number}"
        if name not in texts or name not in keys:
            lone = (texts.get(name) or keys[name]).half.locator
            lacking = "keyphrases" if name in texts else "text"
            yield BadRow(lone, f"has no file of {lacking} to go with it", name)
            continue
        text, listed = _text_of(texts[name]), _text_of(keys[name]).replace("\n\t", " ")
        locator = texts[name].half.locator
        parts = (_TITLE_FIRST if locator.lower().endswith(".abstr") else _MARKED_PARTS).match(text)
        title, abstract = (" ".join(one.split()) for one in parts.groups()) if parts else ("", text)
        keyphrases = [phrase.strip() for phrase in re.split(r"[;\n]", listed) if phrase.strip()]
        fields = {"id": name, "title": title, "abstract": abstract, "keyphrases": keyphrases}
        yield fault(locator, text + listed, MAX_REPLY_BYTES) or Citation("table", place, fields)


def _text_of(held: _WaitingFile) -> str:
    with held.path.open("rb") as file:
        return text_stream(file, "surrogateescape").read(MAX_REPLY_BYTES + 1)


def _lines(texts: _WaitingFile, keys: _WaitingFile) -> Citations:
    """Pair the lines of two files, after counting them: one missing line would shift all labels."""
    counts = [_last_line(held) for held in (texts, keys)]
    if counts[0][0] > counts[1][1] or counts[1][0] > counts[0][1]:
        raise TableError(
            f"has {counts[0][0]:,} lines in {texts.half.locator}, "
            f"and {counts[1][0]:,} in {keys.half.locator}"
        )
    for (number, text), (_, listed) in zip(_lines_of(texts), _lines_of(keys), strict=False):
        place = f"line {number}"
        if bad := fault(place, text + listed, MAX_REPLY_BYTES):
            yield bad
        elif (text + listed).strip():
            yield Citation("table", place, untokenised(_cells("src", text) | _cells("trg", listed)))


def _last_line(held: _WaitingFile) -> tuple[int, int]:
    """Give the number of a file's last line that is not empty, and that of its very last line."""
    filled = number = 0
    for number, line in _lines_of(held):
        filled = number if line.strip() else filled
    return filled, number


def _lines_of(held: _WaitingFile) -> Iterator[Line]:
    with held.path.open("rb") as file:
        yield from numbered_lines(file, MAX_REPLY_BYTES)


def _cells(name: str, line: str) -> dict[str, object]:
    """Read a line as one cell, or as the JSON object that OpenNMT-kpg has on each line."""
    if line.startswith('{"'):
        with suppress(msgspec.DecodeError, RecursionError):
            return {name: ""} | msgspec.json.decode(line, type=dict[str, object])
    return {name: line}
