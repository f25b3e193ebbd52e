"""Following one document through the build, without writing anything to the dataset."""

from dataclasses import dataclass

from kpcorpus.builders.cleaning.documents import Cleaned
from kpcorpus.builders.pipeline.candidates import Reading, clean_reading, parse_capture
from kpcorpus.builders.pipeline.map import map_segments
from kpcorpus.builders.pipeline.reduce import select
from kpcorpus.builders.pipeline.site_labels import labels_by_source
from kpcorpus.builders.pipeline.workers import start_workers
from kpcorpus.builders.pipeline.workspace import Workspace, open_workspace
from kpcorpus.corpus import Corpus
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Drop, Reason, Record
from kpcorpus.store.ledger import open_ledger
from kpcorpus.text.fingerprints import label_fingerprint

_MATCHES_SHOWN = 5


@dataclass(frozen=True)
class Trace:
    document: str
    locator: str
    url: str | None
    record: Record | None  # None if nothing could be read
    cleaned: Cleaned | None  # with the site labels still in it
    site_labels: tuple[str, ...]  # those of `cleaned.keyphrases` that the build removes
    removed_rows: dict[str, str]  # the reason, by language
    split: str | None  # None if it is dropped
    drop: Drop | None


def trace(corpus: Corpus, name: str, progress: Progress = SILENT) -> Trace:
    """Trace the document that has this name, row id, key, URL or locator."""
    with open_workspace(corpus) as work:
        with start_workers(None, None, progress) as workers:
            select(work, map_segments(work, workers))
        [(record, document, source, locator, url, split, reason, detail, *place)] = work.query(
            """SELECT id, document, source, locator, url, split, reason, detail,
                   segment, position, ordinal
               FROM records WHERE id = $id""",
            id=_find(work, name),
        )
        reading = Reading(locator) if None in place else _read_again(corpus, source, *place)
        labels = labels_by_source(work)[source]
        keyphrases = reading.cleaned.keyphrases if reading.cleaned else ()
        removed_rows = work.query(
            "SELECT language, reason FROM candidate_rows WHERE id = $id AND reason NOT NULL",
            id=record,
        )
        return Trace(
            document,
            locator,
            url,
            reading.record,
            reading.cleaned,
            tuple(text for text in keyphrases if label_fingerprint(text) in labels),
            dict(removed_rows),
            None if reason else split,
            Drop(Reason(reason), detail) if reason else None,
        )


def _find(work: Workspace, name: str) -> int:
    """The id of the record that the name means: of several for one document, the one that stays."""
    tests = (
        "document = $name",
        "$name IN (document[len(source) + 2:], locator, source || ':' || locator, url)",
        "document = regexp_replace($name, '#[a-z]+$', '')",
        "document[len(source) + 2:] = regexp_extract($name, '^oai:[^:]+:(.+)', 1)",  # its handle
    )
    for test in tests:
        matches = list(
            work.query(
                f"""SELECT document, first(id ORDER BY reason NOT NULL, start IS NULL, id)
                    FROM records WHERE {test} GROUP BY document
                    ORDER BY document LIMIT {_MATCHES_SHOWN}""",
                name=name,
            )
        )
        if len(matches) == 1:
            return int(matches[0][1])
        if matches:
            documents = ", ".join(document for document, _ in matches)
            raise UsageError(f"{name!r} fits several documents. Name one, such as: {documents}")
    nearest = work.query(
        "SELECT document FROM records ORDER BY levenshtein(document, $name), id LIMIT 1", name=name
    )
    hint = "".join(f" The nearest is {document!r}." for (document,) in nearest)
    raise UsageError(f"No record in {work.corpus.folder} is named {name!r}.{hint}")


def _read_again(corpus: Corpus, source: str, segment: int, position: int, ordinal: int) -> Reading:
    with open_ledger(corpus.raw) as ledger:
        [stored] = (found for found in ledger.segments() if found.id == segment)
    [separator] = (found.separator for found in corpus.settings.sources if found.name == source)
    recipe = corpus.settings.steps
    parsed = parse_capture(stored.capture_at(position), recipe)[ordinal]
    return clean_reading(parsed, recipe, separator)
