"""The records of PubMed, JATS or EndNote XML, cut out as text so that none breaks another."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from typing import TextIO

from kpcorpus.exports.citations import Citation, Citations, Syntax
from kpcorpus.exports.layouts import ris_tags
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.oai import strict_xml
from kpcorpus.oai.strict_xml import COMMENT, Element
from kpcorpus.records import Drop
from kpcorpus.tables.rows import BadRow, TableError, fault
from kpcorpus.text.decoding import text_stream

_CHUNK_CHARACTERS = 2**18
_LONGEST_TAG = 40  # of those sought, up to the end of its name
_ROOT = re.compile(rf"(?:\s|{COMMENT}|<\?[^>]*+>|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\]\s*)?>)*+<([\w-]+)")
_DELETED = re.compile(r"<PMID\b[^<>]*>\s*\d+\s*</PMID>")
_DEFAULT_NAMESPACE = re.compile(r"""^(<[^<>]*?)\sxmlns=["'][^"']*["']""")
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
                yield Citation(self.name, place, xml=self._without_bulk(xml))

    def _cut(self, text: TextIO) -> Iterator[tuple[int, str, bool]]:
        """Each record's first line and text, and whether it has its end tag."""
        line, first_line, size, unclosed = 1, 0, 0, 0
        record: list[str] = []
        for piece, tag in _pieces(text, (self.collection, *self.records)):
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
        """A translation may follow the main article, so only what comes before one is cut."""
        for name in self.bulk:
            limit = xml.find("<sub-article") if self.name == "jats" else -1
            end = xml.rfind(f"</{name}>", 0, limit)
            if end > 0 and (start := xml.find(f"<{name}", 0, end)) > 0:
                xml = xml[:start] + xml[end + len(name) + 3 :]
        return xml


def _pieces(text: TextIO, names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """All of the text, cut before each tag of these names, with the tag that opens the piece."""
    tags = re.compile(rf"<(/?(?:{'|'.join(names)}))(?=[\s>])")
    rest = ""
    while (chunk := text.read(_CHUNK_CHARACTERS)) or rest:
        buffer = rest + chunk
        end = buffer.rfind("<", -_LONGEST_TAG) % (len(buffer) + 1) if chunk else len(buffer)
        start, tag = 0, ""
        for found in tags.finditer(buffer, 0, end):
            yield buffer[start : found.start()], tag
            start, tag = found.start(), found[1]
        yield buffer[start:end], tag
        rest = buffer[end:]


def parse_article(xml: str) -> Element | Drop:
    plain = _DEFAULT_NAMESPACE.sub(r"\1", xml)  # which PubMed Central gives some of its JATS
    wrapped = f"<records {_PREFIXES}>{plain}</records>"
    root = strict_xml.parse(wrapped)
    if isinstance(root, Drop):
        root = strict_xml.parse(strict_xml.repaired(wrapped))
    return root if isinstance(root, Drop) else root[0]


def _endnote_citation(place: str, xml: str) -> Citation | BadRow:
    if isinstance(record := parse_article(xml), Drop):
        return BadRow(place, f"begins a record that is {record.detail}", xml)
    fields: defaultdict[str, list[str]] = defaultdict(list)
    for path, text in _leaves(record, ""):
        tag = ris_tags("endnote").get(path, path)
        fields[tag] += text.splitlines() if tag == "KW" else [text]
    return Citation("ris", place, dict(fields))


def _leaves(parent: Element, prefix: str) -> Iterator[tuple[str, str]]:
    """The path and text of each element that holds only text, in whatever `style`."""
    for element in parent.iterchildren("*"):
        path = prefix + str(element.tag)
        if element.tag == "ref-type":  # its text is a number
            yield path, element.get("name", "")
        elif path not in ris_tags("endnote") and any(child.tag != "style" for child in element):
            yield from _leaves(element, f"{path}/")
        elif text := "".join(map(str, element.itertext())).strip():
            yield path, text


ENDNOTE = XmlSyntax("ris", "records", records=("record",), bulk=())
PUBMED = XmlSyntax(
    "pubmed xml",
    "PubmedArticleSet",
    records=("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument"),
    bulk=("ReferenceList", "History"),
)
JATS = XmlSyntax("jats", "pmc-articleset", records=("article",), bulk=("body", "ref-list"))
