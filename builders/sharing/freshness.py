"""Whether a dataset was built from its corpus as it is now, so that no stale one is published."""

import hashlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from kpcorpus.corpus import DATASET_FOLDER, SETTINGS_FILE, Corpus
from kpcorpus.dataset.run_record import corpora_of
from kpcorpus.dataset.schema import FORMAT_VERSION, Dataset
from kpcorpus.errors import UsageError
from kpcorpus.store.ledger import CAPTURED, open_ledger
from kpcorpus.store.withdrawals import Withdrawals

# No row depends on these. Every other setting counts, also one that is added later.
_NOT_BUILT_FROM = {
    "contact": True,
    "dataset": True,
    "publish": True,
    "build": {"max_shrink"},
    "sources": {"__all__": {"paused", "delay", "concurrency", "sweep_days"}},
}


def inputs_digest(corpus: Corpus) -> str:
    """A digest of the settings, the files they name, the withdrawals and each source's size."""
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


def fresh_dataset(corpus: Corpus) -> Dataset:
    """The corpus's dataset, unless a build would now make it otherwise."""
    dataset = Dataset.open(corpus.folder)
    if dataset.stats.format_version < FORMAT_VERSION:
        why = "by an earlier kpcorpus, which recorded too little to judge each text's rights"
    elif dataset.stats.inputs != inputs_digest(corpus):
        why = "before the last change to its settings, corrections, withdrawals or records"
    else:
        return dataset
    raise UsageError(
        f"{corpus.dataset} was built {why}. Build it first: kpcorpus build {corpus.folder}"
    )


def withdrawn_since_training(run: Path) -> list[str]:
    """The documents that a run has read, and that have since been withdrawn from its corpora."""
    found: set[str] = set()
    for corpus, sources in corpora_of(run):
        withdrawn = {line.document for line in Withdrawals.read(corpus.raw).lines}
        withdrawn.update(corpus.settings.build.exclude_documents)
        found |= withdrawn.intersection(chain.from_iterable(sources.values()))
    return sorted(found)


def incomplete_sources(corpus: Corpus) -> list[str]:
    """The sources whose last crawl stopped at a limit, failed, was killed or never took place."""
    with open_ledger(corpus.raw) as ledger:
        crawls = {
            s.name: ledger.last_crawl(s.name) for s in corpus.settings.sources if not s.paused
        }
    return [
        name
        for name, crawl in crawls.items()
        if not crawl or not crawl.finished_at or crawl.problem
    ]


def _named_files(corpus: Corpus) -> Iterator[Path]:
    build = corpus.settings.build
    for name in (*build.corrections, *build.exclude, *filter(None, [build.release])):
        path = corpus.resolve(name)
        if (path / SETTINGS_FILE).is_file():
            path /= DATASET_FOLDER
        # No reader of DATA looks deeper than this.
        found = path, *path.glob("[!.]*"), *path.glob("[!.]*/[!.]*")
        yield from filter(Path.is_file, sorted(found))
