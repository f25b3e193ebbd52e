"""Headings that a repository's software lists among the keywords, with nothing to mark them."""

import re
from collections import defaultdict

from kpcorpus.builders.cleaning.theses.packed_lists import split_list
from kpcorpus.builders.cleaning.theses.patterns import PLATFORMS, SUBJECTS
from kpcorpus.records import Record

_ARXIV = re.compile(PLATFORMS["arxiv"])
_DIGITAL_COMMONS = re.compile(PLATFORMS["digital_commons"])
_EPRINTS = re.compile(PLATFORMS["eprints"])
_OJS = re.compile(PLATFORMS["ojs"])
_DISCIPLINE = re.compile(SUBJECTS["disciplines"])
_NOT_TITLE_CASE = re.compile(r"^[^A-Z]|\b[a-z]{5}|[\d;]")


def platform_headings(record: Record) -> set[int]:
    """The places of the subjects that the platform, and not the author, has put there."""
    identifier = record.identifier or ""
    values = [subject.value for subject in record.subjects]
    if _ARXIV.fullmatch(identifier):
        places = set(range(len(values)))
    elif _is_eprints(identifier, record.url or ""):
        # Its subjects are nodes of a tree. A few sites add the keywords, as one list.
        places = {place for place, value in enumerate(values) if not _is_list(value)}
    elif _DIGITAL_COMMONS.fullmatch(identifier):
        places = _closing_disciplines(values)
    elif _OJS.fullmatch(identifier):
        places = _ojs_classes(record)
    else:
        return set()
    return {place for place in places if record.subjects[place].role != "keyword"}


def _is_eprints(identifier: str, url: str) -> bool:
    found = _EPRINTS.fullmatch(identifier)
    path = url.split("/", 3)[-1].removeprefix("id/eprint/")
    return found is not None and path.startswith(f"{found['number']}/")


def _closing_disciplines(values: list[str]) -> set[int]:
    start = len(values)
    while (
        start and _DISCIPLINE.search(last := values[start - 1]) and not _NOT_TITLE_CASE.search(last)
    ):
        start -= 1
    return set(range(start, len(values)))


def _ojs_classes(record: Record) -> set[int]:
    """For each locale, OJS 2 gives a discipline, the keywords as one list, and a class."""
    by_locale: defaultdict[str | None, list[int]] = defaultdict(list)
    for place, subject in enumerate(record.subjects):
        by_locale[subject.language].append(place)
    return {
        places[2]
        for places in by_locale.values()
        if len(places) == 3 and _is_list(record.subjects[places[1]].value)
    }


def _is_list(value: str) -> bool:
    return len(split_list(value, subjects=2)) > 2
