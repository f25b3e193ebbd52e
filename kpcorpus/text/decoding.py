"""Text as people save it: in the encoding of its byte order mark, or else in UTF-8."""

import io
import re

from w3lib.encoding import read_bom

_WEB_PAGE = re.compile(rb"\s*(?:<\?xml[^<>]*>\s*)?<(?:!doctype html|html)", re.IGNORECASE)


def decode(content: bytes, errors: str = "strict") -> str:
    return content.decode(_encoding(content), errors).removeprefix("\ufeff")


def text_stream(file: io.BufferedReader, errors: str = "strict") -> io.TextIOWrapper:
    """The same for a file that is open at its start."""
    start = file.peek(4)
    file.read(len(read_bom(start)[1] or b""))
    return io.TextIOWrapper(file, _encoding(start), errors)


def is_web_page(content: bytes) -> bool:
    """Most say so at once, and need not be decoded to see that they hold no records."""
    return _WEB_PAGE.match(content) is not None


def _encoding(start: bytes) -> str:
    return read_bom(start)[0] or "utf-8"
