"""Checks: whether anything has changed since the last build, and whether too much would be lost."""

from pathlib import Path
from typing import Self

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.cache import build_code_digest, digest_of
from kpcorpus.builders.pipeline.filters import filter_warnings
from kpcorpus.builders.pipeline.plan import Store
from kpcorpus.builders.pipeline.warnings import yield_warnings
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write import write_dropped
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import MULTILINGUAL, Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_file
from kpcorpus.store.ledger import LEDGER_FILE

_log = get_logger(__name__)

_LAST_BUILD_FILE = ".last-build.json"


class NoRowsError(KpcorpusError):
    """Every record was dropped."""


class Inputs(msgspec.Struct, frozen=True):
    """Digests of all that a build reads."""

    filters: str | None  # `[build]` with the files that it names; None if one is on the Hub
    records: str  # the captures, the sources' settings, the recipe and the code
    others: str

    @classmethod
    def of(cls, work: Workspace, store: Store) -> Self:
        settings, build = work.settings, work.settings.build
        named = [*build.corrections, *build.exclude, *filter(None, [build.release])]
        paths = list(map(work.corpus.resolve, named))
        [entries] = work.query("SELECT bit_xor(hash(concat_ws(chr(0), *COLUMNS(*)))) FROM entries")
        sources = [source.model_dump_json() for source in settings.sources]
        return cls(
            digest_of(build, _states(*paths)) if all(map(Path.exists, paths)) else None,
            digest_of(entries, store.sites, sources, settings.recipe, build_code_digest()),
            digest_of(settings.model_dump_json()),
        )


class LastBuild(msgspec.Struct):
    inputs: Inputs
    files: str  # a digest of the names, sizes and times of the corpus's files when it ended
    warnings: tuple[str, ...]

    @classmethod
    def read(cls, corpus: Corpus) -> Self | None:
        try:
            return msgspec.json.decode((corpus.folder / _LAST_BUILD_FILE).read_bytes(), type=cls)
        except (FileNotFoundError, ValueError):
            return None

    @classmethod
    def write(
        cls, corpus: Corpus, inputs: Inputs, warnings: tuple[str, ...], *, is_final: bool
    ) -> None:
        """Unless it `is_final`, the next build will not take its result for granted."""
        last = cls(inputs, _digest_of_files(corpus) if is_final else "", warnings)
        with replacing_file(corpus.folder / _LAST_BUILD_FILE) as draft:
            draft.write_bytes(msgspec.json.encode(last))

    def still_stands(self, corpus: Corpus, inputs: Inputs) -> bool:
        is_same = inputs.filters is not None and inputs == self.inputs
        return is_same and self.files == _digest_of_files(corpus)

    def differs_only_in_filters(self, inputs: Inputs) -> bool:
        return inputs.records == self.inputs.records and inputs.filters != self.inputs.filters


def require_rows(work: Workspace) -> None:
    if work.count("SELECT count(*) FROM documents"):
        return
    explanation = " ".join([*yield_warnings(work, {}), *filter_warnings(work)])
    if work.corpus.dataset.exists():
        raise NoRowsError(f"{explanation} The old dataset stays.")
    write_dropped(work)
    raise NoRowsError(f"{explanation} Each record is listed in {work.corpus.dropped}.")


def limit_shrinking(work: Workspace) -> None:
    """Refuse a fall in rows of more than `max_shrink`. Withdrawn documents' do not count."""
    corpus, limit = work.corpus, work.settings.build.max_shrink
    try:
        before = Dataset.open(corpus.folder).stats
    except UsageError:  # there is none, or it is damaged
        before = None
    rows = work.count("SELECT count(*) FROM staying_rows WHERE place NOT NULL")
    if before and before.rows - rows <= limit * before.rows:
        return
    withdrawn = {
        name for (name,) in work.query("SELECT DISTINCT public(document) FROM withdrawals")
    }
    old_rows = sum(name not in withdrawn for name in _documents_of_rows(corpus.dataset))
    if (fall := (old_rows - rows) / max(old_rows, 1)) > limit:
        causes = _causes(work, before) if before else []
        raise KpcorpusError(
            f"The rows would fall by {fall:.0%}, from {old_rows:,} to {rows:,}"
            + (f" ({', '.join(causes)})" if causes else "")
            + f", which is more than `max_shrink` ({limit:.0%}).\n"
            "The old dataset stays. If the fall is right, run again with --allow-shrink."
        )


def _documents_of_rows(dataset: Path) -> list[str]:
    try:
        shards = (
            pq.ParquetFile(path).read(["document"])
            for path in (dataset / MULTILINGUAL).glob("*.parquet")
        )
        return [name for shard in shards for name in shard["document"].to_pylist()]
    except (pa.ArrowException, OSError):
        raise KpcorpusError(
            f"{dataset} is too damaged to tell whether the rows would fall. "
            "To replace it, run again with --allow-shrink."
        ) from None


def _causes(work: Workspace, before: Stats) -> list[str]:
    records = work.count("SELECT count(*) FROM records")
    causes = [f"{before.records - records:,} fewer records"] if records < before.records else []
    for reason, count in work.query(
        "SELECT reason, count(*) FROM records WHERE reason NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    ):
        if (more := count - before.dropped.get(reason, 0)) > 0:
            causes.append(f"{more:,} more {reason}")
    return causes


def _digest_of_files(corpus: Corpus) -> str:
    return digest_of(_states(corpus.raw, corpus.dataset, corpus.dropped, corpus.cache))


def _states(*paths: Path) -> list[tuple[str, int, int]]:
    """The name, size and time of each file in them, but for the ledger and the workspaces."""
    return [
        (name, (state := file.stat()).st_size, state.st_mtime_ns)
        for path in paths
        for file in sorted([path, *path.rglob("*")])
        if not (name := str(file.relative_to(path))).startswith((LEDGER_FILE, "work-", ".git"))
        and file.is_file()
    ]
