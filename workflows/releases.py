"""Finding someone else's release, checking it, and keeping a copy."""

import filecmp
import json
import re
import shutil
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kpcorpus.config.sources import NO_COLUMNS
from kpcorpus.dataset.release import RELEASE_FILE, Listed, Release, read_list, read_release
from kpcorpus.dataset.schema import MULTILINGUAL, RELEASE_FOLDER, STATS_FILE
from kpcorpus.errors import UsageError
from kpcorpus.exports import SNIFFED_BYTES, reader_for
from kpcorpus.exports.citations import Citation
from kpcorpus.hub import HubRepository
from kpcorpus.outputs import replacing_file, replacing_folder
from kpcorpus.tables import TableError

COPY_FOLDER = "release"
_OPEN_SHARD = re.compile(rf"{MULTILINGUAL}/[\w-]+\.parquet")


def copy_release(name: str | Path, corpus: Path, *, follow_links: bool) -> Path:
    """Put the release into the corpus folder, which must be new or hold the same one."""
    copy = corpus / COPY_FOLDER
    with TemporaryDirectory() as scratch:
        folder, shards = _local(Path(name), follow_links) or _download(str(name), Path(scratch))
        files = _checked_files(folder, follow_links)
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
    for shard in shards:
        if not (kept := copy / MULTILINGUAL / shard.name).exists():
            kept.parent.mkdir(exist_ok=True)
            with replacing_file(kept) as draft:
                shutil.copyfile(shard, draft)
    return copy


def published_documents(copy: Path, listed: Container[str]) -> Iterator[dict[str, Any]]:
    """The documents whose text came with the release, each with all its languages in one row."""
    for shard in sorted((copy / MULTILINGUAL).glob("*.parquet")):
        with shard.open("rb") as file:
            read = reader_for(file.peek(SNIFFED_BYTES), NO_COLUMNS)
            try:
                for found in read(file) if read else ():
                    row = found.fields if isinstance(found, Citation) else {}
                    is_dated = isinstance(row.get("captured_at"), datetime)
                    if is_dated and str(row.get("document")) in listed:
                        yield row
            except TableError as error:
                raise UsageError(f"{shard} {error}. Delete it, and call again.") from None


def listed_documents(folder: Path, release: Release) -> dict[str, Listed]:
    sources = {source.name for source in release.sources}
    documents: dict[str, Listed] = {}
    for split in release.splits:
        for line in read_list(folder, split):
            source, _, key = line.document.partition(":")
            if source not in sources or not key:
                raise UsageError(f"{folder}: {line.document!r} is from no source of the release.")
            if documents.setdefault(line.document, line) is not line:
                raise UsageError(f"{folder}: {line.document!r} is listed twice.")
    if not documents:
        raise UsageError(f"{folder} lists no documents.")
    return documents


def _local(path: Path, follow_links: bool) -> tuple[Path, list[Path]] | None:
    """The folder of a release's lists, and the shards of its open part."""
    if not path.exists():
        return None
    places = path, path / RELEASE_FOLDER, path / "dataset" / RELEASE_FOLDER
    folder = next((place for place in places if (place / RELEASE_FILE).is_file()), None)
    if folder is None:
        raise UsageError(
            f"{path} is not a release: it has no {RELEASE_FILE}. Give a `urls` folder or a Hub id. "
            "For a plain list of URLs, use: kpcorpus init DIR --urls FILE"
        )
    shards = () if folder == path else folder.with_name(MULTILINGUAL).glob("*")
    names = (f"{MULTILINGUAL}/{shard.name}" for shard in shards)
    return folder, _open_part(names, lambda name: _unlinked(folder.parent / name, follow_links))


def _download(name: str, folder: Path) -> tuple[Path, list[Path]]:
    """The same from the Hub. The text of a whole dataset is not fetched in vain."""
    repository = HubRepository.named(name, "dataset")
    if repository is None:
        raise UsageError(f"{name} is neither a folder nor a Hub id such as owner/name.")
    available = repository.files()

    def download(file: str) -> None:
        if f"{RELEASE_FOLDER}/{file}" not in available:
            raise UsageError(f"{name} holds no whole release: it lacks {RELEASE_FOLDER}/{file}.")
        shutil.copyfile(repository.download(f"{RELEASE_FOLDER}/{file}"), folder / file)

    _for_each_file(folder, download)
    return folder, _open_part(available if STATS_FILE in available else (), repository.download)


def _open_part(names: Iterable[str], fetch: Callable[[str], Path]) -> list[Path]:
    """The shards of a dataset that withholds some text. To rebuild any other is to check it."""
    if shards := sorted(filter(_OPEN_SHARD.fullmatch, names)):
        with suppress(FileNotFoundError, ValueError, AttributeError):
            if json.loads(fetch(STATS_FILE).read_bytes()).get("withheld"):
                return list(map(fetch, shards))
    return []


def _unlinked(path: Path, follow_links: bool) -> Path:
    if path.is_symlink() and not follow_links:
        raise UsageError(
            f"{path} is a link to another local file. If you trust the release, pass --allow-local."
        )
    return path


def _checked_files(folder: Path, follow_links: bool) -> list[str]:
    files = _for_each_file(folder, lambda file: _unlinked(folder / file, follow_links))
    listed_documents(folder, read_release(folder))
    return files


def _for_each_file(folder: Path, prepare: Callable[[str], object]) -> list[str]:
    """The settings come first, since they name the lists."""
    prepare(RELEASE_FILE)
    lists = [f"{split}.tsv" for split in read_release(folder).splits]
    for file in lists:
        prepare(file)
    return [RELEASE_FILE, *lists]
