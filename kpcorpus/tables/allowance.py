"""How much a packed file may unpack to, so that time and memory follow its size on disk."""

from io import RawIOBase
from typing import IO, Any

from kpcorpus.limits import MAX_EXPANSION, UNPACKED_BYTES_OF_ANY_FILE

VALUE_BYTES = 50  # what even an empty cell, item or row takes


class TooLargeError(Exception):
    """The rest of the file is not read. The message continues "its content"."""


class Allowance:
    def __init__(self, file_bytes: int) -> None:
        self._file_bytes = file_bytes
        self._left = self._whole = UNPACKED_BYTES_OF_ANY_FILE + MAX_EXPANSION * file_bytes

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise TooLargeError(
                f"unpacks from {self._file_bytes:,} bytes to over {self._whole >> 20:,} MiB. "
                "If that is right, save it as plain CSV or JSON lines"
            )


class Metered(RawIOBase):
    """A decompressed stream that spends an allowance as it is read."""

    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        values = data.count(b",") + data.count(b"\n")
        self._allowance.spend(len(data) + VALUE_BYTES * values)
        buffer[: len(data)] = data
        return len(data)
