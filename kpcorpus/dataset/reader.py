"""The one reader for DATA: a corpus or dataset folder, a Hub id, a file, or rows in memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import date
from itertools import chain
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, TypeGuard

import msgspec

from kpcorpus.corpus import SETTINGS_FILE
from kpcorpus.dataset.data_files import (
    SPREADSHEETS,
    PlacedRows,
    Row,
    data_format,
    read_rows,
    renamed,
)
from kpcorpus.dataset.examples import (
    Data,
    Example,
    language_option,
    sample,
    to_example,
    with_language,
    with_separator,
)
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

# A table's library is never imported, so its type cannot be named.
DataSource = str | Path | Iterable[Any]
_NO_CONFIG = "default"


@dataclass(frozen=True)
class Location:
    """Where the rows of one config of DATA are."""

    config: str | None
    splits: tuple[str, ...]  # a single file has none, unless its column `split` names several
    files: Callable[[str], Iterable[Path]]  # of a split
    in_memory: Any = None  # the rows themselves, in place of files
    by_column: bool = False  # the splits are within one file or table

    def rows(self, split: str) -> PlacedRows:
        rows: PlacedRows
        if self.in_memory is None:
            rows = (placed for path in self.files(split) for placed in read_rows(path))
        else:
            rows = _memory_rows(
                self.in_memory[split] if _splits_in_memory(self.in_memory) else self.in_memory
            )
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
    """Read examples as `read_data` does, but one at a time, for data too large to hold.

    With no `split`, a single file or table is read whole, and other DATA gives its `test` split.
    """
    location = locate(data, config)
    if split is None and location.by_column:
        location = replace(location, splits=(), by_column=False)
    examples = _examples(location, "test" if split is None else split, language, labelled, set())
    return map(with_language, examples)


def list_splits(data: DataSource, *, config: str | None = None) -> tuple[str, ...]:
    """List DATA's splits. A single file has none, unless its column `split` names several."""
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
    """Find the splits of a config of DATA and where their rows are, without keeping any row."""
    if not is_stored(data):
        named = _splits_in_memory(data)
        within = () if named or isinstance(data, Iterator) else _splits_within(_memory_rows(data))
        return Location(None, named or within, lambda _: [], in_memory=data, by_column=bool(within))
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
    return _among_files(repository.files(), repository.download, str(data), config)


def _splits_within(placed: PlacedRows) -> tuple[str, ...]:
    """List the splits in a table's column `split`, so that its test rows are not trained on."""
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
    return _among_files(names, folder.joinpath, str(folder), config)


def _among_files(
    names: Iterable[str], fetch: Callable[[str], Path], data: str, config: str | None
) -> Location:
    """Locate DATA among files that are named after their split, in folders named after configs."""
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
        lambda split: map(fetch, _checked_shards(files[split], data)),
    )


def _data_files(names: set[str]) -> Iterator[tuple[str, str, str]]:
    """Pick out the data files that are named after a split, each with its config and split."""
    for name in sorted(names):
        path = PurePosixPath(name)
        folder = path.parent.as_posix()
        hidden = any(part.startswith(".") for part in path.parts)
        if data_format(path) and folder != RELEASE_FOLDER and not hidden:
            config = _NO_CONFIG if folder in (".", "data") else folder
            split = further_test_set(path, names) or split_of_shard(path.name)
            if split := split or split_in(path.name):
                yield config, split, name


def _checked_shards(names: list[str], data: str) -> list[str]:
    """Refuse a split's files unless they are one file or a whole set of shards.

    Two other files may be two test sets, or one test set in two formats.
    """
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


def is_stored(data: object) -> TypeGuard[str | Path]:
    """True if DATA is a file, a folder or a Hub id, and not rows in memory."""
    return isinstance(data, str | PathLike)


def is_row(item: object) -> bool:
    return isinstance(item, Example) or (isinstance(item, Mapping) and "abstract" in item)


def name_of(data: object) -> str:
    return str(data) if is_stored(data) else f"the {type(data).__name__}"


def _splits_in_memory(data: object) -> tuple[str, ...]:
    """List the splits of a `DatasetDict`, or of a plain dict of splits."""
    return tuple(data) if isinstance(data, Mapping) and not is_row(data) else ()


def _memory_rows(data: Any) -> PlacedRows:
    """Read rows in memory: mappings of columns, `Example`s, or texts, taken for abstracts."""
    for number, item in enumerate(plain_items(data)):
        place = f"{name_of(data).replace('the', 'The', 1)}, row {number}"
        if isinstance(item, str):
            yield place, {"abstract": item}
        elif isinstance(item, Example):
            yield place, _columns_of(item)
        elif isinstance(item, dict):
            yield place, renamed({str(name): cell for name, cell in item.items()})
        else:
            raise UsageError(f"{place} is neither a text nor a mapping with an `abstract`.")


def plain_items(data: Any) -> Iterable[Any]:
    """Give the items of a list or the rows of a table, as Python's own values."""
    if hasattr(data, "itertuples"):  # pandas
        ids_in_index = data.index.name == "id" and "id" not in data
        items = data.reset_index(drop=not ids_in_index).to_dict("records")
    elif hasattr(data, "to_dicts"):  # Polars
        items = data.to_dicts()
    elif hasattr(data, "to_pylist"):  # Arrow
        items = data.to_pylist()
    elif isinstance(data, Iterable) and not isinstance(data, Mapping | set | bytes):
        items = data
    else:
        raise UsageError(
            f"Rows cannot be read from {name_of(data)}. "
            "Give a path, a Hub id, a list of rows, a DataFrame or a Dataset."
        )
    return map(_plain, items)


def _plain(value: Any) -> Any:
    """Turn a table's arrays, timestamps and NaNs into lists, datetimes and None."""
    if hasattr(value, "to_pydatetime") and type(value).__name__ != "NaTType":
        value = value.to_pydatetime(warn=False)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _cell(name, _plain(part)) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _cell(column: str, value: Any) -> Any:
    return f"{value:%Y-%m-%d}" if column == "date" and isinstance(value, date) else value


def _columns_of(example: Example) -> Row:
    row = {field.name: _plain(getattr(example, field.name)) for field in fields(example)}
    if example.language_assumed:
        row |= {"language": None, "keyphrase_languages": None}
    return dict(row.pop("other_columns")) | row
