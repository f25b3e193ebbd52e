"""More OAI identifiers than memory would hold."""

import sqlite3
from collections.abc import Iterable, Iterator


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
