"""Parse: each segment's captures become records, and an index of who each record says it is.

Only the index is cached. The records wait in the scratch folder for the later steps of this build.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from itertools import count
from operator import attrgetter
from pathlib import Path
from traceback import format_exception
from typing import Self

import msgspec
import pyarrow as pa

from kpcorpus.builders.cleaning.habits.learning import group_of, shows_habits
from kpcorpus.builders.parsers import parse
from kpcorpus.builders.parsers.opt_outs import Sites
from kpcorpus.builders.pipeline.cache import CacheFile, digest_of, how_it_is_read
from kpcorpus.builders.pipeline.workspace import Workspace, table_of
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import Credentials
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_file
from kpcorpus.records import Drop, Reason, Record, Revision
from kpcorpus.sessions import without_added_session, without_session
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recovery import recovered
from kpcorpus.store.segments import DamagedSegmentError, Segment, StoredCapture
from kpcorpus.store.site_files import SiteFiles, stored_site_files
from kpcorpus.store.upkeep import distrust
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.traces import shingle_sample, words_of

_log = get_logger(__name__)

INDEX = pa.schema(
    {
        "slot": pa.int64(),
        "position": pa.int64(),  # of the capture in its segment
        "ordinal": pa.int32(),  # of the record in its capture
        "source": pa.string(),
        "publisher": pa.string(),  # whose habits it follows; null if it follows none
        "locator": pa.string(),  # by which the ledger tracks it
        "place": pa.string(),  # what its source calls it: the locator, or an id within the file
        "key": pa.string(),  # its own handle, identifier or address
        "listed_key": pa.string(),  # the id that a URL list had for it when it was captured
        "crawl": pa.int32(),
        "captured_at": pa.timestamp("us", "UTC"),
        "version": pa.uint64(),  # of its place, and of all that it says
        "is_failure_of_capture": pa.bool_(),
        "url": pa.string(),
        "doi": pa.string(),
        "date": pa.string(),
        "split": pa.string(),
        "has_subjects": pa.bool_(),
        "revision": pa.string(),  # this and the next three are the fields of `Revision`
        "series": pa.string(),
        "is_sure": pa.bool_(),
        "is_deletion": pa.bool_(),
        "title": pa.uint64(),  # this and the next two are its trace
        "text": pa.uint64(),
        "sample": pa.list_(pa.uint64()),
    }
)
_OF_LATER_STEPS = ("ignore_keyphrases", "ignore_patterns", "habits", "min_keyphrases",
                   "max_keyphrases")  # fmt: skip
_PARAMETERS = re.compile(r"[?;].*|/\(S\(\w+\)\)")
_FIELDS = [field.name for field in fields(Record)]
_values_of = attrgetter(*_FIELDS)
_NO_REVISION = Revision("", "")

Place = tuple[int, int]  # a record's `position` and `ordinal`


@dataclass(frozen=True)
class Store:
    """What the ledger says at one moment, beside the tables `entries` and `withdrawals`."""

    segments: list[Segment]
    sources: dict[str, Source]  # also those that have left the settings, as they were crawled
    sites: dict[str, Sites]  # by source, the files in which its sites opt out


class Parsed(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One record of a capture, or why it gave none."""

    source: str
    url: str | None
    record: Record | None = None
    drop: Drop | None = None
    traceback: str | None = None  # of an `internal_error`

    def failed(self, step: str, error: Exception) -> "Parsed":
        """Drop this record for an error. One that is the machine's fault stops the build."""
        is_system_error = isinstance(error, OSError) and error.errno is not None
        if is_system_error or isinstance(error, KpcorpusError | ImportError | MemoryError):
            raise error
        # The error's own message may hold a local path, so only the log gets it.
        drop = Drop(Reason.INTERNAL_ERROR, f"{type(error).__name__} in {step}")
        traceback = "".join(format_exception(error)).encode(errors="backslashreplace").decode()
        return Parsed(self.source, self.url, self.record, drop, traceback)


_WAITING = msgspec.msgpack.Decoder(list[tuple[Place, msgspec.Raw]])
_PARSED = msgspec.msgpack.Decoder(Parsed)


