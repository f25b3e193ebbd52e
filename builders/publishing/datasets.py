"""A corpus's dataset as an upload: whole, or its URL lists alone."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import tomlkit

from kpcorpus.builders.card import dataset_card
from kpcorpus.builders.publishing.message import commit_message, earlier_stats, list_paths
from kpcorpus.builders.publishing.remote import Snapshot
from kpcorpus.builders.publishing.uploads import Content, Upload
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset import CARD_FILE, MULTILINGUAL, RELEASE_FOLDER, STATS_FILE, Dataset
from kpcorpus.errors import UsageError
from kpcorpus.hub_repositories import repository_name
from kpcorpus.release import RELEASE_FILE, read_list, read_release
from kpcorpus.settings import BuildSettings, PublishSettings, Settings
from kpcorpus.stats import Stats

_SHARD = re.compile(r"(?P<config>[^/]+)/\w+-\d{5}-of-\d{5}\.parquet")
_PASSWORD = re.compile(r"://[^/?#@\s]+@")  # a token can stand there alone, as the user's name


def dataset_upload(
    corpus: Corpus, repo: str | None, private: bool, with_text: bool | None
) -> Upload:
    asked = corpus.settings.publish
    repo = repository_name(repo or (asked.repo if asked else None))
    dataset = Dataset.open(corpus.folder)
    settings = _as_built(corpus.settings, dataset, repo)
    with_text = _text_is_published(corpus, settings, with_text)
    _check_lists(dataset, corpus.settings)
    return Upload(
        repo=repo,
        private=private or bool(asked and asked.private),
        content="text" if with_text else "urls",
        files=_files(dataset, settings, with_text),
        earlier_files=partial(_earlier_files, dataset.stats),
        message=partial(commit_message, dataset, with_text),
    )


def _as_built(settings: Settings, dataset: Dataset, repo: str) -> Settings:
    """The steps that made the dataset, under today's name, licence and description."""
    release = read_release(dataset.folder / RELEASE_FOLDER)
    build = BuildSettings(**release.build.model_dump())
    place = PublishSettings(repo=repo)
    return settings.model_copy(update={"recipe": release.recipe, "build": build, "publish": place})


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


def _check_lists(dataset: Dataset, settings: Settings) -> None:
    """Refuse withdrawn documents, and addresses that carry something of the user's own."""
    folder, withdrawn = dataset.folder / RELEASE_FOLDER, set(settings.build.exclude_documents)
    for source in read_release(folder).sources:
        _check_addresses(f"{source.url} {source.archive}", source.name, settings.contact)
    for split in dataset.stats.configs[MULTILINGUAL]:
        for listed in read_list(folder, split):
            if listed.document in withdrawn:
                raise UsageError(
                    f"{listed.document} is in `exclude_documents` and still in the dataset. "
                    "Build it again, then publish."
                )
            source_name = listed.document.partition(":")[0]
            _check_addresses(f"{listed.url} {listed.locator}", source_name, settings.contact)


def _check_addresses(addresses: str, source: str, contact: str | None) -> None:
    email = contact if contact and "://" not in contact else None
    if _PASSWORD.search(addresses) or (email and email in unquote(addresses)):
        raise UsageError(
            f"The addresses of the source {source!r} hold a password or your contact address, "
            "and would be published. Crawl it from addresses without them."
        )


def _files(dataset: Dataset, settings: Settings, with_text: bool) -> dict[str, Content]:
    stats, lists = dataset.stats, dataset.folder / RELEASE_FOLDER
    built = [lists / f"{split}.tsv" for split in read_release(lists).splits]
    written = {
        CARD_FILE: dataset_card(stats, settings, with_text=with_text),
        f"{RELEASE_FOLDER}/{RELEASE_FILE}": _release(lists, settings.dataset.license),
    }
    if with_text:
        built.append(dataset.folder / STATS_FILE)
        for config, splits in stats.configs.items():
            built += (shard for split in splits for shard in dataset.shards(config, split))
    else:
        # Site labels are keyphrases, and a statement of rights often quotes the title.
        unquoted = stats.model_copy(update={"site_labels": {}, "rights": {}})
        written[STATS_FILE] = unquoted.model_dump_json(indent=2) + "\n"
    files: dict[str, Content] = {path: text.encode() for path, text in written.items()}
    return files | {path.relative_to(dataset.folder).as_posix(): path for path in built}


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
    earlier = earlier_stats(snapshot) or stats
    configs, lists = stats.configs | earlier.configs, list_paths(earlier)
    return {
        path
        for path in snapshot.files
        if path in lists or ((shard := _SHARD.fullmatch(path)) and shard["config"] in configs)
    }
