"""Headings that a repository's software lists among the keywords, with nothing to mark them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from kpcorpus.builders.cleaning.documents import Change
from kpcorpus.builders.cleaning.keyphrases import clean_keyphrases, distinct
from kpcorpus.builders.cleaning.packed_lists import split_list
from kpcorpus.builders.cleaning.patterns import PLATFORMS, SUBJECTS
from kpcorpus.records import Record, Subject

_ARXIV = re.compile(PLATFORMS["arxiv"])
_DIGITAL_COMMONS = re.compile(PLATFORMS["digital_commons"])
_EPRINTS = re.compile(PLATFORMS["eprints"])
_OJS = re.compile(PLATFORMS["ojs"])
_DISCIPLINE = re.compile(SUBJECTS["disciplines"])
_NOT_TITLE_CASE = re.compile(r"^[^A-Z]|\b[a-z]{5}|[\d;]")


def without_platform_headings(
    record: Record, changes: list[Change]
) -> tuple[Sequence[Subject], tuple[str, ...]]:
    """The authors' subjects, and the platform's headings as cleaned keyphrases."""
    positions = _heading_positions(record)
    if not positions:
        return record.subjects, ()
    headings = [record.subjects[position] for position in sorted(positions)]
    changes.extend(Change("keyphrase", "platform_heading", heading.value) for heading in headings)
    subjects = [
        subject for position, subject in enumerate(record.subjects) if position not in positions
    ]
    return subjects, distinct(clean_keyphrases(headings, "", None, changes=[]))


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
    while (
        start and _DISCIPLINE.search(last := values[start - 1]) and not _NOT_TITLE_CASE.search(last)
    ):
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
