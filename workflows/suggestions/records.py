"""The records that get suggestions, read and cleaned again from a corpus's raw store."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from kpcorpus.builders import build
from kpcorpus.builders.cleaning.documents import Cleaned, Row
from kpcorpus.builders.pipeline import Plan, with_plan
from kpcorpus.builders.pipeline.checks import NoRowsError
from kpcorpus.builders.pipeline.parse import Parsed, ParsedSegment, Place
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.sources import FilesSource
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.errors import UsageError
from kpcorpus.exports import batches
from kpcorpus.opt_outs import refusals
from kpcorpus.progress import Progress
from kpcorpus.records import Reason, Record
from kpcorpus.store.suggested import is_suggestion, phrase_fingerprint
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.traces import words_of
from kpcorpus.workflows.init import init

_EMPTY_FIELD = "kpcorpus keyphrases"
_LOCATE = """
    WITH same_item AS (
        SELECT url, title, list(key ORDER BY slot) AS keys
        FROM parsed SEMI JOIN records USING (slot) GROUP BY ALL HAVING count(*) > 1
    )
    SELECT slot >> 32, position, ordinal, slot, document, hash_of(document), records.url,
        coalesce(keys, [])
    FROM records JOIN parsed USING (slot)
    LEFT JOIN same_item ON same_item.url = parsed.url AND same_item.title = parsed.title
    WHERE removed_by IS NULL AND {} ORDER BY 1, 2, 3
