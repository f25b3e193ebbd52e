"""The one reader for DATA: a corpus or dataset folder, a Hub id, a file, or rows in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from kpcorpus.corpus import SETTINGS_FILE
from kpcorpus.dataset.data_files import SPREADSHEETS, PlacedRows, Row, data_format, read_rows
from kpcorpus.dataset.examples import (
    Data,
    Example,
    language_option,
    sample,
    to_example,
    with_language,
    with_separator,
)
from kpcorpus.dataset.memory import DataSource, held_rows, is_stored, name_of, splits_of
from kpcorpus.dataset.schema import (
    MULTILINGUAL,
    RELEASE_FOLDER,
    SHARD,
    SPLITS,
    STATS_FILE,
    Dataset,
    further_test_set,
    split_in,
    split_of_shard,
)
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.hub import HubRepository

_NO_CONFIG = "default"


@dataclass(frozen=True)
class Location:
    config: str | None
    splits: tuple[str, ...]  # a single file has none, unless its column `split` names several
    files: Callable[[str], Iterable[Path]]  # of a split
    held: Any = None  # rows in memory, in place of files
    by_column: bool = False  # the splits are within one file or table

    def rows(self, split: str) -> PlacedRows:
        rows: PlacedRows
        if self.held is None:
            rows = (placed for path in self.files(split) for placed in read_rows(path))
        else:
            rows = held_rows(self.held[split] if splits_of(self.held) else self.held)
        return (
            placed for placed in rows if not self.by_column or _split_of_row(placed[1]) == split
        )


def read_data(
    data: DataSource,
    *,
    config: str | None = None,
    split: str = "test",
    limit: int | None = None,
    language: str | None = None,
    labelled: bool = True,
) -> Data:
    """Read a split of a corpus or dataset folder, Hub id (`lab/name@tag`) or file.

    DATA may also be a list, a DataFrame or a `datasets.Dataset`. Those and a file are read whole,
    whatever the config and split, unless their column `split` names several. `limit` keeps a
    sample, which is the same each time. Rows that state no language get `language`, or else their
    text's and the mark `language_assumed`. Where rows have no `id` they are numbered from 0.
    Unless `labelled`, rows need no keyphrases.
    """
    location = locate(data, config)
    ids: set[str] = set()
    chosen = sample(_examples(location, split, language, labelled, ids), limit)
    examples = tuple(map(with_language, chosen))
    name = name_of(data)
    if not examples:
        raise UsageError(f"{name} has no rows" + (f" in {split!r}." if location.splits else "."))
    return Data(name, location.config, split if location.splits else None, examples, frozenset(ids))


def stream_data(
    data: DataSource,
    *,
    config: str | None = None,
    split: str | None = None,
    language: str | None = None,
    labelled: bool = True,
) -> Iterator[Example]:
    """The examples of `read_data`, one at a time, for data too large to hold.

    With no `split`, they are all of a single file or table, or else those of `test`.
    """
    location = locate(data, config)
    if split is None and location.by_column:
        location = replace(location, splits=(), by_column=False)
    examples = _examples(location, "test" if split is None else split, language, labelled, set())
    return map(with_language, examples)


def list_splits(data: DataSource, *, config: str | None = None) -> tuple[str, ...]:
    """The splits that DATA has. A single file has none, unless its column `split` names several."""
    return locate(data, config).splits


def _examples(
    location: Location, split: str, language: str | None, labelled: bool, seen: set[str]
) -> Iterator[Example]:
    """Convert a split's rows to examples, and add their ids to `seen`."""
    if location.splits and split not in location.splits:
        raise unknown_choice("split", split, location.splits)
    language = language_option(language)
    separator, rows = with_separator(location.rows(split))
    for number, (place, row) in enumerate(rows):
        if number == 0:
            numbered = row.get("id") is None
        default_id = str(number) if numbered else None
        try:
            example = to_example(row, default_id, language, labelled, separator)
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(f"{place}: {error}.") from None
        if example.id in seen:
            raise UsageError(f"{place}: the id {example.id!r} is repeated.")
        seen.add(example.id)
        yield example


