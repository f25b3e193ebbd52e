"""What every kind of DATA is read into."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import msgspec


@dataclass(frozen=True, slots=True)
class Example:
    """A row of a dataset. `variants` and `keyphrase_languages` run parallel to `keyphrases`."""

    id: str
    title: str  # empty if there is none
    abstract: str
    keyphrases: tuple[str, ...]
    variants: tuple[tuple[str, ...], ...]  # each keyphrase's surface forms, itself first
    language: str
    keyphrase_languages: tuple[str, ...]
    language_assumed: bool = False  # neither the row nor the caller stated it
    document: str | None = None
    url: str | None = None
    source: str | None = None
    date: str | None = None
    authors: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    headline: str | None = None
    rights: str | None = None
    captured_at: datetime | None = None
    prmu: tuple[str, ...] = field(default=(), compare=False)  # where DATA has the column

    @property
    def languages(self) -> tuple[str, ...]:
        """Those of its keyphrases, of which a joined row has several, or else its own."""
        return tuple(dict.fromkeys(self.keyphrase_languages)) or (self.language,)


@dataclass(frozen=True)
class Data:
    """The examples of one file, or of one config and split."""

    name: str  # DATA as it was given
    config: str | None  # None for a file, and where DATA has no configs
    split: str | None  # None for a file
    examples: tuple[Example, ...]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.examples)


def fingerprint(examples: Iterable[Example]) -> str:
    """A digest of all that a model or a score depends on, whatever format it was read from."""
    digest = hashlib.sha256()
    for example in examples:
        texts = example.id, example.title, example.abstract, example.variants
        digest.update(msgspec.json.encode((*texts, example.language, example.keyphrase_languages)))
    return digest.hexdigest()[:12]
