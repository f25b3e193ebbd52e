"""Filters: a row's language and number of keyphrases, and the curator's choice of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from kpcorpus.builders.cleaning.documents import Row
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.settings import Selection, Settings, first_day
from kpcorpus.records import Drop, Reason
from kpcorpus.text.licenses import UNKNOWN, without_version

_FEWEST_RECORDS = 20  # from which it is a source's habit not to state a value
_SHOWN = 8
# Values that a record lacks are "unknown", which a list can ask for too.
_CANDIDATES = f"""(
    SELECT id, source, reason, refusals, coalesce(type, '{UNKNOWN}') AS type,
        coalesce(license, '{UNKNOWN}') AS license, coalesce(date, '{UNKNOWN}') AS date
    FROM described WHERE first_text NOT NULL
)"""
_IS_DATED, _FIRST_DAY = f"date != '{UNKNOWN}'", "(date || '-01-01')[:10]"


@dataclass(frozen=True)
class RowFilter:
    """Called with a row, it gives the reason for removing that row, or None."""

    fewest: int  # keyphrases
    most: int | None
    languages: tuple[str, ...]

    @classmethod
    def by_source(cls, settings: Settings) -> dict[str, Self]:
        languages = settings.build.languages
        return {s.name: cls(*settings.keyphrase_limits(s), languages) for s in settings.sources}

    def __call__(self, row: Row) -> Reason | None:
        is_unwanted = self.languages and row.language not in self.languages
        return self.by_count(row) or (Reason.FILTERED if is_unwanted else None)

    def by_count(self, row: Row) -> Reason | None:
        if (count := len(row.keyphrases)) < self.fewest:
            return Reason.TOO_FEW_KEYPHRASES if count else Reason.NO_KEYPHRASES
        return Reason.TOO_MANY_KEYPHRASES if self.most and count > self.most else None

    def drop_for_counts(self, rows: Sequence[Row]) -> Drop | None:
        """Drop a record that has no row with an acceptable number of keyphrases."""
        reason = self.by_count(max(rows, key=lambda row: len(row.keyphrases)))
        if not reason or not all(map(self.by_count, rows)):
            return None
        counts = ", ".join(f"{len(row.keyphrases)} in {row.language}" for row in rows)
        needed = f"{self.fewest} to {self.most}" if self.most else f"at least {self.fewest}"
        return Drop(reason, f"a row needs {needed} keyphrases, and it has {counts}")


class _Filter(NamedTuple):
    setting: str
    column: str
    keeps: str  # a condition in SQL, in which $wanted is the setting's value
    wanted: object


def filter_documents(work: Workspace) -> None:
    """Drop what `[build]` leaves out. Of a release's documents, only `languages` drops any."""
    selection = work.settings.build
    for setting, column, keeps, wanted in () if work.release else _filters(selection):
        query = f"""SELECT id, '`{setting}` leaves out the {column} ' || {column} AS detail
                    FROM {_CANDIDATES} WHERE NOT ({keeps})"""
        _drop(work, Reason.FILTERED, query, wanted=wanted)
    if selection.drop_opted_out and not work.release:
        query = f"""SELECT id, array_to_string(refusals, ', ') AS detail FROM {_CANDIDATES}
                    WHERE len(refusals) > 0"""
        _drop(work, Reason.OPTED_OUT, query)
    if selection.languages:
        query = f"""SELECT id, '`languages` leaves out ' || string_agg(language, ', '
                        ORDER BY place)
                        FILTER (rows.reason = '{Reason.FILTERED}') AS detail
                    FROM rows JOIN records USING (slot) GROUP BY id
                    HAVING count(rows.reason) = count(*)
                        AND count_if(rows.reason = '{Reason.FILTERED}') > 0"""
        _drop(work, Reason.FILTERED, query)


def _filters(selection: Selection) -> Iterator[_Filter]:
    if selection.types:
        yield _Filter("types", "type", "type IN $wanted", list(selection.types))
    if selection.licenses:
        keeps = r"license IN $wanted OR regexp_replace(license, '-\d\.\d$', '') IN $wanted"
        yield _Filter("licenses", "license", keeps, list(selection.licenses))
    if selection.from_:
        keeps = f"{_IS_DATED} AND {_FIRST_DAY} >= $wanted"
        yield _Filter("from", "date", keeps, first_day(selection.from_))
    if selection.to:
        keeps = f"{_IS_DATED} AND {_FIRST_DAY}[:{len(selection.to)}] <= $wanted"
        yield _Filter("to", "date", keeps, selection.to)


def _drop(work: Workspace, reason: Reason, query: str, **values: object) -> None:
    """Drop what a query gives, but leave the curator's removals to `drop_removed`."""
    work.drop(
        f"""SELECT id, '{reason}' AS reason, found.detail FROM ({query}) found
            JOIN records USING (id) WHERE removed_by IS NULL""",
        **values,
    )


def filter_warnings(work: Workspace) -> Iterator[str]:
    if not work.release:
        yield from _unmatched_entries(work)
        yield from _lost_for_want_of_a_value(work)


def _unmatched_entries(work: Workspace) -> Iterator[str]:
    selection, rows = work.settings.build, "rows JOIN records USING (slot) WHERE place NOT NULL"
    for setting, entries, column, table in (
        ("languages", selection.languages, "language", rows),
        ("types", selection.types, "type", _CANDIDATES),
        ("licenses", selection.licenses, "license", _CANDIDATES),
    ):
        query = f"SELECT {column} FROM {table} GROUP BY ALL ORDER BY count(*) DESC, 1"
        found = work.column(query) if entries else []
        for entry in entries:
            if entry not in found and entry not in map(without_version, found):
                yield (
                    f"`{setting}` has {entry!r}, which matches nothing. The records have: "
                    f"{', '.join(found[:_SHOWN])}{', …' if found[_SHOWN:] else '.'}"
                )


def _lost_for_want_of_a_value(work: Workspace) -> Iterator[str]:
    """Warn of sources that state no types or dates, which may well hold what is asked for."""
    for setting, column, _, wanted in _filters(work.settings.build):
        if column == "license" or (isinstance(wanted, list) and UNKNOWN in wanted):
            continue
        query = f"""SELECT source, count_if({column} = '{UNKNOWN}') AS lost FROM {_CANDIDATES}
                    WHERE reason IS NULL OR reason = '{Reason.FILTERED}' GROUP BY source
                    HAVING lost >= {_FEWEST_RECORDS} AND 2 * lost > count(*)
                    ORDER BY lost DESC, source"""
        if lost := dict(work.query(query)):
            sources = ", ".join(list(lost)[:_SHOWN]) + ", …" * (len(lost) > _SHOWN)
            yield (
                f"`{setting}` drops {sum(lost.values()):,} records of sources that seldom state a "
                f"{column}: {sources}." + f' To keep them, add "{UNKNOWN}".' * (column == "type")
            )
