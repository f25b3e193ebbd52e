"""A mapped segment on disk: its candidates end to end, and a Parquet index of its records."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
import pyarrow as pa
from isal.isal_zlib import crc32

import kpcorpus
from kpcorpus.builders.pipeline.candidates import Candidate

_FINGERPRINTS = pa.list_(pa.uint64())
INDEX_SCHEMA = pa.schema(
    {
        "position": pa.int64(),  # of the capture in its segment
        "ordinal": pa.int32(),  # of the record in its capture
        "locator": pa.string(),  # null unless the ledger tracks the records one by one
        "key": pa.string(),
        "url": pa.string(),
        "reason": pa.string(),  # null for a candidate, which alone has the columns below `detail`
        "detail": pa.string(),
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
# Libraries whose next version could change what a record becomes.
_LIBRARIES = ("langdetect", "lxml", "py3langid", "pystemmer", "regex", "rensa",
              "trafilatura", "w3lib", "wordfreq")  # fmt: skip
_DECODER = msgspec.msgpack.Decoder(Candidate)


@dataclass(frozen=True, slots=True)
class MappedSegment:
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
def code_version() -> str:
    """A digest of the code and data that mapping runs, so that no stale result is reused."""
    core, builders = Path(kpcorpus.__file__).parent, Path(__file__).parents[1]
    paths = {*core.rglob("*"), *builders.rglob("*")}
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for content in sorted(path.read_bytes() for path in paths if path.suffix in (".py", ".toml")):
        digest.update(content)
    return digest.hexdigest()
