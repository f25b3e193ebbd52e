"""What reading a file can turn up."""

from dataclasses import dataclass

from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason


@dataclass(frozen=True)
class Unusable:
    """A file or member that gives no capture, and never will."""

    locator: str
    reason: Reason
    error: str


@dataclass(frozen=True)
class Broken:
    """A folder or archive that could not be read to its end, and so may hide other files."""

    locator: str
    error: str
    prefix: str  # of their locators


Found = Capture | Unusable | Broken


class DamagedArchiveError(Exception):
    """The rest of a tar or WARC cannot be read."""


def too_large(locator: str) -> Unusable:
    return Unusable(locator, Reason.TOO_LARGE, f"over the limit of {MAX_REPLY_BYTES >> 20} MiB")
