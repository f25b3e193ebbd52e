"""`withdraw`: erase documents from a corpus, and keep them from being fetched again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kpcorpus.builders import build
from kpcorpus.builders.pipeline import Plan, with_plan
from kpcorpus.builders.pipeline.checks import NoRowsError
from kpcorpus.builders.pipeline.removals import lines_named, same_documents, withdrawals_of
from kpcorpus.builders.sharing.report import REPORT_FILE
from kpcorpus.config.sources import FilesSource
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import redacted
from kpcorpus.errors import UsageError
from kpcorpus.outputs import is_untouched_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.withdrawals import Withdrawal, Withdrawals, begin_withdrawal, is_withdrawing
from kpcorpus.workflows.lookup import find_document

_DUPLICATES = """
    WITH pairs AS (
        SELECT copy.line, original.line AS other FROM duplicates
        JOIN records copy USING (id) JOIN records original ON original.id = duplicates.original
    )
    SELECT line FROM pairs WHERE other IN $lines UNION SELECT other FROM pairs WHERE line IN $lines
"""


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
    brings it back. `confirm` is asked before anything is erased. If the process is killed after
    that, the next command finishes the job.
    """
    names = [documents] if isinstance(documents, str) else list(documents)
    if not names:
        raise UsageError("Name at least one document to withdraw.")
    corpus = Corpus.open(folder)
    with corpus.lock("withdraw"):
        found = with_plan(corpus, partial(_find, names=names), progress, writing=True)
        if confirm and not confirm(tuple(found)):
            return WithdrawResult(())
        lines = [line for own in found.values() for line in own]
        begin_withdrawal(corpus.raw)
        Withdrawals.read(corpus.raw).add(corpus.raw, lines)
    _erase(corpus, progress)
    repo = corpus.settings.publish.repo if corpus.settings.publish else None
    return WithdrawResult(tuple(found), _own_files(corpus, lines), repo)


def finish_withdrawal(folder: Path, progress: Progress) -> None:
    """Finish a withdrawal that was killed midway, if there is one."""
    if is_withdrawing((corpus := Corpus.open(folder)).raw):
        progress.note("A withdrawal was interrupted, and is finished first.")
        _erase(corpus, progress)


def _erase(corpus: Corpus, progress: Progress) -> None:
    """Erase whatever is withdrawn, which every build does first."""
    with suppress(NoRowsError):
        build(corpus.folder, progress=progress)


def _find(plan: Plan, names: list[str]) -> dict[WithdrawnDocument, list[Withdrawal]]:
    work = plan.work
    stored = dict.fromkeys(find_document(work, typed, plan.credentials) for typed in names)
    documents, found = same_documents(work, lines_named(work, stored)), {}
    for name in stored:
        lines = documents.get(name, {})
        if own := [line for line in lines if lines[line]]:
            lines = {line: False for (line,) in work.query(_DUPLICATES, lines=own)} | lines
        withdrawals = list(withdrawals_of(work, plan.segments, lines, [name]))
        query = "SELECT min(title) FROM records JOIN cleaned USING (slot) WHERE name = $name"
        [(title,)] = work.query(query, name=name)
        others = tuple(map(redacted, sorted({line.document for line in withdrawals} - {name})))
        found[WithdrawnDocument(redacted(name), title, others)] = withdrawals
    return found


def _own_files(corpus: Corpus, lines: list[Withdrawal]) -> tuple[Path, ...]:
    sources = {line.source for line in lines}
    paths = [
        source.path
        for source in corpus.settings.sources
        if isinstance(source, FilesSource) and source.name in sources
    ]
    paths += corpus.settings.build.corrections
    page = corpus.folder / REPORT_FILE
    edited = [page] if page.exists() and not is_untouched_output(page, "report") else []
    return (*map(corpus.resolve, paths), *edited, *sorted(corpus.raw.glob("*.damaged")))
