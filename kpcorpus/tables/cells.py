"""Lists that were written into one cell, as JSON, Python or NumPy writes them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_LIST = re.compile(r"\[\s*(?:\]|[\['\"].*\])", re.DOTALL)
_ITEM_OR_GAP = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\])(\s+(?=['"\[]))?""")
_MAX_CHARACTERS = 100_000


def as_list(cell: str) -> list[Any] | None:
    """None for any other text, such as `[18F]FDG; [11C]choline [PET]`."""
    cell = cell.strip()
    if len(cell) > _MAX_CHARACTERS or not _LIST.fullmatch(cell):
        return None
    # NumPy leaves out the commas, and Python would then join the strings.
    with_commas = _ITEM_OR_GAP.sub(lambda found: found[1] + ("," if found[2] else ""), cell)
    for read in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(items := read(with_commas), list):
                return items
    return None
