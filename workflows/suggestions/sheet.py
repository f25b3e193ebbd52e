"""The suggestions as a sheet or JSON lines, and the sheet as it comes back from its reader."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

import msgspec

from kpcorpus.dataset.sheet import MARKS
from kpcorpus.errors import UsageError
from kpcorpus.outputs import replacing_output
from kpcorpus.tables import plain_name, read_table
from kpcorpus.tables.writing import CUT, SHEET_ENDINGS, unguarded, write_sheet
from kpcorpus.text.characters import unaccented
from kpcorpus.text.language_tags import language_code

ENDINGS = (*SHEET_ENDINGS, ".jsonl")

# No source takes a column of these names for a text or for keywords.
_COLUMNS = ("document", "url", "title", "language", "keyphrase", "confidence", "accept", "excerpt")
_NEEDED = ("document", "language", "keyphrase", "accept")
_EXCERPT_CHARACTERS = 300
_CROSS = "x"
_SPOILT = re.compile(r"^#[A-Z/0]+[?!]?$|^Err:\d+$|\ufffd|\?\w|\?\?|\?$")


class Suggestions(NamedTuple):
    """The suggestions for one text. The fields before `text` make a JSON line."""

    document: str
    url: str | None
    title: str
    language: str
    keyphrases: list[str]
    confidences: list[float]
    text: str


class Accepted(NamedTuple):
    place: str  # in the sheet
    document: str
    language: str
    keyphrase: str


def write_suggestions(path: Path, found: Sequence[Suggestions]) -> None:
    with replacing_output(path, "suggest") as draft:
        if path.suffix.lower() in SHEET_ENDINGS:
            write_sheet(draft, _COLUMNS, (line for one in found for line in _lines(one)))
        else:
            lines = (dict(zip(Suggestions._fields[:-1], one, strict=False)) for one in found)
            draft.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def read_accepted(path: Path) -> list[Accepted]:
    """Read the lines that are marked as accepted, with their keyphrases as they now read."""
    lines = dict(_read_lines(path))
    marks = {
        place: unaccented(cells["accept"]).strip(" .!\ufe0f") for place, cells in lines.items()
    }
    # A cross ticks a box where nothing else does. Beside "yes" it may as well mean no.
    accepts = MARKS | {"": False} | ({} if any(map(MARKS.get, marks.values())) else {_CROSS: True})
    accepted = []
    for place, cells in lines.items():
        try:
            if marks[place] not in accepts:
                raise ValueError(f"`accept` is {cells['accept']!r}. Write yes, no or nothing")
            if accepts[marks[place]]:
                accepted.append(_accepted(place, cells))
        except ValueError as error:
            raise UsageError(f"{path}, {place}: {error}.") from None
    if not accepted:
        raise UsageError(f"Nothing in {path} is accepted. Write yes in the column `accept`.")
    return accepted


def _lines(one: Suggestions) -> Iterator[tuple[object, ...]]:
    """Yield a line for each keyphrase. A text that got none has an empty one, to type into."""
    excerpt = shorten(one.text, _EXCERPT_CHARACTERS, placeholder=CUT)
    pairs = list(zip(one.keyphrases, one.confidences, strict=True))
    for number, pair in enumerate(pairs or [("", None)]):
        yield one.document, one.url, one.title, one.language, *pair, "", "" if number else excerpt


def _read_lines(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    for row in read_table(path, known=_COLUMNS):
        given = {plain_name(name): "" if v is None else str(v) for name, v in row.cells.items()}
        if missing := [name for name in _NEEDED if name not in given]:
            raise UsageError(
                f"{path} lacks the column `{missing[0]}` of a sheet that `kpcorpus suggest` "
                f"writes as .xlsx or .csv. It has: {', '.join(row.cells)}."
            )
        cells = {name: unguarded(given[name]).strip() for name in _NEEDED}
        is_header = plain_name(cells["accept"]) == "accept"  # of a sheet that was appended
        if (cells["document"] or cells["keyphrase"]) and not is_header:  # else a note or a total
            yield row.place, cells


def _accepted(place: str, cells: dict[str, str]) -> Accepted:
    if empty := [name for name in _NEEDED if not cells[name]]:
        raise ValueError(f"the line is accepted, but its `{empty[0]}` is empty")
    keyphrase = " ".join(unicodedata.normalize("NFC", cells["keyphrase"]).split())
    if _SPOILT.search(keyphrase) or _is_misread(keyphrase):
        raise ValueError(f"{keyphrase!r} was spoilt in saving. Type it again, and save as .xlsx")
    return Accepted(place, cells["document"], language_code(cells["language"]), keyphrase)


def _is_misread(text: str) -> bool:
    """Detect UTF-8 that was opened in Windows' own encoding, as "Ã©" for "é"."""
    with suppress(UnicodeError):
        return text.encode("cp1252").decode() != text
    return False
