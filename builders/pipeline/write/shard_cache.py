"""What is kept of each shard, so that the next build can take its files over unchanged.

The Parquet files are not copied into the cache: they are linked from the dataset that has them.
"""

import hashlib
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kpcorpus.builders.pipeline.write.rows import DocumentTally
from kpcorpus.corpus import Corpus


@dataclass
class ShardContents:
    documents: DocumentTally = field(default_factory=DocumentTally)
    configs: dict[str, Counter[str]] = field(default_factory=dict)  # those with rows here
    checksums: dict[str, str] = field(default_factory=dict)  # of its files, by their first names


_CONTENTS = TypeAdapter(ShardContents)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ShardCache:
    def __init__(self, corpus: Corpus) -> None:
        self._folder = corpus.cache / "shards"
        self._folder.mkdir(exist_ok=True)
        held = [*corpus.dataset.glob("*/*.parquet"), *self._folder.glob("*.tsv")]
        self._files = {checksum(path): path for path in held}

    def restore(self, digest: str, folder: Path) -> ShardContents | None:
        """Put the files of the shard with this digest into `folder`, if all are still there."""
        try:
            contents = _CONTENTS.validate_json((self._folder / f"{digest}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        if not self._files.keys() >= set(contents.checksums.values()):
            return None
        for name, own in contents.checksums.items():
            _link(self._files[own], folder / name)
        return contents

    def replace_all(self, shards: dict[str, tuple[ShardContents, Path]]) -> None:
        """Keep these alone: by digest, each one's contents and URL list."""
        shutil.rmtree(self._folder)
        self._folder.mkdir()
        for digest, (contents, url_list) in shards.items():
            _link(url_list, self._folder / f"{digest}.tsv")
            (self._folder / f"{digest}.json").write_bytes(_CONTENTS.dump_json(contents))


def _link(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has hard links
        shutil.copy2(source, target)
