"""The steps of a rebuild, in order."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus import __version__
from kpcorpus.builders import build
from kpcorpus.builders.pipeline.safeguards import NoRowsError
from kpcorpus.crawlers import crawl
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.release import read_release
from kpcorpus.workflows.rebuilding.corpus_settings import write_corpus
from kpcorpus.workflows.rebuilding.plan import Overrides, plan_fetching
from kpcorpus.workflows.rebuilding.releases import copy_release, listed_documents
from kpcorpus.workflows.rebuilding.verifying import (
    Discrepancy,
    discrepancies,
    unfetchable,
    write_report,
)

REPORT_FILE = "rebuild.tsv"
_EXAMPLES = 10  # of each status


@dataclass(frozen=True)
class RebuildResult:
    """The three counts add up to the documents of the release."""

    verified: int
    changed: int
    missing: int
    report: Path  # lists every changed and missing document, with the reason
    examples: tuple[Discrepancy, ...]  # the first few of them
    dataset: Path | None  # None if no document could be built
    release_version: str  # of the kpcorpus that built the release
    notes: tuple[str, ...]  # what may explain a discrepancy


def rebuild(
    release: str | Path,
    folder: str | Path,
    *,
    archive: str | None = None,
    delay: float | None = None,
    contact: str | None = None,
    allow_local: bool = False,
    workers: int | None = None,
    progress: Progress = SILENT,
) -> RebuildResult:
    """Fetch what a release lists into the corpus `folder`, build it, and verify each document.

    `release` is a `urls/` folder, a dataset or corpus folder, or a Hub id. `archive` replaces the
    release's web archive, and `delay` is the seconds between requests. Only with `allow_local` may
    the release lead to private addresses. A second call asks only for what is missing.
    """
    folder = Path(folder)
    copy = copy_release(release, folder, follow_links=allow_local)
    released = read_release(copy)
    listed = listed_documents(copy, released)
    notes = _version_notes(released.kpcorpus)
    overrides = Overrides(archive, delay)
    plan = plan_fetching(released, listed.values(), overrides)
    found, dataset = list(unfetchable(plan)), None
    if plan.locators:
        corpus = write_corpus(folder, released, plan, overrides, contact)
        notes += _crawl(folder, allow_local, progress)
        dataset = _build(folder, workers, progress)
        found += discrepancies(corpus, listed, plan, has_dataset=dataset is not None)
    found.sort(key=lambda each: (each.status, each.document))
    write_report(folder / REPORT_FILE, found)
    changed = [each for each in found if each.status == "changed"]
    missing = found[len(changed) :]
    return RebuildResult(
        verified=len(listed) - len(found),
        changed=len(changed),
        missing=len(missing),
        report=folder / REPORT_FILE,
        examples=(*changed[:_EXAMPLES], *missing[:_EXAMPLES]),
        dataset=dataset,
        release_version=released.kpcorpus,
        notes=tuple(notes),
    )


def _version_notes(version: str) -> list[str]:
    if version == __version__:
        return []
    return [
        f"The release was built with kpcorpus {version}, and this is {__version__}. "
        "Another version may read a page differently, which counts as changed."
    ]


def _crawl(folder: Path, allow_local: bool, progress: Progress) -> list[str]:
    """The crawl's problems. A source that fails leaves its documents missing, and no more."""
    try:
        crawled = crawl(folder, allow_local=allow_local, progress=progress)
    except UsageError:
        raise
    except KpcorpusError as error:
        return [str(error)]
    return [f"{source.name}: {source.problem}" for source in crawled.sources if source.problem]


def _build(folder: Path, workers: int | None, progress: Progress) -> Path | None:
    try:
        return build(folder, workers=workers, allow_shrink=True, progress=progress).dataset
    except NoRowsError:
        return None
