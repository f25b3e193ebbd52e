"""Corrections: edits to the cleaned rows, from the curator's sheets or from a release.

What `suggest` proposed for a record is also taken out here, when it comes back from the source.
"""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from kpcorpus.builders.cleaning.documents import Keyphrase, Row
from kpcorpus.builders.pipeline.filters import RowFilter
from kpcorpus.builders.pipeline.removals import lines_named, same_documents
from kpcorpus.builders.pipeline.rows import Candidate, Rows
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.audit import Audit, first_of
from kpcorpus.dataset.corrections import Correction, Document, apply_lines
from kpcorpus.dataset.sheet import RowText, SheetLine, checksum, is_filled_sheet, read_sheet
from kpcorpus.dataset.stats import Checked
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason
from kpcorpus.store import suggested
from kpcorpus.store.suggested import phrase_fingerprint
from kpcorpus.tables.writing import SHEET_ENDINGS

_log = get_logger(__name__)

_BY_CHOICE = (Reason.EXCLUDED, Reason.FILTERED, Reason.OPTED_OUT)
_BY_COUNT = [Reason.NO_KEYPHRASES, Reason.TOO_FEW_KEYPHRASES, Reason.TOO_MANY_KEYPHRASES]
# A database's copy of the text has keywords from the paper itself, which a model may have foreseen.
_RETURNED = """
    WITH keys AS (
        SELECT slot, source, unnest([hash_of(document), if(database IS NULL, text, NULL)]) AS key
        FROM described JOIN (SELECT slot, text FROM parsed) USING (slot)
        WHERE first_text NOT NULL AND (reason IS NULL OR reason IN $by_count)
    )
    SELECT slot, source, list(phrase), coalesce(list(phrase) FILTER (is_accepted), [])
    FROM keys JOIN suggested USING (key) GROUP BY ALL ORDER BY slot
"""


@dataclass(frozen=True)
class Corrections:
    work: Workspace
    audit: Audit
    applied: dict[tuple[int, int], Correction]  # by slot and place

    def checked(self) -> Checked | None:
        """Reckon the audit's figures. A judged row counts in the language that it was built in."""
        if not (judged := [[row.slot, row.place] for row in self.audit.rows]):
            return None
        query = """SELECT (source, language), count(*) FROM staying_rows JOIN records USING (slot)
                   WHERE place NOT NULL AND [slot, place] NOT IN (SELECT unnest($judged))
                   GROUP BY ALL"""
        return self.audit.checked(Counter(dict(self.work.query(query, judged=judged))))

    def outcomes(self) -> list[tuple[Correction, str | None, str | None]]:
        """List the applied corrections, with any reasons that their document or row is out."""
        query = """SELECT slot, place, records.reason, rows.reason FROM rows
                   JOIN records USING (slot)
                   WHERE slot IN (SELECT unnest($slots::BIGINT[])) ORDER BY document, place"""
        slots = [slot for slot, _ in self.applied]
        found = self.work.query(query, slots=slots) if slots else ()
        return [
            (one, drop, removal)
            for slot, place, drop, removal in found
            if (one := self.applied.get((slot, place)))
        ]

    def warnings(self) -> Iterator[str]:
        if sheets := self.work.settings.build.corrections:
            query = f"SELECT document FROM records WHERE reason = '{Reason.EXCLUDED}'"
            yield from self.audit.warnings(sheets, set(self.work.column(query)))
        lost = [
            f"{correction.document}#{correction.language} ({why})"
            for correction, dropped, removed in self.outcomes()
            if correction.keyphrases and (why := removed or dropped) and why not in _BY_CHOICE
        ]
        if lost:
            yield f"Rows that `corrections` edits are not in the dataset: {first_of(lost)}."


def correct_rows(work: Workspace, rows: Rows) -> Corrections:
    """Apply the sheets, or the corrections of the release that is being rebuilt."""
    released = work.release.corrections if work.release else ()
    placed = [] if work.release else list(_sheet_lines(work))
    lines = [line for _, line in placed]
    successors = _names_now(work, {line.document for line in lines if line.is_removal})
    names = {one.document for one in lines} | {one.document for one in released}
    documents, candidates = _documents(work, rows, names.union(*successors.values()))
    for one in released:
        for versions in documents[one.document].versions if one.document in documents else ():
            if checksum(versions[0]) == one.checksum:
                versions.append(one.applied_to(versions[0]))
    corrections = Corrections(work, Audit([]), {})
    for (sheet, line), verdict in zip(
        placed, apply_lines(lines, documents, successors), strict=True
    ):
        corrections.audit.verdicts.append((sheet, line, verdict))
        if verdict.problem:
            _log.info("Of `corrections`, %s, %s: %s.", sheet, line.place, verdict.problem.name)
    filters = RowFilter.by_source(work.settings)
    rows.revise(
        _corrected(name, one, candidates[one.slot], filters[one.source], corrections)
        for name, one in documents.items()
        if any(versions[1:] for versions in one.versions)
    )
    return corrections


