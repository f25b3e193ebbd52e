"""The URL-only release: a list for each split, and the settings that a rebuild needs."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import tomlkit

from kpcorpus import __version__
from kpcorpus.builders.pipeline.reducing.duplicates import LEAKED_ROW
from kpcorpus.builders.pipeline.reducing.site_labels import labels_by_source
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.writing.shard_task import Shard
from kpcorpus.dataset import RELEASE_FOLDER
from kpcorpus.release import LIST_COLUMNS, RELEASE_FILE, Release, ReleasedSource, list_line
from kpcorpus.settings import RecipeOverrides
from kpcorpus.sources import OaiSource, Source, WaybackSource

_HEADING = "# What `kpcorpus rebuild` needs to make the dataset again from the lists beside it.\n"


def write_release(work: Workspace, shards: list[Shard], dataset: Path) -> None:
    folder = dataset / RELEASE_FOLDER
    folder.mkdir()
    splits = tuple(dict.fromkeys(shard.task.split for shard in shards))
    for split in splits:
        (folder / f"{split}.tsv").write_bytes(list_line(*LIST_COLUMNS).encode())
    for shard in shards:
        whole = folder / f"{shard.task.split}.tsv"
        with shard.task.url_list.open("rb") as lines, whole.open("ab") as file:
            shutil.copyfileobj(lines, file)
    tables = _release(work, splits).model_dump(by_alias=True, exclude_defaults=True, mode="json")
    (folder / RELEASE_FILE).write_bytes((_HEADING + tomlkit.dumps(tables)).encode())


def _release(work: Workspace, splits: tuple[str, ...]) -> Release:
    settings, labels = work.corpus.settings, labels_by_source(work)
    leaked = work.query(
        f"""SELECT document, list(language ORDER BY place)
            FROM documents JOIN candidate_rows USING (id)
            WHERE candidate_rows.reason = '{LEAKED_ROW}' GROUP BY document ORDER BY document"""
    )
    return Release(
        kpcorpus=__version__,
        recipe=settings.recipe,
        splits=splits,
        license=settings.dataset.license,
        build=RecipeOverrides(
            **settings.build.model_dump(include=set(RecipeOverrides.model_fields))
        ),
        source=tuple(_released(source, labels[source.name]) for source in settings.sources),
        leaked_rows=dict(leaked),
    )


def _released(source: Source, labels: frozenset[int]) -> ReleasedSource:
    return ReleasedSource(
        name=source.name,
        kind=source.kind,
        url=_without_password(source.url) if isinstance(source, OaiSource) else None,
        format=source.format if isinstance(source, OaiSource) else None,
        archive=_without_password(source.archive) if isinstance(source, WaybackSource) else None,
        separator=source.separator,
        site_labels=tuple(f"{label:016x}" for label in sorted(labels)),
    )


def _without_password(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
