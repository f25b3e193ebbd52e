"""`export`: which rows go into which file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from kpcorpus.corpus import SETTINGS_FILE, check_output
from kpcorpus.dataset.schema import STATS_FILE
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress

if TYPE_CHECKING:
    from kpcorpus.builders.sharing.export_formats import Format, Writer
    from kpcorpus.dataset.reader import Location

_BATCH_ROWS = 256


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
    from kpcorpus.builders.sharing.export_formats import FORMATS, Writer
    from kpcorpus.dataset.examples import language_option
    from kpcorpus.dataset.reader import locate

    if format not in FORMATS:
        raise unknown_choice("format", format, FORMATS)
    language_option(language)
    location = locate(data, config)
    if split and location.splits and split not in location.splits:
        raise unknown_choice("split", split, location.splits)
    splits = (split,) if split and location.splits else location.splits
    files = []
    for path, held in _destinations(Path(data), Path(out), splits, FORMATS[format]).items():
        writer = Writer(FORMATS[format])
        with replacing_output(path, "export") as draft, draft.open("wb") as file:
            file.write(writer.format.header.encode())
            for one in held or [""]:
                for chunk in _chunks(data, location, config, one, language, writer):
                    file.write(chunk)
                    progress.update(f"Writing {path.name}", writer.rows, None)
        files.append(ExportedFile(path, held, writer.rows, writer.altered))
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


def _chunks(
    data: str | Path,
    location: "Location",
    config: str | None,
    split: str,
    language: str | None,
    writer: "Writer",
) -> Iterator[bytes]:
    from kpcorpus.builders.sharing import export_rows
    from kpcorpus.dataset.reader import stream_data

    is_built = any((Path(data) / name).is_file() for name in (SETTINGS_FILE, STATS_FILE))
    shards = list(location.files(split)) if is_built else []
    if shards and all(map(export_rows.has_our_columns, shards)):
        for shard in shards:
            yield from map(writer.columns, export_rows.batches(shard))
    else:
        examples = stream_data(data, config=config, split=split, language=language)
        while batch := list(islice(examples, _BATCH_ROWS)):
            yield writer.examples(batch)
