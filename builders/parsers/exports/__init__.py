"""Records from the exports of bibliographic databases, and from tables of any origin."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from io import BufferedReader, BytesIO
from typing import Any

from turbohtml import Element

from kpcorpus.builders.parsers.exports.jats import jats_record
from kpcorpus.builders.parsers.exports.pubmed import medline_fields
from kpcorpus.builders.parsers.exports.roles import record_of
from kpcorpus.builders.parsers.oai.dublin_core import SCHEMAS, Field, record_from
from kpcorpus.builders.parsers.oai.elements import language_tag
from kpcorpus.builders.parsers.registry import Parsed, Parser, checked
from kpcorpus.config.sources import NO_COLUMNS, Columns, FilesSource, Source
from kpcorpus.dataset.schema import RECORD_COLUMNS
from kpcorpus.exports import SNIFFED_BYTES, batches, reader_for
from kpcorpus.exports.citations import Citation
from kpcorpus.exports.identity import DELETION, Identity, file_number, identify, key_of, version_of
from kpcorpus.exports.layouts import SPLIT_OF_FILE, Fields
from kpcorpus.exports.rows import DSPACE_COLUMN
from kpcorpus.exports.xml_articles import parse_article
from kpcorpus.records import Capture, Drop, Reason, Record, Revision, Subject, Text
from kpcorpus.tables import BadRow, TableError

_Opened = Mapping[str, Any] | Element | Drop


def parse_batch(capture: Capture, source: Source | None) -> list[tuple[str, Parsed]]:
    members = list(batches.members(capture.body))
    # All XML first, which keeps each stage's code and tables in the processor's caches.
    opened = [_opened(member.citation) for member in members]
    return [
        (member.locator, _parsed(member.citation, own, capture, source))
        for member, own in zip(members, opened, strict=True)
    ]


def parse_file(capture: Capture, source: Source | None) -> Iterator[tuple[str, Parsed]]:
    """Parse an export that is stored whole: in a WARC, for `inspect`, or by release 0.1.0."""
    read = reader_for(capture.body[:SNIFFED_BYTES], _columns(source))
    assert read is not None
    try:
        for found in read(BufferedReader(BytesIO(capture.body))):
            locator = f"{capture.locator}/{found.place}"
            if isinstance(found, BadRow):
                yield locator, Drop(Reason.UNREADABLE, str(found))
            else:
                yield locator, parse_citation(found, capture, source)
    except (TableError, UnicodeError) as error:
        yield capture.locator, Drop(Reason.UNREADABLE, f"it {error}", is_advice=True)


def _is_export(capture: Capture, source: Source | None) -> bool:
    """True for a saved export. The tables that a crawled site serves are not taken for records."""
    is_saved = capture.url is None and (source is None or isinstance(source, FilesSource))
    return is_saved and reader_for(capture.body[:SNIFFED_BYTES], _columns(source)) is not None


EXPORT = Parser(Capture, _is_export, parse_file)


def parse_citation(citation: Citation, capture: Capture, source: Source | None) -> Parsed:
    return _parsed(citation, _opened(citation), capture, source)


def _opened(citation: Citation) -> _Opened | Exception:
    """Give a citation's fields, or its tree if it is JATS."""
    if not citation.xml:
        return citation.fields
    try:
        article = parse_article(citation.xml)
        is_pubmed = citation.syntax == "pubmed xml"
        return medline_fields(article) if is_pubmed and isinstance(article, Element) else article
    except Exception as error:
        return error


def _parsed(
    citation: Citation, opened: _Opened | Exception, capture: Capture, source: Source | None
) -> Parsed:
    if isinstance(opened, Exception):
        return opened
    try:
        if capture.locator == batches.FROM_RELEASE:
            return checked(_built_record(citation.fields))
        found = _read(citation, opened, source, _order(citation, capture))
    except Exception as error:
        return error
    if (splits := citation.fields.get(SPLIT_OF_FILE)) and isinstance(found, Record):
        found = replace(found, split=found.split or splits[0])
    return checked(found) if citation.syntax == "table" else found


def _read(citation: Citation, opened: _Opened, source: Source | None, order: str) -> Record | Drop:
    if citation.xml and (key := key_of(citation, NO_COLUMNS)).startswith(DELETION):
        pmid = key.removeprefix(DELETION)
        revision = Revision(f"pubmed {pmid}", order, is_deletion=True, series="pubmed")
        return Drop(Reason.DELETED, "PubMed has deleted it", pmid, revision)
    if isinstance(opened, Drop):
        return Drop(opened.reason, f"the record on {citation.place} is {opened.detail}", key)
    if isinstance(opened, Element):
        return jats_record(opened, key, order)
    fields = Fields(citation.syntax, opened, NO_COLUMNS if citation.xml else _columns(source))
    if citation.syntax == "dspace":
        return _dspace_record(citation.fields, identify(fields), order)
    return record_of(fields, source.separator if source else None, order)


def _order(citation: Citation, capture: Capture) -> str:
    """Rank a revision. PubMed may revise or delete an earlier version, so versions come first."""
    version = version_of(citation.xml) if citation.syntax == "pubmed xml" else 1
    age = _age(capture.locator, capture.captured_at)
    return f"{version:04} {age} {citation.place.split()[1]:0>10}"


@lru_cache(maxsize=1)
def _age(file: str, modified: datetime) -> str:
    """Rank a file by its time, or by PubMed's number, since those may be copied in any order."""
    number = file_number(file)
    return f"0 {number}" if number else f"1 {modified:%Y%m%d%H%M%S} {file}"


def _columns(source: Source | None) -> Columns:
    return source.columns if isinstance(source, FilesSource) else NO_COLUMNS


def _built_record(row: Mapping[str, Any]) -> Record:
    """Turn a release's document, with a title and an abstract for each language, into a record."""
    titles = zip(row["title"], row["title_language"], strict=True)
    abstracts = zip(row["abstract"], row["language"], strict=True)
    keyphrases = zip(row["variants"], row["keyphrase_languages"], strict=True)
    return Record(
        titles=tuple(Text(title, language or None) for title, language in titles),
        descriptions=tuple(Text(text, language, "abstract") for text, language in abstracts),
        subjects=tuple(
            Subject(first, language, "keyword", tuple(others), is_single=True)
            for (first, *others), language in keyphrases
        ),
        identifier=row["document"],
        url=row["url"],
        is_built=True,
        **{name: row[name] for name in RECORD_COLUMNS if name in row},
    )


def _dspace_record(cells: Mapping[str, list[str]], identity: Identity, order: str) -> Record:
    """Read a row of DSpace's metadata CSV, and name it by the UUID that a batch edit needs."""
    record = record_from(_dspace_fields(cells), identity.key)
    revision = Revision(identity.record, order, series="-", is_sure=False)
    is_whole = record.descriptions and record.subjects  # an export may leave out columns
    handle = record.handle if identity.key.startswith("text:") else None  # it has no `id`
    return replace(record, handle=handle, revision=revision if is_whole else None)


def _dspace_fields(cells: Mapping[str, list[str]]) -> Iterator[Field]:
    for header, values in cells.items():
        if column := DSPACE_COLUMN.fullmatch(header.strip()):
            schema, element, qualifier, language = column.groups("")
            if schema.lower() in SCHEMAS or element.lower() == "degree":
                yield from (
                    Field(element, qualifier, one, language_tag(language)) for one in values
                )
