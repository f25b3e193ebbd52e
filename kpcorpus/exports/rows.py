"""From a table's rows to citations: their dates, and the shapes of DSpace and of other datasets."""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from tempfile import SpooledTemporaryFile
from typing import Any

from kpcorpus.config.sources import Columns
from kpcorpus.exports.citations import Citation, Citations
from kpcorpus.exports.layouts import listed, names_in, strings
from kpcorpus.tables import BadRow, Row, plain_name
from kpcorpus.tables.rows import Rows

# dc.description.abstract[en_US], after the name of any authority: ORCID:dc.contributor.author
DSPACE_COLUMN = re.compile(r"(?:\w+:)?(\w+)\.(\w+)(?:\.([\w-]+))?(?:\[([^\]]*)\])?")
_DSPACE_TEXT = re.compile(r"dc(?:terms)?\.(?:title|description|abstract)\b", re.IGNORECASE)
_AUTHORITY = re.compile(r"::.*::-?\d+$|::[\da-f-]{36}$")  # its key, and mostly a confidence
_END_OF_TITLE = re.compile(r"\s*(?:\. )?(?:<eos>|<sep>|\[sep\])\s*", re.IGNORECASE)
_BETWEEN_KEYPHRASES = re.compile(r";|<p?eos>|<sep>|\[sep\]", re.IGNORECASE)
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}

_DATE = re.compile(r"\s*(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)")
_DATE_COLUMN = re.compile(r"date|year|^(?:py|pd|published|issued)$")
_HELD_BYTES = 2**24  # in memory, and any more on disk


def citations_of(rows: Rows, columns: Columns) -> Citations:
    for document, group in groupby(rows, _our_document):
        if document:
            yield _as_one([row for row in group if isinstance(row, Row)])
        else:
            yield from (row if isinstance(row, BadRow) else _cited(row, columns) for row in group)


def _cited(row: Row, columns: Columns) -> Citation:
    """Make a row's citation. A table whose `columns` name its keyphrases is taken as it is."""
    headers = tuple(row.cells)
    if not (columns.keyphrases and plain_name(columns.keyphrases) in map(plain_name, headers)):
        if _is_of_dspace(headers):
            fields = {name: _dspace_values(cell) for name, cell in row.cells.items() if cell}
            return Citation("dspace", row.place, fields, may_be_cut=row.may_be_cut)
        if _is_tokenised(headers):
            return Citation("table", row.place, untokenised(row.cells), may_be_cut=row.may_be_cut)
    return Citation("table", row.place, row.cells, may_be_cut=row.may_be_cut)


@lru_cache(maxsize=64)
def _is_of_dspace(headers: tuple[str, ...]) -> bool:
    return any(map(_DSPACE_TEXT.match, headers))


def _dspace_values(cell: Any) -> list[str]:
    values = (value for text in strings(cell) for value in text.split("||"))
    return list(strings([_AUTHORITY.sub("", value) for value in values]))


@lru_cache(maxsize=64)
def _is_tokenised(headers: tuple[str, ...]) -> bool:
    names = set(map(plain_name, headers))
    return all(names.intersection(some) for some in names_in("tokenised").values())


def untokenised(cells: dict[str, Any]) -> dict[str, Any]:
    """Give a row of midas, or of src and trg, the usual columns, unless it has them already."""
    names, rest = names_in("tokenised"), {plain_name(name): cell for name, cell in cells.items()}
    texts = [rest.pop(name) for name in names["text"] if name in rest]
    lists = [rest.pop(name) for name in names["keyphrases"] if name in rest]
    for name in names_in("unused")["tokens"]:
        rest.pop(name, None)
    tokens = (token for part in strings(listed(texts[0]) or texts[0]) for token in part.split())
    text = " ".join(_BRACKETS.get(token.upper(), token) for token in tokens)
    *title, abstract = _END_OF_TITLE.split(text, maxsplit=1)
    keyphrases = [phrase for cell in lists for phrase in _keyphrases(cell)]
    return {"title": "".join(title), "abstract": abstract, "keyphrases": keyphrases} | rest


def _keyphrases(cell: Any) -> Iterator[str]:
    if (items := listed(cell)) is None:
        items = _BETWEEN_KEYPHRASES.split("".join(strings(cell)))
    return strings(items)


def _our_document(row: Row | BadRow) -> object:
    is_ours = isinstance(row, Row) and not row.is_text and row.cells.get("keyphrase_languages")
    return row.cells.get("document") if isinstance(row, Row) and is_ours else None


def _as_one(rows: list[Row]) -> Citation:
    """Join the rows of a kpcorpus document, one for each language, so that they share a split."""
    fields = dict(rows[0].cells)
    for name in ("title", "abstract", "language", "title_language"):
        fields[name] = [row.cells.get(name) or "" for row in rows]
    for name in ("keyphrases", "variants", "keyphrase_languages"):
        fields[name] = [value for row in rows for value in row.cells.get(name) or ()]
    return Citation("table", rows[0].place, fields)


def with_iso_dates(rows: Rows, named: str | None) -> Rows:
    """Rewrite dates such as 03/04/2021 in ISO form, where their column shows which is the day.

    From the first date whose order is open, the rows wait until the whole column is seen.
    """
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
    """Give the column, the first two numbers and the year of each date that ends in its year."""
    if isinstance(row, Row):
        for name in _date_columns(tuple(row.cells), named):
            if isinstance(cell := row.cells[name], str) and (date := _DATE.match(cell)):
                yield name, (int(date[1]), int(date[3])), date[4]


@lru_cache(maxsize=64)
def _date_columns(headers: tuple[str, ...], named: str | None) -> list[str]:
    chosen = named and plain_name(named)
    plain = {header: plain_name(header) for header in headers}
    return [header for header, name in plain.items() if name == chosen or _DATE_COLUMN.search(name)]
