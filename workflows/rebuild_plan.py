"""What to fetch for each released document, and the settings of a corpus that fetches just that."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import tomlkit
from w3lib.url import safe_url_string

from kpcorpus.archived_pages import WAYBACK_MACHINE, Playback
from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import FilesSource
from kpcorpus.config.validation import validated
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.ccnews.locations import Location
from kpcorpus.crawlers.http.addresses import LOCAL_CONTACT, is_this_machine
from kpcorpus.crawlers.lists.url_lists import Columns, LineError
from kpcorpus.dataset.release import Listed, Release, ReleasedSource
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_output
from kpcorpus.workflows.releases import COPY_FOLDER

_log = get_logger(__name__)

LISTS_FOLDER = "lists"
# A rebuild fetches with these. Any other kind's documents are fetched from their public URLs.
_REFETCHED_KINDS = ("pages", "oai", "wayback", "ccnews")
_BUILD_KEYS = {"separator", "ignore_patterns", "min_keyphrases", "max_keyphrases"}
_ONE_URL = Columns("\t", count=1, url=0)
_HEADING = "# `kpcorpus rebuild` writes this file anew on every call. Do not edit it.\n"


@dataclass(frozen=True)
class Overrides:
    """The user's own choices, which are trusted as a release's are not."""

    archive: str | None
    delay: float | None
    files: Path | None  # the user's own copy of the files that the release was made from
    contact: str | None

    def after_earlier_call(self, folder: Path) -> Self:
        """An earlier call's contact and files stand, unless this one names others."""
        if not (folder / SETTINGS_FILE).exists():
            return self
        earlier = Corpus.open(folder).settings
        paths = (one.path for one in earlier.sources if isinstance(one, FilesSource))
        files = next((Path(path) for path in paths if path != COPY_FOLDER), None)
        return replace(self, files=self.files or files, contact=self.contact or earlier.contact)


@dataclass
class Plan:
    """The mappings are by `document`."""

    withheld: set[str]  # the sources with documents whose text did not come with the release
    archived: set[str]  # those that are fetched from an archive
    whole: set[str]  # those that are read whole: the user's files, or PubMed's
    local: set[str]  # of those, the ones that are read from the user's files
    locators: dict[str, str] = field(default_factory=dict)
    locations: dict[str, str] = field(default_factory=dict)  # in Common Crawl's files
    obstacles: dict[str, str] = field(default_factory=dict)  # why it cannot be asked for

    @cached_property
    def crawled(self) -> set[str]:
        """The sources from which something is fetched."""
        return {document.partition(":")[0] for document in self.locators} | self.whole - self.local

    def documents_by_locator(self, source: str) -> dict[str, list[str]]:
        documents = defaultdict(list)
        for document, locator in self.locators.items():
            if document.startswith(f"{source}:"):
                documents[locator].append(document)
        return documents


class _NoLocatorError(Exception):
    pass


def plan_fetching(release: Release, listed: Collection[Listed], overrides: Overrides) -> Plan:
    """`listed` are the documents whose text did not come with the release."""
    if overrides.files and not any(map(_is_from_files, release.sources)):
        raise UsageError("--files is for a release that was made from files, and this one was not.")
    lacking = {line.document.partition(":")[0] for line in listed}
    sources = {source.name: source for source in release.sources if source.name in lacking}
    local = {name for name in sources if overrides.files and _is_from_files(sources[name])}
    whole = local | {name for name in sources if sources[name].kind == "pubmed"}
    remote = sources.keys() - whole
    archived = {name for name in remote if _is_archived(sources[name], listed, overrides)}
    plan = Plan(lacking, archived, whole, local)
    for source in release.sources:
        if source.kind not in _REFETCHED_KINDS and source.name in remote:
            _log.info("%s: a `%s` source is rebuilt from its public URLs", source.name, source.kind)
    for line in listed:
        source = sources[line.document.partition(":")[0]]
        if source.name in whole:
            continue
        try:
            plan.locators[line.document] = _locator(line, source, source.name in plan.archived)
            if source.kind == "ccnews":
                plan.locations[line.document] = line.locator
        except _NoLocatorError as error:
            plan.obstacles[line.document] = str(error)
    return plan


def _is_from_files(source: ReleasedSource) -> bool:
    return source.kind == "files" or source.exported


def _is_archived(source: ReleasedSource, listed: Iterable[Listed], overrides: Overrides) -> bool:
    """Public URLs are too if the user names an archive, unless they are on this machine."""
    if source.kind in _REFETCHED_KINDS or not overrides.archive:
        return source.kind == "wayback"
    urls = (line.url for line in listed if line.document.startswith(f"{source.name}:"))
    try:
        return not any(map(is_this_machine, urls))
    except ValueError:  # a malformed address, which `_locator` reports
        return True