@dataclass(frozen=True)
class ParsedSegment:
    raw: Segment
    recipe: Recipe
    sources: dict[str, Source]  # by name
    index: CacheFile
    waiting: Path  # its records, if this build has parsed it

    @classmethod
    def of(cls, corpus: Corpus, raw: Segment, sources: dict[str, Source], scratch: Path) -> Self:
        recipe = corpus.settings.steps
        index = CacheFile.of(corpus, "parsed", raw.id, raw.sha256, recipe.name)
        raw = replace(raw, folder=raw.folder.resolve())
        return cls(raw, recipe, sources, index, scratch / f"{index.path.stem}.records")

    @property
    def first_slot(self) -> int:
        return self.raw.id << 32

    def records(
        self, credentials: Credentials, places: Collection[Place] | None = None
    ) -> list[Parsed]:
        """Give all records, or those at `places`, without the credentials that pages quote."""
        if self.waiting.exists():
            with pa.input_stream(self.waiting, "lz4") as file:
                waiting = _WAITING.decode(file.read())
            found = [_PARSED.decode(raw) for at, raw in waiting if not places or at in places]
        else:
            positions = sorted({position for position, _ in places or ()})
            captures = self.raw.captures_at(positions) if places else self.raw.captures()
            found = [
                parsed
                for stored in captures
                for ordinal, (_, parsed) in enumerate(self.read(stored))
                if not places or (stored.position, ordinal) in places
            ]
        if not credentials:
            return found
        return [Parsed(*credentials.removed_within(msgspec.structs.astuple(one))) for one in found]

    def read(self, stored: StoredCapture) -> Iterator[tuple[str, Parsed]]:
        """Parse a capture, and give each record after its locator."""
        capture, source, recipe = stored.capture, self.sources.get(stored.source), self.recipe
        found = parse(capture, recipe.genre, source, frozen=recipe.follows_paper) if source else ()
        for locator, each in found:
            # The address of a reply that holds records is not the address of any of them.
            url = None if capture.harvested or locator != capture.locator else capture.url
            if isinstance(each, Exception):
                yield locator, Parsed(stored.source, url).failed("parsing", each)
            elif isinstance(each, Drop):
                yield locator, Parsed(stored.source, url, drop=each)
            else:
                yield locator, Parsed(stored.source, url or each.url, each)


def read_store(work: Workspace, *, writing: bool) -> Store:
    """Fill `entries` and `withdrawals`. `writing` upgrades an old ledger, and needs the lock."""
    with open_ledger(work.corpus.raw, writing=writing) as found, recovered(found) as ledger:
        ledger.database.execute("BEGIN")  # one view of it, since `inspect` holds no lock
        columns = ", ".join(work.database.table("entries").columns)
        work.insert("entries", ledger.database.execute(f"SELECT {columns} FROM entries"))
        names = work.database.table("withdrawals").columns
        work.insert(
            "withdrawals", ([getattr(w, n) for n in names] for w in ledger.withdrawals.lines)
        )
        sources = {source.name: source for source in work.settings.sources}
        sites = {name: _opt_outs(stored_site_files(ledger, name)) for name in sources}
        for (name,) in work.query(
            "SELECT DISTINCT source FROM entries ANTI JOIN sources USING (source)"
        ):
            sources[name] = ledger.source_as_crawled(name)
        return Store([segment for segment in ledger.segments() if segment.length], sources, sites)


def _opt_outs(sites: Sites) -> Sites:
    """Leave out when the sites' files were read, which would change the cache's digests daily."""
    found = {site: SiteFiles(files.robots, files.reservations) for site, files in sites.items()}
    return {site: files for site, files in found.items() if files != SiteFiles()}


def parse_segments(work: Workspace, store: Store) -> dict[int, ParsedSegment]:
    """Index each segment that the cache lacks, and make the view `parsed` of all the indexes."""
    stored, sources = store.segments, store.sources
    settings = {name: _settings_digest(source) for name, source in sources.items()}
    segments = [ParsedSegment.of(work.corpus, raw, sources, work.scratch) for raw in stored]
    # An index notes the sources that it met, and holds for as long as they are read the same way.
    noted = {segment.raw.id: segment.index.notes() for segment in segments}
    pending = [
        segment
        for segment in sorted(segments, key=lambda one: -one.raw.length)  # so workers end together
        if (notes := noted[segment.raw.id]) is None
        or any(settings.get(name, "") != digest for name, digest in notes.items())
    ]
    _log.info("Parsing %d of %d segments. The rest are cached.", len(pending), len(segments))
    with _noting_damage(work, stored):
        for raw in stored:
            if not raw.looks_untouched():
                raw.require_intact()
        found = work.workers.run("Reading segments", parse_segment, pending)
    noted |= {segment.raw.id: notes for segment, notes in zip(pending, found, strict=True)}
    work.view_files("parsed", INDEX, (segment.index.path for segment in segments))
    return {
        one.raw.id: replace(
            one, sources={n: sources[n] for n in noted[one.raw.id] or () if n in sources}
        )
        for one in segments
    }


