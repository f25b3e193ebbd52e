"""The filled cells of an XLSX file, as text, streamed from its XML.

openpyxl holds a string, a row or a part whole, however large, and pads each row to its last styled
cell. So it only tells dates from numbers here.
"""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime, time
from functools import partial
from os import SEEK_END
from typing import IO
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from kpcorpus.limits import MAX_XML_DEPTH
from kpcorpus.tables.rows import VALUE_BYTES, Allowance, TooLargeError

Cells = dict[int, str]  # by column, from 0
# Its parent's name, its own, its attributes, and the values in it: None if they are too long.
_Element = tuple[str, str, dict[str, str], str | None]

_CHUNK_BYTES = 2**16
_MAX_TAG_BYTES = 2**21
_ESCAPE = re.compile(r"_x([\dA-Fa-f]{4})_")  # of a control character, such as _x000D_


class Workbook:
    def __init__(self, file: IO[bytes], limit: int) -> None:
        size = file.seek(0, SEEK_END)
        self._archive, self.allowance, self._limit = ZipFile(file), Allowance(size), limit
        # zipfile unpacks no more than the size that a part states.
        Allowance(size).spend(sum(part.file_size for part in self._archive.infolist()))
        self._parts = {p.filename.replace("\\", "/").lower(): p for p in self._archive.infolist()}
        [main] = self._linked("", "officeDocument").values()
        self._epoch = WINDOWS_EPOCH
        self.sheets: dict[str, str] = {}  # each one's part, by title
        self.hidden: list[str] = []
        parts = self._linked(main, "worksheet")
        for _, name, attributes, _ in self._elements(main, "sheet", "workbookPr"):
            link = next((value for key, value in attributes.items() if key.endswith(":id")), "")
            if name == "sheet" and attributes.get("state", "visible") != "visible":
                self.hidden.append(attributes["name"])
            elif name == "sheet" and link in parts:
                self.sheets[attributes["name"]] = parts[link]
            elif attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
        self._strings = [
            text
            for part in self._linked(main, "sharedStrings").values()
            for *_, text in self._elements(part, "si")
        ]
        styles = self._linked(main, "styles").values()
        self._dates = {style: code for part in styles for style, code in self._date_styles(part)}

    def rows(self, sheet: str) -> Iterator[tuple[int, Cells | None]]:
        """Give the filled rows with their numbers. One that is too long has no cells."""
        cells: Cells = {}
        number, column, size = 0, 0, 0
        for _, name, attributes, text in self._elements(self.sheets[sheet], "row", "c"):
            if name == "c":
                letters = attributes.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                shown = text and self._shown(text, attributes)
                size += self._limit + 1 if shown is None else len(shown)
                if shown and size <= self._limit:
                    cells[column - 1] = shown
                continue
            number = int(float(attributes.get("r", number + 1)))
            if size > self._limit:
                yield number, None
            elif any(map(str.strip, cells.values())):
                yield number, cells
            cells, column, size = {}, 0, 0

    def _shown(self, text: str, attributes: dict[str, str]) -> str | None:
        match attributes.get("t", "n"):
            case "s":
                shared = self._strings[int(text)]
                self.allowance.spend(len(shared or ""))
                return shared
            case "b":
                return str(text.strip() in ("1", "true"))
            case "d":
                return date_text(from_ISO8601(text))
            case "n" if text.strip():
                return self._number_text(text.strip(), self._dates.get(attributes.get("s", "0")))
        return text

    def _number_text(self, text: str, date_format: str | None) -> str:
        number = float(text)
        if date_format and abs(number) < 2_900_000:  # Excel's dates end with the year 9999
            return date_text(from_excel(number, self._epoch, is_timedelta_format(date_format)))
        if text.isdecimal():
            return text  # a long id would lose digits as a float
        return number_text(number)

    def _date_styles(self, part: str) -> Iterator[tuple[str, str]]:
        """Give the number and the format of each style that shows a date or a time."""
        formats = {str(key): code for key, code in BUILTIN_FORMATS.items() if is_date_format(code)}
        style = 0
        for parent, _, attributes, _ in self._elements(part, "numFmt", "xf"):
            key = attributes.get("numFmtId", "0")
            if parent == "numFmts":
                code = attributes.get("formatCode", "")[:255]
                formats[key] = code if is_date_format(code) else ""
            elif parent == "cellXfs":
                if formats.get(key):
                    yield str(style), formats[key]
                style += 1

    def _linked(self, part: str, kind: str) -> dict[str, str]:
        """Find the parts of a kind that a part refers to, by the link's id."""
        folder, name = posixpath.split(part)
        links = self._elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        return {
            link["Id"]: posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")
            for _, _, link, _ in links
            if link["Type"].endswith(f"/{kind}")
        }

    def _elements(self, name: str, *wanted: str) -> Iterator[_Element]:
        if (part := self._parts.get(name.lower())) is None:
            if "row" in wanted:  # a missing sheet, whereas styles and strings may be left out
                raise ValueError(f"{name} is missing")
            return
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # unpacked at one go by zipfile
            raise ValueError(f"{name} is not compressed as Excel does it")
        with self._archive.open(part) as stream:
            yield from _Parser(wanted, self._limit, self.allowance).parse(stream)


class _Parser:
    """A parser that gives the wanted elements as they end, and holds nothing of the others."""

    def __init__(self, wanted: tuple[str, ...], limit: int, allowance: Allowance) -> None:
        self._wanted, self._limit, self._allowance = wanted, limit, allowance
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._ended: list[_Element] = []
        self._text: list[str] = []
        self._size = 0

    def parse(self, stream: IO[bytes]) -> Iterator[_Element]:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.StartDoctypeDeclHandler = _refuse_doctype
        for chunk in iter(partial(stream.read, _CHUNK_BYTES), b""):
            self._allowance.spend(chunk.count(b"<") * VALUE_BYTES // 2)
            parser.Parse(chunk)
            is_stuck = stream.tell() - parser.CurrentByteIndex > _MAX_TAG_BYTES
            if is_stuck or len(self._open) > MAX_XML_DEPTH:
                raise TooLargeError("has an XML tag that is too long or too deep")
            yield from self._ended
            self._ended.clear()
        parser.Parse(b"", True)
        yield from self._ended

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._open.append((name.rpartition(":")[2], attributes))

    def _characters(self, text: str) -> None:
        # `rPh` is how a Japanese cell is pronounced.
        if self._open[-1][0] in ("t", "v") and self._open[-2][0] != "rPh":
            self._size += len(text)
            if self._size <= self._limit:
                self._text.append(text)

    def _end(self, _: str) -> None:
        name, attributes = self._open.pop()
        if name in self._wanted:
            text = _unescaped("".join(self._text)) if self._size <= self._limit else None
            self._ended.append((self._open[-1][0], name, attributes, text))
            self._text, self._size = [], 0


def _refuse_doctype(*_: object) -> None:
    raise ValueError("it declares a DTD")


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text).replace("\r\n", "\n")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins emoji halves


def number_text(number: float) -> str:
    return str(int(number) if number.is_integer() else number)


def date_text(value: object) -> str:
    is_day = isinstance(value, datetime) and value.time() == time()
    return str(value)[:10] if is_day else str(value)
