"""The keywords of a record's landing page, which the harvester has stored with the record."""

from dataclasses import replace

from kpcorpus.builders.parsers.item_pages import subjects_in
from kpcorpus.oai.replies import Item
from kpcorpus.records import Record


def with_landing_page(record: Record, item: Item) -> Record:
    """The authors' keywords are on the page, so the record's other subjects are not theirs."""
    if (page := item.landing_page) is None:
        return record
    on_page = subjects_in(page)
    values = {subject.value.strip() for subject in on_page}
    others = (
        replace(subject, role=subject.role or "classification") if on_page else subject
        for subject in record.subjects
        if subject.value not in values
    )
    return replace(record, subjects=(*on_page, *others), url=page.get("url"))