def drop_rejected_documents(work: Workspace, corrections: Corrections) -> None:
    """Drop the documents that corrections leave with no row, once their duplicates are dropped."""
    if corrections.applied:
        work.drop(
            """SELECT id, arg_min(rows.reason, ([slot, place] NOT IN $edited, place)) AS reason,
                   'after `corrections`' AS detail
               FROM rows JOIN records USING (slot) WHERE slot IN (SELECT unnest($edited)[1])
               GROUP BY id HAVING count(rows.reason) = count(*)""",
            edited=list(map(list, corrections.applied)),
        )


def unread_sheet_warnings(corpus: Corpus) -> Iterator[str]:
    """Warn of each filled sheet that lies beside the settings, and that they do not name."""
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


def _names_now(work: Workspace, names: Collection[str]) -> dict[str, set[str]]:
    """Find for each document the names that it, or a copy of it, has in the corpus now."""
    found = same_documents(work, lines_named(work, names))
    query = "SELECT line, document FROM records WHERE line IN (SELECT unnest($lines::BIGINT[]))"
    wanted = [line for lines in found.values() for line in lines]
    now = dict(work.query(query, lines=wanted)) if wanted else {}
    return {name: {now[line] for line in lines if line in now} for name, lines in found.items()}


def _documents(
    work: Workspace, rows: Rows, names: Collection[str]
) -> tuple[dict[str, Document], dict[int, Candidate]]:
    """Read the named documents, and by slot their rows. A dropped one may have no rows."""
    query = """SELECT DISTINCT ON (document) document, source, slot FROM records
               WHERE document IN (SELECT unnest($names::TEXT[]))
               ORDER BY reason NOT NULL, slot NOT IN (SELECT slot FROM rows), id"""
    found = list(work.query(query, names=list(names))) if names else []
    candidates, documents = rows.candidates([slot for *_, slot in found if slot]), {}
    for name, source, slot in found:
        built = candidates[slot].rows if slot in candidates else ()
        documents[name] = Document(source, slot, [[text_of(row)] for row in built])
    return documents, candidates


def _corrected(
    name: str, document: Document, candidate: Candidate, row_filter: RowFilter, made: Corrections
) -> Candidate:
    """Give the candidate with the document's edits, and enter each among the corrections."""
    rows, reasons = list(candidate.rows), list(candidate.reasons)
    for place, (built, *edits) in enumerate(document.versions):
        for wanted in edits[-1:]:
            correction = Correction.between(name, checksum(built), built, wanted)
            made.applied[candidate.slot, place] = correction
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


def remove_suggestions(work: Workspace, rows: Rows) -> frozenset[int]:
    """Take the remembered suggestions out of the rows, and give the slots of those that had any."""
    if not (files := suggested.suggestion_files(work.corpus.raw)):
        return frozenset()
    work.view_files("suggested", suggested.SCHEMA, files)
    returned = list(work.query(_RETURNED, by_count=_BY_COUNT))
    candidates = rows.candidates([slot for slot, *_ in returned])
    filters, revised, reasons = RowFilter.by_source(work.settings), [], {}
    for slot, source, offered, accepted in returned:
        left = _without_suggestions(candidates[slot], set(offered), set(accepted))
        if left.rows != candidates[slot].rows:
            revised.append(left._replace(reasons=list(map(filters[source], left.rows))))
            reasons[slot] = (drop := filters[source].drop_for_counts(left.rows)) and drop.reason
    rows.revise(revised)
    work.execute(  # which also takes back the drop of a record that had too many keyphrases
        """UPDATE records SET reason = new.reason,
               detail = if(new.reason IS NULL, NULL, 'without what `suggest` gave it')
           FROM (SELECT unnest($slots::BIGINT[]) AS slot, unnest($reasons::TEXT[]) AS reason) new
           WHERE records.slot = new.slot""",
        slots=list(reasons),
        reasons=list(reasons.values()),
    )
    return frozenset(reasons)


def _without_suggestions(candidate: Candidate, offered: set[int], accepted: set[int]) -> Candidate:
    """Remove the accepted suggestions, and the others too if the record has nothing else.

    Those were most likely typed in from the sheet. Among other keyphrases they are good guesses.
    """
    own = {phrase_fingerprint(one.text) for row in candidate.rows for one in row.keyphrases}
    kept = set() if own <= offered else own - accepted
    rows = [
        replace(
            row, keyphrases=tuple(k for k in row.keyphrases if phrase_fingerprint(k.text) in kept)
        )
        for row in candidate.rows
    ]
    return candidate._replace(rows=rows)
