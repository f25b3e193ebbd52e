"""Finding someone else's release, checking it, and keeping a copy."""

import filecmp
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from kpcorpus.dataset.release import RELEASE_FILE, Listed, Release, read_list, read_release
from kpcorpus.dataset.schema import RELEASE_FOLDER
from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_folder
from kpcorpus.hub import HubRepository

COPY_FOLDER = "release"


def copy_release(name: str | Path, corpus: Path, *, follow_links: bool) -> Path:
    """Put the release into the corpus folder, which must be new or hold the same one."""
    copy = corpus / COPY_FOLDER
    with TemporaryDirectory() as scratch:
        folder = _local_folder(Path(name)) or _download(str(name), Path(scratch))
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
    return copy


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


def _local_folder(path: Path) -> Path | None:
    if not path.exists():
        return None
    for folder in (path, path / RELEASE_FOLDER, path / "dataset" / RELEASE_FOLDER):
        if (folder / RELEASE_FILE).is_file():
            return folder
    raise UsageError(
        f"{path} is not a release: it has no {RELEASE_FILE}. Give a `urls` folder or a Hub id. "
        "For a plain list of URLs, use: kpcorpus init DIR --urls FILE"
    )


def _download(name: str, folder: Path) -> Path:
    """Only the release's own files, so that a repository's text is not fetched in vain."""
    repository = HubRepository.named(name, "dataset")
    if repository is None:
        raise UsageError(f"{name} is neither a folder nor a Hub id such as owner/name.")
    available = repository.files()

    def download(file: str) -> None:
        if f"{RELEASE_FOLDER}/{file}" not in available:
            raise UsageError(f"{name} holds no whole release: it lacks {RELEASE_FOLDER}/{file}.")
        shutil.copyfile(repository.download(f"{RELEASE_FOLDER}/{file}"), folder / file)

    _for_each_file(folder, download)
    return folder


def _checked_files(folder: Path, follow_links: bool) -> list[str]:
    def refuse_link(file: str) -> None:
        if (folder / file).is_symlink() and not follow_links:
            raise UsageError(
                f"{folder / file} is a link to another local file. "
                "If you trust the release, pass --allow-local."
            )

    files = _for_each_file(folder, refuse_link)
    listed_documents(folder, read_release(folder))
    return files


def _for_each_file(folder: Path, prepare: Callable[[str], None]) -> list[str]:
    """The settings come first, since they name the lists."""
    prepare(RELEASE_FILE)
    lists = [f"{split}.tsv" for split in read_release(folder).splits]
    for file in lists:
        prepare(file)
    return [RELEASE_FILE, *lists]
