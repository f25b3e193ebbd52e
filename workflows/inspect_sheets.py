"""The spreadsheets of `inspect`: a random sample to check, and the checkers' disagreements."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kpcorpus.builders.pipeline import Plan, with_plan
from kpcorpus.corpus import Corpus, check_output
from kpcorpus.dataset.audit import Stratum, allocate
from kpcorpus.dataset.corrections import Opinion
from kpcorpus.dataset.schema import MULTILINGUAL, Dataset, read_drops
from kpcorpus.dataset.sheet import BLANK_COLUMNS, DISAGREEMENT, ROW_COLUMNS, RowText, checksum
from kpcorpus.errors import UsageError
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.tables.writing import SHEET_ENDINGS, cell_text, write_sheet

Line = dict[str, Any]


@dataclass(frozen=True)
class SampleResult:
    path: Path
    rows: int  # fewer than asked for if there are no more
    left_out: tuple[str, ...] = ()  # the sources and languages for which the sample is too small


def inspect_sample(
    folder: str | Path, *, out: str | Path, size: int = 100, seed: int = 0, dropped: bool = False
) -> SampleResult:
    """Write `size` random rows of the built dataset, or dropped records, to a CSV or XLSX file.

    Each language of each source gets a row, as does each reason for a drop, and the other rows
    are drawn in proportion. The same `seed` gives the same sample. No cell is run as a formula.
    A sheet of rows can be edited, and given to `add_corrections`.
    """
    if size < 1:
        raise UsageError(f"A sample needs at least one row, not {size}.")
    path = _sheet_path(out, folder)
    if dropped:
        columns: Sequence[str] = ("document", "source", "url", "reason", "detail", "title")
        corpus = Corpus.open(folder)
        lines, left_out = _draw(lambda _: _drops(corpus), "document", "reason", size, seed)
    else:
        columns, dataset = ROW_COLUMNS, Dataset.open(folder)
        lines, left_out = _draw(lambda names: _rows(dataset, names), "id", "language", size, seed)
        for line in lines:
            line["checksum"] = checksum(RowText(*(line[name] for name in RowText._fields)))
    _write_lines(path, columns, lines)
    return SampleResult(path, len(lines), left_out)


def inspect_disagreements(
    folder: str | Path, *, out: str | Path, progress: Progress = SILENT
) -> SampleResult:
    """Write the rows that the sheets in `corrections` mark or correct differently, if unsettled.

    Each row is as it was built, beside what each checker made of it. Once the sheet is filled in
    and given to `add_corrections`, its marks and edits overrule theirs.
    """
    corpus, path = Corpus.open(folder), _sheet_path(out, folder)
    if not corpus.settings.build.corrections:
        raise UsageError(
            f"{folder} has no checked sheets. Add each with: kpcorpus add {folder} "
            "--corrections SHEET"
        )
    with corpus.lock("inspect"):
        lines = with_plan(corpus, _disagreements, progress)
    _write_lines(path, [*(name for name in ROW_COLUMNS if name != "prmu"), DISAGREEMENT], lines)
    return SampleResult(path, len(lines))


def _sheet_path(out: str | Path, folder: str | Path) -> Path:
    """Refuse a file that is no sheet, or that must not be replaced."""
    path = Path(out)
    if path.suffix.lower() not in SHEET_ENDINGS:
        raise UsageError(f"{path} is to be a sheet, so it must end in .csv or .xlsx.")
    check_output(path, "inspect", [folder])
    return path


def _write_lines(path: Path, columns: Sequence[str], lines: Iterable[Line]) -> None:
    """Write a sheet whose lines are numbered, and end in the cells that a checker fills."""
    rows = (
        [number, *(line[column] for column in columns), *("" for _ in BLANK_COLUMNS)]
        for number, line in enumerate(lines, start=1)
    )
    with replacing_output(path, "inspect") as draft:
        write_sheet(draft, ["number", *columns, *BLANK_COLUMNS], rows)


def _draw(
    read: Callable[[Sequence[str]], Iterable[Line]], key: str, kind: str, size: int, seed: int
) -> tuple[list[Line], tuple[str, ...]]:
    """Draw lines of every source and `kind`, in random order, and name any that are left out."""
    strata = defaultdict[Stratum, list[tuple[bytes, int]]](list)
    for number, line in enumerate(read([key, "source", kind])):
        rank = hashlib.blake2b(f"{seed} {line[key]}".encode(), digest_size=8).digest()
        strata[line["source"], line[kind]].append((rank, number))
    drawn = allocate({stratum: len(own) for stratum, own in strata.items()}, size)
    chosen = sorted(
        pair for s, count in drawn.items() for pair in heapq.nsmallest(count, strata[s])
    )
    numbers = {number for _, number in chosen}
    lines = {number: line for number, line in enumerate(read(ROW_COLUMNS)) if number in numbers}
    left_out = ({s[part] for s in strata} - {s[part] for s in drawn} for part in (0, 1))
    names = tuple(name for own in left_out for name in sorted(own))
    return [lines[number] for _, number in chosen], names


def _rows(dataset: Dataset, columns: Sequence[str]) -> Iterator[Line]:
    stored = [column for column in columns if column not in ("split", "checksum")]
    for split in dataset.stats.configs[MULTILINGUAL]:
        for row in dataset.rows(MULTILINGUAL, split, stored):
            yield row | {"split": split}


def _drops(corpus: Corpus) -> Iterator[Line]:
    if not corpus.dropped.is_file():
        raise UsageError(
            f"{corpus.dropped} is missing. Make it with: kpcorpus build {corpus.folder}"
        )
    return read_drops(corpus.dropped)


def _disagreements(plan: Plan) -> list[Line]:
    found = plan.corrections.audit.disagreements
    query = "SELECT slot, (url, split) FROM records WHERE slot IN (SELECT unnest($slots::BIGINT[]))"
    places = dict(plan.work.query(query, slots=[row.slot for row in found]))
    return [
        row.text._asdict()
        | dict(zip(("url", "split"), places[row.slot], strict=True))
        | {"id": row.id, "source": row.source, "checksum": checksum(row.text)}
        | {DISAGREEMENT: "\n".join(". ".join(_in_words(*each)) for each in opinions)}
        for row, opinions in found.items()
    ]


def _in_words(checker: str, opinion: Opinion) -> Iterator[str]:
    yield f"{checker}: {'right' if opinion.is_right else 'wrong'}"
    for name, old, new in zip(RowText._fields, opinion.row.text, opinion.wanted, strict=True):
        if new != old:
            yield f"{name.capitalize()}: {cell_text(new)}" if new else "Removed"
    if comment := opinion.line.cells["comment"]:
        yield f"Comment: {comment}"
