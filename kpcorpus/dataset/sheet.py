"""The sheet of rows that a curator checks: its cells as written, and as they come back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from kpcorpus.errors import UsageError
from kpcorpus.tables import plain_name, read_table
from kpcorpus.tables.writing import CUT, MAX_CELL_CHARACTERS, cell_text, unguarded
from kpcorpus.text.characters import unaccented
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.language_tags import language_code

ROW_COLUMNS = ("id", "source", "url", "split", "language", "title", "abstract", "keyphrases",
               "prmu", "checksum")  # fmt: skip
BLANK_COLUMNS = ("correct", "comment")
DISAGREEMENT = "disagreement"  # the column of a sheet that settles disagreements

_COLUMNS = (*ROW_COLUMNS, *BLANK_COLUMNS, DISAGREEMENT, "checker")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f]")  # as pasted from a terminal
_AUTOCORRECT = str.maketrans("‘’“”–—", "''\"\"--")  # what a spreadsheet changes as one types
_CHECKSUM = re.compile(r"h[\da-f]{12}")
_SEPARATOR = r"[|;；؛\r\n]"
# But not within "(Jan, 2021)" or "1,2-diol".
_COMMA = r"(?:[，、،]|,(?!\d)|(?<!\d),)(?![^()]{0,200}\))"
_COMMA_AND_SPACE = r"(?:[，、،]|,(?!\S))(?![^()]{0,200}\))"
_QUOTED = r"[\"“„«]([^\"“”„«»]+)[\"”“»]"
_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|ERROR!|N/A)|Err:\d+")
# A spreadsheet saves a tick box in its user's language.
_RIGHT = "yes y 1 1.0 true right correct ok ✓ ✔ oui si sim ja vrai wahr vero verdadero verdadeiro"
_WRONG = "no n 0 0.0 false wrong incorrect ✗ ✘ non nao nein nee faux falsch falso"
MARKS = dict.fromkeys(_RIGHT.split(), True) | dict.fromkeys(_WRONG.split(), False)


class RowText(NamedTuple):
    """What a curator can correct."""

    language: str
    title: str
    abstract: str
    keyphrases: tuple[str, ...]

    @property
    def whole(self) -> str:
        return "\n".join((self.title, self.abstract, *self.keyphrases))


def checksum(row: RowText) -> str:
    return _checksum_of(list(map(cell_text, row)))


def _checksum_of(cells: list[str]) -> str:
    # The letter keeps a spreadsheet from reading a number such as 12e345.
    return f"h{fingerprint(repr(list(map(_folded, cells)))):016x}"[:13]


@dataclass(frozen=True)
class SheetLine:
    place: str
    document: str
    language: str  # of the row that it is about
    cells: dict[str, str]  # by column; those that the sheet lacks are empty
    checksum: str  # empty on a line that was typed
    is_removal: bool  # its keyphrases were all deleted
    settles: bool  # it is from a sheet of disagreements

    @property
    def mark(self) -> bool | None:
        """Whether `correct` says that the row is right."""
        return MARKS.get(unaccented(self.cells["correct"]).strip(" .!\ufe0f"))

    @property
    def is_as_written(self) -> bool:
        return self.checksum == _checksum_of([self.cells[name] for name in RowText._fields])

    @property
    def overrules(self) -> bool:
        """Whether this line undoes the checkers' edits. A settling `no` leaves them in force."""
        return self.settles and (bool(self.mark) or not self.is_as_written)

    def is_about(self, row: RowText) -> bool:
        """Tell whether `row` is the row that the sheet showed on this line.

        With no checksum an edit cannot be told from a change in the record. Other keyphrases are
        then taken for an edit, unless the row is marked as right, and other text for a change.
        """
        if row.language != self.language:
            return False
        if self.checksum:
            return self.checksum == checksum(row)
        return self.agrees_with(row, ("title", "abstract", *["keyphrases"] * bool(self.mark)))

    def agrees_with(self, row: RowText, columns: Iterable[str] = RowText._fields) -> bool:
        typed = {name: _folded(self.cells[name]) for name in columns}
        same = (
            text in ("", _folded(cell_text(getattr(row, name)))) for name, text in typed.items()
        )
        return not self.is_removal and all(same)

    def edited(self, row: RowText) -> RowText:
        """Apply this line's edits to a row. Raises ValueError for an edit that cannot be meant."""
        edits = {
            name: unguarded(typed)
            for name, value in row._asdict().items()
            if (typed := self.cells[name]) and _is_edit(typed, cell_text(value), name)
        }
        keyphrases = () if self.is_removal else row.keyphrases
        return RowText(
            language_code(edits["language"]) if "language" in edits else row.language,
            _folded(edits["title"]) if "title" in edits else row.title,
            _abstract(edits["abstract"], row.abstract) if "abstract" in edits else row.abstract,
            _keyphrases(edits["keyphrases"], row) if "keyphrases" in edits else keyphrases,
        )

    def doubtful_keyphrases(self, row: RowText, edited: RowText) -> list[str]:
        """Find the new, unquoted keyphrases that hold a comma, and so may be several."""
        quoted = map(_folded, re.findall(_QUOTED, self.cells["keyphrases"]))
        sure = {*row.keyphrases, *quoted}
        return [one for one in edited.keyphrases if one not in sure and re.search(_COMMA, one)]


