"""The cache: each segment's records as parsed, and as mapped. Both have a Parquet index."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from isal.isal_zlib import crc32

import kpcorpus
from kpcorpus.builders.pipeline.map.candidates import Candidate, Outcome
from kpcorpus.builders.pipeline.map.traces import TRACE_COLUMNS
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source, WebSource
from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import replacing_file
from kpcorpus.store.segments import Segment

BATCH_RECORDS = 100  # that pass each stage of a step together
FILTERED_FIELDS = ("type", "license", "date", "doi", "database")
_FINGERPRINTS = pa.list_(pa.uint64())
TRAITS_SCHEMA = pa.schema(
    {
        "position": pa.int64(),
        "ordinal": pa.int32(),
        "source": pa.string(),
        "locator": pa.string(),
        "key": pa.string(),
        "publisher": pa.string(),
        "captured_at": pa.timestamp("us", "UTC"),
        **TRACE_COLUMNS,
        "size": pa.int32(),
        "traits": _FINGERPRINTS,  # and the fields of each:
        "kinds": pa.list_(pa.uint8()),
        "texts": pa.list_(pa.string()),
        "signs": pa.list_(pa.uint16()),
    }
)
INDEX_SCHEMA = pa.schema(
    {
        "position": pa.int64(),  # of the capture in its segment
        "ordinal": pa.int32(),  # of the record in its capture
        "locator": pa.string(),  # null unless the ledger tracks the records one by one
        "is_part": pa.bool_(),  # of a capture that holds several records
        "key": pa.string(),
        "url": pa.string(),
        "revision_of": pa.string(),
        "revision": pa.string(),
        "title": pa.string(),  # the first, cut short
        **dict.fromkeys(FILTERED_FIELDS, pa.string()),
        "opt_out": pa.list_(pa.string()),
        "own_site": pa.bool_(),  # its subjects count in the search for the source's site labels
        "habits": pa.uint64(),  # the fingerprint of those that it was cleaned with
        "ignored_by": pa.list_(pa.string()),  # the entries of `ignore_patterns` that match
        "subjects": _FINGERPRINTS,
        "reason": pa.string(),  # null for a candidate, which alone has the columns from `start` on
        "detail": pa.string(),
        "traceback": pa.string(),
        "start": pa.int64(),
        "size": pa.int32(),
        "checksum": pa.binary(),
        "rows": pa.list_(
            pa.struct(
                {
                    "language": pa.string(),
                    "text": pa.uint64(),
                    "keyphrases": _FINGERPRINTS,
                    "bands": _FINGERPRINTS,
                }
            )
        ),
    }
)
# The code and data that mapping runs, by their names in the package.
MAPPING_CODE = ("builders/parsers", "builders/cleaning", "builders/pipeline/cache.py",
                "builders/pipeline/map", "archived_pages.py", "config", "dataset/schema.py",
                "exports", "limits.py", "oai", "opt_outs.py", "records.py", "sessions.py",
                "store/segments.py", "tables", "text")  # fmt: skip
# Libraries whose next version could change what a record becomes.
_LIBRARIES = ("htmldate", "langdetect", "lxml", "protego", "py3langid", "pylatexenc", "pystemmer",
              "regex", "trafilatura", "w3lib", "wordfreq")  # fmt: skip
_PACING = WebSource.model_fields.keys() - Source.model_fields.keys()
# These say when and which records are fetched, or what the reduce does, and not how one is read.
_NOT_MAPPED = {*_PACING, "ids", "from_", "to", "split", "ignore_keyphrases", "habits",
               "min_keyphrases", "max_keyphrases", "paused"}  # fmt: skip


class ParsedRecord(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Its first fields are those of the same names in the indexes."""

    position: int
    ordinal: int
    locator: str | None
    is_part: bool
    key: str | None
    url: str | None
    source: str
    captured_at: datetime
    publisher: str  # whose habits it follows, or "" for the source's
    traits: list[int]
    outcome: Outcome


_RECORD_DECODER = msgspec.msgpack.Decoder(ParsedRecord)
_CANDIDATE_DECODER = msgspec.msgpack.Decoder(Candidate)


