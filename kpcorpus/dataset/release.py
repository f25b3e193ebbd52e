"""The URL-only release in `dataset/urls/`: a list for each split, and how to build from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import Field, PositiveInt, StringConstraints

from kpcorpus import __version__
from kpcorpus.config.habits import Habit
from kpcorpus.config.settings import ReleasedBuild, Settings
from kpcorpus.config.sources import NO_COLUMNS, Columns, SourceName, SplitName, WebAddress
from kpcorpus.config.validation import Table, read_toml
from kpcorpus.dataset.corrections import Correction
from kpcorpus.errors import UsageError

RELEASE_FILE = "release.toml"
REFUSED: Final = "refused"  # in place of a habit, where the settings say that a trait is none

Fingerprints = tuple[Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")], ...]
# By publisher, or under "" for a source as a whole.
ReleasedHabits = dict[str, dict[Habit | Literal["refused"], Fingerprints]]


class ReleasedSource(Table):
    """A source's public settings. None of them can hold a local path."""

    name: SourceName
    kind: str  # perhaps of a package that is not installed here
    url: WebAddress | None = None  # an OAI-PMH endpoint
    format: str | None = None
    landing_pages: bool | None = None
    archive: WebAddress | None = None
    exported: bool = False  # its records are from a database or a table, and on no page
    columns: Columns = NO_COLUMNS
    separator: str | None = None
    ignore_patterns: tuple[str, ...] = ()
    min_keyphrases: PositiveInt | None = None
    max_keyphrases: PositiveInt | None = None
    # Fingerprints, so that a release holds no keyphrase.
    site_labels: Fingerprints = ()
    habits: ReleasedHabits | None = None  # version 0.1.0 gave none


class Release(Table):
    kpcorpus: str  # the version that built it
    recipe: str
    splits: tuple[SplitName, ...]
    license: str | None = None
    build: ReleasedBuild = ReleasedBuild()
    sources: tuple[ReleasedSource, ...] = Field(alias="source")
    leaked_rows: dict[str, tuple[str, ...]] = Field(default={})  # languages, by document
    corrections: tuple[Correction, ...] = ()

    def as_built(self, settings: Settings) -> Settings:
        """Combine today's settings with the recipe and the limits that made this release."""
        keys = {"min_keyphrases", "max_keyphrases"}
        limits = {source.name: source.model_dump(include=keys) for source in self.sources}
        released = {
            "recipe": self.recipe,
            "build": settings.build.model_copy(update=dict(self.build)),
            "sources": tuple(
                one.model_copy(update=limits.get(one.name)) for one in settings.sources
            ),
        }
        return settings.model_copy(update=released)


@dataclass(frozen=True, slots=True)
class Listed:
    """One line of `<split>.tsv`."""

    document: str
    url: str  # empty if the document has no public address
    locator: str
    captured_at: str  # 2019-07-01T00:00:00Z
    sha256: str  # of the document's built text and keyphrases

    @property
    def source(self) -> str:
        return self.document.partition(":")[0]

    @property
    def key(self) -> str:
        return self.document.partition(":")[2]


LIST_COLUMNS = tuple(field.name for field in fields(Listed))


def list_line(*cells: str) -> str:
    escaped = (
        cell.replace("\t", "%09").replace("\n", "%0A").replace("\r", "%0D") for cell in cells
    )
    return "\t".join(escaped) + "\n"


def read_release(folder: Path) -> Release:
    if not (folder / RELEASE_FILE).is_file():
        raise UsageError(f"{folder} is not a release: it has no {RELEASE_FILE}.")
    try:
        return read_toml(folder / RELEASE_FILE, Release)
    except UsageError as error:
        if (version := built_with(folder)) in (None, __version__):
            raise
        raise UsageError(
            f"{error} It was made by kpcorpus {version}, and this is {__version__}."
        ) from None


def built_with(folder: Path) -> str | None:
    """Find the version of kpcorpus that made a release, even one that this one cannot read."""
    path = folder / RELEASE_FILE
    content = path.read_bytes() if path.is_file() else b""
    found = re.search(rb'(?m)^kpcorpus = "([\w.+]{1,20})"', content)
    return found[1].decode() if found else None


def read_list(folder: Path, split: str) -> Iterator[Listed]:
    path = folder / f"{split}.tsv"
    if not path.is_file():
        raise UsageError(f"The release is incomplete: {path} is missing.")
    try:
        with path.open(encoding="utf-8-sig") as lines:
            if tuple(next(lines, "").rstrip("\n").split("\t")) != LIST_COLUMNS:
                names = ", ".join(LIST_COLUMNS)
                raise UsageError(f"{path} must start with the tab-separated columns {names}.")
            for number, line in enumerate(lines, start=2):
                if line.isspace():
                    continue
                cells = line.rstrip("\n").split("\t")
                if len(cells) != (count := len(LIST_COLUMNS)):
                    raise UsageError(f"{path}, line {number}: expected {count} columns.")
                yield Listed(*cells)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8, as it was released. Get a new copy.") from None
