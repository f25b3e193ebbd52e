"""`withdraw`: erase documents from a corpus, and keep them from being fetched again."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders import build, report
from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.lookup import find_document
from kpcorpus.builders.pipeline.map.clean import map_segments
from kpcorpus.builders.pipeline.map.history import save_history
from kpcorpus.builders.pipeline.map.learn import learn_habits
from kpcorpus.builders.pipeline.map.parse import parse_segments
from kpcorpus.builders.pipeline.reduce.records import reduce_records
from kpcorpus.builders.pipeline.reduce.withdrawals import records_of
from kpcorpus.builders.pipeline.safeguards import NoRowsError
from kpcorpus.builders.pipeline.workers import start_workers, workers_for
from kpcorpus.builders.pipeline.workspace import open_workspace, prune_cache
from kpcorpus.builders.sharing.report import REPORT_FILE
from kpcorpus.config.sources import FilesSource
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.upkeep import erase_withdrawn, repair_undamaged, retire_withdrawn
from kpcorpus.store.withdrawals import Withdrawal, Withdrawals

_log = get_logger(__name__)


@dataclass(frozen=True)
class WithdrawnDocument:
    document: str
    title: str | None
    other_names: tuple[str, ...]  # under which the corpus has or had its text; they go with it


@dataclass(frozen=True)
class WithdrawResult:
    documents: tuple[WithdrawnDocument, ...]  # none if `confirm` said no
    still_in: tuple[Path, ...] = ()  # files and folders of your own that may hold the text
    repo: str | None = None  # on the Hub, where it stays in every version that was published


def withdraw(
    folder: str | Path,
    documents: str | Sequence[str],
    *,
    confirm: Callable[[tuple[WithdrawnDocument, ...]], bool] | None = None,
    progress: Progress = SILENT,
) -> WithdrawResult:
    """Erase every version and copy of these documents from `raw/`, the cache and the dataset.

    Each is given by its name, URL, DOI or OAI identifier. No later crawl keeps it, and nothing
    brings it back. `confirm` is asked before anything is erased. After a kill, call it again.
    """
    names = [documents] if isinstance(documents, str) else list(documents)
    if not names:
        raise UsageError("Name at least one document to withdraw.")
    corpus = Corpus.open(folder)
    with corpus.lock("withdraw"):
        found, mapped = _find(corpus, names, progress)
        if confirm and not confirm(tuple(found)):
            return WithdrawResult(())
        lines = [line for own in found.values() for line in own]
        Withdrawals.read(corpus.raw).add(corpus.raw, lines)
        _erase(corpus, mapped, progress)
    _build_again(corpus, progress)
    repo = corpus.settings.publish.repo if corpus.settings.publish else None
    return WithdrawResult(tuple(found), _own_files(corpus, lines), repo)


def _find(
    corpus: Corpus, names: list[str], progress: Progress
) -> tuple[dict[WithdrawnDocument, list[Withdrawal]], Mapped]:
    found = {}
    with (
        open_workspace(corpus) as work,
        start_workers(workers_for(corpus.raw), None, progress) as workers,
    ):
        parsed = parse_segments(work, workers, whole_past=True)
        learn_habits(work)
        mapped = map_segments(work, parsed, workers)
        credentials = reduce_records(work, mapped)
        for name in dict.fromkeys(find_document(work, typed, credentials) for typed in names):
            lines = list(records_of(work, parsed, name))
            [(title,)] = work.query(
                """SELECT min(title) FROM records JOIN mapped USING (segment, position, ordinal)
                   WHERE stored_name = $name""",
                name=name,
            )
            others = sorted({line.document for line in lines} - {name})
            found[WithdrawnDocument(redacted(name), title, tuple(map(redacted, others)))] = lines
    return found, mapped


def _erase(corpus: Corpus, mapped: Mapped, progress: Progress) -> None:
    """Their fingerprints stay, since another text may have its split from one of them."""
    with open_ledger(corpus.raw, writing=True) as ledger, open_workspace(corpus) as work:
        repair_undamaged(ledger)
        retire_withdrawn(ledger)
        with start_workers(workers_for(corpus.raw), None, progress) as workers:
            parsed = parse_segments(work, workers)
        save_history(work, ledger)
        _log.info("%d segments held something withdrawn.", erase_withdrawn(ledger, progress))
        staying = {segment.id for segment in ledger.segments()}
        cached = (*parsed.values(), *mapped.values())
        prune_cache(work, {segment.digest for segment in cached if segment.raw.id in staying})


def _build_again(corpus: Corpus, progress: Progress) -> None:
    had_report = (corpus.folder / REPORT_FILE).exists()
    (corpus.folder / REPORT_FILE).unlink(missing_ok=True)
    if not corpus.dataset.exists():
        corpus.dropped.unlink(missing_ok=True)
        return
    try:
        build(corpus.folder, workers=workers_for(corpus.raw), progress=progress)
    except NoRowsError:
        shutil.rmtree(corpus.dataset)
        corpus.dropped.unlink(missing_ok=True)
        progress.note(f"No document is left, so {corpus.dataset} is removed.")
    except KpcorpusError as error:
        raise KpcorpusError(
            f"It is erased from {corpus.raw}, but stays in {corpus.dataset} until "
            f"`kpcorpus build` succeeds. {error}"
        ) from error
    else:
        if had_report:
            report(corpus.folder)


def _own_files(corpus: Corpus, lines: list[Withdrawal]) -> tuple[Path, ...]:
    sources = {line.source for line in lines}
    paths = [
        source.path
        for source in corpus.settings.sources
        if isinstance(source, FilesSource) and source.name in sources
    ]
    paths += corpus.settings.build.corrections
    return (*map(corpus.resolve, paths), *sorted(corpus.raw.glob("*.damaged")))
