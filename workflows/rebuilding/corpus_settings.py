"""The corpus.toml of a rebuild."""

from collections.abc import Iterator
from pathlib import Path

import tomlkit

from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.web.addresses import LOCAL_CONTACT, is_this_machine
from kpcorpus.errors import UsageError
from kpcorpus.release import Release
from kpcorpus.settings import Settings
from kpcorpus.sources import OaiSource, WaybackSource
from kpcorpus.toml_files import validated
from kpcorpus.workflows.rebuilding.plan import Overrides, Plan, source_table, write_list
from kpcorpus.workflows.rebuilding.releases import COPY_FOLDER

_HEADING = "# `kpcorpus rebuild` writes this file anew on every call, and keeps only `contact`.\n"


def write_corpus(
    folder: Path, release: Release, plan: Plan, overrides: Overrides, contact: str | None
) -> Corpus:
    """A corpus whose sources list exactly what the plan fetches."""
    names = {document.partition(":")[0] for document in plan.locators}
    sources = [source for source in release.sources if source.name in names]
    if contact is None and (folder / SETTINGS_FILE).exists():
        contact = Corpus.open(folder).settings.contact
    contact = contact or LOCAL_CONTACT
    tables = {
        "recipe": release.recipe,
        "contact": contact,
        "source": [source_table(source, plan, overrides) for source in sources],
        "build": release.build.model_dump(exclude_none=True) | {"release": COPY_FOLDER},
        "dataset": {"license": release.license} if release.license else {},
    }
    corpus = Corpus(folder, validated(tables, Settings))
    if contact == LOCAL_CONTACT and not all(
        map(is_this_machine, _addresses(corpus.settings, plan))
    ):
        raise UsageError(
            "The owners of the servers to fetch from must be able to reach you. "
            "Add: --contact you@example.org"
        )
    with corpus.lock("rebuild"):
        for source in sources:
            write_list(source, plan, folder)
        (folder / SETTINGS_FILE).write_text(_HEADING + tomlkit.dumps(tables), "utf-8")
    return corpus


def _addresses(settings: Settings, plan: Plan) -> Iterator[str]:
    for source in settings.sources:
        if isinstance(source, WaybackSource):
            yield source.archive
        elif isinstance(source, OaiSource):
            yield source.url
        else:
            yield from plan.documents_by_locator(source.name)
