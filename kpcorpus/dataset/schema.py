"""A built dataset: its columns, its files, and reading them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError, refuse_newer_format, unknown_choice
from kpcorpus.folders import readable_version

FORMAT_VERSION = 1
STATS_FILE = "stats.json"
CARD_FILE = "README.md"
RELEASE_FOLDER = "urls"
MULTILINGUAL, JOINED = "multilingual", "joined"
SEVERAL_LANGUAGES = "mul"  # the language of a joined row that has several
SPLITS = ("train", "validation", "test")

_STRINGS = pa.list_(pa.string())
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "document": pa.string(),
        "title": pa.string(),
        "abstract": pa.string(),
        "keyphrases": _STRINGS,
        "variants": pa.list_(_STRINGS),
        "prmu": _STRINGS,
        "language": pa.string(),
        "keyphrase_languages": _STRINGS,
        "url": pa.string(),
        "source": pa.string(),
        "date": pa.string(),
        "authors": _STRINGS,
        "categories": _STRINGS,
        "headline": pa.string(),
        "rights": pa.string(),
        "captured_at": pa.timestamp("ms", tz="UTC"),
    }
)
DROPPED_SCHEMA = pa.schema(dict.fromkeys(("document", "url", "reason", "detail"), pa.string()))


def shard_name(split: str, index: int, count: int) -> str:
    return f"{split}-{index:05}-of-{count:05}.parquet"


@dataclass(frozen=True)
class Dataset:
    folder: Path
    stats: Stats

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a dataset folder, or the dataset of a corpus folder."""
        folder = Path(path)
        if not (folder / STATS_FILE).is_file():
            folder = readable_version(folder / "dataset")
        stats_file = folder / STATS_FILE
        if not stats_file.is_file():
            raise UsageError(f"{path} holds no dataset. Make one with: kpcorpus build {path}")
        try:
            stats = json.loads(stats_file.read_bytes())
            refuse_newer_format(folder, stats["format_version"], FORMAT_VERSION)
            return cls(folder, Stats.model_validate(stats))
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{stats_file} is damaged. Build the dataset again.") from None

    def shards(self, config: str, split: str) -> list[Path]:
        if config not in self.stats.configs:
            raise unknown_choice("config", config, self.stats.configs)
        if split not in self.stats.configs[config]:
            raise unknown_choice("split", split, self.stats.configs[config])
        shards = sorted((self.folder / config).glob(f"{split}-*.parquet"))
        if not shards or shards[-1].name != shard_name(split, len(shards) - 1, len(shards)):
            raise KpcorpusError(
                f"{self.folder / config} lacks files of the split {split!r}. Build it again."
            )
        return shards

    def rows(
        self, config: str, split: str, columns: Sequence[str] | None = None
    ) -> Iterator[dict[str, Any]]:
        for shard in self.shards(config, split):
            yield from _rows(shard, columns)


def read_drops(path: Path) -> Iterator[dict[str, Any]]:
    """The lines of dropped.parquet. Before the first build there is no file, and so no drop."""
    return _rows(path) if path.is_file() else iter(())


def _rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    try:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=1024, columns=columns):
                yield from batch.to_pylist()
    except pa.ArrowException:
        raise KpcorpusError(f"{path} is damaged. Build the dataset again.") from None
