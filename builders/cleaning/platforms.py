"""The last resort: two kinds of software whose headings no statistics give away.

Their classes are too many to recur, or are typed by the authors.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from kpcorpus.builders.cleaning.documents import Change
from kpcorpus.builders.cleaning.packed_lists import split_list
from kpcorpus.builders.cleaning.patterns import PLATFORMS
from kpcorpus.records import Record, Subject

_EPRINTS = re.compile(PLATFORMS["eprints"])
_OJS = re.compile(PLATFORMS["ojs"])


def without_platform_headings(record: Record, changes: list[Change]) -> Sequence[Subject]:
    positions = {at for at in _heading_positions(record) if record.subjects[at].role is None}
    values = (record.subjects[at].value for at in sorted(positions))
    changes.extend(Change("keyphrase", "platform_heading", value) for value in values)
    return [subject for at, subject in enumerate(record.subjects) if at not in positions]


def _heading_positions(record: Record) -> list[int]:
    if _is_from_eprints(record):
        # Its subjects are nodes of a tree. A few sites add the keywords, as one list.
        return [at for at, subject in enumerate(record.subjects) if not _is_list(subject.value)]
    return _around_keywords(record) if _OJS.fullmatch(record.identifier or "") else []


def _is_from_eprints(record: Record) -> bool:
    found = _EPRINTS.fullmatch(record.identifier or "")
    path = (record.url or "").split("/", 3)[-1].removeprefix("id/eprint/")
    return found is not None and path.startswith(f"{found['number']}/")


def _around_keywords(record: Record) -> list[int]:
    """Find the discipline and the class that OJS 2 puts around each locale's keyword list."""
    by_locale: defaultdict[str | None, list[int]] = defaultdict(list)
    for position, subject in enumerate(record.subjects):
        by_locale[subject.language].append(position)
    return [
        position
        for positions in by_locale.values()
        if len(positions) == 3 and _is_list(record.subjects[positions[1]].value)
        for position in positions[::2]
    ]


def _is_list(value: str) -> bool:
    return "; " in value.strip() or len(split_list(value, subjects=2)) > 2
