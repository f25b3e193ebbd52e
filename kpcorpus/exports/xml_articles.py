"""The records of PubMed, JATS or EndNote XML, cut out as text so that none breaks another."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from itertools import islice
from typing import TextIO

import turbohtml
from turbohtml import Element

from kpcorpus.exports.citations import Citation, Citations, Syntax
from kpcorpus.exports.layouts import ris_tags
from kpcorpus.limits import MAX_REPLY_BYTES, MAX_XML_DEPTH
from kpcorpus.oai.strict_xml import CDATA, COMMENT, repaired
from kpcorpus.records import Drop, Reason
from kpcorpus.tables.rows import BadRow, TableError, fault
from kpcorpus.text.decoding import text_stream

_CHUNK_CHARACTERS = 2**17
_LONGEST_TAG = 40  # of those sought, up to the end of its name
_ROOT = re.compile(rf"(?:\s|{COMMENT}|<\?[^>]*+>|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\]\s*)?>)*+<([\w-]+)")
_DELETED = re.compile(r"<PMID\b[^<>]*>\s*\d+\s*</PMID>")
_CDATA = re.compile(CDATA)
# A file may declare these on its root, or leave that to its DTD.
_PREFIXES = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("mml", "xlink", "ali", "xsi"))


@dataclass(frozen=True)
class XmlSyntax:
    name: Syntax
    collection: str
    records: tuple[str, ...]
    bulk: tuple[str, ...]  # elements that are much of a record's size, and of no use to a dataset

    def begins(self, head: str) -> bool:
        root = _ROOT.match(head)
        if root and root[1] == "article":  # HTML and DocBook have one too
            return "article" in self.records and "<front" in head
        if self.name == "ris":  # many formats have a `record`
            return root is not None and root[1] in ("xml", "records") and "<ref-type" in head
        return root is not None and root[1] in (self.collection, *self.records)

    def read(self, file: BufferedReader) -> Citations:
        for line, xml, is_closed in self._cut(text_stream(file, "surrogateescape")):
            place = f"line {line}"
            if is_closed and len(xml) <= MAX_REPLY_BYTES:
                xml = self._without_bulk(xml)
            if bad := fault(place, xml, MAX_REPLY_BYTES):
                yield bad
            elif not is_closed:
                yield BadRow(place, "begins a record that has no end tag", xml)
            elif xml.startswith("<Delete"):
                for pmid in _DELETED.findall(xml):
                    yield Citation(self.name, place, xml=f"<DeleteCitation>{pmid}</DeleteCitation>")
            elif self.name == "ris":
                yield _endnote_citation(place, xml)
            else:
                yield Citation(self.name, place, xml=xml)

    def _cut(self, text: TextIO) -> Iterator[tuple[int, str, bool]]:
        """Give each record's first line number and text, and whether it has its end tag."""
        line, first_line, size, unclosed = 1, 0, 0, 0
        record: list[str] = []
        for piece, tag in self._pieces(text):
            opens = tag and not tag.startswith("/")
            if record and tag and tag[1:] not in self.records:
                yield first_line, "".join(record), False
                record = []
            if tag.lstrip("/") == self.collection:
                unclosed += 1 if opens else -1
            elif opens:
                first_line, size, record = line, len(piece), [piece]
            elif record and tag:
                yield first_line, "".join([*record, f"<{tag}>"]), True
                record = []
            elif tag:
                yield line, piece, False
            elif record and size <= MAX_REPLY_BYTES:
                record.append(piece)
                size += len(piece)
            line += piece.count("\n")
        if record or unclosed > 0:
            raise TableError(f"is cut short at line {line}")

    def _without_bulk(self, xml: str) -> str:
        """Cut the `bulk` elements out of a record, but not out of a translation that follows it."""
        for name in self.bulk:
            limit = xml.find("<sub-article") if self.name == "jats" else -1
            end = xml.rfind(f"</{name}>", 0, limit)
            if end > 0 and (start := xml.find(f"<{name}", 0, end)) > 0:
                xml = xml[:start] + xml[end + len(name) + 3 :]
        return xml

    def _pieces(self, text: TextIO) -> Iterator[tuple[str, str]]:
        """Cut the text before each tag of a record or collection. Give each piece and its tag."""
        tags = re.compile(rf"<(/?(?:{'|'.join((self.collection, *self.records))}))(?=[\s>])")
        rest = ""
        while (chunk := text.read(_CHUNK_CHARACTERS)) or rest:
            buffer = rest + chunk
            end = buffer.rfind("<", -_LONGEST_TAG) % (len(buffer) + 1) if chunk else len(buffer)
            start, position, tag = 0, 0, ""
            while found := tags.search(buffer, position, end):
                yield buffer[start : found.start()], tag
                (start, position), tag = found.span(), found[1]
                # Finding a record's end tag by its name spares looking at every tag within it.
                again = buffer.find(tag, position, end) if tag in self.records else -1
                if again > 0 and buffer.startswith("</", again - 2):
                    position = again - 2
            yield buffer[start:end], tag
            rest = buffer[end:]


def parse_article(xml: str) -> Element | Drop:
    """Parse one record. turbohtml takes a third of lxml's time for it, and is as strict."""
    if "<![" in xml:  # its `text` would leave CDATA sections out
        xml = _CDATA.sub(lambda found: html.escape(found[0][9:-3], quote=False), xml)
    wrapped = f"<records {_PREFIXES}>{xml}</records>"
    try:
        try:
            document = turbohtml.parse_xml(wrapped)
        except turbohtml.HTMLParseError:
            document = turbohtml.parse_xml(repaired(wrapped))
    except turbohtml.HTMLParseError as error:
        cause = error.error.code.removeprefix("xml-").replace("-", " ")
        return Drop(Reason.UNREADABLE, f"broken XML: {cause}")
    return next(islice(document.iter_elements(), 1, None))


def children(parent: Element, *names: str) -> list[Element]:
    """List an element's child elements, or those of some names."""
    elements = [child for child in parent if isinstance(child, Element)]
    return [child for child in elements if child.tag in names] if names else elements


def _endnote_citation(place: str, xml: str) -> Citation | BadRow:
    if isinstance(record := parse_article(xml), Drop):
        return BadRow(place, f"begins a record that is {record.detail}", xml)
    fields: defaultdict[str, list[str]] = defaultdict(list)
    for path, text in _leaves(record, ""):
        tag = ris_tags("endnote").get(path, path)
        fields[tag] += text.splitlines() if tag == "KW" else [text]
    return Citation("ris", place, dict(fields))


def _leaves(parent: Element, prefix: str) -> Iterator[tuple[str, str]]:
    """Give the path and text of each element that holds only text, in whatever `style`."""
    for element in children(parent):
        path = prefix + element.tag
        has_fields = any(child.tag != "style" for child in children(element))
        if element.tag == "ref-type":  # its text is a number
            yield path, element.attr("name") or ""
        elif has_fields and path not in ris_tags("endnote") and path.count("/") < MAX_XML_DEPTH:
            yield from _leaves(element, f"{path}/")
        elif text := element.text.strip():
            yield path, text


ENDNOTE = XmlSyntax("ris", "records", records=("record",), bulk=())
PUBMED = XmlSyntax(
    "pubmed xml",
    "PubmedArticleSet",
    records=("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument"),
    bulk=("ReferenceList", "History"),
)
JATS = XmlSyntax("jats", "pmc-articleset", records=("article",), bulk=("body", "ref-list"))
