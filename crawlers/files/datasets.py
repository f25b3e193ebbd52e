"""Existing datasets among saved files: the split of each file, and which files of ours to read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

import msgspec

from kpcorpus.config.sources import FilesSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.files.containers import SavedFile, is_archive, saved_files
from kpcorpus.crawlers.files.streams import READ_ERRORS, Export, Found, PairedFile
from kpcorpus.dataset.schema import (
    CARD_FILE,
    CROISSANT_FILE,
    MULTILINGUAL,
    RELEASE_FOLDER,
    STATS_FILE,
    further_test_set,
    split_in,
    split_of_shard,
)
from kpcorpus.exports.citations import Citation, Citations
from kpcorpus.exports.layouts import DATABASE_OF_SOURCE, SPLIT_OF_FILE
from kpcorpus.records import Capture
from kpcorpus.tables import TableError

_SPLIT_NAME = re.compile(r"[a-z][a-z0-9_]*")


class _SourceStats(msgspec.Struct):
    databases: dict[str, int] = {}


class _Stats(msgspec.Struct):
    """The part of stats.json by which a kpcorpus dataset of any format is known."""

    format_version: int
    configs: dict[str, object]
    sources: dict[str, _SourceStats] = {}
    withheld: dict[str, int] = {}


@dataclass
class _Listing:
    """The exports and kpcorpus datasets in a folder or an archive, by locator."""

    names: set[str] = field(default_factory=set)
    stats: dict[PurePosixPath, _Stats] = field(default_factory=dict)  # by the dataset's folder

    def add(self, found: Found) -> None:
        path = PurePosixPath(found.locator)
        if path.name == STATS_FILE and (stats := _stats_in(found)):
            self.stats[path.parent] = stats
        elif isinstance(found, Export):
            self.names.add(found.locator)
        elif isinstance(found, PairedFile):
            self.names.add(found.side.dataset)

    @cached_property
    def datasets(self) -> dict[PurePosixPath, _Stats]:
        """Give the kpcorpus datasets that have the config in which each document is whole."""
        folders = {PurePosixPath(name).parent for name in self.names} if self.stats else ()
        return {path: one for path, one in self.stats.items() if path / MULTILINGUAL in folders}

    @cached_property
    def names_a_split(self) -> bool:
        return any(map(split_in, self.names))


@dataclass
class Datasets:
    """The datasets among a source's files, which give each file its split and its database."""

    source: FilesSource
    saved: list[SavedFile]
    context: CrawlContext
    _archives: dict[str, _Listing] = field(default_factory=dict)

    def is_repeat(self, file: SavedFile, found: Found) -> bool:
        """True for a file of a kpcorpus dataset that only repeats or describes its documents."""
        if file.locator != found.locator and not isinstance(found, Export):
            return False  # which spares an archive of pages a second reading
        for folder, stats in self._listing(file, found.locator).datasets.items():
            parts = (*stats.configs, RELEASE_FOLDER, STATS_FILE, CARD_FILE, CROISSANT_FILE)
            path = PurePosixPath(found.locator)
            if any(path.is_relative_to(folder / part) for part in parts if part != MULTILINGUAL):
                return True
        return False

    def labelled(self, file: SavedFile, export: Export) -> Export:
        """Add the file's split and its dataset's database to each of an export's records."""
        listing, path = self._listing(file, export.locator), PurePosixPath(export.locator)
        databases = {}
        if path.parent.name == MULTILINGUAL and (stats := listing.datasets.get(path.parent.parent)):
            split = split_of_shard(path.name)
            if withheld := sum(stats.withheld.values()):
                self.context.note(
                    f"{withheld:,} of this dataset's documents are in its URL lists alone. "
                    "To have them too, read the result of: kpcorpus rebuild"
                )
                stats.withheld = {}  # once is enough
            databases = {name: own.databases for name, own in stats.sources.items()}
        elif (split := self._split_in_path(self.source, listing, path)) and self._has_other_splits:
            further = (further_test_set(path, listing.names) or "").lower()
            split = further if _SPLIT_NAME.fullmatch(further) else split
        else:
            if split and not self.source.split:
                self.context.note(
                    f"No file is named after another split than {export.locator} is, so its "
                    f'records are split anew. To keep them together, set split = "{split}".'
                )
            return export
        return replace(export, citations=_labelled(export.citations, split, databases))

    def _listing(self, file: SavedFile, locator: str) -> _Listing:
        """List a file's neighbours. An archive is read ahead only if a member names a split."""
        if file.locator == locator:
            return self._on_disk
        if not split_in(f"{self._root_name(self.source)}/{locator}"):
            return _Listing()
        if file.path not in self._archives:
            self._archives[file.path] = _listing_of([file], self.source)
        return self._archives[file.path]

    @cached_property
    def _on_disk(self) -> _Listing:
        stats = [file for file in self.saved if file.locator.endswith(STATS_FILE)]
        listing = _listing_of(stats, self.source)
        listing.names.update(file.locator for file in self.saved)
        return listing

    @cached_property
    def _has_other_splits(self) -> bool:
        """True if files name two splits or more. A lone `test.csv` may be chance."""
        splits = set()
        for split in chain.from_iterable(map(self._splits_of, self._files_sources())):
            splits.add(split)
            if len(splits) > 1:
                return True
        return False

    def _files_sources(self) -> list[FilesSource]:
        sources = self.context.corpus.settings.sources
        others = (one for one in sources if isinstance(one, FilesSource) and one is not self.source)
        return [self.source, *others]

    def _splits_of(self, source: FilesSource) -> Iterator[str]:
        corpus, is_named = self.context.corpus, split_in(self._root_name(source))
        saved = saved_files(corpus.resolve(source.path), corpus)
        telling = [
            one for one in saved if is_named or split_in(one.locator) or is_archive(one.locator)
        ]
        listing = _listing_of(telling, source)
        paths = map(PurePosixPath, listing.names)
        return filter(None, (self._split_in_path(source, listing, path) for path in paths))

    def _split_in_path(
        self, source: FilesSource, listing: _Listing, path: PurePosixPath
    ) -> str | None:
        """Find the innermost split in a path. The source's folder counts if no file has one."""
        own = next(filter(None, map(split_in, reversed(path.parts))), None)
        return own or (None if listing.names_a_split else split_in(self._root_name(source)))

    @staticmethod
    def _root_name(source: FilesSource) -> str:
        return PurePosixPath(source.path.replace("\\", "/")).name


def _listing_of(files: list[SavedFile], source: FilesSource) -> _Listing:
    listing = _Listing()
    for file in files:
        for found in file.read(source.columns):
            listing.add(found)
    return listing


def _stats_in(found: Found) -> _Stats | None:
    """Read a file as stats.json, also a long one, which passes for a table of one row."""
    with suppress(msgspec.DecodeError, TableError, UnicodeError, *READ_ERRORS):
        if isinstance(found, Capture):
            return msgspec.json.decode(found.body, type=_Stats)
        if isinstance(found, Export) and isinstance(row := next(found.citations, None), Citation):
            return msgspec.convert(row.fields, _Stats)
    return None


def _labelled(
    citations: Citations, split: str | None, databases: Mapping[str, Mapping[str, int]]
) -> Citations:
    """Add the split and database to each citation. Format 2 names databases only by source."""
    for found in citations:
        if isinstance(found, Citation):
            labels = {SPLIT_OF_FILE: [split]} if split else {}
            counts = databases.get(str(found.fields.get("source")))
            if counts and "database" not in found.fields:
                labels[DATABASE_OF_SOURCE] = [max(counts, key=counts.__getitem__)]
            yield msgspec.structs.replace(found, fields=labels | found.fields)
        else:
            yield found
