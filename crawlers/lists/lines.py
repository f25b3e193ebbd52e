"""The lines of a list as people save it: from a script, an editor or a spreadsheet."""

import re
from collections.abc import Iterator
from pathlib import Path

from kpcorpus.errors import UsageError
from kpcorpus.text.decoding import text_stream

NOT_UTF8 = "it is not UTF-8 text. Save the list again in that encoding."
_PADDING = " \t\r\n\xa0\ufeff\u200b\x1a,;"  # empty columns too
_EMPTY_CELLS = _PADDING + '"'
_HEADERS = ("identifier", "identifiers", "id")
# The protocol forbids spaces, but a few servers have them after "oai:host:".
_WORDS_OR_COLUMNS = re.compile(r'[^:]*[ ,;|]|.*"')

Line = tuple[int, str]  # with its number


def lines_of(path: Path) -> Iterator[Line]:
    """The lines that are not empty. A byte that is no text becomes U+FFFD."""
    try:
        with path.open("rb") as file, text_stream(file, "replace") as lines:
            for number, line in enumerate(lines, start=1):
                if line.lstrip(_EMPTY_CELLS):
                    yield number, line.lstrip("\ufeff").rstrip(_PADDING)
    except OSError as error:
        raise UsageError(f"The list {path} cannot be read: {error.strerror}.") from None


def is_comment(line: str) -> bool:
    """`sep=` is a note to Excel."""
    return line.lstrip(_EMPTY_CELLS).startswith(("#", "sep="))


def read_identifiers(path: Path) -> list[str]:
    """Each identifier once, in order."""
    identifiers: dict[str, None] = {}
    for number, line in lines_of(path):
        if is_comment(line):
            continue
        identifier = line.strip(' \t\xa0\u200b",;')
        if "\ufffd" in identifier:
            raise UsageError(f"{path}, line {number}: {NOT_UTF8}")
        if _WORDS_OR_COLUMNS.match(identifier) or not identifier.isprintable():
            raise UsageError(
                f"{path}, line {number}: {identifier[:100]!r} is not an OAI identifier. "
                "Put one on each line, and nothing else."
            )
        if identifier.lower() not in _HEADERS:
            identifiers[identifier] = None
    if not identifiers:
        raise UsageError(f"{path} lists no identifiers. Put one on each line.")
    return list(identifiers)
