"""Text in which each line opens with its field's tag: RIS, Web of Science, MEDLINE, and BibTeX.

The libraries read a whole file at once, and pass over a record that has no end. So the file is cut
into records here, and each is given to them alone.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from string import ascii_uppercase, digits
from typing import Any

import rispy

from kpcorpus.exports.citations import Citation, Citations, Syntax
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.tables.rows import BadRow, Line, fault

_TAGS = {tag: tag for tag in map("".join, product(ascii_uppercase, ascii_uppercase + digits))}
_AS_WRITTEN: dict[str, Any] = {"mapping": _TAGS, "list_tags": _TAGS, "skip_unknown_tags": True}
_RIS = rispy.RisParser(**_AS_WRITTEN, delimiter_tags_mapping={})
_WOS = rispy.WokParser(**_AS_WRITTEN)

_RIS_TAG = re.compile(r"^(?:[ \t]*([A-Z][A-Z0-9])\s{2}|([A-Z][A-Z0-9])\s)[-–](?:[^\S\n]|$)", re.M)
_MEDLINE_FIELD = re.compile(r"^(?=.{4}-)([A-Z]{2,4})\s*-(.*(?:\n(?![A-Z][A-Z\s]{3}-).*)*)", re.M)
_BIBTEX_KEY = re.compile(r"\s*@\s*\w+\s*[{(]([^\n=]*),")
_NO_ENTRY = re.compile(r"\s*@\s*(?:comment|string|preamble)\b", re.IGNORECASE)

# It logs each entry that it cannot read, and so does the crawl.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


class _BrokenError(Exception):
    """The message continues "the record on line 12"."""


@dataclass(frozen=True)
class TaggedSyntax:
    name: Syntax
    start: re.Pattern[str]  # of a record's first line
    fields: Callable[[str], dict[str, Any] | None]  # None for what is no record
    end: re.Pattern[str] | None = None  # of its last
    field: re.Pattern[str] | None = None  # of a line that has no place between records
    once: re.Pattern[str] | None = None  # of a tag that, met again, must be the next record's
    seam: re.Pattern[str] | None = None  # where files were joined with no line end between them

    def read(self, lines: Iterator[Line]) -> Citations:
        for number, text in self._cut(lines):
            place = f"line {number}"
            try:
                if bad := fault(place, text, MAX_REPLY_BYTES):
                    yield bad
                elif fields := self.fields(text):
                    yield Citation(self.name, place, fields)
            except _BrokenError as error:
                yield BadRow(place, str(error), text)

    def _cut(self, lines: Iterator[Line]) -> Iterator[Line]:
        """Each record's first line and text. What stands between records is passed over."""
        first, size = 0, 0
        record: list[str] = []
        seen: set[str] = set()
        for number, line in self._unjoined(lines):
            tag = self.once and self.once.match(line)
            is_repeated = tag and tag[0] in seen
            is_stray = not record and (tag or (self.field and self.field.match(line)))
            if self.start.match(line) or is_repeated or is_stray:
                if record:
                    yield first, "".join(record)
                first, size, record, seen = number, 0, [], set()
            elif not record:
                continue
            if tag:
                seen.add(tag[0])
            if size <= MAX_REPLY_BYTES:
                record.append(line)
                size += len(line)
            if self.end and self.end.match(line):
                yield first, "".join(record)
                record = []
        if record:
            yield first, "".join(record)

    def _unjoined(self, lines: Iterator[Line]) -> Iterator[Line]:
        if (seam := self.seam) is None:
            return lines
        return ((number, part) for number, line in lines for part in seam.split(line))


def _ris_fields(text: str) -> dict[str, Any]:
    return _only_record(_RIS, _RIS_TAG.sub(r"\1\2  - ", text))


def _wos_fields(text: str) -> dict[str, Any]:
    return _only_record(_WOS, text.replace("\n\t", "\n   "))


def _only_record(parser: rispy.RisParser, text: str) -> dict[str, Any]:
    if not text.startswith(parser.START_TAG):
        raise _BrokenError(f"begins a record that has no {parser.START_TAG}")
    first, *rest = filter(str.strip, text.split("\n"))
    # A wrapped line needs a field before it, and the first tag does not count as one.
    records = parser.parse_lines(iter([first, first, *rest]))
    if not records:
        raise _BrokenError("begins a record that has no end (ER)")
    return dict(records[0])


def _medline_fields(text: str) -> dict[str, Any]:
    fields, owner = defaultdict(list), "NOTNLM"
    for tag, wrapped in _MEDLINE_FIELD.findall(text):
        value = " ".join(wrapped.split())
        owner = value.upper() if tag == "OTO" else owner
        fields["OT by indexer" if tag == "OT" and owner != "NOTNLM" else tag].append(value)
    if not text.endswith("\n") and "SO" not in fields and len(fields.get("STAT", ())) == 1:
        raise _BrokenError("begins a record that is cut short")
    if "PMID" not in fields:
        raise _BrokenError("begins a record that has no PMID")
    return dict(fields)


def _bibtex_fields(text: str) -> dict[str, Any] | None:
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.model import Entry

    if _NO_ENTRY.match(text):
        return None
    key = _BIBTEX_KEY.match(text)  # Scopus makes it of a name, with any signs that are in that
    plain = text[: key.start(1)] + "key" + text[key.end(1) :] if key else text
    library = parse_string(plain)
    for block in library.blocks:
        entry = getattr(block, "ignore_error_block", block)  # such as one with a field twice
        if isinstance(entry, Entry):
            fields = defaultdict(list, {"entry type": [entry.entry_type]})
            fields["entry key"] = [key[1].strip()] if key else []
            for field in entry.fields:
                fields[field.key].append(
                    (str(field.value) if entry is block else _bare(field.value)).strip()
                )
            return dict(fields)
    raise _BrokenError("begins an entry whose braces or quotes do not match")


def _bare(value: str) -> str:
    return value[1:-1] if value[:1] + value[-1:] in ("{}", '""') else value


RIS = TaggedSyntax(
    "ris",
    start=re.compile(r"[ \t]*TY\s{1,2}-\s"),
    fields=_ris_fields,
    end=re.compile(r"[ \t]*ER\s{1,2}-"),
    field=re.compile(r"[ \t]*(?!ER)[A-Z][A-Z0-9]  - "),
    seam=re.compile(r"(?<=^ER  -) *\ufeff?(?=TY  - )"),
)
WOS = TaggedSyntax(
    "wos",
    start=re.compile(r"PT [A-Z]\w*\s*$"),
    fields=_wos_fields,
    end=re.compile(r"ER\s*$"),
    field=re.compile(r"(?:AU|AF|TI|SO|DE|AB|UT) "),
)
MEDLINE = TaggedSyntax(
    "medline",
    start=re.compile(r"PMID- ?"),
    fields=_medline_fields,
    once=re.compile(r"(?:OWN |STAT|DP  |TI  )-"),
)
BIBTEX = TaggedSyntax(
    "bibtex",
    start=re.compile(r"[ \t]*@[ \t]*[A-Za-z]+[ \t]*[{(]"),
    fields=_bibtex_fields,
    seam=re.compile(r"(?<=\}),?[ \t\ufeff]*+(?=@[A-Za-z]+\{[^,={}]{0,200},)"),
)
