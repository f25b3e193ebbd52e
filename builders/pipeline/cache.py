"""What a build need not do again: the cache's files, and the whole of the last build.

A file of the cache is Parquet, and is named by a digest of all that it was made from.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import duckdb
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal.isal_zlib import crc32

import kpcorpus
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.sources import Source, WebSource
from kpcorpus.corpus import Corpus
from kpcorpus.errors import KpcorpusError
from kpcorpus.outputs import replacing_file
from kpcorpus.store.ledger import LEDGER_FILE

Stored = TypeVar("Stored")

# The code and data that turn a capture into rows, by their names in the package.
ROW_CODE = ("builders/parsers", "builders/cleaning", "builders/pipeline", "archived_pages.py",
            "config", "credentials.py", "dataset", "exports", "limits.py", "oai", "opt_outs.py",
            "records.py", "sessions.py", "store/segments.py", "store/site_files.py",
            "store/suggested.py", "tables", "text")  # fmt: skip
# Libraries whose next version could change what a record becomes.
_LIBRARIES = ("turbohtml", "htmldate", "langdetect", "lxml", "protego", "py3langid", "pylatexenc",
              "regex", "snowballstemmer", "trafilatura", "w3lib", "wordfreq")  # fmt: skip
# These keys of a source say when and which records are fetched, and not how one is read.
_OF_FETCHING = {"ids", "from_", "to", "paused", "split",
                *WebSource.model_fields.keys() - Source.model_fields.keys()}  # fmt: skip
_GROUP_LINES = 1_024  # so that an update, which compares a few old texts, reads few others
_SUFFIXES = (".parquet", ".seal")
_OWN_NAME = re.compile(r"\.?[0-9a-f]{32}[.-]")  # also of a draft
_LAST_BUILD_FILE = ".last-build.json"


class _Seal(NamedTuple):
    checksum: int
    notes: dict[str, str]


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
        """Give the notes that were stored with the file, or None if it is missing or damaged."""
        seal = read_json(self._seal, _Seal)
        if seal and self.path.exists() and seal.checksum == crc32(self.path.read_bytes()):
            return seal.notes
        return None

    def is_whole(self) -> bool:
        return self.notes() is not None

    def write(self, table: pa.Table, notes: dict[str, str] | None = None) -> None:
        written = parquet_of(table)
        seal = msgspec.json.encode(_Seal(crc32(written), notes or {}))
        for path, part in ((self.path, written), (self._seal, seal)):
            with replacing_file(path, durable=False) as draft:
                draft.write_bytes(part)

    def require_same_setup(self) -> None:
        """Refuse a worker whose code differs from the build's, or that lacks its folder."""
        if self.code != code_digest() or not self.path.parent.is_dir():
            raise KpcorpusError(
                "A worker has other versions of kpcorpus, its libraries or its parsers, or does "
                f"not see {self.path.parent}. Give every worker the same environment and folder."
            )

    @property
    def _seal(self) -> Path:
        return self.path.with_suffix(".seal")


class Inputs(msgspec.Struct, frozen=True):
    """Digests of all that a build reads."""

    filters: str | None  # `[build]` with the files that it names; None if one is on the Hub
    records: str  # the captures, the sources' settings, the recipe and the code
    others: str

    @classmethod
    def of(cls, work: Workspace, opt_outs: object) -> Self:
        settings, build = work.settings, work.settings.build
        named = [*build.corrections, *build.exclude, *filter(None, [build.release])]
        paths = list(map(work.corpus.resolve, named))
        [entries] = work.query("SELECT bit_xor(hash(concat_ws(chr(0), *COLUMNS(*)))) FROM entries")
        sources = [source.model_dump_json() for source in settings.sources]
        return cls(
            digest_of(build, _digest_of_files(*paths)) if all(map(Path.exists, paths)) else None,
            digest_of(entries, opt_outs, sources, settings.recipe, build_code_digest()),
            digest_of(settings.model_dump_json()),
        )


