"""A mapped segment on disk: its candidates end to end, and a Parquet index of its records."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
import pyarrow as pa

import kpcorpus
from kpcorpus.builders.pipeline.mapping.candidates import Candidate
from kpcorpus.errors import KpcorpusError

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

    def exists(self) -> bool:
        return self.index.exists() and self.candidates.exists()

    def read(self, start: int, size: int) -> Candidate:
        return self.read_all([(start, size)])[start]

    def read_all(self, places: Iterable[tuple[int, int]]) -> dict[int, Candidate]:
        """The candidates that have these starts and sizes, by their starts."""
        candidates = {}
        with self.candidates.open("rb", buffering=0) as file:
            for start, size in places:
                file.seek(start)
                try:
                    candidates[start] = _DECODER.decode(file.read(size))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise damaged_cache(self.folder) from error
        return candidates


Mapped = Mapping[int, MappedSegment]  # by segment id


def damaged_cache(folder: Path) -> KpcorpusError:
    return KpcorpusError(f"The cache in {folder} is damaged. Delete that folder and build again.")


@cache
def code_version() -> str:
    """A digest of the code and data that mapping runs, so that no stale result is reused."""
    core, builders = Path(kpcorpus.__file__).parent, Path(__file__).parents[2]
    paths = {*core.rglob("*"), *builders.rglob("*")}
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for content in sorted(path.read_bytes() for path in paths if path.suffix in (".py", ".toml")):
        digest.update(content)
    return digest.hexdigest()
