"""Counts and lists in words, for messages, cards and reports."""

from collections.abc import Iterable


def counted(number: int, one: str, many: str | None = None) -> str:
    """Write a number with its noun: "1 row", "1,200 rows".

    Give `many` where the plural is more than an added "s", or where a verb must agree:
    `counted(n, "row has", "rows have")`.
    """
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def listed(names: Iterable[str], most: int) -> str:
    """Join the first `most` names, and count the rest: "a, b and 3 more"."""
    names = list(names)
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
