"""Storing what a rebuild has at hand: the release's own text, and the user's files.

Each file is read once, and each record goes to the source whose document it is.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from kpcorpus.builders.parsers import parse
from kpcorpus.config.sources import NO_COLUMNS, Columns, FilesSource
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.files.containers import saved_files
from kpcorpus.crawlers.files.pairs import paired
from kpcorpus.crawlers.files.streams import READ_ERRORS, Export
from kpcorpus.dataset.release import Listed
from kpcorpus.dataset.schema import MULTILINGUAL
from kpcorpus.errors import UsageError
from kpcorpus.exports import SNIFFED_BYTES, batches, reader_for
from kpcorpus.exports.citations import Citation
from kpcorpus.exports.identity import DELETION, key_of
from kpcorpus.progress import Progress
from kpcorpus.records import Capture, Drop, Record
from kpcorpus.store.appender import Appender
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recorder import Recorder
from kpcorpus.store.upkeep import repair
from kpcorpus.tables import TableError

_BATCH_RECORDS = 250
_MAX_PROBLEMS = 10
_COLLISION_SUFFIX = re.compile(r"~[0-9a-f]{8}$| \(\d+\)$")  # added where two records share a key
_HOST = re.compile(r"//(?:www\.)?([^/:?#]+)")


def published_rows(copy: Path, listed: Container[str]) -> Iterator[dict[str, Any]]:
    """Read the documents whose text came with the release, each with all languages in one row."""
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


def store_published(corpus: Corpus, rows: Iterable[dict[str, Any]]) -> None:
    """Store documents of the release itself, each under its own source, key and time."""
    with _recording(corpus) as recorders:
        runs = groupby(rows, lambda row: (row["document"].partition(":")[0], row["captured_at"]))
        for (source, time), run in runs:
            batch = _Batch(recorders[source], batches.FROM_RELEASE, time)
            for row in run:
                key = row["document"].partition(":")[2]
                batch.add(key, Citation("table", "row 1", row | {"document": key}))
            batch.flush()


def store_files(
    corpus: Corpus, root: Path, wanted: Collection[Listed], progress: Progress
) -> list[str]:
    """Store the records under `root` that are `wanted`, and name the files that are damaged.

    A source that gets any record gives up those of earlier calls. The others keep theirs.
    """
    saved = list(saved_files(root, corpus))
    names = {line.source for line in wanted}
    sources = {
        source.name: source
        for source in corpus.settings.sources
        if isinstance(source, FilesSource) and source.name in names
    }
    columns = {role: name for one in sources.values() for role, name in one.columns.named.items()}
    index = _Index(wanted, {PurePosixPath(file.locator).name for file in saved})
    with _recording(corpus) as recorders:
        sorter = _Sorter(corpus, sources, index, recorders)
        named, numbers = Columns(**columns), {file: done for done, file in enumerate(saved, 1)}
        contents = ((file, found) for file in saved for found in file.read(named))
        for file, found in paired(contents, named):
            if isinstance(found, Capture):
                sorter.keep_capture(found)
            elif isinstance(found, Export):
                sorter.keep_export(found)
            else:
                sorter.problems.append(f"{found.locator}: {found.error}")
            progress.update("Reading files", numbers[file], len(saved))
        for recorder in recorders.values():
            if recorder.outcomes.total():
                recorder.delete_unlisted_under("")
    return sorter.problems[:_MAX_PROBLEMS]


class _Index:
    """The wanted documents, by what their records may call them."""

    def __init__(self, wanted: Iterable[Listed], file_names: Collection[str]) -> None:
        self._file_names = file_names
        self._by_key: dict[str, list[Listed]] = defaultdict(list)
        self._by_url: dict[str, list[Listed]] = defaultdict(list)
        for line in wanted:
            self._by_key[_COLLISION_SUFFIX.sub("", line.key)].append(line)
            if line.url:
                self._by_url[line.url].append(line)

    def of_page(self, keys: Iterable[str | None], url: str | None) -> list[Listed]:
        """Find a page's documents. Hosts must agree: many repositories have handle 123456789/1."""
        named = (line for key in filter(None, keys) for line in self._named(key))
        at_home = [one for one in named if not (url and one.url) or _host(url) == _host(one.url)]
        return at_home or self._by_url.get(url or "", [])

    def of_row(self, key: str, file: str) -> list[Listed]:
        """Find a row's documents. Any table has a row 17, so a file of the listed name wins."""

        def fits(line: Listed) -> bool:
            own = PurePosixPath(line.locator.rpartition(f"/{key}")[0]).name
            return ":" in key or own == PurePosixPath(file).name or own not in self._file_names

        return list(filter(fits, self._named(key)))

    def _named(self, key: str) -> list[Listed]:
        return self._by_key.get(_COLLISION_SUFFIX.sub("", key), [])


