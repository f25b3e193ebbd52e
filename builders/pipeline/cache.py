"""The cache: Parquet files that are named by a digest of all that they were made from."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Self

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from isal.isal_zlib import crc32

import kpcorpus
from kpcorpus.config.sources import Source, WebSource
from kpcorpus.corpus import Corpus
from kpcorpus.errors import KpcorpusError
from kpcorpus.outputs import replacing_file

# The code and data that turn a capture into rows, by their names in the package.
ROW_CODE = ("builders/parsers", "builders/cleaning", "builders/pipeline", "archived_pages.py",
            "config", "credentials.py", "dataset", "exports", "limits.py", "oai", "opt_outs.py",
            "records.py", "sessions.py", "store/segments.py", "store/site_files.py", "tables",
            "text")  # fmt: skip
# Libraries whose next version could change what a record becomes.
_LIBRARIES = ("turbohtml", "htmldate", "langdetect", "lxml", "protego", "py3langid", "pylatexenc",
              "pystemmer", "regex", "trafilatura", "w3lib", "wordfreq")  # fmt: skip
# These keys of a source say when and which records are fetched, and not how one is read.
_OF_FETCHING = {"ids", "from_", "to", "paused", "split",
                *WebSource.model_fields.keys() - Source.model_fields.keys()}  # fmt: skip
_SUFFIXES = (".parquet", ".seal")
_OWN_NAME = re.compile(r"\.?[0-9a-f]{32}[.-]")  # also of a draft
_Seal = tuple[int, dict[str, str]]  # a file's checksum, and its notes


@dataclass(frozen=True, slots=True)
class CacheFile:
    path: Path
    code: str  # the `code_digest` of whoever asked for it

    @classmethod
    def of(cls, corpus: Corpus, kind: str, *inputs: object) -> Self:
        folder = corpus.cache.resolve() / kind
        folder.mkdir(exist_ok=True)
        return cls(folder / f"{digest_of(code_digest(), *inputs)}.parquet", code_digest())

    def notes(self) -> dict[str, str] | None:
        """What was noted when it was written. None unless it is there and undamaged."""
        try:
            checksum, notes = msgspec.json.decode(self._seal.read_bytes(), type=_Seal)
            return notes if checksum == crc32(self.path.read_bytes()) else None
        except (FileNotFoundError, ValueError):
            return None

    def is_whole(self) -> bool:
        return self.notes() is not None

    def write(self, table: pa.Table, notes: dict[str, str] | None = None) -> None:
        content = pa.BufferOutputStream()
        pq.write_table(
            table, content, compression="zstd", use_dictionary=False, write_statistics=False
        )
        seal = msgspec.json.encode((crc32(written := content.getvalue()), notes or {}))
        for path, part in ((self.path, written), (self._seal, seal)):
            with replacing_file(path, durable=False) as draft:
                draft.write_bytes(part)

    def require_same_setup(self) -> None:
        """A worker calls it before it makes the file."""
        if self.code != code_digest() or not self.path.parent.is_dir():
            raise KpcorpusError(
                "A worker has other versions of kpcorpus, its libraries or its parsers, or does "
                f"not see {self.path.parent}. Give every worker the same environment and folder."
            )

    @property
    def _seal(self) -> Path:
        return self.path.with_suffix(".seal")


def read_columns(path: Path, columns: Collection[str] | None = None) -> pa.Table:
    with path.open("rb") as file:
        return pq.ParquetFile(file).read(columns and list(columns), use_threads=False)


def prune_cache(corpus: Corpus, used: Iterable[Path]) -> None:
    """Remove the files that this build has not used, and those of earlier versions."""
    kept = {path.with_suffix(suffix) for path in used for suffix in _SUFFIXES}
    for path in corpus.cache.resolve().glob("*/*"):
        if path not in kept and _OWN_NAME.match(path.name):
            path.unlink(missing_ok=True)


def how_it_is_read(source: Source, *unused: str) -> str:
    """The source's settings as a part of a digest, less those `unused` by a step."""
    return source.model_dump_json(exclude={*_OF_FETCHING, *unused})


def digest_of(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Changes with whatever could change a row, and not with how it is installed."""
    plugins = sorted(
        (point.name, point.value, point.dist and (point.dist.name, point.dist.version))
        for point in entry_points(group="kpcorpus.parsers")
    )
    return _digest_of_code(ROW_CODE, list(map(version, _LIBRARIES)), plugins)


@cache
def build_code_digest() -> str:
    """Changes with whatever could change any file that a build writes."""
    names = ("builders/build.py", "builders/sharing", "__init__.py", "dataset", "store")
    return _digest_of_code(names, code_digest(), duckdb.__version__, pa.__version__)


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
