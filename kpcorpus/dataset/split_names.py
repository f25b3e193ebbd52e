"""The split that a file is named after, as in `KPTimes.valid.jsonl` or a shard's name."""

import re
from collections.abc import Container
from pathlib import PurePosixPath

SHARD = re.compile(r"(\w+)-\d{5}-of-(\d{5})\b")
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|val|dev|test)(?:ing|idation|id)?(?![a-z])")
_OUR_NAMES = {"val": "validation", "dev": "validation"}


def split_in(name: str) -> str | None:
    """`train`, `validation` or `test`, if the name has a word for one of them."""
    word = _SPLIT_WORD.search(name.lower())
    return _OUR_NAMES.get(word[1], word[1]) if word else None


def further_test_set(path: PurePosixPath, names: Container[str]) -> str | None:
    """The name of a second test set as `export` writes it: test_jptimes.jsonl beside test.jsonl."""
    stem, _, ending = path.name.partition(".")
    is_further = stem.startswith("test_") and path.with_name(f"test.{ending}").as_posix() in names
    return stem if is_further else None


def split_of_shard(name: str) -> str | None:
    shard = SHARD.match(name)
    return _OUR_NAMES.get(shard[1], shard[1]) if shard else None
