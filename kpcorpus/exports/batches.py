"""How the raw store holds an export: as captures of JSON lines, each of a batch of its records."""

import hashlib
from collections.abc import Collection, Iterable, Iterator

import msgspec

from kpcorpus.exports.citations import Citation

# The file of the records that `rebuild` takes from a release itself. No source reads a hidden one.
FROM_RELEASE = ".release"

_FIRST_LINE = b'{"kpcorpus":"records of an export"}'


class Member(msgspec.Struct, frozen=True, gc=False):
    locator: str  # its file's, a slash, and its key
    digest: str
    citation: Citation


_MEMBER = msgspec.json.Decoder(Member)


def digest_of(citation: Citation) -> str:
    """Hash a citation's content, whatever its place in the file and the order of its fields."""
    content = citation.xml.encode() or msgspec.json.encode(citation.fields, order="sorted")
    return hashlib.sha256(content).hexdigest()[:32]


def line_of(member: Member) -> bytes:
    return msgspec.json.encode(member)


def batch_of(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([_FIRST_LINE, *lines, b""])


def is_batch(body: bytes) -> bool:
    return body.startswith(_FIRST_LINE)


def members(body: bytes) -> Iterator[Member]:
    return map(_MEMBER.decode, body.split(b"\n")[1:-1])


def digests(body: bytes) -> dict[str, str]:
    return {member.locator: member.digest for member in members(body)}


def without(body: bytes, locators: Collection[str]) -> bytes:
    return batch_of(line_of(member) for member in members(body) if member.locator not in locators)
