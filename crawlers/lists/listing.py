"""The pages that a source has today."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol


class Urls(Protocol):
    def __iter__(self) -> Iterator[str]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Listing:
    """Each mapping is by URL, and may leave any out."""

    urls: Urls  # the locators, each once
    keys: Mapping[str, str | None] = field(default_factory=dict)  # the ids of a URL list
    versions: Mapping[str, str] = field(default_factory=dict)  # a new one means fetch it again
    found_at: Mapping[str, str] = field(default_factory=dict)  # the sitemap that names it
    complete: bool = True  # only then are the pages that it does not name deleted
