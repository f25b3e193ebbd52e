"""Corrections: the curator's sheets, read against the rows as they are built today."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from kpcorpus.builders.cleaning.documents import Keyphrase, Row
from kpcorpus.builders.pipeline.filters import RowFilter
from kpcorpus.builders.pipeline.removals import lines_named, same_documents
from kpcorpus.builders.pipeline.rows import Candidate, Rows
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.corpus import Corpus
from kpcorpus.dataset import audit
from kpcorpus.dataset.corrections import Correction, RowText
from kpcorpus.dataset.sheet import SheetLine, checksum, is_filled_sheet, read_sheet
from kpcorpus.dataset.stats import Checked
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason
from kpcorpus.tables.writing import SHEET_ENDINGS

_log = get_logger(__name__)

_NAMED = 5  # lines in a warning
_BY_CHOICE = (Reason.EXCLUDED, Reason.FILTERED, Reason.OPTED_OUT)


class _Problem(StrEnum):
    """Each completes "Lines of `corrections` …"."""

    UNKNOWN = "are not applied, since no record has their `id`"
    CHANGED = (
        "are not applied, since their record has changed after the sheet was made, or is cleaned "
        "otherwise now; check those rows again in a new sheet"
    )
    UNUSABLE = "are not applied"
    TWICE = "are not applied, since an earlier line corrects the same row otherwise"
    UNCLEAR = "are not counted as checked, since `correct` is neither yes nor no"
    COMMA = (
        "are applied with a comma inside a new keyphrase; put `|` in its place if it separates "
        "two, or else put the keyphrase in quotation marks"
    )


class BuiltRow(NamedTuple):
    """A row before any correction."""

    id: str
    source: str
    slot: int
    place: int
    text: RowText


class Opinion(NamedTuple):
    """What a line of a sheet says of a row as it was built."""

    row: BuiltRow
    is_right: bool
    wanted: RowText
    line: SheetLine


class _Verdict(NamedTuple):
    problem: _Problem | None = None
    detail: str = ""
    opinion: Opinion | None = None


class _Document(NamedTuple):
    source: str
    candidate: Candidate
    versions: list[list[RowText]]  # of each row: as built, then after each line that edits it


@dataclass
class Corrections:
    work: Workspace
    verdicts: list[tuple[str, SheetLine, _Verdict]] = field(default_factory=list)  # with its sheet
    applied: dict[tuple[int, int], Correction] = field(default_factory=dict)  # by slot and place

    @property
    def checked(self) -> Checked | None:
        """An edited row was wrong. But whoever marks no row chose which to read, and so is no
        checker: those edits alone tell nothing of the other rows."""
        checkers = dict.fromkeys(
            name
            for name, one in self._opinions
            if one.line.mark is not None and not one.line.is_ruling
        )
        rows = {row: one for row, one in self._judged.items() if checkers.keys() & one.votes}
        return audit.checked([*rows.values()], [*checkers], self._sizes(rows)) if rows else None

    @property
    def disagreements(self) -> dict[BuiltRow, list[tuple[str, Opinion]]]:
        """The unsettled rows that are marked or corrected in several ways, with who says what."""
        clashes = (v.opinion for *_, v in self.verdicts if v.problem == _Problem.TWICE)
        unsettled = {row for row, one in self._judged.items() if one.is_disputed}
        unsettled.update(one.row for one in clashes if one)
        found = defaultdict(list)
        for name, one in self._opinions:
            if one.row in unsettled:
                found[one.row].append((name, one))
        return found

    @cached_property
    def _copies(self) -> dict[str, str]:
        """Each sheet that repeats an earlier one, with that. It would pass for full agreement."""
        lines, first = defaultdict(set), dict[frozenset[tuple[str, ...]], str]()
        for sheet, line, _ in self.verdicts:
            if line.mark is not None:
                lines[sheet].add(tuple(line.cells.values()))
        originals = {sheet: first.setdefault(frozenset(own), sheet) for sheet, own in lines.items()}
        return {sheet: original for sheet, original in originals.items() if sheet != original}

    @cached_property
    def _opinions(self) -> list[tuple[str, Opinion]]:
        """Each with its checker: the last name under `checker` in its sheet, or else the sheet."""
        names, found = dict(self._copies), []
        for sheet, line, verdict in self.verdicts:
            names[sheet] = line.cells["checker"].casefold() or names.get(sheet, sheet)
            if verdict.opinion:
                found.append((names[sheet], verdict.opinion))
        return found

    @cached_property
    def _judged(self) -> dict[BuiltRow, audit.Judged]:
        judged: dict[BuiltRow, audit.Judged] = {}
        for name, (row, is_right, _, line) in self._opinions:
            one = judged.setdefault(row, audit.Judged((row.source, row.text.language)))
            if line.is_ruling:
                one.ruling = is_right
            else:
                one.votes[name] = is_right
        return judged

    def _sizes(self, judged: Collection[BuiltRow]) -> Counter[audit.Stratum]:
        """The rows of each source and language, with the judged ones where they were built."""
        self.work.execute("CREATE OR REPLACE TABLE judged (slot BIGINT, place INTEGER)")
        self.work.insert("judged", ((row.slot, row.place) for row in judged))
        query = """SELECT (source, language), count(*)
                   FROM staying_rows ANTI JOIN judged USING (slot, place) JOIN records USING (slot)
                   WHERE place NOT NULL GROUP BY ALL"""
        others = Counter(dict(self.work.query(query)))
        return others + Counter((row.source, row.text.language) for row in judged)

    def outcomes(self, work: Workspace) -> list[tuple[Correction, str | None, str | None]]:
        """Each applied correction, with why its document is dropped and why its row is removed."""
        query = """SELECT slot, place, records.reason, rows.reason FROM rows
                   JOIN records USING (slot)
                   WHERE slot IN (SELECT unnest($slots::BIGINT[])) ORDER BY document, place"""
        found = work.query(query, slots=[slot for slot, _ in self.applied]) if self.applied else ()
        return [
            (one, drop, removal)
            for slot, place, drop, removal in found
            if (one := self.applied.get((slot, place)))
        ]

    def warnings(self, work: Workspace) -> Iterator[str]:
        for sheet in work.settings.build.corrections:
            if all(sheet != name for name, _, _ in self.verdicts):
                yield f"`corrections` names {sheet}, which has no line about a row."
        for sheet, original in self._copies.items():
            yield (
                f"{sheet} has the same marked lines as {original}, so both count as one checker's. "
                "If another person filled it, add a column `checker` with their name."
            )
        query = f"SELECT document FROM records WHERE reason = '{Reason.EXCLUDED}'"
        excluded = {name for (name,) in work.query(query)} if self.verdicts else set()
        by_problem = defaultdict(list)
        for sheet, line, verdict in self.verdicts:
            if verdict.problem and line.document not in excluded:
                about = ": ".join(filter(None, (line.cells["id"], verdict.detail)))
                by_problem[verdict.problem].append(f"{sheet}, {line.place} ({about})")
        for problem in sorted(by_problem):
            yield f"Lines of `corrections` {problem}: {_first_of(by_problem[problem])}."
        if disputed := self.disagreements:
            yield (
                f"The sheets in `corrections` disagree on {len(disputed):,} of their rows. Get a "
                "sheet to settle those with: kpcorpus inspect DIR --disagreements --out FILE.xlsx"
            )
        lost = [
            f"{correction.document}#{correction.language} ({why})"
            for correction, dropped, removed in self.outcomes(work)
            if correction.keyphrases and (why := removed or dropped) and why not in _BY_CHOICE
        ]
        if lost:
            yield f"Rows that `corrections` edits are not in the dataset: {_first_of(lost)}."


def correct_rows(work: Workspace, rows: Rows) -> Corrections:
    """Apply the sheets, or the corrections of the release that is being rebuilt."""
    corrections = Corrections(work)
    if work.release:
        documents = _documents(work, rows, {one.document for one in work.release.corrections})
        for one in work.release.corrections:
            for versions in documents[one.document].versions if one.document in documents else ():
                if checksum(versions[0]) == one.checksum:
                    versions.append(one.applied_to(versions[0]))
    else:
        lines = list(_sheet_lines(work))
        heirs = _heirs(work, {line.document for _, line in lines if line.is_removal})
        names = {line.document for _, line in lines}.union(*heirs.values())
        documents = _documents(work, rows, names)
        for (sheet, line), is_overruled in zip(lines, _overruled(lines), strict=True):
            if is_overruled:
                verdict = _unapplied(line, documents.get(line.document))
            else:
                verdict = _judge(line, documents, heirs.get(line.document, ()))
            corrections.verdicts.append((sheet, line, verdict))
            if verdict.problem:
                _log.info("Of `corrections`, %s, %s: %s.", sheet, line.place, verdict.problem.name)
    filters = {source.name: RowFilter.of(work.settings, source) for source in work.settings.sources}
    rows.revise(
        _corrected(name, document, filters[document.source], corrections)
        for name, document in documents.items()
        if any(versions[1:] for versions in document.versions)
    )
    return corrections


def drop_rejected_documents(work: Workspace, corrections: Corrections) -> None:
    """Those that corrections leave with no row. Their duplicates go first, or one would stay."""
    if corrections.applied:
        work.execute(
            """UPDATE records SET reason = rowless.reason, detail = 'after `corrections`'
               FROM (
                   SELECT slot, arg_min(reason, ([slot, place] NOT IN $edited, place)) AS reason
                   FROM rows
                   WHERE slot IN (SELECT unnest($edited)[1]) GROUP BY slot
                   HAVING count(reason) = count(*)
               ) rowless
               WHERE records.slot = rowless.slot AND records.reason IS NULL""",
            edited=list(map(list, corrections.applied)),
        )


def unread_sheet_warnings(corpus: Corpus) -> Iterator[str]:
    """Of each filled sheet that lies beside the settings, and that they do not name."""
    read = corpus.inputs()
    for path in sorted(corpus.folder.glob("[!.]*")):
        is_table = path.suffix.lower() in SHEET_ENDINGS and path.is_file()
        if is_table and path.resolve() not in read and is_filled_sheet(path):
            command = ["kpcorpus", "add", str(corpus.folder), "--corrections", str(path)]
            yield (
                f"{path.name} is filled in, but is not in `corrections`, so it is not used. If it "
                f"is a copy, move it out of the corpus's folder. Or else: {shlex.join(command)}"
            )


def _sheet_lines(work: Workspace) -> Iterator[tuple[str, SheetLine]]:
    for sheet in work.settings.build.corrections:
        try:
            lines = list(read_sheet(work.corpus.resolve(sheet)))
        except UsageError as error:
            raise UsageError(f"`corrections` in [build]: {error}") from None
        yield from ((sheet, line) for line in lines)


def _heirs(work: Workspace, names: Collection[str]) -> dict[str, set[str]]:
    """For each name, those under which that document or a copy of it is in the corpus now."""
    found = same_documents(work, lines_named(work, names))
    query = "SELECT line, document FROM records WHERE line IN (SELECT unnest($lines::BIGINT[]))"
    wanted = [line for lines in found.values() for line in lines]
    now = dict(work.query(query, lines=wanted)) if wanted else {}
    return {name: {now[line] for line in lines if line in now} for name, lines in found.items()}


def _documents(work: Workspace, rows: Rows, names: Collection[str]) -> dict[str, _Document]:
    """Of several records with one name, the one that stays. A dropped one may have no rows."""
    query = """SELECT DISTINCT ON (document) document, source, slot FROM records
               WHERE document IN (SELECT unnest($names::TEXT[]))
               ORDER BY reason NOT NULL, slot NOT IN (SELECT slot FROM rows), id"""
    found = list(work.query(query, names=list(names))) if names else []
    candidates, documents = rows.candidates([slot for *_, slot in found if slot]), {}
    for name, source, slot in found:
        candidate = candidates.get(slot) or Candidate(slot, (), (), ())
        documents[name] = _Document(source, candidate, [[text_of(row)] for row in candidate.rows])
    return documents


def _overruled(lines: list[tuple[str, SheetLine]]) -> list[bool]:
    """For each line, whether a later ruling on the same row takes the place of its edits."""
    ruled: set[tuple[str, str]] = set()
    found = []
    for _, line in reversed(lines):
        found.append((line.cells["id"], line.checksum) in ruled)
        if line.overrules:
            ruled |= {(line.cells["id"], line.checksum), (line.cells["id"], "")}
    return found[::-1]


def _unapplied(line: SheetLine, document: _Document | None) -> _Verdict:
    """Only the line's opinion, which still counts for its checker."""
    if not document:
        return _Verdict()
    built = document._replace(versions=[versions[:1] for versions in document.versions])
    return _Verdict(opinion=_apply(line, built).opinion)