def read_sheet(path: Path) -> Iterator[SheetLine]:
    for row in read_table(path, known=_COLUMNS):
        given = {plain_name(name): "" if v is None else str(v) for name, v in row.cells.items()}
        if "id" not in given or given.keys().isdisjoint((*RowText._fields, "correct")):
            raise UsageError(
                f"{path} needs the column `id`, and `keyphrases` or `correct`, as "
                f"`kpcorpus inspect DIR --sample N` writes them. It has: {', '.join(row.cells)}."
            )
        cells = {name: _CONTROLS.sub("", given.get(name, "")).strip() for name in _COLUMNS}
        # A line with no row's id is a note or a total, unless it corrects something.
        if "#" in cells["id"] or cells["keyphrases"]:
            document, _, language = cells["id"].rpartition("#")
            stated = cells["checksum"].lower()
            is_removal = bool(stated) and "keyphrases" in given and not cells["keyphrases"]
            settles = DISAGREEMENT in given
            yield SheetLine(row.place, document, language, cells, stated, is_removal, settles)


def is_filled_sheet(path: Path) -> bool:
    """Tell whether `inspect` wrote a file, and a line of it has since been marked or edited."""
    try:
        lines = takewhile(lambda line: _CHECKSUM.fullmatch(line.checksum), read_sheet(path))
        return any(line.cells["correct"] or not line.is_as_written for line in lines)
    except UsageError:
        return False


def _folded(text: str) -> str:
    """Remove from a cell's text what changes when a spreadsheet merely opens and saves it."""
    plain = unguarded(_CONTROLS.sub("", text))
    return " ".join(unicodedata.normalize("NFC", plain).split())


def _is_edit(typed: str, written: str, column: str) -> bool:
    if _folded(typed).translate(_AUTOCORRECT) == _folded(written).translate(_AUTOCORRECT):
        return False
    if _SPREADSHEET_ERROR.fullmatch(typed) or _is_garbled(typed, written):
        raise ValueError(f"its `{column}` was spoilt in saving; open and save the sheet as UTF-8")
    return True


def _is_garbled(typed: str, written: str) -> bool:
    """Detect a cell saved in the wrong encoding, where a letter became "?" or several others."""
    lost = [letter for letter in set(written) - set(typed) if not letter.isascii()]
    marks = [sum(map(text.count, "?\ufffd")) for text in (typed, written)]
    misread = (letter.encode().decode("cp1252", "ignore") for letter in lost)
    return bool(lost) and (marks[0] > marks[1] or any(len(m) > 1 and m in typed for m in misread))


def _abstract(typed: str, built: str) -> str:
    lines = unicodedata.normalize("NFC", typed).splitlines()
    text = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
    was_cut = len(built) > MAX_CELL_CHARACTERS and text.endswith(CUT)
    return text.removesuffix(CUT) + built[MAX_CELL_CHARACTERS:] if was_cut else text


def _keyphrases(typed: str, built: RowText) -> tuple[str, ...]:
    """Split a cell at bars, semicolons and line breaks or, if it has none of those, at commas."""
    typed = unicodedata.normalize("NFC", typed).strip("|;；؛ ")
    own = "|".join(map(re.escape, sorted(built.keyphrases, key=len, reverse=True))) or "(?!)"
    between = re.sub(rf"{own}|{_QUOTED}", "x", typed, flags=re.IGNORECASE)
    if re.search(_SEPARATOR, between):
        separator = _SEPARATOR
    else:  # where commas have spaces, one without is within a name, as in "N,N-dimethylamine"
        separator = _COMMA_AND_SPACE if re.search(_COMMA_AND_SPACE + r"\s", between) else _COMMA
    spelt = {_folded(phrase): phrase for phrase in built.keyphrases}
    distinct: dict[str, str] = {}
    for phrase in _split(typed, separator, own):
        distinct.setdefault(phrase.casefold(), spelt.get(phrase, phrase))
    return tuple(distinct.values())


def _split(typed: str, separator: str, own: str) -> list[str]:
    """Cut at each separator, except within quotation marks or the row's `own` keyphrases."""
    end = rf"(?=[ \t]*+(?:{separator}|$))"
    pattern = rf"(?:{separator}|\s)*+(?:({own}){end}|({_QUOTED}){end}|((?:(?!{separator}).)+))?"
    found = re.findall(pattern, typed, re.IGNORECASE | re.DOTALL)
    phrases = (
        inner if re.search(f"{_SEPARATOR}|{_COMMA}", inner) else had or quoted or plain
        for had, quoted, inner, plain in found
    )
    return list(filter(None, map(_folded, phrases)))
