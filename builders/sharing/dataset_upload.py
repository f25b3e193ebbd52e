"""A corpus's dataset as an upload, whole or as its URL lists alone, and its commit message."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import duckdb
import tomlkit

from kpcorpus.builders.sharing.card import dataset_card
from kpcorpus.builders.sharing.cautions import publishing_warnings
from kpcorpus.builders.sharing.croissant import croissant
from kpcorpus.builders.sharing.diff import Changes, compare
from kpcorpus.builders.sharing.remote import Snapshot
from kpcorpus.builders.sharing.uploads import Content, Upload
from kpcorpus.config.settings import PublishSettings, Settings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.credentials import MAY_HOLD_CREDENTIAL, find_credentials
from kpcorpus.dataset.release import RELEASE_FILE, Listed, read_list, read_release
from kpcorpus.dataset.schema import (
    CARD_FILE,
    CROISSANT_FILE,
    MULTILINGUAL,
    RELEASE_FOLDER,
    STATS_FILE,
    Dataset,
)
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.hub import repository_name
from kpcorpus.store.withdrawals import Withdrawals

_NAMED = 10  # documents of each kind
_SHARD = re.compile(r"(?P<config>[^/]+)/\w+-\d{5}-of-\d{5}\.parquet")
_KEPT_CREDENTIALS = "0.1.0"  # the version whose builds left them in


def dataset_upload(
    corpus: Corpus, repo: str | None, private: bool, with_text: bool | None
) -> Upload:
    asked = corpus.settings.publish
    repo = repository_name(repo or (asked.repo if asked else None))
    dataset = Dataset.open(corpus.folder)
    settings = _as_built(corpus.settings, dataset, repo)
    with_text = _text_is_published(corpus, settings, with_text)
    _refuse_withdrawn(dataset, corpus)
    _refuse_private_addresses(dataset, corpus.settings)
    return Upload(
        repo=repo,
        private=private or bool(asked and asked.private),
        content="text" if with_text else "urls",
        files=_files(dataset, settings, with_text),
        earlier_files=partial(_earlier_files, dataset.stats),
        message=partial(commit_message, dataset, with_text),
        warnings=publishing_warnings(dataset.stats, settings.dataset.license, with_text),
    )


def _as_built(settings: Settings, dataset: Dataset, repo: str) -> Settings:
    """The steps that made the dataset, under today's name, licence and description."""
    release = read_release(dataset.folder / RELEASE_FOLDER)
    return release.as_built(settings).model_copy(update={"publish": PublishSettings(repo=repo)})


def _text_is_published(corpus: Corpus, built: Settings, with_text: bool | None) -> bool:
    if with_text is None and corpus.settings.publish:
        with_text = corpus.settings.publish.with_text
    if with_text is None:
        with_text = built.steps.genre != "news"
    if with_text and not (built.dataset.license or "").strip():
        raise UsageError(
            "Text is never published without a licence. State it under [dataset] in "
            f'{corpus.folder / SETTINGS_FILE}, as in license = "cc-by-4.0", or use --urls-only.'
        )
    return with_text


def _listed(dataset: Dataset) -> Iterator[Listed]:
    for split in dataset.stats.configs[MULTILINGUAL]:
        yield from read_list(dataset.folder / RELEASE_FOLDER, split)


def _refuse_withdrawn(dataset: Dataset, corpus: Corpus) -> None:
    erased = (line.document for line in Withdrawals.read(corpus.raw).lines if not line.is_copy)
    names = (*corpus.settings.build.exclude_documents, *erased)
    withdrawn = {*names, *(find_credentials([name]).removed_from(name) for name in names)}
    for line in _listed(dataset):
        if line.document in withdrawn:
            raise UsageError(
                f"{line.document} is withdrawn or in `exclude_documents`, and still in the "
                "dataset. Build it again, then publish."
            )


def _refuse_private_addresses(dataset: Dataset, settings: Settings) -> None:
    release = read_release(dataset.folder / RELEASE_FOLDER)
    contact = settings.contact if "://" not in (settings.contact or "") else None
    endpoints = [
        (source.name, address, None)
        for source in release.sources
        for address in (source.url, source.archive)
        if address
    ]
    documents = (
        (line.document, address, line.sha256)
        for line in _listed(dataset)
        for address in (line.url, line.locator, line.document.partition(":")[2])
    )
    pages = []
    for name, address, text in chain(endpoints, documents):
        if contact and contact in unquote(address):
            raise _private_address(name, "Crawl it from addresses without them.")
        if re.search(MAY_HOLD_CREDENTIAL, address):
            pages.append((name, address, text))
    typed = [source.model_dump_json() for source in settings.sources]
    found = find_credentials([*typed, *(address for _, address, _ in endpoints)], pages)
    # A later build has judged each page's parameters already, and on more than the lists hold.
    if release.kpcorpus != _KEPT_CREDENTIALS:
        found = replace(found, parameters=find_credentials(typed).parameters)
    for name, address, _ in pages:
        if found.removed_from(address) != address:
            raise _private_address(name, "Build the dataset again, which leaves credentials out.")