def _judge(line: SheetLine, documents: dict[str, _Document], heirs: Collection[str]) -> _Verdict:
    """Apply the line if it can be. A removal holds even for a row that has changed or moved."""
    document = documents.get(line.document)
    verdict = _apply(line, document) if document else _Verdict(problem=_Problem.UNKNOWN)
    if not (line.is_removal and heirs):
        return verdict
    for versions in (own for name in heirs for own in documents[name].versions):
        if versions[-1].language == line.language and versions[-1].keyphrases:
            versions.append(versions[-1]._replace(keyphrases=()))
    return _Verdict(opinion=verdict.opinion)


def _apply(line: SheetLine, document: _Document) -> _Verdict:
    found = [
        (place, version)
        for place, versions in enumerate(document.versions)
        for version in reversed(versions)
        if line.is_about(version)
    ]
    if not found:
        is_moot = line.is_as_written or any(line.agrees_with(v[-1]) for v in document.versions)
        return _Verdict(problem=None if is_moot else _Problem.CHANGED)
    place, shown = found[0]
    try:
        wanted = line.edited(shown)
    except ValueError as error:
        return _Verdict(problem=_Problem.UNUSABLE, detail=str(error))
    verdict = _revise(document, place, line, shown, wanted)
    is_right = line.mark if wanted == shown else False
    # A row that an earlier line corrected was judged by that line.
    if is_right is None or shown is not document.versions[place][0]:
        return verdict
    row = BuiltRow(line.cells["id"], document.source, document.candidate.slot, place, shown)
    return verdict._replace(opinion=Opinion(row, is_right, wanted, line))