class LastBuild(msgspec.Struct):
    inputs: Inputs
    files: str  # a digest of the names, sizes and times of the corpus's files when it ended
    warnings: tuple[str, ...]

    @classmethod
    def read(cls, corpus: Corpus) -> Self | None:
        return read_json(corpus.folder / _LAST_BUILD_FILE, cls)

    @classmethod
    def write(
        cls, corpus: Corpus, inputs: Inputs, warnings: tuple[str, ...], *, is_final: bool
    ) -> None:
        """Note a finished build. Unless it `is_final`, the next is done in full in any case."""
        last = cls(inputs, _digest_of_corpus(corpus) if is_final else "", warnings)
        with replacing_file(corpus.folder / _LAST_BUILD_FILE) as draft:
            draft.write_bytes(msgspec.json.encode(last))

    @staticmethod
    def forget(corpus: Corpus) -> None:
        (corpus.folder / _LAST_BUILD_FILE).unlink(missing_ok=True)

    def still_stands(self, corpus: Corpus, inputs: Inputs) -> bool:
        is_same = inputs.filters is not None and inputs == self.inputs
        return is_same and self.files == _digest_of_corpus(corpus)

    def differs_only_in_filters(self, inputs: Inputs) -> bool:
        return inputs.records == self.inputs.records and inputs.filters != self.inputs.filters


def read_json(path: Path, kind: type[Stored]) -> Stored | None:
    """Read what an earlier build noted. If that is missing or damaged, the work is done again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, ValueError):
        return None


def file_state(path: Path) -> tuple[int, int] | None:
    """Give a file's size and time, which tell whether it has been touched."""
    return ((found := path.stat()).st_size, found.st_mtime_ns) if path.is_file() else None


def parquet_of(table: pa.Table) -> pa.Buffer:
    content = pa.BufferOutputStream()
    pq.write_table(
        table,
        content,
        _GROUP_LINES,
        use_dictionary=False,
        compression="zstd",
        write_statistics=False,
    )
    return content.getvalue()


def read_slots(path: Path, slots: pa.Array, columns: Iterable[str]) -> pa.Table:
    """Read some columns of the lines that have these slots, from only the row groups with any."""
    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        is_wanted = pc.is_in(file.read(["slot"], use_threads=False)["slot"], slots)
        groups = np.unique(np.flatnonzero(is_wanted) // _GROUP_LINES).tolist()
        lines = file.read_row_groups(groups, ["slot", *columns], use_threads=False)
    return lines.filter(pc.is_in(lines["slot"], slots))


def prune_cache(corpus: Corpus, used: Iterable[Path]) -> None:
    """Remove the files that this build has not used, and those of earlier versions."""
    kept = {path.with_suffix(suffix) for path in used for suffix in _SUFFIXES}
    for path in corpus.cache.resolve().glob("*/*"):
        if path not in kept and _OWN_NAME.match(path.name):
            path.unlink(missing_ok=True)


def how_it_is_read(source: Source, *unused: str) -> str:
    """Give the source's settings for a digest, less those that a step leaves `unused`."""
    return source.model_dump_json(exclude={*_OF_FETCHING, *unused})


def digest_of(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Digest the code that could change a row, alike for a wheel and a checkout."""
    plugins = sorted(
        (point.name, point.value, point.dist and (point.dist.name, point.dist.version))
        for point in entry_points(group="kpcorpus.parsers")
    )
    return _digest_of_code(ROW_CODE, list(map(version, _LIBRARIES)), plugins)


@cache
def build_code_digest() -> str:
    """Digest the code that could change any file that a build writes."""
    names = ("builders/build.py", "builders/sharing", "__init__.py", "dataset", "store")
    return _digest_of_code(names, code_digest(), duckdb.__version__, pa.__version__)


def _digest_of_corpus(corpus: Corpus) -> str:
    return _digest_of_files(corpus.raw, corpus.dataset, corpus.dropped, corpus.cache)


def _digest_of_files(*paths: Path) -> str:
    """Digest the name and state of each file under the paths, but the ledger and the workspaces."""
    return digest_of(
        [
            (name, state)
            for path in paths
            for file in sorted([path, *path.rglob("*")])
            if not (name := str(file.relative_to(path))).startswith((LEDGER_FILE, "work-", ".git"))
            and (state := file_state(file))
        ]
    )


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
