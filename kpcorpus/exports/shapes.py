"""Rows that are not plain records: those of DSpace, of tokenised datasets, and of our own."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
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


def citations_of(rows: Rows, columns: Columns) -> Citations:
    for document, group in groupby(rows, _our_document):
        if document:
            yield _as_one([row for row in group if isinstance(row, Row)])
        else:
            yield from (row if isinstance(row, BadRow) else _cited(row, columns) for row in group)


def _cited(row: Row, columns: Columns) -> Citation:
    """A table whose `columns` name its keyphrases is taken as it is."""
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
    """A row of midas, or of src and trg, under the usual names. Any that it has already stay."""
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
    """A dataset of ours has a row for each of a document's languages, which share one split."""
    fields = dict(rows[0].cells)
    for name in ("title", "abstract", "language", "title_language"):
        fields[name] = [row.cells.get(name) or "" for row in rows]
    for name in ("keyphrases", "variants", "keyphrase_languages"):
        fields[name] = [value for row in rows for value in row.cells.get(name) or ()]
    return Citation("table", rows[0].place, fields)
