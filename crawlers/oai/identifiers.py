"""Lists of OAI identifiers: one that a user gives, and one too long to hold in memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from w3lib.encoding import read_bom

from kpcorpus.errors import UsageError

_HEADERS = ("identifier", "identifiers", "id")


class Identifiers:
    """An ordered set in a temporary database, which SQLite moves to disk as it grows."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE identifiers (name TEXT UNIQUE)")
        self._count = 0

    def add(self, identifiers: Iterable[str]) -> int:
        """How many of them are new."""
        query = "INSERT OR IGNORE INTO identifiers VALUES (?)"
        added = self._database.executemany(query, ((name,) for name in identifiers)).rowcount
        self._count += added
        return added

    def close(self) -> None:
        self._database.close()

    def __iter__(self) -> Iterator[str]:
        rows = self._database.execute("SELECT name FROM identifiers ORDER BY rowid")
        return (name for (name,) in rows)

    def __len__(self) -> int:
        return self._count


def read_identifiers(path: Path) -> list[str]:
    """Each identifier once, from a file with one on each line."""
    try:
        content = path.read_bytes()
        text = content.decode(read_bom(content)[0] or "utf-8")
    except OSError as error:
        raise UsageError(f"The identifiers in {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it again in that encoding.") from None
    identifiers: dict[str, None] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        identifier = line.strip(' \t\xa0\ufeff\u200b\x1a",;')
        if not identifier or identifier.startswith("#") or identifier.lower() in _HEADERS:
            continue
        # The protocol forbids spaces, but a few servers have them after "oai:host:".
        if (" " in identifier and ":" not in identifier) or not identifier.isprintable():
            raise UsageError(
                f"{path}, line {number}: {identifier!r} is not an OAI identifier. "
                "Put one on each line, and nothing else."
            )
        identifiers[identifier] = None
    if not identifiers:
        raise UsageError(f"{path} lists no identifiers. Put one on each line.")
    return list(identifiers)