def _revise(
    document: _Document, place: int, line: SheetLine, shown: RowText, wanted: RowText
) -> _Verdict:
    """Make `wanted` the row's last version, if it can be."""
    versions = document.versions[place]
    if wanted == shown:
        return _Verdict(_Problem.UNCLEAR if line.cells["correct"] and line.mark is None else None)
    if wanted != versions[-1]:
        if shown is not versions[-1]:
            return _Verdict(_Problem.TWICE)
        if any(v[-1].language == wanted.language for v in document.versions if v is not versions):
            return _Verdict(_Problem.UNUSABLE, f"it has a row in {wanted.language} already")
        versions.append(wanted)
    doubtful = line.doubtful_keyphrases(shown, wanted)
    return _Verdict(_Problem.COMMA if doubtful else None, " | ".join(doubtful))


def _corrected(
    name: str, document: _Document, row_filter: RowFilter, corrections: Corrections
) -> Candidate:
    """The candidate with its edits, each of which is entered in `corrections`."""
    candidate = document.candidate
    rows, reasons = list(candidate.rows), list(candidate.reasons)
    for place, (built, *edits) in enumerate(document.versions):
        for wanted in edits[-1:]:
            correction = Correction.between(name, checksum(built), built, wanted)
            corrections.applied[candidate.slot, place] = correction
            rows[place] = _edited(rows[place], wanted)
            if reasons[place] in (None, Reason.FILTERED):
                reasons[place] = row_filter(rows[place])
    return candidate._replace(rows=rows, reasons=reasons)


def _edited(row: Row, text: RowText) -> Row:
    variants = {keyphrase.text: keyphrase.variants for keyphrase in row.keyphrases}
    keyphrases = tuple(Keyphrase(phrase, variants.get(phrase, ())) for phrase in text.keyphrases)
    title_language = text.language if row.title_language == row.language else row.title_language
    return Row(text.language, text.title, text.abstract, keyphrases, title_language)


def text_of(row: Row) -> RowText:
    return RowText(row.language, row.title, row.abstract, tuple(k.text for k in row.keyphrases))


def _first_of(items: list[str]) -> str:
    more = f"; and {len(items) - _NAMED:,} more" if items[_NAMED:] else ""
    return "; ".join(items[:_NAMED]) + more
