"""Reading DATA into examples."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from kpcorpus.data.columns import to_example
from kpcorpus.data.examples import Data, Example
from kpcorpus.data.files import read_rows
from kpcorpus.data.languages import language_option
from kpcorpus.data.locations import Location, locate
from kpcorpus.errors import UsageError, unknown_choice


def read_data(
    data: str | Path,
    *,
    config: str | None = None,
    split: str = "test",
    limit: int | None = None,
    language: str | None = None,
    labelled: bool = True,
) -> Data:
    """Read the first `limit` rows of a corpus or dataset folder, Hub id (`lab/name@tag`) or file.

    A file is read whole, whatever the config and split. Rows that state no language get
    `language`, or else English and the mark `language_assumed`. Where rows have no `id` they
    are numbered from 0. Unless `labelled`, rows need no keyphrases.
    """
    if limit is not None and limit < 1:
        raise UsageError("--limit must be at least 1.")
    location = locate(data, config)
    examples = tuple(islice(_examples(location, split, language, labelled), limit))
    if not examples:
        raise UsageError(f"{data} has no rows" + (f" in {split!r}." if location.splits else "."))
    return Data(str(data), location.config, split if location.splits else None, examples)


def stream_data(
    data: str | Path, *, config: str | None = None, split: str = "test", language: str | None = None
) -> Iterator[Example]:
    """The examples of `read_data`, one at a time, for data too large to hold."""
    return _examples(locate(data, config), split, language, labelled=True)


def list_splits(data: str | Path, *, config: str | None = None) -> tuple[str, ...]:
    """The splits that DATA has. A single file has none."""
    return locate(data, config).splits


def _examples(
    location: Location, split: str, language: str | None, labelled: bool
) -> Iterator[Example]:
    if location.splits and split not in location.splits:
        raise unknown_choice("split", split, location.splits)
    language = language_option(language)
    rows = (placed for path in location.files(split) for placed in read_rows(path))
    seen: set[str] = set()
    for number, (place, row) in enumerate(rows):
        if number == 0:
            numbered = row.get("id") is None
        try:
            example = to_example(row, str(number) if numbered else None, language, labelled)
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(f"{place}: {error}.") from None
        if example.id in seen:
            raise UsageError(f"{place}: the id {example.id!r} is repeated.")
        seen.add(example.id)
        yield example
