"""The filters: a row's number of keyphrases, and the curator's choice of documents."""

from collections.abc import Iterator
from typing import NamedTuple

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.selection import Selection, first_day
from kpcorpus.opt_outs import NO_ARCHIVE
from kpcorpus.records import Reason
from kpcorpus.text.licenses import UNKNOWN, without_version

_FEWEST_RECORDS = 20  # from which it is a source's habit not to state a value
_SHOWN = 8
# Values that a record lacks are "unknown", which a list can ask for too.
_DESCRIBED = f"""(
    SELECT id, source, records.reason, coalesce(mapped.type, '{UNKNOWN}') AS type,
        coalesce(mapped.license, '{UNKNOWN}') AS license,
        coalesce(mapped.date, '{UNKNOWN}') AS date,
        list_filter(opt_out, lambda signal: signal != '{NO_ARCHIVE}') AS refusals
    FROM records JOIN mapped USING (segment, position, ordinal) WHERE mapped.reason IS NULL
)"""
_IS_DATED, _FIRST_DAY = f"date != '{UNKNOWN}'", "(date || '-01-01')[:10]"


class _Filter(NamedTuple):
    setting: str
    column: str
    keeps: str  # a condition in SQL, in which $wanted is the setting's value
    wanted: object


def filter_by_count(work: Workspace) -> None:
    """Fill `candidate_rows`, and drop the records that have no row of an acceptable length."""
    settings = work.corpus.settings
    work.insert("limits", ((one.name, *settings.keyphrase_limits(one)) for one in settings.sources))
    work.execute(
        f"""INSERT INTO candidate_rows BY NAME
            WITH labels AS (SELECT source, list(label) AS labels FROM site_labels GROUP BY source),
            unnested AS (
                SELECT id, source, unnest(rows) AS row, generate_subscripts(rows, 1) AS place
                FROM fingerprints
            )
            SELECT id, place, row.language, row.text, len(row.keyphrases) AS with_labels,
                len(list_filter(
                    row.keyphrases, lambda phrase: labels IS NULL OR phrase NOT IN labels
                )) AS keyphrases,
                {count_reason("keyphrases")} AS reason
            FROM unnested JOIN limits USING (source) LEFT JOIN labels USING (source)"""
    )
    work.execute(
        """UPDATE records SET reason = rowless.reason, detail = 'keyphrases: ' || counts
               || '; a row needs ' || coalesce(fewest || ' to ' || most, 'at least ' || fewest)
           FROM limits, (
               SELECT id, arg_max(reason, keyphrases) AS reason,
                   string_agg(keyphrases || ' in ' || language, ', ' ORDER BY place) AS counts
               FROM candidate_rows GROUP BY id HAVING count(reason) = count(*)
           ) rowless
           WHERE records.id = rowless.id AND records.source = limits.source"""
    )


def count_reason(count: str) -> str:
    """In SQL, why a row with so many keyphrases is removed, given its source's `limits`."""
    return f"""CASE WHEN {count} = 0 THEN '{Reason.NO_KEYPHRASES}'
                    WHEN {count} < fewest THEN '{Reason.TOO_FEW_KEYPHRASES}'
                    WHEN {count} > most THEN '{Reason.TOO_MANY_KEYPHRASES}' END"""


def filter_documents(work: Workspace) -> None:
    selection = work.corpus.settings.build
    for setting, column, keeps, wanted in _filters(selection):
        _drop(
            work,
            Reason.FILTERED,
            f"""SELECT id, '`{setting}` leaves out the {column} ' || {column} AS detail
                FROM {_DESCRIBED} WHERE NOT ({keeps})""",
            wanted=wanted,
        )
    if selection.drop_opted_out:
        query = f"""SELECT id, array_to_string(refusals, ', ') AS detail FROM {_DESCRIBED}
                    WHERE len(refusals) > 0"""
        _drop(work, Reason.OPTED_OUT, query)


def filter_languages(work: Workspace) -> None:
    """A document keeps its rows in the languages that are asked for."""
    if languages := work.corpus.settings.build.languages:
        work.execute(
            f"""UPDATE candidate_rows SET reason = '{Reason.FILTERED}'
                WHERE reason IS NULL AND language NOT IN $languages""",
            languages=list(languages),
        )
        _drop(
            work,
            Reason.FILTERED,
            f"""SELECT id, '`languages` leaves out ' || string_agg(language, ', ' ORDER BY place)
                    FILTER (reason = '{Reason.FILTERED}') AS detail
                FROM candidate_rows GROUP BY id
                HAVING count(reason) = count(*) AND detail NOT NULL""",
        )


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
    """A withdrawn record is left for later, so that its copies go with it."""
    work.execute(
        f"""UPDATE records SET reason = '{reason}', detail = dropped.detail FROM ({query}) dropped
            WHERE records.id = dropped.id AND records.reason IS NULL
                AND document NOT IN (FROM withdrawn) AND stored_name NOT IN (FROM withdrawn)""",
        **values,
    )


def filter_warnings(work: Workspace) -> Iterator[str]:
    if not work.release:
        yield from _unmatched_entries(work)
        yield from _lost_for_want_of_a_value(work)


def _unmatched_entries(work: Workspace) -> Iterator[str]:
    selection = work.corpus.settings.build
    for setting, entries, column, table in (
        ("languages", selection.languages, "language", "candidate_rows"),
        ("types", selection.types, "type", _DESCRIBED),
        ("licenses", selection.licenses, "license", _DESCRIBED),
    ):
        query = f"SELECT {column} FROM {table} GROUP BY ALL ORDER BY count(*) DESC, 1"
        found = [value for (value,) in work.query(query)] if entries else []
        for entry in entries:
            if entry not in found and entry not in map(without_version, found):
                yield (
                    f"`{setting}` has {entry!r}, which matches nothing. The records have: "
                    f"{', '.join(found[:_SHOWN])}{', …' if found[_SHOWN:] else '.'}"
                )


def _lost_for_want_of_a_value(work: Workspace) -> Iterator[str]:
    """A source that states no types or dates may well hold what is asked for."""
    for setting, column, _, _ in _filters(work.corpus.settings.build):
        if column == "license":
            continue
        lost = dict(
            work.query(
                f"""SELECT source, count_if(detail = $detail) AS lost FROM records
                    WHERE reason IS NULL OR reason = '{Reason.FILTERED}' GROUP BY source
                    HAVING lost >= {_FEWEST_RECORDS} AND 2 * lost > count(*)
                    ORDER BY lost DESC, source""",
                detail=f"`{setting}` leaves out the {column} {UNKNOWN}",
            )
        )
        if lost:
            sources = ", ".join(list(lost)[:_SHOWN]) + ", …" * (len(lost) > _SHOWN)
            yield (
                f"`{setting}` drops {sum(lost.values()):,} records of sources that seldom state a "
                f"{column}: {sources}." + f' To keep them, add "{UNKNOWN}".' * (column == "type")
            )
