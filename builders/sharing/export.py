"""`export`: which rows go into which file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from kpcorpus.corpus import SETTINGS_FILE
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import check_output, replacing_output
from kpcorpus.progress import SILENT, Progress

if TYPE_CHECKING:
    from kpcorpus.builders.sharing.export_formats import Format
    from kpcorpus.dataset.examples import Example


@dataclass(frozen=True)
class ExportedFile:
    path: Path
    splits: tuple[str, ...]  # none if DATA is a single file
    rows: int
    altered_keyphrases: int  # those that held the format's separator, which became a comma


@dataclass(frozen=True)
class ExportResult:
    format: str
    config: str | None
    files: tuple[ExportedFile, ...]


def export(
    data: str | Path,
    *,
    format: str,
    out: str | Path,
    config: str | None = None,
    split: str | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
) -> ExportResult:
    """Write one config of DATA as `jsonl`, `kptimes`, `papyrus-tsv`, `kpeval` or `bio`.

    Every split is written, or `split` alone. If `out` has an extension it is one file, and
    otherwise a folder that gets a file for each split. `language` is for rows that state none.
    """
    from kpcorpus.builders.sharing.export_formats import FORMATS
    from kpcorpus.dataset.reader import locate, stream_data

    if format not in FORMATS:
        raise unknown_choice("format", format, FORMATS)
    location = locate(data, config)
    if split and location.splits and split not in location.splits:
        raise unknown_choice("split", split, location.splits)
    splits = (split,) if split and location.splits else location.splits
    files = []
    for path, held in _destinations(Path(data), Path(out), splits, FORMATS[format]).items():
        streams = (
            stream_data(data, config=config, split=one, language=language) for one in held or [""]
        )
        counts = _write(chain.from_iterable(streams), path, FORMATS[format], progress)
        files.append(ExportedFile(path, held, *counts))
    return ExportResult(format, location.config, tuple(files))


def _destinations(
    data: Path, out: Path, splits: Sequence[str], format: "Format"
) -> dict[Path, tuple[str, ...]]:
    if out.suffix[1:2].isalpha() and not out.is_dir():
        destinations = {out: tuple(splits)}
    elif splits:
        destinations = {out / f"{split}{format.suffix}": (split,) for split in splits}
    else:
        destinations = {out / f"{data.name.partition('.')[0]}{format.suffix}": ()}
    for path in destinations:
        _check_destination(data, path, format)
    return destinations


def _check_destination(data: Path, path: Path, format: "Format") -> None:
    if path.suffix.lower() in (".parquet", ".csv", ".gz", ".xz", ".bz2", ".zip"):
        raise UsageError(f"This format is plain text. End --out in {format.suffix}.")
    # Of a corpus only the dataset is read, so a file beside it is welcome.
    if path.resolve().is_relative_to(data.resolve()) and not (data / SETTINGS_FILE).is_file():
        raise UsageError(f"{path} is among the files being read. Choose another --out.")
    check_output(path, "export", [data])


def _write(
    examples: Iterable["Example"], path: Path, format: "Format", progress: Progress
) -> tuple[int, int]:
    """The number of rows, and of altered keyphrases."""
    rows = altered = 0
    with (
        replacing_output(path, "export") as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(format.header)
        for example in examples:
            file.write(format.line(example, rows))
            rows += 1
            altered += sum(map(format.alters, example.keyphrases))
            if rows % 1000 == 0:
                progress.update(f"Writing {path.name}", rows, None)
    return rows, altered
