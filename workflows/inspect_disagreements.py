"""`inspect DIR --disagreements`: a spreadsheet of the rows on which checkers differ, to settle."""

from collections.abc import Iterator
from pathlib import Path

from kpcorpus.builders.pipeline import Plan, with_plan
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.corrections import RowText
from kpcorpus.dataset.sheet import DISAGREEMENT, ROW_COLUMNS, checksum
from kpcorpus.dataset.verdicts import BuiltRow, Opinion
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.tables.writing import cell_text
from kpcorpus.workflows.inspect_sample import Line, SampleResult, sheet_path, write_lines

_COLUMNS = (*(column for column in ROW_COLUMNS if column != "prmu"), DISAGREEMENT)


def inspect_disagreements(
    folder: str | Path, *, out: str | Path, progress: Progress = SILENT
) -> SampleResult:
    """Write the rows that the sheets in `corrections` mark or correct differently, if unsettled.

    Each row is as it was built, beside what each checker made of it. Once the sheet is filled in
    and given to `add_corrections`, its marks and edits overrule theirs.
    """
    corpus, path = Corpus.open(folder), sheet_path(out, folder)
    if not corpus.settings.build.corrections:
        raise UsageError(
            f"{folder} has no checked sheets. Add each with: kpcorpus add {folder} "
            "--corrections SHEET"
        )
    with corpus.lock("inspect"):
        lines = with_plan(corpus, _lines, progress)
    write_lines(path, _COLUMNS, lines)
    return SampleResult(path, len(lines))


def _lines(plan: Plan) -> list[Line]:
    work, found = plan.work, plan.corrections.audit.disagreements
    query = "SELECT slot, (url, split) FROM records WHERE slot IN (SELECT unnest($slots::BIGINT[]))"
    places = dict(work.query(query, slots=[row.slot for row in found]))
    return [_line(row, opinions, *places[row.slot]) for row, opinions in found.items()]


def _line(row: BuiltRow, opinions: list[tuple[str, Opinion]], url: str, split: str) -> Line:
    return row.text._asdict() | {
        "id": row.id,
        "source": row.source,
        "url": url,
        "split": split,
        "checksum": checksum(row.text),
        DISAGREEMENT: "\n".join(". ".join(_in_words(*each)) for each in opinions),
    }


def _in_words(checker: str, opinion: Opinion) -> Iterator[str]:
    yield f"{checker}: {'right' if opinion.is_right else 'wrong'}"
    for name, old, new in zip(RowText._fields, opinion.row.text, opinion.wanted, strict=True):
        if new != old:
            yield f"{name.capitalize()}: {cell_text(new)}" if new else "Removed"
    if comment := opinion.line.cells["comment"]:
        yield f"Comment: {comment}"
