"""Exports of bibliographic databases: telling one by its content, and cutting it into records."""

import re
from collections.abc import Callable, Collection
from functools import partial
from io import BufferedReader
from itertools import groupby

from kpcorpus.config.columns import Columns
from kpcorpus.exports import tagged, xml_articles
from kpcorpus.exports.citations import Citation, Citations
from kpcorpus.exports.layouts import known_headers
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.tables import BadRow, Format, Row, plain_name, table_format, table_rows
from kpcorpus.tables.delimited import is_table
from kpcorpus.tables.rows import ROWS_ABOVE_HEADER, numbered_lines
from kpcorpus.text.decoding import decode, is_web_page

SNIFFED_BYTES = 2**16
Reader = Callable[[BufferedReader], Citations]

_TAGGED = (tagged.RIS, tagged.MEDLINE, tagged.WOS, tagged.BIBTEX)
_XML = (xml_articles.PUBMED, xml_articles.JATS)
_NO_TABLE = re.compile(
    r"[\0-\x08]|<(?:\?xml|!doctype|html|head|body|(?:\w+:)?OAI-PMH)\b", re.IGNORECASE
)
_JSON_KEY = re.compile(r'"([^"\\]{1,50})"\s*:')
_SCOPUS_BIBTEX = re.compile(r"^EXPORT DATE:|^\s*author_keywords\s*=", re.MULTILINE | re.IGNORECASE)


def reader_for(head: bytes, columns: Columns) -> Reader | None:
    """How to read a file that begins so, or None if it is no export."""
    if is_web_page(head):
        return None
    known = known_headers() | set(map(plain_name, columns.named.values()))
    format, text = table_format(head), decode(head, "replace").strip()
    if format == "delimited" and text.startswith("<"):
        return next((syntax.read for syntax in _XML if syntax.begins(text)), None)
    if format == "delimited":
        return _text_reader(text, known)
    is_lone_object = text.startswith("{") and text.endswith("}") and "\n{" not in text
    if is_lone_object and "abstract" not in map(plain_name, _JSON_KEY.findall(text)):
        return None
    return partial(_read_table, format, known)


def _text_reader(text: str, known: Collection[str]) -> Reader | None:
    lines = re.split(r"\r\n?|\n", text)
    for index, line in enumerate(lines):
        if syntax := next((syntax for syntax in _TAGGED if syntax.start.match(line)), None):
            if not (index and is_table(lines[: min(index, ROWS_ABOVE_HEADER)], known, named=True)):
                return partial(_read_tagged, syntax, bool(_SCOPUS_BIBTEX.search(text)))
            break
    head = [f"{line}\n" for line in lines[: ROWS_ABOVE_HEADER + 1]]
    if is_table(head, known, named=bool(_NO_TABLE.search(text))):
        return partial(_read_table, "delimited", known)
    return None


def _read_tagged(syntax: tagged.TaggedSyntax, is_scopus: bool, file: BufferedReader) -> Citations:
    for found in syntax.read(numbered_lines(file, MAX_REPLY_BYTES)):
        if is_scopus and isinstance(found, Citation):  # an entry with only `keywords` may not tell
            found.fields["exported from"] = ["Scopus"]
        yield found


def _read_table(format: Format, known: Collection[str], file: BufferedReader) -> Citations:
    for document, rows in groupby(table_rows(file, format, known, MAX_REPLY_BYTES), _our_document):
        if document:
            yield _as_one([row for row in rows if isinstance(row, Row)])
        else:
            for row in rows:
                if isinstance(row, BadRow):
                    yield row
                else:
                    yield Citation("table", row.place, row.cells, may_be_cut=row.may_be_cut)


def _our_document(row: Row | BadRow) -> object:
    is_ours = isinstance(row, Row) and not row.is_text and row.cells.get("keyphrase_languages")
    return row.cells.get("document") if isinstance(row, Row) and is_ours else None


def _as_one(rows: list[Row]) -> Citation:
    """A dataset of ours has a row for each of a document's languages, which share one split."""
    fields = dict(rows[0].cells)
    for name in ("title", "abstract", "language", "title_language"):
        fields[name] = [row.cells.get(name) or "" for row in rows]
    for name in ("keyphrases", "variants", "keyphrase_languages"):
        fields[name] = [value for row in rows for value in row.cells.get(name) or ()]
    return Citation("table", rows[0].place, fields)
