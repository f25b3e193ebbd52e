"""Whether a dataset may be published at all: it is current, and gives nothing private away."""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from kpcorpus.corpus import DATASET_FOLDER, SETTINGS_FILE, Corpus
from kpcorpus.dataset.release import RELEASE_FILE, read_list, read_release
from kpcorpus.dataset.schema import (
    FORMAT_VERSION,
    MULTILINGUAL,
    REGISTER_FILE,
    RELEASE_FOLDER,
    Dataset,
)
from kpcorpus.errors import UsageError
from kpcorpus.store.ledger import CAPTURED, open_ledger
from kpcorpus.store.withdrawals import Withdrawals

_PASSWORD = re.compile(r"://[^/?#\s]+@")
# No row depends on these. Every other setting counts, also one that is added later.
_NOT_BUILT_FROM = {
    "contact": True,
    "dataset": True,
    "publish": True,
    "build": {"max_shrink"},
    "sources": {"__all__": {"paused", "delay", "concurrency", "sweep_days"}},
}


def publishable_dataset(corpus: Corpus) -> Dataset:
    """Open the corpus's dataset, unless it is stale, or has links or private addresses."""
    dataset = Dataset.open(corpus.folder)
    is_old = dataset.stats.format_version < FORMAT_VERSION
    if is_old or dataset.stats.inputs != inputs_digest(corpus):
        why = (
            "by an earlier kpcorpus, which recorded too little to judge each text's rights"
            if is_old
            else "before the last change to its settings, corrections, withdrawals or records"
        )
        raise UsageError(
            f"{corpus.dataset} was built {why}. Build it first: kpcorpus build {corpus.folder}"
        )
    _refuse_links(dataset)
    _refuse_private_addresses(dataset, corpus.settings.contact)
    return dataset


def inputs_digest(corpus: Corpus) -> str:
    """Digest the settings, the files they name, the withdrawals and each source's size."""
    settings = corpus.settings
    digest = hashlib.sha256(settings.model_dump_json(exclude=_NOT_BUILT_FROM).encode())  # type: ignore[arg-type]
    for path in _named_files(corpus):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    with open_ledger(corpus.raw) as ledger:
        sizes = [ledger.count(source.name, CAPTURED) for source in settings.sources]
    withdrawn = sorted({line.document for line in Withdrawals.read(corpus.raw).lines})
    digest.update(repr((sizes, withdrawn)).encode())
    return digest.hexdigest()


def incomplete_sources(corpus: Corpus) -> list[str]:
    """Name the sources whose last crawl stopped at a limit, failed, was killed or never ran."""
    active = (source.name for source in corpus.settings.sources if not source.paused)
    with open_ledger(corpus.raw) as ledger:
        crawls = {name: ledger.last_crawl(name) for name in active}
    return [name for name, one in crawls.items() if not one or not one.finished_at or one.problem]


def _named_files(corpus: Corpus) -> Iterator[Path]:
    build = corpus.settings.build
    for name in (*build.corrections, *build.exclude, *filter(None, [build.release])):
        path = corpus.resolve(name)
        if (path / SETTINGS_FILE).is_file():
            path /= DATASET_FOLDER
        # No reader of DATA looks deeper than this.
        found = path, *path.glob("[!.]*"), *path.glob("[!.]*/[!.]*")
        yield from filter(Path.is_file, sorted(found))


def _refuse_links(dataset: Dataset) -> None:
    """Refuse a link among the files that go up. The folder's other files are never read."""
    lists = dataset.folder / RELEASE_FOLDER
    names = RELEASE_FILE, REGISTER_FILE, *(f"{s}.tsv" for s in dataset.stats.configs[MULTILINGUAL])
    files = [lists / name for name in names]
    for config, splits in dataset.stats.configs.items():
        files += (shard for split in splits for shard in dataset.shards(config, split))
    for path in sorted({*files, *(file.parent for file in files)}):
        if path.is_symlink():
            raise UsageError(
                f"{path} is a link, which kpcorpus did not write and does not publish. "
                "Remove it, and build again."
            )


def _refuse_private_addresses(dataset: Dataset, contact: str | None) -> None:
    """Check the URL lists. A build removes passwords, but a page's name may hold the contact."""
    lists = dataset.folder / RELEASE_FOLDER
    release = read_release(lists)
    endpoints = ((one.name, f"{one.url} {one.archive}") for one in release.sources)
    documents = (
        (line.document.partition(":")[0], f"{line.document} {line.url} {line.locator}")
        for split in release.splits
        for line in read_list(lists, split)
    )
    e_mail = contact if contact and "://" not in contact else None
    for source, addresses in chain(endpoints, documents):
        if _PASSWORD.search(addresses) or (e_mail and e_mail in unquote(addresses)):
            raise UsageError(
                f"The addresses of the source {source!r} hold a password or your contact address, "
                "and would be published. Crawl it from addresses without them."
            )
