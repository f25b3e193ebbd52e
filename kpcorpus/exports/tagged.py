"""Text in which each line opens with its field's tag: RIS, MEDLINE, BibTeX and their like.

The libraries read a whole file at once, and pass over a record that has no end. So the file is cut
into records here, and each is given to them alone.
"""

import csv
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product, takewhile
from string import ascii_uppercase, digits
from typing import Any

import rispy

from kpcorpus.exports.citations import Citation, Citations, Syntax
from kpcorpus.exports.layouts import ris_tags
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.tables.rows import BadRow, Line, fault

_TAGS = {tag: tag for tag in map("".join, product(ascii_uppercase, ascii_uppercase + digits))}
_AS_WRITTEN: dict[str, Any] = {"mapping": _TAGS, "list_tags": _TAGS, "skip_unknown_tags": True}
_RIS = rispy.RisParser(**_AS_WRITTEN, delimiter_tags_mapping={})
_WOS = rispy.WokParser(**_AS_WRITTEN)

_DASH = "[-–]"  # after a tag, where a word processor may have lengthened it
_RIS_TAG = re.compile(
    rf"^(?:[ \t]*([A-Z][A-Z0-9])\s{{2}}|([A-Z][A-Z0-9])\s){_DASH}(?:[^\S\n]|$)", re.M
)
_RIS_FORM = r"\1\2  - "
_MEDLINE_FIELD = re.compile(
    rf"^(?=.{{4}}{_DASH})([A-Z]{{2,4}})\s*{_DASH}(.*(?:\n(?![A-Z][A-Z\s]{{3}}{_DASH}).*)*)", re.M
)
_BIBTEX_KEY = re.compile(r"\s*@\s*\w+\s*[{(]([^\n=]*),")
_NO_ENTRY = re.compile(r"\s*@\s*(?:comment|string|preamble)\b", re.IGNORECASE)
_ENDNOTE_FIELD = re.compile(r"^(%\S)(?!\S)(.*(?:\n(?!%\S(?!\S)).*)*)", re.M)
_SCOPUS_LABEL = re.compile(r"([A-Z][A-Z /-]{1,40}(?: \d+)?): ?(.*)")
_SCOPUS_PLACE = re.compile(r"\((\d{4})\) ")  # (2021) Journal, 3 (1), pp. 1 - 9
_BLANK = re.compile(r"\n[\s,;]*\n\Z")  # a line, after the last record too
_EMBASE_TITLE = re.compile(r'[" ]*TITLE[" ]*([,;\t])', re.IGNORECASE)
_EMBASE_FIELD = re.compile(r'"?(AUTHOR NAMES|AUTHOR KEYWORDS|ABSTRACT)"?[,;\t]')

# It logs each entry that it cannot read, and so does the crawl.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


class _BrokenError(Exception):
    """A record cannot be read. The message continues "line 12"."""


@dataclass(frozen=True)
class TaggedSyntax:
    name: Syntax
    start: re.Pattern[str]  # of a record's first line
    fields: Callable[[str], dict[str, Any] | None]  # None for what is no record
    end: re.Pattern[str] | None = None  # of its last
    field: re.Pattern[str] | None = None  # of a line that has no place between records
    once: re.Pattern[str] | None = None  # of a tag that, met again, must be the next record's
    seam: re.Pattern[str] | None = None  # where files were joined with no line end between them
    sign: re.Pattern[str] | None = None  # of a line that tells the syntax, where `start` does not
    whole: re.Pattern[str] | None = None  # in place of `end`: what shows that a record is all there
    ends_alike: bool = False  # a file's last record shows that too, if all of the others do

    def read(self, lines: Iterator[Line]) -> Citations:
        were_whole = None  # all of the records so far
        for (number, text), is_last in _with_last(self._cut(lines)):
            place = f"line {number}"
            is_whole = not self.whole or bool(self.whole.search(text))
            may_be_cut = is_last and bool(self.whole) and not (is_whole and text.endswith("\n"))
            try:
                if bad := fault(place, text, MAX_REPLY_BYTES):
                    yield bad
                elif is_last and self.ends_alike and were_whole and not is_whole:
                    raise _BrokenError("begins a record that is cut short")
                elif fields := self.fields(text):
                    yield Citation(self.name, place, fields, may_be_cut=may_be_cut)
            except _BrokenError as error:
                yield BadRow(place, str(error), text)
            were_whole = is_whole and were_whole is not False

    def _cut(self, lines: Iterator[Line]) -> Iterator[Line]:
        """Give each record's first line number and text, and skip what is between records."""
        first, size = 0, 0
        record: list[str] = []
        seen: set[str] = set()
        for number, line in self._unjoined(lines):
            tag = self.once and self.once.match(line)
            is_repeated = tag and tag[1] in seen
            is_stray = not record and (tag or (self.field and self.field.match(line)))
            if (not tag and self.start.match(line)) or is_repeated or is_stray:
                if record:
                    yield first, "".join(record)
                first, size, record, seen = number, 0, [], set()
            elif not record:
                continue
            if tag:
                seen.add(tag[1])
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


def _with_last(records: Iterator[Line]) -> Iterator[tuple[Line, bool]]:
    """Give each record, and whether it is the last. One that comes before damage is still given."""
    held = None
    try:
        for record in records:
            if held:
                yield held, False
            held = record
    except Exception:
        if held:
            yield held, False
        raise
    if held:
        yield held, True


