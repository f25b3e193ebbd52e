"""Erase: no file of the corpus keeps a text that has just been withdrawn, or has come back."""

from collections.abc import Iterator
from contextlib import contextmanager

from kpcorpus.builders.pipeline.checks import NoRowsError
from kpcorpus.builders.pipeline.learn import HABITS_FILE
from kpcorpus.builders.pipeline.plan import Plan
from kpcorpus.builders.pipeline.removals import still_stored, withdrawals_of
from kpcorpus.builders.sharing.report import ERRORS_FILE, LATEX_FOLDER, REPORT_FILE, report
from kpcorpus.corpus import Corpus
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import remove_dataset, remove_output
from kpcorpus.progress import Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.upkeep import erase_withdrawn, repair_undamaged
from kpcorpus.store.withdrawals import Withdrawals, end_withdrawal, is_withdrawing

_log = get_logger(__name__)


def erase_withdrawn_captures(plan: Plan) -> bool:
    """Bar what is withdrawn from later crawls, and take it out of raw/. False if there is none."""
    work, raw = plan.work, plan.work.corpus.raw
    stored, is_asked_for = still_stored(work), is_withdrawing(raw)
    if not (stored or is_asked_for):
        return False
    lines = list(withdrawals_of(work, plan.segments, stored))
    plan.remember()  # the traces, by which it is known when it comes again
    (raw / HABITS_FILE).unlink()  # which may quote it
    Withdrawals.read(raw).add(raw, lines)
    with open_ledger(raw, writing=True) as ledger:
        repair_undamaged(ledger)
        erased = erase_withdrawn(ledger, work.workers.progress)
    _log.info("%d segments held something withdrawn.", erased)
    if not is_asked_for:
        names = sorted({plan.credentials.removed_from(w.document) for w in lines})
        work.workers.progress.note(
            f"{len(names):,} withdrawn documents came back and are erased, such as {names[0]}."
        )
    return True


@contextmanager
def erasing_from_dataset(corpus: Corpus, progress: Progress) -> Iterator[None]:
    """Surround a build, and end any withdrawal once the dataset and the report lack its text."""
    if not is_withdrawing(corpus.raw):
        yield
        return
    had_report = remove_output(corpus.folder / REPORT_FILE, "report")
    remove_output(corpus.folder / LATEX_FOLDER / ERRORS_FILE, "report")  # which quotes rows
    try:
        yield
    except NoRowsError:
        remove_dataset(corpus.dataset)
        corpus.dropped.unlink(missing_ok=True)
        end_withdrawal(corpus.raw)
        progress.note(f"No document is left, so the dataset in {corpus.dataset} is removed.")
        raise
    except KpcorpusError as error:
        raise type(error)(
            f"A withdrawn document stays in {corpus.dataset} until a build succeeds. {error}"
        ) from error
    end_withdrawal(corpus.raw)
    if had_report:
        report(corpus.folder)
