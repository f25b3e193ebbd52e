"""Layouts: which database a record is from, and which of its fields has which role."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain, starmap
from typing import Any

import msgspec
from msgspec.structs import replace

from kpcorpus.config.sources import Columns
from kpcorpus.exports.citations import Syntax
from kpcorpus.tables import plain_name
from kpcorpus.tables.rows import as_list
from kpcorpus.text.dois import doi_in

Marks = list[dict[str, str]]

# Fields that the crawl adds to a record, from what it knows of the record's file.
SPLIT_OF_FILE, DATABASE_OF_SOURCE = "kpcorpus split", "kpcorpus database"
# What a template has until the paper gets its own, as in ACM's 10.1145/nnnnnnn.nnnnnnn.
_TEMPLATE_DOI = re.compile(r"/(?:to.?be.?assigned|tb[ad]|n/?a|none|null|undefined|[nx0.]+)$")


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The names and conventions of one database's export, as layouts.toml explains them."""

    database: str | None = None
    marks: Marks = []
    unless: Marks = []
    fields: dict[str, list[str]] = {}
    id_form: str = r"(.+?)(?:\.0)?$"  # finds the id in its field; pandas writes 17 as 17.0
    id_prefix: str = ""
    is_known_by_id: bool = False  # rather than by its DOI
    separator: str | None = None  # of keywords, where it is not `;`
    category_separator: str = ";"
    retracted: Marks = []
    news: Marks = []
    no_keywords: str | None = None
    is_mixed: bool = False


class Fields:
    """A record's values, by the roles that its layout and the setting `columns` give them."""

    def __init__(self, syntax: Syntax, fields: Mapping[str, Any], columns: Columns) -> None:
        self.syntax, self._as_written = syntax, fields
        self._cells = dict(zip(map(plain_name, fields), fields.values(), strict=True))
        self.layout = next(filter(self._has_layout, _layouts()[syntax]))
        # In a folder of several exports, `columns` is about those that need it.
        is_unknown = syntax == "table" and (not self.layout.marks or self.layout.unless)
        self.chosen = {
            role: [plain_name(name)]
            for role, name in columns.named.items()
            if is_unknown or plain_name(name) in self._cells
        }
        self._names = self.layout.fields | self.chosen if self.chosen else self.layout.fields
        dois = (*self.all_values("doi"), *self.values("url"))
        self.written_doi = doi_in(value.replace("\\_", "_").strip("{}") for value in dois)
        self.doi = None if _TEMPLATE_DOI.search(self.written_doi or "") else self.written_doi

    @property
    def headers(self) -> list[str]:
        return [name for name in self._as_written if name != SPLIT_OF_FILE]

    def name_of(self, role: str) -> str | None:
        """Name the field that has a role, even if it is empty."""
        return next(filter(self._cells.__contains__, self._names.get(role, ())), None)

    def cell(self, role: str) -> Any:
        """Give a role's cell as in the file: a string, a list, or any value of JSON or Parquet."""
        return self._cells.get(self.name_of(role) or "")

    def values(self, role: str) -> list[str]:
        """List the values of the role's first field that has any."""
        for name in self._names.get(role, ()):
            if name in self._cells and (values := self.tagged(name)):
                return values
        return []

    def each(self, role: str) -> Iterator[list[str]]:
        """Give the values of each of the role's fields that has any."""
        return filter(None, map(self.tagged, self._names.get(role, ())))

    def all_values(self, role: str) -> list[str]:
        return [value for name in self._names.get(role, ()) for value in self.tagged(name)]

    @property
    def database(self) -> str | None:
        """Name the layout's database, or one that left traces through another program."""
        if stated := self.layout.database or self.text("database"):
            return stated
        places = map(self.tagged, filter(_tells_provenance, self._cells))
        found = _any_of("traces").search("\n".join(chain.from_iterable(places)))
        found = found or _any_of("own_headers").search("\n".join(self._cells))
        return found.lastgroup if found else next(iter(self.tagged(DATABASE_OF_SOURCE)), None)

    def all_text(self) -> str:
        own = [cell for name, cell in self._cells.items() if name != SPLIT_OF_FILE]
        return " ".join(strings(own))

    def text(self, role: str) -> str:
        return " ".join(self.values(role))

    def tagged(self, name: str) -> list[str]:
        """List the values of a field, given its plain name."""
        if (cell := self._cells.get(name)) is None:
            return []
        return list(strings(cell) if self.syntax == "table" else filter(None, cell))

    def fit(self, marks: Marks) -> bool:
        names = self._cells.keys()
        return any(mark.keys() <= names and all(starmap(self._has, mark.items())) for mark in marks)

    def _has_layout(self, layout: Layout) -> bool:
        return not layout.marks or (self.fit(layout.marks) and not self.fit(layout.unless))

    def _has(self, name: str, pattern: str) -> bool:
        return not pattern or any(re.search(pattern, value) for value in self.tagged(name))


def strings(cell: Any) -> Iterator[str]:
    match cell:
        case str():
            if text := cell.strip():
                yield text
        case list():
            for item in cell:
                yield from strings(item)
        case dict():
            yield from strings(cell.get("name"))
        case float() if cell.is_integer():
            yield str(int(cell))
        case _ if cell is not None and cell == cell:  # pandas leaves NaN in an empty cell
            yield str(cell)


def listed(cell: Any) -> list[Any] | None:
    """Give the items of a cell that is a list or has one written out, and None for any other."""
    return cell if isinstance(cell, list) else as_list(cell) if isinstance(cell, str) else None


@cache
def known_headers() -> frozenset[str]:
    layouts = _layouts()["table"]
    roles = (names for layout in layouts for names in layout.fields.values())
    return frozenset(chain(*roles, *names_in("tokenised").values(), names_in("unused")["headers"]))


def names_in(table: str) -> dict[str, list[str]]:
    """Look up one of the tables under `names` in layouts.toml."""
    names: dict[str, list[str]] = _data()["names"][table]
    return names


@cache
def ris_tags(syntax: str) -> dict[str, str]:
    """Map another syntax's names of fields to the tags of RIS."""
    return {name: tag for tag, names in names_in(syntax).items() for name in names}


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("layouts.toml").read_text("utf-8"))


@lru_cache(maxsize=1024)
def _tells_provenance(name: str) -> bool:
    return bool(re.fullmatch(_data()["provenance"], name))


@cache
def _any_of(table: str) -> re.Pattern[str]:
    """Join a table's patterns, each in a group that is named after its database."""
    groups = (f"(?P<{database}>{pattern})" for database, pattern in _data()[table].items())
    return re.compile("|".join(groups), re.IGNORECASE | re.MULTILINE)


@cache
def _layouts() -> dict[str, list[Layout]]:
    data = _data()
    by_syntax: dict[str, list[Layout]] = {}
    for table in data["layout"]:
        like = table.pop("like", None)
        for syntax in table.pop("syntaxes"):
            if like:
                layout = replace(by_syntax[like][-1], marks=table["marks"])
            else:
                roles = dict(data["defaults"].get("table" if syntax == "labelled" else syntax, {}))
                own = {"separator": roles.pop("separator", None)} | table
                layout = msgspec.convert(own | {"fields": roles | own.get("fields", {})}, Layout)
            by_syntax.setdefault(syntax, []).append(layout)
    return by_syntax
