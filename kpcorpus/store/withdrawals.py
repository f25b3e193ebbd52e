"""The list of what has been withdrawn. It lies beside the ledger, so that no restore undoes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from kpcorpus.errors import KpcorpusError
from kpcorpus.outputs import replacing_file

WITHDRAWALS_FILE = "withdrawn.jsonl"
_UNFINISHED_FILE = "withdrawing"  # is there until no file of the corpus has the text any more


class Withdrawal(msgspec.Struct, frozen=True, omit_defaults=True):
    """One record of a withdrawn document, without any of its text."""

    document: str
    source: str
    locator: str
    part: str | None = None  # the record's identifier, if its locator is a file of several
    key: str | None = None  # by which an export's record is known in any later export
    url: str | None = None
    doi: str | None = None
    digest: str | None = None  # the ledger's, by which it is known under another locator
    text: int | None = None  # the hash of its words, as in the register
    is_copy: bool = False  # then only its content is barred: the locator is another document's
    is_past: bool = False  # it had been superseded or deleted already


@dataclass(frozen=True)
class Withdrawals:
    lines: tuple[Withdrawal, ...]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / WITHDRAWALS_FILE
        try:
            content = path.read_bytes() if path.exists() else b""
            return cls(tuple(msgspec.json.Decoder(Withdrawal).decode_lines(content)))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise KpcorpusError(f"{path} cannot be read: {error}. Restore it.") from error

    def add(self, folder: Path, lines: Iterable[Withdrawal]) -> Self:
        together = tuple(dict.fromkeys([*self.lines, *lines]))
        with replacing_file(folder / WITHDRAWALS_FILE) as draft:
            draft.write_bytes(msgspec.json.Encoder().encode_lines(together))
        return type(self)(together)

    def __bool__(self) -> bool:
        return bool(self.lines)

    def covers(self, source: str, locator: str, digest: str | None = None, file: str = "") -> bool:
        """Tell whether a record is withdrawn. A URL is so in every source, a path in its own."""
        names = locator, locator.removeprefix(f"{file}/")
        return digest in self._digests or any(_scoped(source, n) in self._names for n in names)

    @cached_property
    def _names(self) -> set[tuple[str, str]]:
        return {
            _scoped(line.source, name)
            for line in self.lines
            for name in (line.part or line.locator, line.url, line.key)
            if name and not line.is_copy
        }

    @cached_property
    def _digests(self) -> set[str]:
        return {line.digest for line in self.lines if line.digest}


def begin_withdrawal(raw: Path) -> None:
    with replacing_file(raw / _UNFINISHED_FILE) as draft:
        draft.write_text(
            "A withdrawal is under way. The next kpcorpus command finishes it.\n", "ascii"
        )


def is_withdrawing(raw: Path) -> bool:
    return (raw / _UNFINISHED_FILE).exists()


def end_withdrawal(raw: Path) -> None:
    (raw / _UNFINISHED_FILE).unlink(missing_ok=True)


def _scoped(source: str, locator: str) -> tuple[str, str]:
    return "" if locator.startswith(("http://", "https://")) else source, locator
