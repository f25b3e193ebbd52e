"""`rebuild`: make a dataset again from a URL-only release, and verify it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kpcorpus import __version__
from kpcorpus.builders import build
from kpcorpus.builders.pipeline.checks import NoRowsError
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.release import Listed, list_line, read_list, read_release
from kpcorpus.dataset.schema import RELEASE_FOLDER, read_drops
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.outputs import is_untouched_output, replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import Entry, open_ledger
from kpcorpus.workflows.rebuild_files import store_files, store_published
from kpcorpus.workflows.rebuild_plan import Overrides, Plan, plan_fetching, write_corpus
from kpcorpus.workflows.releases import copy_release, listed_documents, published_documents

REPORT_FILE = "rebuild.tsv"
_EXAMPLES = 10  # of each status


@dataclass(frozen=True, slots=True)
class Discrepancy:
    """A released document that was not verified."""

    document: str
    status: Literal["changed", "missing"]
    url: str
    detail: str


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
    files: str | Path | None = None,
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

    `files` is the user's own copy of the exports or saved pages that the release was made from.
    Where a release withholds only some of its text, the rest is taken from the release itself.
    """
    folder = Path(folder)
    if files is not None and not Path(files).exists():
        raise UsageError(f"--files: {files} does not exist.")
    copy = copy_release(release, folder, follow_links=allow_local)
    released = read_release(copy)
    listed = listed_documents(copy, released)
    _require_own_outputs(folder)
    published = {row["document"] for row in published_documents(copy, listed)}
    wanted = [line for document, line in listed.items() if document not in published]
    given = Overrides(archive, delay, None if files is None else Path(files), contact)
    overrides = given.after_earlier_call(folder)
    plan = plan_fetching(released, wanted, overrides)
    found = [Discrepancy(name, "missing", "", why) for name, why in plan.obstacles.items()]
    notes, dataset = [], None
    if published or plan.locators or plan.whole:
        corpus = write_corpus(folder, released, plan, overrides)
        store_published(corpus, published_documents(copy, listed))
        if given.files:
            local = [line for line in wanted if line.document.partition(":")[0] in plan.local]
            notes += store_files(corpus, given.files, local, progress)
        if plan.crawled:
            notes += _crawl(folder, allow_local, progress)
        dataset = _build(folder, workers, progress)
        found += _discrepancies(corpus, listed, plan, released.kpcorpus, dataset is not None)
    found.sort(key=lambda each: (each.status, each.document))
    _write_report(folder / REPORT_FILE, found)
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
        notes=(*_version_notes(released.kpcorpus, len(changed)), *(notes if found else ())),
    )


def _require_own_outputs(folder: Path) -> None:
    """Refuse before any work. A report may have been annotated, or the settings edited."""
    for path in (folder / SETTINGS_FILE, folder / REPORT_FILE):
        if path.exists() and not is_untouched_output(path, "rebuild"):
            raise UsageError(
                f"{path} is not as `kpcorpus rebuild` wrote it, so it is not replaced. "
                "Move it away, or choose a new folder."
            )


def _version_notes(version: str, changed: int) -> list[str]:
    if version == __version__:
        return []
    note = f"The release was built with kpcorpus {version}, and this is {__version__}."
    if changed:
        note += (
            f" The two read and clean records differently, which may be why {changed:,} have "
            f"changed. For the released text itself, rebuild with kpcorpus {version}."
        )
    return [note]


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


def _discrepancies(
    corpus: Corpus, listed: Mapping[str, Listed], plan: Plan, version: str, has_dataset: bool
) -> Iterator[Discrepancy]:
    """A document that was fetched has changed, even if it is no longer fit for the dataset."""
    hashes = _built_hashes(corpus) if has_dataset else {}
    drops = {
        drop["document"]: f"{drop['reason']} ({drop['detail']})"
        for drop in read_drops(corpus.dropped)
    }
    differs = "its text or keyphrases differ"
    if version != __version__:
        differs += f" from what kpcorpus {version} made of it"
    with open_ledger(corpus.raw, create=True) as ledger:
        for document, line in listed.items():
            if document in plan.obstacles or hashes.get(document) == line.sha256:
                continue
            url = line.url if line.url.startswith("http") else ""
            source, locator = document.partition(":")[0], plan.locators.get(document)
            entry = ledger.entry(source, locator) if locator else None
            if document in hashes:
                yield Discrepancy(document, "changed", url, differs)
            elif source in plan.whole and document not in drops:
                yield Discrepancy(document, "missing", url, "it is not in the files that were read")
            elif source in plan.whole or not locator or (entry and entry.captured):
                why = drops.get(document, "its record now has another key")
                yield Discrepancy(document, "changed", url, f"it is left out: {why}")
            else:
                yield Discrepancy(document, "missing", url, _why_missing(entry))


def _write_report(path: Path, found: list[Discrepancy]) -> None:
    lines = [list_line("document", "status", "url", "detail")]
    lines += (list_line(each.document, each.status, each.url, each.detail) for each in found)
    with replacing_output(path, "rebuild") as draft:
        draft.write_bytes("".join(lines).encode())


def _built_hashes(corpus: Corpus) -> dict[str, str]:
    folder = corpus.dataset / RELEASE_FOLDER
    lines = (line for split in read_release(folder).splits for line in read_list(folder, split))
    return {line.document: line.sha256 for line in lines}


def _why_missing(entry: Entry | None) -> str:
    if entry and entry.deleted:
        return "its source has deleted it"
    return (entry and entry.error) or "the crawl stopped before it"
