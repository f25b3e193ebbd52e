"""JSON lines, and JSON arrays of objects, an object at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import msgspec

from kpcorpus.tables.rows import BadRow, Line, Row, Rows, TooLargeError, fault, has_too_many_values

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_EXTENT = json.JSONDecoder(strict=False)
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*+")
_FIRST_KEY = re.compile(r'\{\s*("[^"\\]{0,200}")')
_CHUNK_CHARACTERS = 2**20


def json_lines(lines: Iterator[Line], limit: int) -> Rows:
    for number, line in lines:
        if not line.isspace():
            yield _row(f"line {number}", line, limit, ". Each line must be one JSON object")


def json_array(text: TextIO, limit: int) -> Rows:
    """Read the objects of a JSON array, or objects that follow one another, as `jq` prints them."""
    buffer, start, line, wanted = "", 0, 1, _CHUNK_CHARACTERS
    is_open = None
    while True:
        more = text.read(wanted)
        buffer, start = buffer[start:] + more, 0
        if is_open is None:
            is_open = buffer.lstrip().startswith("[")
        while (begin := _next_object(buffer, start)) < len(buffer):
            if (end := _end_of_object(buffer, begin, is_all=not more)) is None:
                break
            line += buffer.count("\n", start, begin)
            yield _row(f"line {line}", buffer[begin:end], limit)
            line += buffer.count("\n", begin, end)
            start = end
        if not more:
            break
        if len(buffer) - start > limit or has_too_many_values(buffer[start:]):
            raise TooLargeError(f"has too large an object after line {line}")
        wanted = max(_CHUNK_CHARACTERS, len(buffer) - start)
    if is_open and not buffer.rstrip().endswith("]") and buffer.rstrip()[-1:] in "},[":
        yield BadRow(f"line {line}", "ends an array that is cut short", buffer[-1000:])


def _next_object(buffer: str, start: int) -> int:
    between = _BETWEEN_OBJECTS.match(buffer, start)
    return between.end() if between else start


def _end_of_object(buffer: str, start: int, is_all: bool) -> int | None:
    """Find an object's end, or None if more must be read. A broken one ends at the next object."""
    try:
        return _EXTENT.raw_decode(buffer, start)[1]
    except (ValueError, RecursionError) as error:
        key = _FIRST_KEY.match(buffer, start)
        following = re.compile(rf"(?<=\}})[\s,]*\{{\s*{re.escape(key[1]) if key else ''}")
        is_unfinished = "Unterminated" in str(error)
        at = max(getattr(error, "pos", start), start + 1)
        if not is_unfinished and (found := following.search(buffer, at)):
            return found.start()
        return len(buffer) if is_all else None


def _row(place: str, text: str, limit: int, advice: str = "") -> Row | BadRow:
    try:
        return fault(place, text, limit) or Row(place, _OBJECT.decode(text))
    except (msgspec.DecodeError, RecursionError) as error:
        return BadRow(place, f"is broken: {error}{advice}", text)