def _locator(line: Listed, source: ReleasedSource, archived: bool) -> str:
    if source.kind == "oai":
        if not re.fullmatch(r"[^\s#]\S*", line.locator):
            raise _NoLocatorError(f"{line.locator!r} is not an OAI identifier")
        return line.locator
    if source.kind == "ccnews":
        if not Location.parse(line.locator):
            raise _NoLocatorError(f"{line.locator!r} is not a file, an offset and a length")
        return line.url
    # Such a record's URL leads to the publisher's page, which has other keywords, if any.
    if source.exported:
        raise _NoLocatorError("it is from a database or a table: give your own export with --files")
    if source.kind not in _REFETCHED_KINDS and not line.url:
        raise _NoLocatorError(f"it came from a `{source.kind}` source, and has no public URL")
    url = _web_address(line.locator if source.kind == "pages" else line.url)
    if not archived:
        return url
    time = re.sub(r"[-:TZ]", "", line.captured_at)
    if not re.fullmatch(r"[0-9]{14}", time):
        raise _NoLocatorError(f"{line.captured_at!r} is not the time of a capture")
    # Only an archive's own time names a capture. Any other asks for the nearest to that day.
    playback = Playback(url, time if source.kind == "wayback" else time[:8])
    # The same locator whichever archive is asked, so that a second call can try another.
    return playback.address(WAYBACK_MACHINE)


def _web_address(url: str) -> str:
    try:
        if urlsplit(url).scheme in ("http", "https"):
            return _ONE_URL.read(safe_url_string(url) if re.search(r'[\s"]', url) else url)[0]
    except (LineError, ValueError):
        pass
    raise _NoLocatorError(f"{url!r} is not an http or https address")


def write_corpus(folder: Path, release: Release, plan: Plan, overrides: Overrides) -> Corpus:
    """A corpus whose sources list exactly what the plan fetches."""
    contact = overrides.contact or LOCAL_CONTACT
    sources = release.sources
    tables: dict[str, Any] = {
        "recipe": release.recipe,
        "contact": contact,
        "source": [_source_table(source, plan, overrides) for source in sources],
        "build": release.build.model_dump(by_alias=True, exclude_defaults=True)
        | {"release": COPY_FOLDER},
        "dataset": {"license": release.license} if release.license else {},
    }
    corpus = Corpus(folder, validated(tables, Settings))
    if contact == LOCAL_CONTACT and not all(
        map(is_this_machine, _addresses(tables["source"], plan))
    ):
        raise UsageError(
            "The owners of the servers to fetch from must be able to reach you. "
            "Add: --contact you@example.org"
        )
    with corpus.lock("rebuild"):
        for source in sources:
            if source.name in plan.crawled - plan.whole:
                _write_list(source, plan, folder)
        with replacing_output(folder / SETTINGS_FILE, "rebuild") as draft:
            draft.write_text(_HEADING + tomlkit.dumps(tables), "utf-8")
    return corpus


def _source_table(source: ReleasedSource, plan: Plan, overrides: Overrides) -> dict[str, Any]:
    """A `[[source]]` whose only path is of our own making, or the user's."""
    own = {"name": source.name} | source.model_dump(include=_BUILD_KEYS, exclude_defaults=True)
    if source.name in plan.withheld:  # who may fetch a text need not be free to pass it on
        own["with_text"] = False
    if source.name not in plan.crawled:  # the rebuild itself stores its records
        files = overrides.files.resolve() if overrides.files else COPY_FOLDER
        columns = source.columns.named
        return own | {"kind": "files", "path": str(files), "columns": columns, "paused": True}
    path = f"{LISTS_FOLDER}/{source.name}.tsv"
    table: dict[str, Any] = {"kind": "pages", "urls": path}
    if source.name in plan.archived:
        table = {
            "kind": "wayback",
            "urls": path,
            "archive": overrides.archive or source.archive or WAYBACK_MACHINE,
            "own_archive": True if overrides.archive else None,
        }
    elif source.kind == "pubmed":
        table = {"kind": "pubmed", "url": source.url}
    elif source.kind == "oai":
        if source.url is None:
            raise UsageError(f"The release gives no `url` for its source {source.name!r}.")
        table = {"kind": "oai", "url": source.url, "format": source.format, "identifiers": path}
        table["landing_pages"] = source.landing_pages
    elif source.kind == "ccnews":
        table = {"kind": "ccnews", "url": source.url, "records": path}
    table = own | table | {"delay": overrides.delay}
    return {key: value for key, value in table.items() if value is not None}


def _write_list(source: ReleasedSource, plan: Plan, corpus: Path) -> None:
    path = corpus / LISTS_FOLDER / f"{source.name}.tsv"
    documents = plan.documents_by_locator(source.name)
    with (
        replacing_output(path, "rebuild") as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        if source.kind == "oai":
            file.writelines(f"{identifier}\n" for identifier in documents)
            return
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        if source.kind == "ccnews":
            writer.writerow(("url", "id", "locator"))
            writer.writerows(
                (url, document.partition(":")[2], plan.locations[document])
                for url, (document, *_) in documents.items()
            )
            return
        writer.writerow(("url", "id"))
        for url, (document, *others) in documents.items():
            # The records of a reply that holds several have keys of their own.
            writer.writerow((url, "" if others else document.partition(":")[2]))


def _addresses(tables: list[dict[str, Any]], plan: Plan) -> Iterator[str]:
    for table in tables:
        server = table.get("archive") or table.get("url")
        yield from [server] if server else plan.documents_by_locator(table["name"])
