"""The lines of a list as people save it: from a script, an editor or a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path

from w3lib.encoding import read_bom

from kpcorpus.errors import UsageError

NOT_UTF8 = "it is not UTF-8 text. Save the list again in that encoding."
_PADDING = " \t\r\n\xa0\ufeff\u200b\x1a,;"  # empty columns too
_EMPTY_CELLS = _PADDING + '"'

Line = tuple[int, str]  # with its number


def lines_of(path: Path) -> Iterator[Line]:
    """The lines that are not empty. A byte that is no text becomes U+FFFD."""
    try:
        with path.open("rb") as file:
            encoding = read_bom(file.read(4))[0] or "utf-8"
        with path.open(encoding=encoding, errors="replace") as file:
            for number, line in enumerate(file, start=1):
                if line.lstrip(_EMPTY_CELLS):
                    yield number, line.lstrip("\ufeff").rstrip(_PADDING)
    except OSError as error:
        raise UsageError(f"The list {path} cannot be read: {error.strerror}.") from None


def is_comment(line: str) -> bool:
    """`sep=` is a note to Excel."""
    return line.lstrip(_EMPTY_CELLS).startswith(("#", "sep="))