def _private_address(name: str, remedy: str) -> UsageError:
    return UsageError(
        f"The addresses of the source {name.partition(':')[0]!r} hold a password or your contact "
        f"address, or a key, and would be published. {remedy}"
    )


def _files(dataset: Dataset, settings: Settings, with_text: bool) -> dict[str, Content]:
    stats, lists = dataset.stats, dataset.folder / RELEASE_FOLDER
    built = [lists / f"{split}.tsv" for split in read_release(lists).splits]
    written = {
        CARD_FILE: dataset_card(stats, settings, with_text=with_text),
        f"{RELEASE_FOLDER}/{RELEASE_FILE}": _release(lists, settings.dataset.license),
    }
    if with_text:
        written[CROISSANT_FILE] = croissant(stats, settings)
        built.append(dataset.folder / STATS_FILE)
        for config, splits in stats.configs.items():
            built += (shard for split in splits for shard in dataset.shards(config, split))
    else:
        written[STATS_FILE] = _unquoted(stats).model_dump_json(indent=2) + "\n"
    files: dict[str, Content] = {path: text.encode() for path, text in written.items()}
    return files | {path.relative_to(dataset.folder).as_posix(): path for path in built}


def _unquoted(stats: Stats) -> Stats:
    """Site labels are keyphrases, habits quote the texts, and rights often quote the title."""
    sources = {name: one.model_copy(update={"habits": {}}) for name, one in stats.sources.items()}
    return stats.model_copy(update={"site_labels": {}, "rights": {}, "sources": sources})


def _release(lists: Path, license: str | None) -> str:
    """release.toml with the card's licence, which may have been stated after the build."""
    release = tomlkit.parse((lists / RELEASE_FILE).read_text("utf-8"))
    if license:
        release["license"] = license
    else:
        release.pop("license", None)
    return release.as_string()


def _earlier_files(stats: Stats, snapshot: Snapshot) -> set[str]:
    """Shards and lists, of the configs and splits that the dataset has now or had then."""
    earlier = earlier_stats(snapshot)
    configs = stats.configs | (earlier.configs if earlier else {})
    named = {*list_paths(earlier), CROISSANT_FILE} if earlier else list_paths(stats)
    return {
        path
        for path in snapshot.files
        if path in named or ((shard := _SHARD.fullmatch(path)) and shard["config"] in configs)
    }


def commit_message(dataset: Dataset, with_text: bool, snapshot: Snapshot) -> str:
    stats, earlier = dataset.stats, earlier_stats(snapshot)
    content = f"{'' if with_text else 'the URLs of '}{stats.documents:,} documents"
    rows = "\n".join([*_rows_by_config(stats, earlier), f"- version {stats.version}"])
    changes = earlier and _changes(dataset, earlier, snapshot)
    if not changes:
        return f"Publish {content}\n\n{rows}"
    counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
    return "\n\n".join([f"Update to {content}: {counts}", rows, *_named_documents(changes)])


def earlier_stats(snapshot: Snapshot) -> Stats | None:
    """None if kpcorpus has not published there."""
    with snapshot.downloaded([STATS_FILE]) as folder:
        try:
            return Stats.model_validate_json((folder / STATS_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            return None


def list_paths(stats: Stats) -> set[str]:
    return {f"{RELEASE_FOLDER}/{split}.tsv" for split in stats.configs.get(MULTILINGUAL, ())}


def _changes(dataset: Dataset, earlier: Stats, snapshot: Snapshot) -> Changes | None:
    with snapshot.downloaded(list_paths(earlier)) as folder, duckdb.connect() as database:
        try:
            return compare(database, folder, dataset.folder, listed=_NAMED)
        except KpcorpusError:  # a list was spoilt on the Hub, and this commit will mend it
            return None


def _rows_by_config(stats: Stats, earlier: Stats | None) -> list[str]:
    def rows(version: Stats, config: str) -> int:
        return sum(split.rows for split in version.configs.get(config, {}).values())

    return [
        f"- {config}: {rows(stats, config):,} rows"
        + (f" ({rows(stats, config) - rows(earlier, config):+,})" if earlier else "")
        for config in stats.configs | (earlier.configs if earlier else {})
    ]


def _named_documents(changes: Changes) -> list[str]:
    """As indented code, where a key from a crawled page is neither markup nor a mention."""
    paragraphs = []
    for kind, documents in changes.documents.items():
        if documents:
            more = getattr(changes, kind) - len(documents)
            lines = [json.dumps(document[:200], ensure_ascii=False) for document in documents]
            lines += [f"and {more:,} more"] if more else []
            paragraphs.append(f"{kind.capitalize()}:\n\n    " + "\n    ".join(lines))
    return paragraphs
