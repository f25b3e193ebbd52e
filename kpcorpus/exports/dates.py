"""Dates such as 03/04/2021, which only the others in their column can put in order."""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from tempfile import SpooledTemporaryFile

from kpcorpus.tables import BadRow, Row, plain_name
from kpcorpus.tables.rows import Rows

_DATE = re.compile(r"\s*(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)")
_DATE_COLUMN = re.compile(r"date|year|^(?:py|pd|published|issued)$")
_HELD_BYTES = 2**24  # in memory, and any more on disk


def with_iso_dates(rows: Rows, named: str | None) -> Rows:
    """From the first date whose order is open, the rows wait until all of its column is seen."""
    day_places: defaultdict[str, set[int]] = defaultdict(set)  # 0 for first, and 1 for second
    held = 0
    with SpooledTemporaryFile(_HELD_BYTES) as spool:
        try:
            for row in rows:
                is_open = False
                for name, numbers, _ in _dates(row, named):
                    day_places[name].update(at for at in (0, 1) if numbers[at] > 12)
                    is_open |= max(numbers) <= 12
                if held or is_open:
                    pickle.dump(row, spool)
                    held += 1
                else:
                    yield _settled(row, named, day_places)
        except Exception as error:  # the rows before the damage still count
            damage: Exception | None = error
        else:
            damage = None
        spool.seek(0)
        for _ in range(held):
            yield _settled(pickle.load(spool), named, day_places)
    if damage:
        raise damage


def _settled(row: Row | BadRow, named: str | None, day_places: dict[str, set[int]]) -> Row | BadRow:
    for name, numbers, year in _dates(row, named):
        is_plain = max(numbers) > 12 or numbers[0] == numbers[1]
        places = {numbers.index(max(numbers))} if is_plain else day_places[name]
        if len(places) == 1 and isinstance(row, Row):
            [at] = places
            row.cells[name] = f"{year}-{numbers[1 - at]:02}-{numbers[at]:02}"
    return row


def _dates(row: Row | BadRow, named: str | None) -> Iterator[tuple[str, tuple[int, int], str]]:
    """Each such date's column, its first two numbers, and its year."""
    if isinstance(row, Row):
        for name in _date_columns(tuple(row.cells), named):
            if isinstance(cell := row.cells[name], str) and (date := _DATE.match(cell)):
                yield name, (int(date[1]), int(date[3])), date[4]


@lru_cache(maxsize=64)
def _date_columns(headers: tuple[str, ...], named: str | None) -> list[str]:
    chosen = named and plain_name(named)
    plain = {header: plain_name(header) for header in headers}
    return [header for header, name in plain.items() if name == chosen or _DATE_COLUMN.search(name)]