"""
_WITHOUT_KEYPHRASES = f"""records.reason = '{Reason.NO_KEYPHRASES}'
    AND document NOT IN (SELECT document FROM documents)"""
_NAMED = "document IN (SELECT unnest($names::TEXT[]))"


@dataclass(frozen=True)
class Item:
    """A record that may be given keyphrases."""

    document: str
    url: str | None
    handle: str | None
    identifiers: tuple[str, ...]  # its own, and those of the same item in other sources
    rows: tuple[Row, ...]  # its texts, one for each language
    subjects: frozenset[int]  # fingerprints of all that it has, whoever gave them
    keys: tuple[int, ...]  # by which a later build knows it
    has_suggestions: bool  # its source has taken some
    doi: str | None = None


class _Located(NamedTuple):
    segment: int
    position: int
    ordinal: int
    slot: int
    document: str
    name_hash: int
    url: str | None
    same_item: list[str]  # the keys of records with its address and title


@contextmanager
def corpus_of(data: Path, progress: Progress) -> Iterator[Corpus]:
    """Open the corpus in a folder, or build a temporary one from a file or a folder of files."""
    if (data / SETTINGS_FILE).is_file():
        yield Corpus.open(data)
        return
    with TemporaryDirectory(prefix="kpcorpus-") as folder:
        init(folder, files=data.resolve(), name="saved")  # so a sheet outlasts a file's renaming
        crawl(folder, progress=progress)
        with suppress(NoRowsError):
            build(folder, progress=progress)
        yield Corpus.open(folder)


def items_without_keyphrases(corpus: Corpus, progress: Progress) -> list[Item]:
    """Find the records with a text and no keyphrases, but those that have taken suggestions."""

    def read(plan: Plan) -> list[Item]:
        work = plan.work
        found = _items(plan, _WITHOUT_KEYPHRASES)
        if not found:
            _require_texts(work)
        # A harvest and an export of one repository hold each item twice.
        distinct: dict[object, Item] = {}
        for item in sorted(found.values(), key=lambda item: not item.has_suggestions):
            distinct.setdefault((item.url or item.document, item.rows), item)
        return [item for item in distinct.values() if not item.has_suggestions]

    with corpus.lock("suggest"):
        return with_plan(corpus, read, progress)


def items_named(
    corpus: Corpus, names: Collection[str], progress: Progress
) -> dict[str, Item | None]:
    """Look up records by name. A record that may get no suggestions has None."""

    def read(plan: Plan) -> dict[str, Item | None]:
        work = plan.work
        known = work.query(f"SELECT document FROM records WHERE {_NAMED}", names=list(names))
        return {name: None for (name,) in known} | _items(plan, _NAMED, names=list(names))

    with corpus.lock("suggest"):
        return with_plan(corpus, read, progress)


def _items(plan: Plan, condition: str, **values: object) -> dict[str, Item]:
    """Read the records that meet an SQL condition, by name, unless withdrawn or opted out.

    Of several records with one name, the first that has a text is taken.
    """
    work, items = plan.work, dict[str, Item]()
    withdrawn = {text for (text,) in work.query("SELECT text FROM register WHERE state NOT NULL")}
    chosen = list(map(_Located._make, work.query(_LOCATE.format(condition), **values)))
    cleaned = list(_cleaned_again(plan, chosen))
    texts = [_text_hash(record) for _, record, _ in cleaned]
    query = """SELECT text FROM parsed SEMI JOIN (FROM records SEMI JOIN rows USING (slot))
                   USING (slot)
               WHERE text IN (SELECT unnest($texts::UBIGINT[]))
                   AND slot NOT IN (SELECT unnest($slots::BIGINT[]))"""
    # Another record with this text has keyphrases of its own, which must not pass for suggested.
    shared = {t for (t,) in work.query(query, texts=texts, slots=[one.slot for one in chosen])}
    for (found, record, result), text in zip(cleaned, texts, strict=True):
        if result.rows and not refusals(record.opt_out) and text not in withdrawn:
            subjects = [*result.keyphrases, *record.categories, *(s.value for s in record.subjects)]
            item = Item(
                *(found.document, found.url or record.url, record.handle),
                identifiers=(record.identifier or "", *found.same_item),
                rows=result.rows,
                subjects=frozenset(map(phrase_fingerprint, subjects)),
                keys=(found.name_hash,) if text in shared else (found.name_hash, text),
                has_suggestions=found.slot in plan.with_suggestions
                or any(map(is_suggestion, record.subjects)),
                doi=record.doi,
            )
            items.setdefault(item.document, item)
    return items


def _cleaned_again(
    plan: Plan, chosen: list[_Located]
) -> Iterator[tuple[_Located, Record, Cleaned]]:
    """Yield each record with its cleaned columns, and all the subjects that its source gave."""
    done = 0
    for number, group in groupby(chosen, attrgetter("segment")):
        own = list(group)
        read = _read(plan, plan.segments[number], [(one.position, one.ordinal) for one in own])
        for source, pairs in groupby(zip(own, read, strict=True), lambda pair: pair[1].source):
            found, batch = zip(*pairs, strict=True)
            results = plan.cleaners[source].clean(batch)
            for one, raw, (parsed, cleaned) in zip(found, batch, results, strict=True):
                if raw.record and parsed.record:
                    yield one, replace(parsed.record, subjects=raw.record.subjects), cleaned
        done += len(own)
        plan.work.workers.progress.update("Reading records", done, len(chosen))


def _read(plan: Plan, segment: ParsedSegment, places: list[Place]) -> list[Parsed]:
    read = dict(zip(places, segment.records(plan.credentials, set(places)), strict=True))
    unread = {place for place, parsed in read.items() if parsed.drop and parsed.drop.is_advice}
    for place, parsed in _read_without_keywords(segment, {position for position, _ in unread}):
        if place in unread:
            read[place] = Parsed(*plan.credentials.removed_within(msgspec.structs.astuple(parsed)))
    return list(read.values())


def _read_without_keywords(
    segment: ParsedSegment, positions: set[int]
) -> Iterator[tuple[Place, Parsed]]:
    """Parse exports again, as if each record had an empty field for keywords.

    For an export with no such field the parser gives advice in place of records. Yet a plain table
    of titles and abstracts is what `suggest` is most often given.
    """
    for stored in segment.raw.captures_at(sorted(positions)):
        source = segment.sources[stored.source]
        if not (isinstance(source, FilesSource) and batches.is_batch(stored.capture.body)):
            continue
        members = list(batches.members(stored.capture.body))
        for member in members:
            member.citation.fields[_EMPTY_FIELD] = []
        capture = replace(stored.capture, body=batches.batch_of(map(batches.line_of, members)))
        columns = source.columns.model_copy(update={"keyphrases": _EMPTY_FIELD})
        sources = segment.sources | {source.name: source.model_copy(update={"columns": columns})}
        found = replace(segment, sources=sources).read(replace(stored, capture=capture))
        yield from (((stored.position, n), parsed) for n, (_, parsed) in enumerate(found))


def _text_hash(record: Record) -> int:
    """Hash a record's text as the register does."""
    return fingerprint(words_of(text.value for text in record.descriptions if text.role != "note"))


def _require_texts(work: Workspace) -> None:
    if work.count("SELECT count(text) FROM parsed"):
        return
    query = "SELECT reason, mode(detail) FROM records GROUP BY 1 ORDER BY count(*) DESC, 1"
    if not (usual := next(work.query(query), None)):
        raise UsageError("There are no records. For a corpus, first do: kpcorpus run DIR")
    raise UsageError(f"No record has a text. The commonest cause is `{usual[0]}`: {usual[1]}.")
