"""`corrections`: the curator's sheets, read against the rows as they are built today."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from kpcorpus.builders.cleaning.documents import Keyphrase, Row
from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.map.candidates import CandidateRow, candidate_rows
from kpcorpus.builders.pipeline.reduce.filters import count_reason
from kpcorpus.builders.pipeline.reduce.site_labels import labels_by_source
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write.rows import without_labels
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.corrections import Correction, RowText
from kpcorpus.dataset.sheet import SheetLine, checksum, read_sheet
from kpcorpus.dataset.stats import Checked
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason
from kpcorpus.text.matching import tokens

_log = get_logger(__name__)

Corrections = Mapping[str, Sequence[Correction]]  # by document

_NAMED = 5  # lines in a warning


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


class _Verdict(NamedTuple):
    is_right: bool | None = None  # None where the line does not tell
    problem: _Problem | None = None
    detail: str = ""


class _Document(NamedTuple):
    id: int
    versions: list[list[RowText]]  # of each row: as built, then after each line that edits it


def correct_rows(work: Workspace, mapped: Mapped, credentials: Credentials) -> None:
    """Fill `corrections` and `sheet_lines`, and see which of the corrected rows stay."""
    if work.release:
        corrections = work.release.corrections
        documents = _documents(work, mapped, credentials, {one.document for one in corrections})
        for correction in corrections:
            for versions in documents.get(correction.document, _Document(0, [])).versions:
                if checksum(versions[0]) == correction.checksum:
                    versions.append(correction.applied_to(versions[0]))
    else:
        lines = list(_sheet_lines(work))
        documents = _documents(work, mapped, credentials, {line.document for _, line in lines})
        work.insert("sheet_lines", (_judged(*placed, documents) for placed in lines))
    if documents:
        work.insert("corrections", _corrections(documents))
        _count_again(work)


def _sheet_lines(work: Workspace) -> Iterator[tuple[str, SheetLine]]:
    for sheet in work.corpus.settings.build.corrections:
        try:
            lines = list(read_sheet(work.corpus.resolve(sheet)))
        except UsageError as error:
            raise UsageError(f"`corrections` in [build]: {error}") from None
        yield from ((f"{sheet}, {line.place}", line) for line in lines)


def _documents(
    work: Workspace, mapped: Mapped, credentials: Credentials, names: Collection[str]
) -> dict[str, _Document]:
    """Of several records with one name, the one that stays. A dropped one may have no rows."""
    if not names:
        return {}
    documents, labels = {}, labels_by_source(work)
    for name, record, source, segment, start, size in work.query(
        """SELECT DISTINCT ON (document) document, id, source, segment, start, size FROM records
           WHERE document IN (SELECT unnest($names)) ORDER BY reason NOT NULL, start IS NULL, id""",
        names=list(names),
    ):
        rows = [] if start is None else mapped[segment].read(start, size).rows
        rows = credentials.removed_within([without_labels(row, labels[source]) for row in rows])
        documents[name] = _Document(record, [[_text(row)] for row in rows])
    return documents


def _judged(place: str, line: SheetLine, documents: dict[str, _Document]) -> tuple[object, ...]:
    """Apply the line if it can be, and give its line of `sheet_lines`."""
    document = documents.get(line.document)
    verdict = _apply(line, document) if document else _Verdict(problem=_Problem.UNKNOWN)
    if verdict.problem:
        _log.info("Of `corrections`, %s (%s): %s.", place, line.cells["id"], verdict.problem.name)
    return place, line.cells["id"], line.document, line.mark is not None, *verdict


def _apply(line: SheetLine, document: _Document) -> _Verdict:
    found = [
        (versions, version)
        for versions in document.versions
        for version in reversed(versions)
        if line.is_about(version)
    ]
    if not found:
        is_moot = line.is_as_written or any(line.agrees_with(v[-1]) for v in document.versions)
        return _Verdict(problem=None if is_moot else _Problem.CHANGED)
    versions, shown = found[0]
    try:
        wanted = line.edited(shown)
    except ValueError as error:
        return _Verdict(problem=_Problem.UNUSABLE, detail=str(error))
    if wanted == shown:
        is_unclear = line.cells["correct"] and line.mark is None
        # A row that an earlier line corrected was judged by that line.
        is_right = line.mark if shown is versions[0] else None
        return _Verdict(is_right, _Problem.UNCLEAR if is_unclear else None)
    if wanted != versions[-1]:
        if shown is not versions[-1]:
            return _Verdict(False, _Problem.TWICE)
        if any(v[-1].language == wanted.language for v in document.versions if v is not versions):
            return _Verdict(False, _Problem.UNUSABLE, f"it has a row in {wanted.language} already")
        versions.append(wanted)
    return _Verdict(False if shown is versions[0] else None)


def _corrections(documents: dict[str, _Document]) -> Iterator[tuple[int, int, str, int, str]]:
    for name, document in documents.items():
        for place, (built, *edited) in enumerate(document.versions, start=1):
            for wanted in edited[-1:]:
                correction = Correction.between(name, checksum(built), built, wanted)
                count = len(wanted.keyphrases)
                yield document.id, place, wanted.language, count, correction.model_dump_json()


def _count_again(work: Workspace) -> None:
    work.execute(
        f"""UPDATE candidate_rows SET language = corrections.language,
                    reason = {count_reason("corrections.keyphrases")}
                FROM corrections JOIN records USING (id) JOIN limits USING (source)
                WHERE candidate_rows.id = corrections.id AND candidate_rows.reason IS NULL
                    AND candidate_rows.place = corrections.place"""
    )


def drop_rejected_documents(work: Workspace) -> None:
    """Those that corrections leave with no row. Their copies go first, or one would come back."""
    work.execute(
        """UPDATE records SET reason = rowless.reason, detail = 'after `corrections`'
           FROM (
               SELECT id, arg_min(reason, (correction IS NULL, place)) AS reason
               FROM candidate_rows LEFT JOIN corrections USING (id, place)
               WHERE id IN (SELECT id FROM corrections) GROUP BY id HAVING count(reason) = count(*)
           ) rowless
           WHERE records.id = rowless.id AND records.reason IS NULL"""
    )


def corrections_by_document(work: Workspace, table: str = "documents") -> Corrections:
    """Those of the documents that stay, or of all `records`."""
    found = defaultdict(list)
    for (text,) in work.query(
        f"SELECT correction FROM corrections JOIN {table} USING (id) ORDER BY document, place"
    ):
        correction = Correction.model_validate_json(text)
        found[correction.document].append(correction)
    return dict(found)


def corrected_text(built: RowText, corrections: Sequence[Correction]) -> RowText:
    own = (one for one in corrections if one.checksum == checksum(built))
    return next((correction.applied_to(built) for correction in own), built)


def corrected_rows(
    rows: list[CandidateRow], corrections: Sequence[Correction]
) -> list[CandidateRow]:
    """All of a document's rows, since a joined row seeks each one's keyphrases in the others."""
    corrected = []
    for row in rows:
        text = corrected_text(_text(row), corrections)
        variants = {forms[0]: forms[1:] for forms in row.variants}
        keyphrases = tuple(
            Keyphrase(phrase, variants.get(phrase, ())) for phrase in text.keyphrases
        )
        title_language = text.language if row.title_language == row.language else row.title_language
        corrected.append(Row(text.language, text.title, text.abstract, keyphrases, title_language))
    return candidate_rows(corrected, [tokens(row.abstract) for row in corrected])


def _text(row: CandidateRow) -> RowText:
    return RowText(row.language, row.title, row.abstract, tuple(forms[0] for forms in row.variants))


def checked_rows(work: Workspace) -> Checked | None:
    """An edited row was wrong. But a sheet with no marks tells nothing of the rows left alone."""
    [(rows, right, has_marks)] = work.query(
        """SELECT count(*), count_if(is_right), bool_or(is_marked) FROM (
               SELECT bool_and(is_right) AS is_right, bool_or(is_marked) AS is_marked
               FROM sheet_lines WHERE is_right NOT NULL GROUP BY row_id
           )"""
    )
    return Checked(rows=rows, right=right) if has_marks else None


def count_corrected_rows(work: Workspace) -> int:
    return work.count(
        """SELECT count(*) FROM corrections SEMI JOIN documents USING (id)
           SEMI JOIN (FROM candidate_rows WHERE reason IS NULL) USING (id, place)"""
    )


def correction_warnings(work: Workspace) -> Iterator[str]:
    places = [place for (place,) in work.query("SELECT place FROM sheet_lines")]
    for sheet in work.corpus.settings.build.corrections:
        if not any(place.startswith(f"{sheet}, ") for place in places):
            yield f"`corrections` names {sheet}, which has no line about a row."
    for problem, lines in work.query(
        f"""SELECT problem, list(place || ' (' || concat_ws(': ', row_id, nullif(detail, '')) || ')'
                ORDER BY sheet_lines.rowid)
            FROM sheet_lines
            ANTI JOIN (FROM records WHERE reason = '{Reason.EXCLUDED}') USING (document)
            WHERE problem NOT NULL GROUP BY problem ORDER BY problem"""
    ):
        yield f"Lines of `corrections` {problem}: {_first_of(lines)}."
    lost = work.query(
        f"""SELECT document || '#' || corrections.language || ' (' || why || ')'
            FROM (SELECT *, coalesce(candidate_rows.reason, records.reason) AS why
                  FROM candidate_rows JOIN records USING (id)) JOIN corrections USING (id, place)
            WHERE corrections.keyphrases > 0
                AND why NOT IN ('{Reason.EXCLUDED}', '{Reason.FILTERED}', '{Reason.OPTED_OUT}')
            ORDER BY 1"""
    )
    if rows := [row for (row,) in lost]:
        yield f"Rows that `corrections` edits are not in the dataset: {_first_of(rows)}."


def _first_of(items: list[str]) -> str:
    more = f"; and {len(items) - _NAMED:,} more" if items[_NAMED:] else ""
    return "; ".join(items[:_NAMED]) + more