@dataclass(frozen=True, slots=True)
class CachedSegment:
    raw: Segment
    folder: Path
    digest: str  # of all that it was made from

    @property
    def content(self) -> Path:
        """The records or candidates, end to end."""
        return self.folder / f"{self.digest}.msgpack"

    @property
    def index(self) -> Path:
        return self.folder / f"{self.digest}.parquet"

    @property
    def _checksum_file(self) -> Path:
        return self.folder / f"{self.digest}.crc32"

    def require_same_setup(self, planned_code: str) -> None:
        if planned_code != code_digest() or not self.folder.is_dir():
            raise KpcorpusError(
                "A worker has other versions of kpcorpus, its libraries or its parsers, or does "
                f"not see {self.folder}. Give every worker the same environment and folder."
            )

    def seal(self, index: pa.Table) -> None:
        """Write the index, and mark both files as finished."""
        with replacing_file(self.index) as draft, draft.open("wb") as file:
            pq.write_table(index, file, use_dictionary=False)
        self._checksum_file.write_bytes(self._checksum())

    def is_whole(self) -> bool:
        try:
            return self._checksum_file.read_bytes() == self._checksum()
        except FileNotFoundError:
            return False

    def read_index(self, *columns: str) -> pa.Table:
        with self.index.open("rb") as file:
            return pq.ParquetFile(file).read(columns or None, use_threads=False)

    def _checksum(self) -> bytes:
        return b"%08x %08x" % (crc32(self.content.read_bytes()), crc32(self.index.read_bytes()))


@dataclass(frozen=True, slots=True)
class ParsedSegment(CachedSegment):
    sources: tuple[str, ...]

    def records(self) -> Iterator[ParsedRecord]:
        with self.content.open("rb") as file:
            for size in self.read_index("size")["size"].to_pylist():
                yield _RECORD_DECODER.decode(file.read(size))


@dataclass(frozen=True, slots=True)
class MappedSegment(CachedSegment):
    """Its digest has two parts: the second is that of the habits."""

    parsed: ParsedSegment

    def with_other_habits(self) -> Self | None:
        """The same records as an earlier build mapped them, if they are still there."""
        paths = sorted(self.folder.glob(f"{self.digest.partition('-')[0]}-*.crc32"))
        return next(
            filter(CachedSegment.is_whole, (replace(self, digest=p.stem) for p in paths)), None
        )

    def read(self, start: int, size: int) -> Candidate:
        return self.read_all([(start, size)])[start]

    def read_all(self, places: Iterable[tuple[int, int]]) -> dict[int, Candidate]:
        """The candidates that have these starts and sizes, by their starts."""
        candidates = {}
        with self.content.open("rb", buffering=0) as file:
            for start, size in places:
                file.seek(start)
                candidates[start] = _CANDIDATE_DECODER.decode(file.read(size))
        return candidates


Parsed = Mapping[int, ParsedSegment]  # by segment id
Mapped = Mapping[int, MappedSegment]
Cached = TypeVar("Cached", bound=CachedSegment)


def not_cached(segments: Sequence[Cached], workers: Workers) -> list[Cached]:
    """The largest first, so that the workers finish together."""
    whole = workers.run("Checking the cache", CachedSegment.is_whole, segments, is_light=True)
    pending = [segment for segment, is_whole in zip(segments, whole, strict=True) if not is_whole]
    return sorted(pending, key=lambda segment: -segment.raw.length)


def cache_key(content: str, recipe: Recipe, sources: Iterable[Source], *unused: str) -> str:
    """From the digest of a step's input, the settings less those `unused` by it, and the code."""
    settings = [source.model_dump_json(exclude={*_NOT_MAPPED, *unused}) for source in sources]
    inputs = content, recipe.name, settings, code_digest()
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Changes with whatever could change a mapped segment, and not with how it is installed."""
    plugins = sorted(
        (point.name, point.value, point.dist and (point.dist.name, point.dist.version))
        for point in entry_points(group="kpcorpus.parsers")
    )
    return _digest_of_code(MAPPING_CODE, list(map(version, _LIBRARIES)), plugins)


@cache
def build_code_digest() -> str:
    """The same for all that a build writes."""
    return _digest_of_code(("builders/", "."), code_digest(), version("duckdb"), pa.__version__)


def _digest_of_code(names: Iterable[str], *versions: object) -> str:
    digest = hashlib.sha256(repr(versions).encode())
    for name in names:
        # In a checkout `builders` lies beside the package's folder, and in a wheel inside it.
        is_builder = name.startswith("builders/")
        root = Path(__file__).parents[2] if is_builder else Path(kpcorpus.__file__).parent
        for path in sorted([root / name, *(root / name).rglob("*")]):
            if path.suffix in (".py", ".toml", ".sql", ".j2"):
                digest.update(path.relative_to(root).as_posix().encode())
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
