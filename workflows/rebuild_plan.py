"""What to fetch for each released document, and the settings of a corpus that fetches just that."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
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
from kpcorpus.crawlers.ccnews.bucket import Location
from kpcorpus.crawlers.http.addresses import LOCAL_CONTACT, is_this_machine
from kpcorpus.crawlers.lists.url_lists import Columns, LineError
from kpcorpus.dataset.release import Listed, Release, ReleasedSource
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_output

_log = get_logger(__name__)

COPY_FOLDER, _LISTS_FOLDER = "release", "lists"  # in the rebuilt corpus
# A rebuild fetches with these. Any other kind's documents are fetched from their public URLs.
_REFETCHED_KINDS = ("pages", "oai", "wayback", "ccnews", "pubmed")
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
        """Keep the contact and files of an earlier call, unless this call names others."""
        if not (folder / SETTINGS_FILE).exists():
            return self
        earlier = Corpus.open(folder).settings
        paths = (one.path for one in earlier.sources if isinstance(one, FilesSource))
        files = next((Path(path) for path in paths if path != COPY_FOLDER), None)
        return replace(self, files=self.files or files, contact=self.contact or earlier.contact)


@dataclass
class SourcePlan:
    """How a rebuild gets those documents of one source whose text the release lacks."""

    source: ReleasedSource
    wanted: list[Listed]
    kind: str  # of the `[[source]]` that gets them; `files` for the user's own
    locators: dict[Listed, str] = field(default_factory=dict)  # what to ask a server for
    obstacles: dict[Listed, str] = field(default_factory=dict)  # why nothing can be asked for

    @property
    def is_read_whole(self) -> bool:
        """Whether the documents are picked from whole files: the user's, or PubMed's."""
        return bool(self.wanted) and self.kind in ("files", "pubmed")

    @property
    def is_crawled(self) -> bool:
        return bool(self.locators) or self.kind == "pubmed"


class _NoLocatorError(Exception):
    pass


def plan_fetching(
    release: Release, wanted: Iterable[Listed], overrides: Overrides
) -> dict[str, SourcePlan]:
    """Plan, by each source's name, how to get the documents whose text the release lacks."""
    if overrides.files and not any(one.kind == "files" or one.exported for one in release.sources):
        raise UsageError("--files is for a release that was made from files, and this one was not.")
    by_source = defaultdict(list)
    for line in wanted:
        by_source[line.source].append(line)
    plans = {}
    for source in release.sources:
        own = by_source[source.name]
        plan = plans[source.name] = SourcePlan(source, own, _kind(source, own, overrides))
        for line in () if plan.is_read_whole else own:
            try:
                plan.locators[line] = _locator(line, source, plan.kind)
            except _NoLocatorError as error:
                plan.obstacles[line] = str(error)
    return plans


def _kind(source: ReleasedSource, wanted: list[Listed], overrides: Overrides) -> str:
    if not wanted or (overrides.files and (source.kind == "files" or source.exported)):
        return "files"
    if source.kind in _REFETCHED_KINDS:
        return source.kind
    _log.info("%s: a `%s` source is rebuilt from its public URLs", source.name, source.kind)
    try:  # no archive has the pages of this machine
        is_archived = overrides.archive and not any(is_this_machine(one.url) for one in wanted)
    except ValueError:  # a malformed address, which `_locator` reports
        is_archived = True
    return "wayback" if is_archived else "pages"


def _locator(line: Listed, source: ReleasedSource, kind: str) -> str:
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
    if kind != "wayback":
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


def write_corpus(
    folder: Path, release: Release, plans: Iterable[SourcePlan], overrides: Overrides
) -> Corpus:
    """Write the settings and lists of a corpus that fetches exactly what is planned."""
    contact = overrides.contact or LOCAL_CONTACT
    sources = [(plan, _source_table(plan, overrides)) for plan in plans]
    tables: dict[str, Any] = {
        "recipe": release.recipe,
        "contact": contact,
        "source": [table for _, table in sources],
        "build": release.build.model_dump(by_alias=True, exclude_defaults=True)
        | {"release": COPY_FOLDER},
        "dataset": {"license": release.license} if release.license else {},
    }
    corpus = Corpus(folder, validated(tables, Settings))
    for plan, table in sources if contact == LOCAL_CONTACT else ():
        server = table.get("archive") or table.get("url")
        if not all(map(is_this_machine, [server] if server else plan.locators.values())):
            raise UsageError(
                "The owners of the servers to fetch from must be able to reach you. "
                "Add: --contact you@example.org"
            )
    with corpus.lock("rebuild"):
        for plan, _ in sources:
            if plan.locators:
                _write_list(folder / _LISTS_FOLDER / f"{plan.source.name}.tsv", plan)
        with replacing_output(folder / SETTINGS_FILE, "rebuild") as draft:
            draft.write_text(_HEADING + tomlkit.dumps(tables), "utf-8")
    return corpus


def _source_table(plan: SourcePlan, overrides: Overrides) -> dict[str, Any]:
    """Make a `[[source]]`. Its paths are the rebuild's or the user's, and never the release's."""
    source = plan.source
    own = {"name": source.name} | source.model_dump(include=_BUILD_KEYS, exclude_defaults=True)
    if plan.wanted:  # who may fetch a text need not be free to pass it on
        own["with_text"] = False
    if not plan.is_crawled:  # the rebuild itself stores its records
        files = overrides.files.resolve() if overrides.files else COPY_FOLDER
        columns = source.columns.named
        return own | {"kind": "files", "path": str(files), "columns": columns, "paused": True}
    if plan.kind == "oai" and source.url is None:
        raise UsageError(f"The release gives no `url` for its source {source.name!r}.")
    path, archive = f"{_LISTS_FOLDER}/{source.name}.tsv", overrides.archive
    by_kind: dict[str, dict[str, Any]] = {
        "pages": {"urls": path},
        "wayback": {
            "urls": path,
            "archive": archive or source.archive or WAYBACK_MACHINE,
            "own_archive": bool(archive) or None,
        },
        "oai": {
            "url": source.url,
            "format": source.format,
            "identifiers": path,
            "landing_pages": source.landing_pages,
        },
        "ccnews": {"url": source.url, "records": path},
        "pubmed": {"url": source.url},
    }
    table = own | {"kind": plan.kind, **by_kind[plan.kind], "delay": overrides.delay}
    return {key: value for key, value in table.items() if value is not None}


def _write_list(path: Path, plan: SourcePlan) -> None:
    documents = defaultdict(list)
    for line, locator in plan.locators.items():
        documents[locator].append(line)
    with (
        replacing_output(path, "rebuild") as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        if plan.kind == "oai":
            file.writelines(f"{identifier}\n" for identifier in documents)
        elif plan.kind == "ccnews":
            writer.writerow(("url", "id", "locator"))
            writer.writerows((url, own[0].key, own[0].locator) for url, own in documents.items())
        else:  # the records of a reply that holds several have keys of their own
            writer.writerow(("url", "id"))
            writer.writerows((url, "" if own[1:] else own[0].key) for url, own in documents.items())
