"""The last build's inputs and outputs, by which a build with nothing new ends at once."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from kpcorpus.builders.pipeline.cache import build_code_digest
from kpcorpus.builders.pipeline.map.site_opt_outs import sites_with_opt_outs
from kpcorpus.corpus import Corpus
from kpcorpus.folders import replacing_file
from kpcorpus.store.ledger import LEDGER_FILE, Ledger, open_ledger

_FILE = "last-build.json"
# These tell the next crawl what to ask for, and change with each. All else in the ledger counts.
_CRAWLERS_TABLES = {"crawls", "bookmarks"}
_CRAWLERS_COLUMNS = {"last_crawl", "checked_crawl", "failures", "etag", "last_modified"}


class LastBuild(msgspec.Struct):
    inputs: str
    outputs: str
    warnings: tuple[str, ...]


def digest_of_inputs(corpus: Corpus) -> str | None:
    """Changes with all that a build reads. None if a part of that is missing, or on the Hub."""
    build = corpus.settings.build
    named = [*build.corrections, *build.exclude, *filter(None, [build.release])]
    paths = [corpus.raw, *map(corpus.resolve, named)]
    if not all(path.exists() for path in paths):
        return None
    settings = corpus.settings.model_dump_json()
    inputs = build_code_digest(), settings, sites_with_opt_outs(corpus), _states(*paths)
    digest = hashlib.sha256(repr(inputs).encode())
    with open_ledger(corpus.raw) as ledger:
        for line in _lines(ledger):
            digest.update(line.encode())
    return digest.hexdigest()


def repeated_build(corpus: Corpus, inputs: str | None) -> LastBuild | None:
    """The last build, if it had these inputs and nothing has touched what it wrote."""
    try:
        last = msgspec.json.decode((corpus.cache / _FILE).read_bytes(), type=LastBuild)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return last if last.inputs == inputs and last.outputs == _digest_of_outputs(corpus) else None


def remember_build(corpus: Corpus, inputs: str | None, warnings: tuple[str, ...]) -> None:
    last = LastBuild(inputs or "", _digest_of_outputs(corpus), warnings)
    with replacing_file(corpus.cache / _FILE) as draft:
        draft.write_bytes(msgspec.json.encode(last))


def _digest_of_outputs(corpus: Corpus) -> str:
    states = _states(corpus.dataset, corpus.dropped, corpus.cache)
    return hashlib.sha256(repr(states).encode()).hexdigest()


def _states(*paths: Path) -> list[tuple[str, int, int]]:
    """The name, size and time of each file in them."""
    return [
        (str(file.relative_to(path)), (state := file.stat()).st_size, state.st_mtime_ns)
        for path in paths
        for file in sorted([path, *path.rglob("*")])
        if file.is_file() and not file.name.startswith((LEDGER_FILE, _FILE))
    ]


def _lines(ledger: Ledger) -> Iterator[str]:
    read = ledger.database.execute
    for (table,) in read("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1"):
        if table not in _CRAWLERS_TABLES:
            columns = (name for (name,) in read("SELECT name FROM pragma_table_info(?)", [table]))
            kept = ", ".join(f'"{name}"' for name in columns if name not in _CRAWLERS_COLUMNS)
            yield from (
                line for (line,) in read(f"SELECT json_array('{table}', {kept}) FROM {table}")
            )
