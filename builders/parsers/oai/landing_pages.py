"""The keywords of a record's landing page, which the harvester has stored with the record."""

from dataclasses import replace

from kpcorpus.builders.parsers.item_pages import subjects_in
from kpcorpus.oai.replies import Item
from kpcorpus.records import Record


def with_landing_page(record: Record, item: Item) -> Record:
    """The authors' keywords are on the page, so the record's other subjects are not theirs."""
    if (page := item.landing_page) is None:
        return record
    record = replace(record, url=page.get("url"))
    on_page = subjects_in(page)
    values = {subject.value.strip() for subject in on_page}
    if values <= {subject.value for subject in record.subjects}:
        return record
    keywords = (replace(subject, role=subject.role or "keyword") for subject in on_page)
    others = (
        replace(subject, role=subject.role or "classification")
        for subject in record.subjects
        if subject.value not in values
    )
    return replace(record, subjects=(*keywords, *others))
