"""Headings that a repository's software lists among the keywords, with nothing to mark them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from kpcorpus.builders.cleaning.disciplines import is_title_case, mentions_field
from kpcorpus.builders.cleaning.documents import Change
from kpcorpus.builders.cleaning.packed_lists import split_list
from kpcorpus.builders.cleaning.patterns import PLATFORMS
from kpcorpus.records import Record, Subject

_ARXIV = re.compile(PLATFORMS["arxiv"])
_DIGITAL_COMMONS = re.compile(PLATFORMS["digital_commons"])
_EPRINTS = re.compile(PLATFORMS["eprints"])
_OJS = re.compile(PLATFORMS["ojs"])


def without_platform_headings(record: Record, changes: list[Change]) -> Sequence[Subject]:
    positions = _heading_positions(record)
    values = (record.subjects[position].value for position in sorted(positions))
    changes.extend(Change("keyphrase", "platform_heading", value) for value in values)
    return [subject for at, subject in enumerate(record.subjects) if at not in positions]


def _heading_positions(record: Record) -> set[int]:
    identifier = record.identifier or ""
    values = [subject.value for subject in record.subjects]
    if _ARXIV.fullmatch(identifier):
        positions = set(range(len(values)))
    elif _is_from(_EPRINTS, record):
        # Its subjects are nodes of a tree. A few sites add the keywords, as one list.
        positions = {position for position, value in enumerate(values) if not _is_list(value)}
    elif _is_from(_DIGITAL_COMMONS, record):
        positions = _closing_disciplines(values)
    elif _OJS.fullmatch(identifier):
        positions = _around_keywords(record)
    else:
        return set()
    return {position for position in positions if record.subjects[position].role is None}


def _is_from(platform: re.Pattern[str], record: Record) -> bool:
    found = platform.fullmatch(record.identifier or "")
    path = (record.url or "").split("/", 3)[-1].removeprefix("id/eprint/")
    return found is not None and path.startswith(f"{found['folder']}/")


def _closing_disciplines(values: list[str]) -> set[int]:
    start = len(values)
    while start and mentions_field(values[start - 1]) and is_title_case(values[start - 1]):
        start -= 1
    return set(range(start, len(values)))


def _around_keywords(record: Record) -> set[int]:
    """For each locale, OJS 2 gives a discipline, the keywords as one list, and a class."""
    by_locale: defaultdict[str | None, list[int]] = defaultdict(list)
    for position, subject in enumerate(record.subjects):
        by_locale[subject.language].append(position)
    return {
        position
        for positions in by_locale.values()
        if len(positions) == 3 and _is_list(record.subjects[positions[1]].value)
        for position in positions[::2]
    }


def _is_list(value: str) -> bool:
    return "; " in value.strip() or len(split_list(value, subjects=2)) > 2
