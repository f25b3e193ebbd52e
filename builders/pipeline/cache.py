"""A mapped segment on disk: its candidates end to end, and a Parquet index of its records."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path

import msgspec
import pyarrow as pa
from isal.isal_zlib import crc32

import kpcorpus
from kpcorpus.builders.pipeline.candidates import Candidate
from kpcorpus.store.segments import Segment

_FINGERPRINTS = pa.list_(pa.uint64())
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
        "reason": pa.string(),  # null for a candidate, which alone has the columns from `start` on
        "detail": pa.string(),
        "traceback": pa.string(),
        "start": pa.int64(),
        "size": pa.int32(),
        "subjects": _FINGERPRINTS,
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
                "builders/pipeline/candidates.py", "builders/pipeline/map.py", "archived_pages.py",
                "config", "dataset/schema.py", "limits.py", "oai", "records.py",
                "store/segments.py", "text")  # fmt: skip
# Libraries whose next version could change what a record becomes.
_LIBRARIES = ("langdetect", "lxml", "py3langid", "pystemmer", "regex", "rensa",
              "trafilatura", "w3lib", "wordfreq")  # fmt: skip
_DECODER = msgspec.msgpack.Decoder(Candidate)


@dataclass(frozen=True, slots=True)
class MappedSegment:
    raw: Segment
    folder: Path
    digest: str  # of the segment, the settings and the code

    @property
    def candidates(self) -> Path:
        return self.folder / f"{self.digest}.msgpack"

    @property
    def index(self) -> Path:
        return self.folder / f"{self.digest}.parquet"

    @property
    def _checksum_file(self) -> Path:
        return self.folder / f"{self.digest}.crc32"

    def seal(self) -> None:
        """Mark both files as finished."""
        self._checksum_file.write_bytes(self._checksum())

    def is_whole(self) -> bool:
        try:
            return self._checksum_file.read_bytes() == self._checksum()
        except FileNotFoundError:
            return False

    def read(self, start: int, size: int) -> Candidate:
        return self.read_all([(start, size)])[start]

    def read_all(self, places: Iterable[tuple[int, int]]) -> dict[int, Candidate]:
        """The candidates that have these starts and sizes, by their starts."""
        candidates = {}
        with self.candidates.open("rb", buffering=0) as file:
            for start, size in places:
                file.seek(start)
                candidates[start] = _DECODER.decode(file.read(size))
        return candidates

    def _checksum(self) -> bytes:
        return b"%08x %08x" % (crc32(self.candidates.read_bytes()), crc32(self.index.read_bytes()))


Mapped = Mapping[int, MappedSegment]  # by segment id


@cache
def code_digest() -> str:
    """Changes with whatever could change a mapped segment, and not with how it is installed."""
    plugins = sorted(
        (point.name, point.value, point.dist and (point.dist.name, point.dist.version))
        for point in entry_points(group="kpcorpus.parsers")
    )
    digest = hashlib.sha256(repr((list(map(version, _LIBRARIES)), plugins)).encode())
    for name in MAPPING_CODE:
        # In a checkout `builders` lies beside the package's folder, and in a wheel inside it.
        is_builder = name.startswith("builders/")
        root = Path(__file__).parents[2] if is_builder else Path(kpcorpus.__file__).parent
        for path in sorted([root / name, *(root / name).rglob("*")]):
            if path.suffix in (".py", ".toml"):
                digest.update(path.relative_to(root).as_posix().encode())
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
