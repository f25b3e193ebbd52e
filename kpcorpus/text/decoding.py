"""Text as people save it: in the encoding of its byte order mark, or else in UTF-8."""

import io

from w3lib.encoding import read_bom


def decode(content: bytes, errors: str = "strict") -> str:
    return content.decode(_encoding(content), errors).removeprefix("\ufeff")


def text_stream(file: io.BufferedReader, errors: str = "strict") -> io.TextIOWrapper:
    """The same for a file that is open at its start."""
    start = file.peek(4)
    file.read(len(read_bom(start)[1] or b""))
    return io.TextIOWrapper(file, _encoding(start), errors)


def _encoding(start: bytes) -> str:
    return read_bom(start)[0] or "utf-8"
