"""A citation: one record of an export, cut out of its file and not yet interpreted."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from kpcorpus.tables import BadRow

UNREADABLE = "unreadable:"  # opens the key of a record that cannot be cut out or read

# "labelled" has a table's names, each before its value. EndNote's formats have the tags of "ris".
Syntax = Literal[
    "table", "labelled", "dspace", "ris", "wos", "medline", "bibtex", "pubmed xml", "jats"
]


class Citation(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    syntax: Syntax
    place: str  # "line 12"
    fields: dict[str, Any] = {}  # by the names in the file; a tag's values are a list
    xml: str = ""  # in place of `fields`
    may_be_cut: bool = False  # the file ends within its last field, as a whole file may too


Citations = Iterator[Citation | BadRow]
