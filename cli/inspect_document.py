"""`kpcorpus inspect DIR DOCUMENT`, as a person reads it."""

from __future__ import annotations

import shutil
import textwrap
from typing import TYPE_CHECKING

from kpcorpus.cli import terminal

if TYPE_CHECKING:
    from kpcorpus.builders.documents import Change
    from kpcorpus.records import Record, Subject, Text
    from kpcorpus.workflows import InspectedRow, Inspection

_LABEL_WIDTH = 26
_SHOWN_WHOLE, _AROUND_EDIT = 240, 30  # characters


def print_inspection(inspection: Inspection) -> None:
    terminal.say(inspection.document)
    terminal.say(inspection.url or inspection.locator)
    if inspection.dropped:
        terminal.say(f"Dropped as {inspection.dropped.reason}: {inspection.dropped.detail}")
    else:
        terminal.say(f"Kept, in the split {inspection.split}")
    if inspection.record:
        _print_record(inspection.record)
        terminal.say("\nChanges" if inspection.changes else "\nNo changes")
    for change in inspection.changes:
        _print_field(change.rule, f"{change.field} {_edit(change)}")
    for row in inspection.rows:
        _print_row(row)


def _print_record(record: Record) -> None:
    terminal.say("\nRaw fields")
    fields: dict[str, tuple[Text | Subject, ...]] = {
        "title": record.titles,
        "description": record.descriptions,
        "subject": record.subjects,
    }
    for name, values in fields.items():
        for value in values:
            marks = ", ".join(filter(None, (value.role, value.language)))
            _print_field(f"{name} ({marks})" if marks else name, value.value)


def _print_row(row: InspectedRow) -> None:
    terminal.say(f"\nRow {row.language}" + (f", removed as {row.removed}" if row.removed else ""))
    _print_field("title", row.title)
    _print_field("abstract", row.abstract)
    _print_field("keyphrases", " | ".join(row.keyphrases) or "none")


def _edit(change: Change) -> str:
    before, after = change.before, change.after
    if len(after) == 1 and len(before) > _SHOWN_WHOLE:
        before, after = _differing_parts(before, after[0])
    result = ", ".join(f"“{_shortened(text)}”" for text in after) or "removed"
    return f"“{_shortened(before)}” → {result}"


def _differing_parts(before: str, after: str) -> tuple[str, tuple[str]]:
    """Both texts without the start and the end that they share."""
    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])
    start, end = max(start - _AROUND_EDIT, 0), max(end - _AROUND_EDIT, 0)
    opening, closing = "…" * bool(start), "…" * bool(end)
    old, new = (f"{opening}{text[start : len(text) - end]}{closing}" for text in (before, after))
    return old, (new,)


def _shared_start(first: str, second: str) -> int:
    return [*map(str.__eq__, first, second), False].index(False)


def _shortened(text: str) -> str:
    half = _SHOWN_WHOLE // 2
    return text if len(text) <= _SHOWN_WHOLE else f"{text[:half]} … {text[-half:]}"


def _print_field(label: str, text: str) -> None:
    terminal.say(
        textwrap.fill(
            text.strip() or "(empty)",
            max(shutil.get_terminal_size((120, 0)).columns, 60),
            initial_indent=f"  {label:<{_LABEL_WIDTH}} ",
            subsequent_indent=" " * (_LABEL_WIDTH + 3),
            break_on_hyphens=False,
        )
    )