def locate(data: DataSource, config: str | None) -> Location:
    if not is_stored(data):
        named = splits_of(data)
        within = () if named or isinstance(data, Iterator) else _splits_within(held_rows(data))
        return Location(None, named or within, lambda _: [], held=data, by_column=bool(within))
    path = Path(data)
    if path.is_dir():
        built = any((path / name).exists() for name in (STATS_FILE, SETTINGS_FILE, "dataset"))
        return _in_dataset(Dataset.open(path), config) if built else _in_folder(path, config)
    if path.exists():
        splits = _splits_within(read_rows(path)) if path.is_file() else ()  # a pipe is read once
        return Location(None, splits, lambda _: [path], by_column=bool(splits))
    repository = None if data_format(path) else HubRepository.named(str(data), "dataset")
    if repository is None:
        raise UsageError(f"{data} does not exist. DATA is a folder, a file or a Hub id.")
    return _among(repository.files(), repository.download, str(data), config)


def _splits_within(placed: PlacedRows) -> tuple[str, ...]:
    """Those in a table's column `split`, so that its test rows are not trained on."""
    rows = (row for _, row in placed)
    if "split" not in (first := next(rows, {})):
        return ()
    names = dict.fromkeys(map(_split_of_row, chain([first], rows)))
    return tuple(names) if sum(bool(split_in(name)) for name in names) > 1 else ()


def _split_of_row(row: Row) -> str:
    stated = str(row.get("split") or "").strip().lower()
    return stated if stated.startswith("test_") else split_in(stated) or stated or "none"


def _in_dataset(dataset: Dataset, config: str | None) -> Location:
    name = config or MULTILINGUAL
    if name not in dataset.stats.configs:
        raise unknown_choice("config", name, dataset.stats.configs)
    splits = tuple(dataset.stats.configs[name])
    return Location(name, splits, lambda split: dataset.shards(name, split))


def _in_folder(folder: Path, config: str | None) -> Location:
    paths = (*folder.glob("*"), *folder.glob("*/*"))
    names = [path.relative_to(folder).as_posix() for path in paths if path.is_file()]
    return _among(names, folder.joinpath, str(folder), config)


def _among(
    names: Iterable[str], fetch: Callable[[str], Path], data: str, config: str | None
) -> Location:
    """Files that say their split in their name and their config in their folder's."""
    configs: dict[str, dict[str, list[str]]] = {}
    found = list(_data_files(set(names)))
    # Beside other formats, a spreadsheet is a copy for people, or holds results.
    others = [file for file in found if data_format(PurePosixPath(file[2])) not in SPREADSHEETS]
    for file_config, split, name in others or found:
        configs.setdefault(file_config, {}).setdefault(split, []).append(name)
    if not configs:
        raise UsageError(
            f"{data} holds no data file named after a split, such as test.jsonl. "
            "If it is a URL-only release, get its text with: kpcorpus rebuild"
        )
    defaults = [name for name in (MULTILINGUAL, _NO_CONFIG) if name in configs] or list(configs)
    if config is None and len(defaults) > 1:
        raise UsageError(f"{data} has several configs. Choose --config: {', '.join(configs)}.")
    chosen = defaults[0] if config is None or list(configs) == [_NO_CONFIG] else config
    if chosen not in configs:
        raise unknown_choice("config", chosen, configs)
    files = configs[chosen]
    splits = sorted(files, key=lambda split: (*SPLITS, split).index(split))
    return Location(
        None if chosen == _NO_CONFIG else chosen,
        tuple(splits),
        lambda split: map(fetch, _one_set(files[split], data)),
    )


def _data_files(names: set[str]) -> Iterator[tuple[str, str, str]]:
    """The config, split and name of each."""
    for name in sorted(names):
        path = PurePosixPath(name)
        folder = path.parent.as_posix()
        hidden = any(part.startswith(".") for part in path.parts)
        if data_format(path) and folder != RELEASE_FOLDER and not hidden:
            config = _NO_CONFIG if folder in (".", "data") else folder
            split = further_test_set(path, names) or split_of_shard(path.name)
            if split := split or split_in(path.name):
                yield config, split, name


def _one_set(names: list[str], data: str) -> list[str]:
    """Only shards belong together: two other files may be two test sets, or one in two formats."""
    shards = [shard for name in names if (shard := SHARD.match(PurePosixPath(name).name))]
    if len(names) > max(len(shards), 1):
        raise UsageError(f"{data} has several files for the split: {', '.join(names)}. Give one.")
    for shard in shards:
        if int(shard[2]) != len(shards):
            raise UsageError(
                f"{data} has {len(shards)} shards of the split, and {shard.string} is one of "
                f"{int(shard[2])}. Get the whole set and no others, or give one file."
            )
    return names