@contextmanager
def _noting_damage(work: Workspace, segments: list[Segment]) -> Iterator[None]:
    """After a sign of damage, have the next crawl verify every segment."""
    try:
        yield
    except DamagedSegmentError:
        with open_ledger(work.corpus.raw) as ledger:
            current = {segment.id for segment in ledger.segments() if segment.length}
            if all(segment.id in current for segment in segments):  # else `compact` moved them
                for segment in segments:
                    distrust(ledger, segment)
        raise


def _settings_digest(source: Source | None) -> str:
    return digest_of(how_it_is_read(source, *_OF_LATER_STEPS)) if source else ""


def parse_segment(segment: ParsedSegment) -> dict[str, str]:
    """Write a segment's index, and give a digest of the settings of each source in it."""
    segment.index.require_same_setup()
    # A stage at a time, which keeps its code and tables in the processor's caches.
    captures = list(segment.raw.captures())
    found = [
        (stored, ordinal, locator, parsed)
        for stored in captures
        for ordinal, (locator, parsed) in enumerate(segment.read(stored))
    ]
    records = [((stored.position, ordinal), parsed) for stored, ordinal, _, parsed in found]
    with (
        replacing_file(segment.waiting, durable=False) as draft,
        pa.output_stream(draft, "lz4") as file,
    ):
        file.write(msgspec.msgpack.encode(records))
    texts = [_words(parsed.record) if parsed.record else "" for *_, parsed in found]
    samples = list(map(shingle_sample, texts))
    numbered = [
        (slot, *_index_line(segment, *each, words), sample)
        for slot, each, words, sample in zip(count(segment.first_slot), found, texts, samples)
    ]
    names = sorted({stored.source for stored in captures})
    notes = {name: _settings_digest(segment.sources.get(name)) for name in names}
    segment.index.write(table_of(numbered, INDEX), notes)
    return notes


def _words(record: Record) -> str:
    return words_of(text.value for text in record.descriptions if text.role != "note")


def _index_line(
    segment: ParsedSegment,
    stored: StoredCapture,
    ordinal: int,
    own_locator: str,
    parsed: Parsed,
    words: str,
) -> tuple[object, ...]:
    """Give a record's columns of `INDEX`, but for the first and the last."""
    capture, url = stored.capture, parsed.url
    recipe, source = segment.recipe, segment.sources.get(stored.source)
    record = parsed.record or _known_of(parsed.drop)
    revision = record.revision or _NO_REVISION
    locator = own_locator if capture.harvested else capture.locator
    place = revision.of or own_locator
    key = record.handle or record.identifier or record.url or own_locator
    if not recipe.follows_paper:
        # A page may name itself with the session that it was served in.
        key = without_session(without_added_session(key, url) if url else key)
        url = url and without_session(url)
    title = words_of(text.value for text in record.titles[:1])
    return (
        *(stored.position, ordinal, stored.source),
        group_of(record, recipe, source) if words and shows_habits(record) else None,
        *(locator, place, key, stored.stamp.key, stored.stamp.crawl, capture.captured_at),
        _version((stored.source, locator, place, recipe.follows_paper), record, url)
        if words
        else None,
        parsed.traceback is not None and own_locator == capture.locator,
        *(url, record.doi, record.date, record.split, bool(record.subjects)),
        *(revision.order if record.revision else None, revision.series),
        *(revision.is_sure, revision.is_deletion),
        fingerprint(title) if title else None,
        fingerprint(words) if words else None,
    )


def _known_of(drop: Drop | None) -> Record:
    return Record(identifier=drop.identifier, revision=drop.revision) if drop else Record()


def _version(place: tuple[object, ...], record: Record, url: str | None) -> int:
    """Hash a record, without the parameters of addresses, which can change with each visit."""
    # A dict is encoded as the record would be, and is quicker to make than an edited copy.
    steady = dict(zip(_FIELDS, _values_of(record), strict=True))
    steady.update(url=_PARAMETERS.sub("", record.url or ""), revision=None)
    return fingerprint(msgspec.msgpack.encode((place, steady, _PARAMETERS.sub("", url or ""))))
