"""Counts, lists and commands in words, for messages, cards and reports."""

import re
import shlex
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


def command_line(*arguments: object) -> str:
    """Write a kpcorpus command for the user to paste into a shell."""
    return " ".join(["kpcorpus", *(_quoted(str(argument)) for argument in arguments)])


def _quoted(argument: str) -> str:
    if re.fullmatch(r"[\w@+=:,./-]+", argument):
        return argument
    # Windows' cmd knows only double quotes, within which other shells still read some signs.
    is_inert = re.fullmatch(r"(\\?[\w@+=:,./ ?&'()-])+", argument)
    return f'"{argument}"' if is_inert else shlex.quote(argument)


def duration(seconds: float) -> str:
    """Write a rough span of time in the largest unit of which there are two: "36 hours"."""
    units = {"day": 86_400, "hour": 3_600, "minute": 60}
    unit = next((name for name, length in units.items() if seconds >= 2 * length), "second")
    return counted(max(round(seconds / units.get(unit, 1)), 1), unit)
