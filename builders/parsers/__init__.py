"""From a capture's bytes to records, with their fields as the source gave them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kpcorpus.builders.parsers.exports import parse_batch
from kpcorpus.builders.parsers.fields import document_type
from kpcorpus.builders.parsers.item_pages import ITEM_PAGE, parse_item_page
from kpcorpus.builders.parsers.news import NEWS_PAGE, parse_article
from kpcorpus.builders.parsers.news.metadata import article
from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.builders.parsers.oai import REPLY
from kpcorpus.builders.parsers.oai.elements import Metadata
from kpcorpus.builders.parsers.registry import PARSERS, Parsed, Parser, checked, parser_for
from kpcorpus.config.recipes import Genre
from kpcorpus.config.sources import PageSource, Source
from kpcorpus.exports.batches import is_batch
from kpcorpus.limits import MAX_FIELD_CHARACTERS, MAX_SUBJECTS
from kpcorpus.records import Capture, Drop, Reason, Record
from kpcorpus.text.dois import doi_in
from kpcorpus.text.emails import may_hold_email, without_emails
from kpcorpus.text.licenses import license_id

__all__ = ["PARSERS", "Metadata", "Page", "Parser", "article", "parse"]

_HTML_ROOT = re.compile(rb"<\0*h\0*t\0*m\0*l\b|<!doctype html", re.IGNORECASE)  # also in UTF-16
_UNKNOWN_FORMAT = Drop(
    Reason.UNREADABLE, "it is not a page, an OAI-PMH reply, or an export in a format that is read"
)


def parse(
    capture: Capture, genre: Genre, source: Source | None = None, *, frozen: bool = False
) -> Iterator[tuple[str, Parsed]]:
    """Parse a capture. Give each locator with its record, its drop, or its parser's exception.

    `frozen` is for a recipe that follows a paper, whose rows never change. For any other, e-mail
    addresses are masked.
    """
    is_accounted_for = capture.harvested
    try:
        found = _read(capture, genre, source, frozen)
        if isinstance(found, Record | Drop):
            found = [(capture.locator, found)]
        for locator, record in found:
            is_accounted_for = True
            yield locator, _finished(record, frozen) if isinstance(record, Record) else record
    except Exception as error:
        yield capture.locator, error
    else:
        if not is_accounted_for:
            yield capture.locator, Drop(Reason.NO_TEXT, "it holds no records")


def _read(
    capture: Capture, genre: Genre, source: Source | None, frozen: bool
) -> Record | Drop | Iterable[tuple[str, Parsed]]:
    if capture.harvested:  # no other parser would give the locators that the ledger has
        return (
            parse_batch(capture, source) if is_batch(capture.body) else _all(REPLY, capture, source)
        )
    # Pages from before the setting stay stored, since a feed would never name them again.
    if isinstance(source, PageSource) and (setting := source.setting_against(capture.locator)):
        return Drop(Reason.FILTERED, f"its address is left out by `{setting}`")
    if capture.status >= 300:
        return Drop(Reason.ERROR_PAGE, f"HTTP {capture.status}")
    if not capture.body or capture.body.isspace():
        return Drop(Reason.UNREADABLE, "the page is empty")
    parser = parser_for(capture, source, genre)
    if parser is ITEM_PAGE:
        item = parse_item_page(capture)
        is_page = isinstance(item, Record) or capture.url or _HTML_ROOT.search(capture.body)
        return item if is_page else _UNKNOWN_FORMAT
    if parser is NEWS_PAGE:
        return [(capture.locator, checked(parse_article(capture, source, frozen=frozen)))]
    return _all(parser, capture, source) if parser else _UNKNOWN_FORMAT


def _all(
    parser: Parser[Capture], capture: Capture, source: Source | None
) -> Iterator[tuple[str, Parsed]]:
    found = parser.parse(capture, source)
    for locator, record in (
        [(capture.locator, found)] if isinstance(found, Record | Drop) else found
    ):
        yield str(locator).encode(errors="backslashreplace").decode(), checked(record)


def _finished(record: Record, frozen: bool) -> Record | Drop:
    """Check a record's limits, mask its e-mail addresses, and normalise its columns."""
    if len(record.subjects) > MAX_SUBJECTS:
        return Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} subjects")
    others = filter(None, (record.headline, record.rights, record.license, record.publisher))
    fields = {
        "title": "".join([title.value for title in record.titles]),
        "text": "".join([description.value for description in record.descriptions]),
        "subjects": "".join([subject.value for subject in record.subjects]),
        "metadata": "".join([*record.authors, *record.categories, *others]),
    }
    for name, text in fields.items():
        if len(text) > MAX_FIELD_CHARACTERS:
            return Drop(
                Reason.TOO_LARGE, f"more than {MAX_FIELD_CHARACTERS:,} characters of {name}"
            )
    variants = [variant for subject in record.subjects for variant in subject.variants]
    if not frozen and any(map(may_hold_email, (*fields.values(), *variants))):
        record = without_emails(record)
    return _normalised(record)


def _normalised(record: Record) -> Record:
    """Normalise the DOI, type and licence, which a parser may leave as the source wrote them."""
    doi, kind = doi_in([record.doi]), document_type([record.type])
    license = license_id([record.license]) or license_id([record.rights])
    if (doi, kind, license) == (record.doi, record.type, record.license):
        return record
    return replace(record, doi=doi, type=kind, license=license)
