"""`rebuild`: make a dataset again from a URL-only release, and verify it."""

import filecmp
import json
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kpcorpus import __version__
from kpcorpus.builders import build
from kpcorpus.builders.pipeline.checks import NoRowsError
from kpcorpus.corpus import DATASET_FOLDER, SETTINGS_FILE, Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.release import RELEASE_FILE, Listed, list_line, read_list, read_release
from kpcorpus.dataset.schema import MULTILINGUAL, RELEASE_FOLDER, STATS_FILE, read_drops
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.hub import HubRepository
from kpcorpus.outputs import is_untouched_output, replacing_file, replacing_folder, replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.workflows.rebuild_files import published_rows, store_files, store_published
from kpcorpus.workflows.rebuild_plan import (
    COPY_FOLDER,
    Overrides,
    SourcePlan,
    plan_fetching,
    write_corpus,
)

REPORT_FILE = "rebuild.tsv"
_EXAMPLES = 10  # of each status
_OPEN_SHARD = re.compile(rf"{MULTILINGUAL}/[\w-]+\.parquet")


@dataclass(frozen=True, slots=True)
class Discrepancy:
    """A released document that was not verified."""

    document: str
    status: Literal["changed", "missing"]
    url: str
    detail: str


@dataclass(frozen=True)
class RebuildResult:
    """How the release's documents came out. Each is verified, changed or missing."""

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
    folder, copy = Path(folder), Path(folder, COPY_FOLDER)
    if files is not None and not Path(files).exists():
        raise UsageError(f"--files: {files} does not exist.")
    listed = _copy_release(release, folder, follow_links=allow_local)
    _require_own_outputs(folder)
    released, published = read_release(copy), {r["document"] for r in published_rows(copy, listed)}
    given = Overrides(archive, delay, None if files is None else Path(files), contact)
    overrides = given.after_earlier_call(folder)
    wanted = (line for document, line in listed.items() if document not in published)
    plans = plan_fetching(released, wanted, overrides)
    found = [
        Discrepancy(line.document, "missing", "", why)
        for plan in plans.values()
        for line, why in plan.obstacles.items()
    ]
    notes, dataset = [], None
    if len(found) < len(listed):
        corpus = write_corpus(folder, released, plans.values(), overrides)
        store_published(corpus, published_rows(copy, listed))
        if given.files:
            local = [line for one in plans.values() if one.kind == "files" for line in one.wanted]
            notes += store_files(corpus, given.files, local, progress)
        if any(plan.is_crawled for plan in plans.values()):
            notes += _crawl(folder, allow_local, progress)
        with suppress(NoRowsError):
            dataset = build(folder, workers=workers, allow_shrink=True, progress=progress).dataset
        found += _discrepancies(corpus, listed, plans, released.kpcorpus, dataset)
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


def _copy_release(name: str | Path, corpus: Path, *, follow_links: bool) -> dict[str, Listed]:
    """Check a release, list its documents, and copy it into a new corpus folder or its own."""
    available, fetch = _find_release(name, follow_links)

    def fetch_listed(file: str) -> Path:
        if f"{RELEASE_FOLDER}/{file}" not in available:
            raise UsageError(f"{name} holds no whole release: it lacks {RELEASE_FOLDER}/{file}.")
        return fetch(f"{RELEASE_FOLDER}/{file}")

    folder, copy = fetch_listed(RELEASE_FILE).parent, corpus / COPY_FOLDER
    lists = [fetch_listed(f"{split}.tsv").name for split in read_release(folder).splits]
    listed, files = _listed_documents(folder), [RELEASE_FILE, *lists]
    # Text is taken only from a dataset that withholds some. To rebuild any other is to check it.
    shards = sorted(filter(_OPEN_SHARD.fullmatch, available if STATS_FILE in available else ()))
    open_part = {}
    with suppress(ValueError, AttributeError):
        if shards and json.loads(fetch(STATS_FILE).read_bytes()).get("withheld"):
            open_part = {copy / shard: fetch(shard) for shard in shards}
    if (copy / RELEASE_FILE).exists():
        if filecmp.cmpfiles(folder, copy, files, shallow=False)[0] != files:
            raise UsageError(
                f"{corpus} holds another release. Choose a new folder, "
                f"or go on with that one: kpcorpus rebuild {copy} {corpus}"
            )
    elif corpus.exists() and any(corpus.glob("[!.]*")):
        raise UsageError(f"{corpus} is in use for something else. Choose a new folder.")
    else:
        corpus.mkdir(parents=True, exist_ok=True)
        with replacing_folder(copy) as draft:
            for file in files:
                shutil.copyfile(folder / file, draft / file)
    for kept, shard in open_part.items():
        if not kept.exists():
            kept.parent.mkdir(exist_ok=True)
            with replacing_file(kept) as draft:
                shutil.copyfile(shard, draft)
    return listed