@dataclass
class _Sorter:
    """Gives each record of the user's files to the sources that list it."""

    corpus: Corpus
    sources: Mapping[str, FilesSource]
    index: _Index
    recorders: Mapping[str, Recorder]
    problems: list[str] = field(default_factory=list)
    ranks: dict[str, tuple[bool, datetime]] = field(default_factory=dict)  # of URLs' captures

    def keep_capture(self, capture: Capture) -> None:
        if capture.url:  # a WARC may have it several times
            rank = capture.status == 200, capture.captured_at
            if rank < self.ranks.get(capture.locator, rank):
                return
            self.ranks[capture.locator] = rank
        locators = {}
        for line in self._documents_in(capture):
            is_named_by_file = not capture.url and line.key.startswith(line.locator)
            if is_named_by_file or line.source not in locators:
                locators[line.source] = line.locator if is_named_by_file else capture.locator
        for source, locator in locators.items():
            self.recorders[source].keep(replace(capture, locator=locator))

    def _documents_in(self, capture: Capture) -> Iterator[Listed]:
        recipe = self.corpus.settings.steps
        for locator, found in parse(capture, recipe.genre, frozen=recipe.follows_paper):
            keys: list[str | None] = [*_tails(locator)]
            url = capture.url
            if isinstance(found, Record | Drop):
                keys += found.identifier, found.revision.of if found.revision else None
            if isinstance(found, Record):
                keys += found.handle, found.url
                url = url if url and locator == capture.locator else found.url
            yield from self.index.of_page(keys, url)

    def keep_export(self, export: Export) -> None:
        by_columns = defaultdict(set)
        for source in self.sources.values():
            by_columns[source.columns].add(source.name)
        open_batches = {
            name: _Batch(self.recorders[name], export.locator, export.modified)
            for name in self.sources
        }
        try:
            for citation in export.citations:
                if not isinstance(citation, Citation):
                    self.problems.append(f"{export.locator}, {citation}")
                    continue
                for columns, names in by_columns.items():
                    key = key_of(citation, columns)
                    lines = self.index.of_row(key.removeprefix(DELETION), export.locator)
                    for name in names & {line.source for line in lines}:
                        open_batches[name].add(key, citation)
        except (TableError, UnicodeError, *READ_ERRORS) as error:
            self.problems.append(f"{export.locator} cannot be read to its end: {error}")
        for batch in open_batches.values():
            batch.flush()


@dataclass
class _Batch:
    """The records of one file that one source is about to store."""

    recorder: Recorder
    file: str
    modified: datetime
    members: list[batches.Member] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)

    def add(self, key: str, citation: Citation) -> None:
        locator = f"{self.file}/{key}" + f" ({citation.place})" * (key in self.keys)
        self.keys.add(key)
        self.members.append(batches.Member(locator, batches.digest_of(citation), citation))
        if len(self.members) == _BATCH_RECORDS:
            self.flush()

    def flush(self) -> None:
        body = batches.batch_of(map(batches.line_of, self.members))
        digests = {member.locator: member.digest for member in self.members}
        self.recorder.keep_records(Capture(self.file, body, self.modified, harvested=True), digests)
        self.members = []


@contextmanager
def _recording(corpus: Corpus) -> Iterator[dict[str, Recorder]]:
    with corpus.lock("rebuild"), open_ledger(corpus.raw, create=True) as ledger:
        repair(ledger)
        with Appender(ledger) as appender:
            crawl, recorders = ledger.next_crawl(), {}
            for source in corpus.settings.sources:
                ledger.remember_source(source)
                recorders[source.name] = Recorder(appender, source.name, crawl)
                recorders[source.name].start()
            yield recorders
            for recorder in recorders.values():
                recorder.finish(None)


def _tails(locator: str) -> Iterator[str]:
    """List a path's endings. A path names a page with no address, but may start higher up."""
    parts = locator.split("/")
    return ("/".join(parts[start:]) for start in range(1 if "://" in locator else len(parts)))


def _host(url: str) -> str | None:
    found = _HOST.search(url.lower())
    return found[1] if found else None
