"""Exports of bibliographic databases: telling one by its content, and cutting it into records."""

import re
from collections.abc import Callable, Collection
from functools import partial
from io import BufferedReader

from kpcorpus.config.sources import Columns
from kpcorpus.exports import tagged, xml_articles
from kpcorpus.exports.citations import Citation, Citations
from kpcorpus.exports.layouts import known_headers, names_in
from kpcorpus.exports.rows import citations_of, with_iso_dates
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.tables import Format, plain_name, table_format, table_rows
from kpcorpus.tables.delimited import is_table
from kpcorpus.tables.rows import ROWS_ABOVE_HEADER, numbered_lines
from kpcorpus.text.decoding import decode_head, is_web_page

SNIFFED_BYTES = 2**16
Reader = Callable[[BufferedReader], Citations]

_TAGGED = (tagged.RIS, tagged.MEDLINE, tagged.WOS, tagged.BIBTEX, tagged.ENDNOTE, tagged.SCOPUS)
_XML = (xml_articles.PUBMED, xml_articles.JATS, xml_articles.ENDNOTE)
_NO_TABLE = re.compile(
    r"[\0-\x08]|<(?:\?xml|!doctype|html|head|body|(?:\w+:)?OAI-PMH)\b", re.IGNORECASE
)
_JSON_KEY = re.compile(r'"([^"\\]{1,50})"\s*:')
_SCOPUS_BIBTEX = re.compile(r"EXPORT DATE:|\s*author_keywords\s*=", re.IGNORECASE)


def reader_for(head: bytes, columns: Columns) -> Reader | None:
    """Choose a reader by the start of a file, or give None if the file is no export."""
    if is_web_page(head):
        return None
    known = known_headers() | set(map(plain_name, columns.named.values()))
    format, text = table_format(head), decode_head(head).strip()
    if format == "delimited" and text.startswith("<"):
        return next((syntax.read for syntax in _XML if syntax.begins(text)), None)
    if format == "delimited":
        return _text_reader(text, known, columns)
    is_lone_object = text.startswith("{") and text.endswith("}") and "\n{" not in text
    telling = {"abstract", *names_in("tokenised")["keyphrases"]}
    if is_lone_object and telling.isdisjoint(map(plain_name, _JSON_KEY.findall(text))):
        return None
    return partial(_read_table, format, known, columns)


def _text_reader(text: str, known: Collection[str], columns: Columns) -> Reader | None:
    lines = re.split(r"\r\n?|\n", text)
    if by_row := tagged.embase_by_row(lines):
        return partial(_read_tagged, by_row, False)
    for index, line in enumerate(lines):
        if syntax := next((one for one in _TAGGED if (one.sign or one.start).match(line)), None):
            if not (index and is_table(lines[: min(index, ROWS_ABOVE_HEADER)], known, named=True)):
                is_scopus = syntax is tagged.BIBTEX and any(map(_SCOPUS_BIBTEX.match, lines))
                return partial(_read_tagged, syntax, is_scopus)
            break
    head = [f"{line}\n" for line in lines[: ROWS_ABOVE_HEADER + 1]]
    if is_table(head, known, named=bool(_NO_TABLE.search(text))):
        return partial(_read_table, "delimited", known, columns)
    return None


def _read_tagged(syntax: tagged.TaggedSyntax, is_scopus: bool, file: BufferedReader) -> Citations:
    for found in syntax.read(numbered_lines(file, MAX_REPLY_BYTES)):
        if is_scopus and isinstance(found, Citation):  # an entry with only `keywords` may not tell
            found.fields["exported from"] = ["Scopus"]
        yield found


def _read_table(
    format: Format, known: Collection[str], columns: Columns, file: BufferedReader
) -> Citations:
    rows = table_rows(file, format, known, MAX_REPLY_BYTES)
    return citations_of(with_iso_dates(rows, columns.date), columns)
