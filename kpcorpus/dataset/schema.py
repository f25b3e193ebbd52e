"""A built dataset: its columns, the names of its files and splits, and reading them."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError, refuse_newer_format, unknown_choice
from kpcorpus.outputs import readable_version
from kpcorpus.records import DOCUMENT_TYPES, Record

FORMAT_VERSION = 3
STATS_FILE = "stats.json"
CARD_FILE = "README.md"
CROISSANT_FILE = "croissant.json"
RELEASE_FOLDER = "urls"
REGISTER_FILE = "register.txt"  # in that folder
MULTILINGUAL, JOINED = "multilingual", "joined"
SEVERAL_LANGUAGES = "mul"  # the language of a joined row that has several
SHARD_NUMBERS = f"{'[0-9]' * 5}-of-{'[0-9]' * 5}.parquet"  # how a shard's name ends, for `glob`
SPLITS = ("train", "validation", "test")
SHARD = re.compile(r"(\w+)-\d{5}-of-(\d{5})\b")
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|val|dev|test)(?:ing|idation|id)?(?![a-z])")
_OUR_NAMES = {"val": "validation", "dev": "validation"}


class Column(NamedTuple):
    name: str
    type: pa.DataType
    meaning: str  # in Markdown, for the card and the manual
    since: int = 1  # the first format that has it


_TEXT = pa.string()
_TEXTS = pa.list_(_TEXT)
COLUMNS = (
    Column("id", _TEXT, "Unique in the config."),
    Column(
        "document",
        _TEXT,
        "The source's name and the document's key, the same in every config and release.",
    ),
    Column("title", _TEXT, "The title."),
    Column("abstract", _TEXT, "The abstract, or an article's body."),
    Column("keyphrases", _TEXTS, "In the source's order."),
    Column("variants", pa.list_(_TEXTS), "For each keyphrase, its surface forms, itself first."),
    Column(
        "prmu",
        _TEXTS,
        "For each keyphrase: Present, Reordered, Mixed or Unseen, on stems of title and abstract.",
    ),
    Column("language", _TEXT, "An ISO 639 code; `und` if unknown, `mul` for several."),
    Column("keyphrase_languages", _TEXTS, "For each keyphrase, its language."),
    Column("url", _TEXT, "The document's public address."),
    Column("source", _TEXT, "The source's name."),
    Column("date", _TEXT, "The date of publication, as precise as the source gives it."),
    Column("authors", _TEXTS, "As the source names them."),
    Column("categories", _TEXTS, "The source's sections, disciplines or classifications."),
    Column("headline", _TEXT, "An article's short summary."),
    Column("rights", _TEXT, "The record's own statement of rights."),
    Column("captured_at", pa.timestamp("ms", tz="UTC"), "When this version was fetched, in UTC."),
    Column("doi", _TEXT, "The document's own DOI, in lower case and without a resolver.", 2),
    Column("type", _TEXT, f"One of {', '.join(f'`{name}`' for name in DOCUMENT_TYPES)}.", 2),
    Column("license", _TEXT, "The licence that the record states, as in `cc-by-4.0`.", 2),
    Column("title_language", _TEXT, "The title's language, which need not be the row's.", 2),
    Column("publisher", _TEXT, "The publisher, or a thesis's institution.", 2),
    Column("opt_out", _TEXTS, "The signals against mining or archiving that came with it.", 2),
    Column("database", _TEXT, "The database that the record was exported from, if any.", 3),
)
SCHEMA = pa.schema({column.name: column.type for column in COLUMNS})
# The build copies these from the record's field of the same name. `url` is the capture's.
RECORD_COLUMNS = tuple(
    field.name for field in fields(Record) if field.name in SCHEMA.names and field.name != "url"
)
_REPETITIVE_COLUMNS = ["language", "source", "rights", "type", "license", "title_language",
                       "publisher", "database", "opt_out.list.element", "prmu.list.element",
                       "keyphrase_languages.list.element"]  # fmt: skip
DROPPED_SCHEMA = pa.schema(
    dict.fromkeys(("document", "url", "reason", "detail", "title"), _TEXT)
    | {"rules": pa.list_(_TEXT)}  # of cleaning, which left it without a text or keyphrases
)


def columns_of(format_version: int) -> list[Column]:
    return [column for column in COLUMNS if column.since <= format_version]


def columns_table(format_version: int = FORMAT_VERSION) -> str:
    """Write the columns and their meanings as a Markdown table."""
    lines = (f"| `{column.name}` | {column.meaning} |\n" for column in columns_of(format_version))
    return "| Column | |\n|---|---|\n" + "".join(lines)


def shard_name(split: str, index: int, count: int) -> str:
    return f"{split}-{index:05}-of-{count:05}.parquet"


def split_in(name: str) -> str | None:
    """Find `train`, `validation` or `test` in a name such as `KPTimes.valid.jsonl`."""
    word = _SPLIT_WORD.search(name.lower())
    return _OUR_NAMES.get(word[1], word[1]) if word else None


def further_test_set(path: PurePosixPath, names: Container[str]) -> str | None:
    """Name a second test set as `export` writes one: test_jptimes.jsonl beside test.jsonl."""
    stem, _, ending = path.name.partition(".")
    is_further = stem.startswith("test_") and path.with_name(f"test.{ending}").as_posix() in names
    return stem if is_further else None


def split_of_shard(name: str) -> str | None:
    shard = SHARD.match(name)
    return _OUR_NAMES.get(shard[1], shard[1]) if shard else None


def shard_writer(path: Path) -> pq.ParquetWriter:
    # With chunks cut by content, the Hub stores again only the pages that have changed.
    return pq.ParquetWriter(
        path,
        SCHEMA,
        compression="zstd",
        use_dictionary=_REPETITIVE_COLUMNS,
        write_page_index=True,
        use_content_defined_chunking=True,
    )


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
        shards = sorted((self.folder / config).glob(f"{split}-{SHARD_NUMBERS}"))
        if not shards or shards[-1].name != shard_name(split, len(shards) - 1, len(shards)):
            raise KpcorpusError(
                f"{self.folder / config} lacks files of the split {split!r}. Build it again."
            )
        return shards

    def rows(
        self, config: str, split: str, columns: Sequence[str] | None = None
    ) -> Iterator[dict[str, Any]]:
        """Read a split's rows. The columns that an older format lacks are null or empty."""
        lacking = {
            column.name: pa.types.is_list(column.type)
            for column in COLUMNS
            if column.since > self.stats.format_version and column.name in (columns or SCHEMA.names)
        }
        stored = columns and [name for name in columns if name not in lacking]
        for shard in self.shards(config, split):
            for row in shard_rows(shard, stored):
                yield row | {name: [] if is_list else None for name, is_list in lacking.items()}


def read_drops(path: Path) -> Iterator[dict[str, Any]]:
    """Read dropped.parquet, and add each line's `source`. A corpus that is not built has none."""
    for line in shard_rows(path) if path.is_file() else ():
        line["source"] = line["document"].partition(":")[0]
        yield {"title": None, "rules": []} | line  # earlier formats lack these


def shard_rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    try:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=1024, columns=columns):
                yield from batch.to_pylist()
    except pa.ArrowException:
        raise KpcorpusError(f"{path} is damaged. Build the dataset again.") from None