def _ris_fields(text: str) -> dict[str, Any]:
    """Read a RIS record, also from the programs that write its type after other fields."""
    before, tag, rest = f"\n{_RIS_TAG.sub(_RIS_FORM, text)}".partition("\nTY  - ")
    kind, _, after = rest.partition("\n")
    return _only_record(_RIS, f"{tag[1:]}{kind}{before}\n{after}")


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


def _endnote_fields(text: str) -> dict[str, Any]:
    """Read EndNote's tagged text, in which keywords may have a line each under one tag."""
    fields: defaultdict[str, list[str]] = defaultdict(list)
    tags = ris_tags("endnote")
    for name, wrapped in _ENDNOTE_FIELD.findall(text):
        lines = [line.strip() for line in wrapped.splitlines() if line.strip()]
        fields[tags.get(name, name)] += lines if name in ("%K", "%U") else [" ".join(lines)]
    return dict(fields)


def _scopus_fields(text: str) -> dict[str, Any]:
    """Read Scopus's plain text, whose authors, title, journal and link come first, unlabelled."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines[-1] != "SOURCE: Scopus" or text.count("\nABSTRACT:") > 1:
        raise _BrokenError("begins a record that has no end (SOURCE: Scopus)")
    ends = (at for at, line in enumerate(lines) if at and _SCOPUS_PLACE.match(line))
    others = (at for at, line in enumerate(lines) if re.match("DOI:|https?://|ABSTRACT:", line))
    end = min([*ends, *others], default=0)
    fields: defaultdict[str, list[str]] = defaultdict(list, Title=lines[:end][-1:])
    if end > 1:
        fields["Authors"] = lines[:1]
    name = "Published in"
    for line in lines[end:]:
        if labelled := _SCOPUS_LABEL.fullmatch(line):
            name, line = labelled.groups()
        elif re.fullmatch(r"https?://\S+", line) and "Link" not in fields:
            name = "Link"
        elif name == "Published in" and (year := _SCOPUS_PLACE.match(line)):
            fields["Year"] = [year[1]]
        fields[name].append(line)
    return {name: [" ".join(values)] for name, values in fields.items()}


def embase_by_row(lines: list[str]) -> TaggedSyntax | None:
    """Give the syntax of Embase's CSV with a row for each field, if these lines begin one."""
    title = next(filter(None, map(_EMBASE_TITLE.match, lines[:30])), None)
    names = {field[1] for field in map(_EMBASE_FIELD.match, lines) if field} if title else ()
    if not title or len(names) < 2:
        return None
    fields = partial(_embase_fields, title[1])
    return TaggedSyntax("labelled", _EMBASE_TITLE, fields, once=_EMBASE_FIELD, whole=_BLANK)


def _embase_fields(separator: str, text: str) -> dict[str, Any]:
    """Read rows of a name and its values, without any column of notes that a user has added."""
    try:
        lines = (f"{line.strip(' ')}\n" for line in text.split("\n"))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows = [(name, list(map(str.strip, cells))) for name, *cells in filter(any, reader)]
    except csv.Error as error:
        raise _BrokenError(f"begins a record with a stray or missing quote: {error}") from None
    # Notes stand beside a field that has only one value, or after a gap.
    single = (cells for name, cells in rows if name.upper() in ("TITLE", "ABSTRACT", "DOI"))
    notes = {column for cells in single for column, cell in enumerate(cells) if column and cell}
    fields = defaultdict(list, {"exported from": ["Embase"]})
    for name, cells in rows:
        fields[name] += takewhile(bool, (cell for at, cell in enumerate(cells) if at not in notes))
    return dict(fields)


def _bibtex_fields(text: str) -> dict[str, Any] | None:
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.model import Entry

    if _NO_ENTRY.match(text):
        return None
    key = _BIBTEX_KEY.match(text)  # Scopus makes it of a name, with any signs that are in that
    plain = text[: key.start(1)] + "key" + text[key.end(1) :] if key else text
    library = parse_string(plain.replace("\0", ""))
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
    start=re.compile(rf"[ \t]*TY\s\s?{_DASH}\s"),
    fields=_ris_fields,
    end=re.compile(rf"[ \t]*ER\s\s?{_DASH}"),
    once=re.compile(rf"[ \t]*(TY)\s\s?{_DASH}\s"),
    field=re.compile(rf"[ \t]*(?!ER)[A-Z][A-Z0-9]  {_DASH} "),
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
    start=re.compile(f"PMID{_DASH}"),
    fields=_medline_fields,
    once=re.compile(f"(OWN |STAT|DP  |TI  ){_DASH}"),
    whole=re.compile(f"^(?:SO  |BTI ){_DASH}", re.M),  # a book has no last field of its own
    ends_alike=True,
)
ENDNOTE = TaggedSyntax("ris", start=re.compile(r"%0\s+\w"), fields=_endnote_fields, whole=_BLANK)
SCOPUS = TaggedSyntax(
    "labelled",
    start=re.compile(r"(?!)"),  # any line may be a record's first
    fields=_scopus_fields,
    end=re.compile(r"SOURCE: Scopus\s*$"),
    field=re.compile(r"(?!Scopus\s*$|EXPORT DATE:|EID:)\s*\S"),
    sign=re.compile(r"SOURCE: Scopus\s*$|AUTHOR KEYWORDS: "),
)
BIBTEX = TaggedSyntax(
    "bibtex",
    start=re.compile(r"[ \t]*@[ \t]*[A-Za-z]+[ \t]*[{(]"),
    fields=_bibtex_fields,
    seam=re.compile(r"(?<=\}),?[ \t\ufeff]*+(?=@[A-Za-z]+\{[^,={}]{0,200},)"),
)
