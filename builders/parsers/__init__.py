"""From a capture's bytes to records, with their fields as the source gave them."""

from collections.abc import Iterator

from w3lib.encoding import read_bom

from kpcorpus.builders.parsers.item_pages import parse_item_page
from kpcorpus.builders.parsers.news import parse_article
from kpcorpus.builders.parsers.oai import is_xml_records, parse_reply
from kpcorpus.config.recipes import Genre
from kpcorpus.config.sources import BaseSource
from kpcorpus.limits import MAX_FIELD_CHARACTERS, MAX_SUBJECTS
from kpcorpus.records import Capture, Drop, Reason, Record

_SNIFFED_BYTES = 1024


def parse(
    capture: Capture, genre: Genre, source: BaseSource | None = None
) -> Iterator[tuple[str, Record | Drop | Exception]]:
    """Each record's locator, with the record, why there is none, or what its parser raised."""
    if capture.harvested or (capture.status < 300 and is_xml_records(capture.body)):
        for locator, record in parse_reply(capture):
            yield locator, record if isinstance(record, Exception) else _within_limits(record)
    else:
        yield capture.locator, _within_limits(_parse_page(capture, genre))


def _parse_page(capture: Capture, genre: Genre) -> Record | Drop:
    if capture.status >= 300:
        return Drop(Reason.ERROR_PAGE, f"HTTP {capture.status}")
    if not capture.body or capture.body.isspace():
        return Drop(Reason.UNREADABLE, "the page is empty")
    start = capture.body[:_SNIFFED_BYTES]
    is_binary = start.startswith(b"%PDF") or (start.count(0) > 1 and read_bom(start)[0] is None)
    if is_binary or start.lstrip().startswith((b"{", b"[")) or b"<" not in capture.body:
        return Drop(Reason.UNREADABLE, "it is neither HTML nor OAI-PMH")
    if genre == "scholarly":
        return parse_item_page(capture)
    return parse_article(capture)


def _within_limits(record: Record | Drop) -> Record | Drop:
    if isinstance(record, Drop):
        return record
    if len(record.subjects) > MAX_SUBJECTS:
        return Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} subjects")
    fields = {
        "title": [title.value for title in record.titles],
        "text": [description.value for description in record.descriptions],
        "subjects": [subject.value for subject in record.subjects],
        "metadata": [
            *record.authors,
            *record.categories,
            record.headline or "",
            record.rights or "",
        ],
    }
    for name, values in fields.items():
        if sum(map(len, values)) > MAX_FIELD_CHARACTERS:
            return Drop(
                Reason.TOO_LARGE, f"more than {MAX_FIELD_CHARACTERS:,} characters of {name}"
            )
    return record