def _find_release(
    name: str | Path, follow_links: bool
) -> tuple[Collection[str], Callable[[str], Path]]:
    """List a release's files by their paths in a dataset, and give a function that fetches one."""
    if not (path := Path(name)).exists():
        if repository := HubRepository.named(str(name), "dataset"):
            return repository.files(), repository.download
        raise UsageError(f"{name} is neither a folder nor a Hub id such as owner/name.")
    places = path, path / RELEASE_FOLDER, path / DATASET_FOLDER / RELEASE_FOLDER
    if not (folder := next((one for one in places if (one / RELEASE_FILE).is_file()), None)):
        raise UsageError(
            f"{path} is not a release: it has no {RELEASE_FILE}. Give a `urls` folder or a Hub id. "
            "For a plain list of URLs, use: kpcorpus init DIR --urls FILE"
        )
    files = {f"{RELEASE_FOLDER}/{file.name}": file for file in folder.iterdir()}
    for pattern in () if folder == path else (STATS_FILE, f"{MULTILINGUAL}/*"):
        files |= {f.relative_to(folder.parent).as_posix(): f for f in folder.parent.glob(pattern)}

    def fetch(file: str) -> Path:
        if files[file].is_symlink() and not follow_links:
            raise UsageError(
                f"{files[file]} is a link to another local file. If you trust the release, pass "
                "--allow-local."
            )
        return files[file]

    return files, fetch


def _listed_documents(folder: Path) -> dict[str, Listed]:
    release, documents = read_release(folder), dict[str, Listed]()
    sources = {source.name for source in release.sources}
    for split in release.splits:
        for line in read_list(folder, split):
            if line.source not in sources or not line.key:
                raise UsageError(f"{folder}: {line.document!r} is from no source of the release.")
            if documents.setdefault(line.document, line) is not line:
                raise UsageError(f"{folder}: {line.document!r} is listed twice.")
    if not documents:
        raise UsageError(f"{folder} lists no documents.")
    return documents


def _require_own_outputs(folder: Path) -> None:
    """Refuse, before any work, to replace an annotated report or edited settings."""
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
    """Crawl, and list the problems. A source that fails only leaves its documents missing."""
    try:
        crawled = crawl(folder, allow_local=allow_local, progress=progress)
    except UsageError:
        raise
    except KpcorpusError as error:
        return [str(error)]
    return [f"{source.name}: {source.problem}" for source in crawled.sources if source.problem]


def _discrepancies(
    corpus: Corpus,
    listed: Mapping[str, Listed],
    plans: Mapping[str, SourcePlan],
    version: str,
    dataset: Path | None,
) -> Iterator[Discrepancy]:
    """Explain each document that is not as released. One that is fetched but dropped is changed."""
    built = _listed_documents(dataset / RELEASE_FOLDER) if dataset else {}
    drops = {d["document"]: f"{d['reason']} ({d['detail']})" for d in read_drops(corpus.dropped)}
    differs = "its text or keyphrases differ"
    if version != __version__:
        differs += f" from what kpcorpus {version} made of it"
    with open_ledger(corpus.raw, create=True) as ledger:
        for document, line in listed.items():
            plan, now = plans[line.source], built.get(document)
            if line in plan.obstacles or (now and now.sha256 == line.sha256):
                continue
            url, locator = line.url if line.url.startswith("http") else "", plan.locators.get(line)
            entry = ledger.entry(line.source, locator) if locator else None
            if now:
                yield Discrepancy(document, "changed", url, differs)
            elif plan.is_read_whole and document not in drops:
                yield Discrepancy(document, "missing", url, "it is not in the files that were read")
            elif not locator or (entry and entry.captured):
                why = drops.get(document, "its record now has another key")
                yield Discrepancy(document, "changed", url, f"it is left out: {why}")
            else:
                why = (entry and entry.error) or "the crawl stopped before it"
                why = "its source has deleted it" if entry and entry.deleted else why
                yield Discrepancy(document, "missing", url, why)


def _write_report(path: Path, found: list[Discrepancy]) -> None:
    lines = [list_line("document", "status", "url", "detail")]
    lines += (list_line(each.document, each.status, each.url, each.detail) for each in found)
    with replacing_output(path, "rebuild") as draft:
        draft.write_bytes("".join(lines).encode())
