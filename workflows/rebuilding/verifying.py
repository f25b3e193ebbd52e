"""Holding what was built against what was released."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kpcorpus.corpus import Corpus
from kpcorpus.dataset import RELEASE_FOLDER, read_drops
from kpcorpus.folders import replacing_file
from kpcorpus.release import Listed, list_line, read_list, read_release
from kpcorpus.store.ledger import Entry, open_ledger
from kpcorpus.workflows.rebuilding.plan import Plan


@dataclass(frozen=True, slots=True)
class Discrepancy:
    """A released document that was not verified."""

    document: str
    status: Literal["changed", "missing"]
    url: str
    detail: str


def unfetchable(plan: Plan) -> Iterator[Discrepancy]:
    for document, why in plan.obstacles.items():
        yield Discrepancy(document, "missing", "", why)


def discrepancies(
    corpus: Corpus, listed: Mapping[str, Listed], plan: Plan, *, has_dataset: bool
) -> Iterator[Discrepancy]:
    """A document that was fetched has changed, even if it is no longer fit for the dataset."""
    hashes = _built_hashes(corpus) if has_dataset else {}
    drops = {
        drop["document"]: f"{drop['reason']} ({drop['detail']})"
        for drop in read_drops(corpus.dropped)
    }
    with open_ledger(corpus.raw, create=True) as ledger:
        for document, locator in plan.locators.items():
            line = listed[document]
            if hashes.get(document) == line.sha256:
                continue
            url = line.url if line.url.startswith("http") else ""
            entry = ledger.entry(document.partition(":")[0], locator)
            if document in hashes:
                yield Discrepancy(document, "changed", url, "its text or keyphrases differ")
            elif entry and entry.captured:
                why = drops.get(document, "its record now has another key")
                yield Discrepancy(document, "changed", url, f"it is left out: {why}")
            else:
                yield Discrepancy(document, "missing", url, _why_missing(entry))


def write_report(path: Path, found: list[Discrepancy]) -> None:
    lines = [list_line("document", "status", "url", "detail")]
    lines += (list_line(each.document, each.status, each.url, each.detail) for each in found)
    with replacing_file(path) as draft:
        draft.write_bytes("".join(lines).encode())


def _built_hashes(corpus: Corpus) -> dict[str, str]:
    folder = corpus.dataset / RELEASE_FOLDER
    lines = (line for split in read_release(folder).splits for line in read_list(folder, split))
    return {line.document: line.sha256 for line in lines}


def _why_missing(entry: Entry | None) -> str:
    if entry and entry.deleted:
        return "its source has deleted it"
    return (entry and entry.error) or "the crawl stopped before it"
