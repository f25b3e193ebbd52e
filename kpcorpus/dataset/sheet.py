"""The sheet of rows that a curator checks: its cells as written, and as they come back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.dataset.corrections import RowText
from kpcorpus.errors import UsageError
from kpcorpus.tables import plain_name, read_table
from kpcorpus.text.characters import unaccented
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.language_tags import language_code

ROW_COLUMNS = ("id", "url", "split", "language", "title", "abstract", "keyphrases", "prmu",
               "checksum")  # fmt: skip
BLANK_COLUMNS = ("correct", "comment")

_COLUMNS = (*ROW_COLUMNS, *BLANK_COLUMNS)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f]")  # as pasted from a terminal
_MAX_CELL_CHARACTERS = 32_000  # Excel spills a longer cell over the following ones
_CUT = "…"
# Also after a semicolon, a tab or a line break, where a sheet set to another separator cuts.
_FORMULA_START = re.compile(r"^(?=[\t\r]|\s*[=+\-@＝＋－＠])|(?<=[;\t\r\n])(?=\"?[=+\-@＝＋－＠])")
_FORMULA_GUARD = re.compile(
    r"^'(?=[\t\r]|\s*[=+\-@＝＋－＠])|(?<=[;\t\r\n])'(?=\"?[=+\-@＝＋－＠])"
)
_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|ERROR!|N/A)|Err:\d+")
# A spreadsheet saves a tick box in its user's language.
_RIGHT = "yes y 1 1.0 true right correct ok ✓ ✔ oui si sim ja vrai wahr vero verdadero verdadeiro"
_WRONG = "no n 0 0.0 false wrong incorrect ✗ ✘ non nao nein nee faux falsch falso"
_MARKS = dict.fromkeys(_RIGHT.split(), True) | dict.fromkeys(_WRONG.split(), False)


def cell(value: object) -> str:
    """One that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = " | ".join(value) if isinstance(value, list | tuple) else str(value or "")
    if len(text) > _MAX_CELL_CHARACTERS:
        text = text[:_MAX_CELL_CHARACTERS] + _CUT
    return _FORMULA_START.sub("'", text)


def checksum(row: RowText) -> str:
    return _checksum_of(list(map(cell, row)))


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

    @property
    def mark(self) -> bool | None:
        """Whether `correct` says that the row is right."""
        return _MARKS.get(unaccented(self.cells["correct"]).strip(" .!\ufe0f"))

    @property
    def is_as_written(self) -> bool:
        return self.checksum == _checksum_of([self.cells[name] for name in RowText._fields])

    def is_about(self, row: RowText) -> bool:
        """Whether this is the row as the sheet showed it.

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
        same = (text in ("", _folded(cell(getattr(row, name)))) for name, text in typed.items())
        return not self.is_removal and all(same)

    def edited(self, row: RowText) -> RowText:
        """The row with this line's edits. Raises ValueError for one that cannot be meant."""
        edits = {
            name: _FORMULA_GUARD.sub("", typed)
            for name, value in row._asdict().items()
            if (typed := self.cells[name]) and _is_edit(typed, cell(value), name)
        }
        keyphrases = () if self.is_removal else row.keyphrases
        return RowText(
            language_code(edits["language"]) if "language" in edits else row.language,
            _folded(edits["title"]) if "title" in edits else row.title,
            _abstract(edits["abstract"], row.abstract) if "abstract" in edits else row.abstract,
            _keyphrases(edits["keyphrases"], row) if "keyphrases" in edits else keyphrases,
        )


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
            yield SheetLine(row.place, document, language, cells, stated, is_removal)


def _folded(text: str) -> str:
    """Without what differs after a mere opening and saving."""
    plain = _FORMULA_GUARD.sub("", _CONTROLS.sub("", text))
    return " ".join(unicodedata.normalize("NFC", plain).split())


def _is_edit(typed: str, written: str, column: str) -> bool:
    if _folded(typed) == _folded(written):
        return False
    if _SPREADSHEET_ERROR.fullmatch(typed) or _is_garbled(typed, written):
        raise ValueError(f"its `{column}` was spoilt in saving; open and save the sheet as UTF-8")
    return True


def _is_garbled(typed: str, written: str) -> bool:
    """A narrower encoding puts "?" in a letter's place, and a wrong one several other letters."""
    lost = [letter for letter in set(written) - set(typed) if not letter.isascii()]
    marks = [sum(map(text.count, "?\ufffd")) for text in (typed, written)]
    misread = (letter.encode().decode("cp1252", "ignore") for letter in lost)
    return bool(lost) and (marks[0] > marks[1] or any(len(m) > 1 and m in typed for m in misread))


def _abstract(typed: str, built: str) -> str:
    lines = unicodedata.normalize("NFC", typed).splitlines()
    text = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
    was_cut = len(built) > _MAX_CELL_CHARACTERS and text.endswith(_CUT)
    return text.removesuffix(_CUT) + built[_MAX_CELL_CHARACTERS:] if was_cut else text


def _keyphrases(typed: str, built: RowText) -> tuple[str, ...]:
    """Bars, semicolons and line breaks separate them, except within one that the row had."""
    whole = [re.escape(phrase) for phrase in built.keyphrases if re.search(r"[|;]", phrase)]
    pattern = "|".join([*whole, r"[^|;\r\n]+"])
    spelt = {_folded(phrase): phrase for phrase in built.keyphrases}
    distinct: dict[str, str] = {}
    for phrase in filter(None, map(_folded, re.findall(rf"\s*({pattern})", typed))):
        distinct.setdefault(phrase.casefold(), spelt.get(phrase, phrase))
    return tuple(distinct.values())
