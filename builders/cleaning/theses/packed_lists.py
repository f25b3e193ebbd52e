"""Several keyphrases packed into one subject."""

import re
from collections.abc import Iterator

_OUTSIDE_BRACKETS = r"\([^()]{0,200}\)|\[[^\[\]]{0,200}\]|(?P<separator>%s)"
_SEMICOLON = re.compile(_OUTSIDE_BRACKETS % r"[;；؛•·|](?<!\w·)")
_COMMA = re.compile(_OUTSIDE_BRACKETS % r"(?<![\d'′]),|,(?!\d)|[，、،]")
_FULL_STOP = re.compile(_OUTSIDE_BRACKETS % r"(?<=[\w)]{3})\. ")
_DASH = re.compile(_OUTSIDE_BRACKETS % r" [-–—/] ")


def split_list(subject: str, alone: bool) -> list[str]:
    """The items of a subject. `alone` is for a record's only subject, which is usually a list."""
    if len(items := _split(_SEMICOLON, subject)) > 1:
        return items
    for separator in (_COMMA, _FULL_STOP, _DASH):
        if len(items := _split(separator, subject)) >= (2 if alone and separator is _COMMA else 3):
            return items
    return [subject]


def _split(separator: re.Pattern[str], subject: str) -> list[str]:
    return [item for item in map(str.strip, _between(separator, subject)) if item]


def _between(separator: re.Pattern[str], subject: str) -> Iterator[str]:
    start = 0
    for match in separator.finditer(subject):
        if match["separator"]:
            yield subject[start : match.start()]
            start = match.end()
    yield subject[start:]
