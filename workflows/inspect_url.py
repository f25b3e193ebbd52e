"""`inspect URL`: what a repository or news site would give, from a sample built for real."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from kpcorpus.builders import build
from kpcorpus.builders.parsers import parse
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.credentials import redacted
from kpcorpus.dataset.schema import read_drops
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Record
from kpcorpus.store.ledger import open_ledger

_log = get_logger(__name__)

SAMPLE_SIZE = 200
_SUBJECTS_LISTED = 20


@dataclass(frozen=True)
class PreviewSample:
    """The first records of the list. Always `records == documents + sum(dropped.values())`."""

    records: int
    documents: int
    share: float  # of the records that become documents, from 0 to 1
    dropped: dict[str, int]  # by reason
    languages: dict[str, int]  # rows
    subjects: dict[str, int]  # records, for the most frequent subjects as they are written
    site_labels: tuple[str, ...]  # subjects so frequent that they are removed
    problem: str | None  # why the sample is smaller than it should be
    opt_outs: dict[str, int] = field(default_factory=dict)  # documents, by signal


@dataclass(frozen=True)
class Preview:
    endpoint: str
    name: str
    deleted_records: str | None  # how long deletions are reported: no, transient or persistent
    formats: tuple[str, ...]
    sets: dict[str, str]  # names, by the value for the setting `set`
    has_more_sets: bool
    format: str  # the richest in which it lists records, and that of the sample
    records: int | None  # by the repository's own count, if it gives one
    sample: PreviewSample
    landing_pages: bool = False  # whether they have keywords that the records lack


@dataclass(frozen=True)
class SitePreview:
    url: str
    feeds: tuple[str, ...]
    sitemaps: tuple[str, ...]
    archives: tuple[str, ...]  # indexes of sitemaps that `init` names, but does not follow
    sample: PreviewSample


def inspect_url(
    url: str,
    *,
    oai_set: str | None = None,
    sample: int = SAMPLE_SIZE,
    contact: str | None = None,
    obey_robots: bool = True,
    progress: Progress = SILENT,
) -> Preview | SitePreview:
    """Describe the repository at an OAI-PMH endpoint or home page, or a news site. Keep nothing.

    Its first `sample` records, of `oai_set` if that is given, go through the recipe `theses` or
    `news`. `contact` goes into the User-Agent, and is required unless it is on this machine.
    """
    from kpcorpus.crawlers.oai.discovery import NoEndpointError  # Scrapy is slow to load

    if sample < 1:
        raise UsageError(f"The sample must be at least 1 record, not {sample}.")
    try:
        return _inspect_repository(url, oai_set, sample, contact, obey_robots, progress)
    except NoEndpointError:
        if oai_set or not (preview := _inspect_site(url, sample, contact, obey_robots, progress)):
            raise
        return preview


def _inspect_repository(
    url: str,
    oai_set: str | None,
    sample: int,
    contact: str | None,
    obey_robots: bool,
    progress: Progress,
) -> Preview:
    from kpcorpus.crawlers.oai.probe import probe
    from kpcorpus.crawlers.trials import trial_settings

    found = probe(
        url,
        oai_set=oai_set,
        contact=contact,
        list_sets=True,
        obey_robots=obey_robots,
        progress=progress,
    )
    settings = trial_settings(
        found.endpoint,
        contact,
        "oai",
        url=found.endpoint,
        format=found.format,
        set=oai_set,
        obey_robots=obey_robots,
        landing_pages=found.landing_pages,
    )
    taken = _try_out(settings, sample, progress)
    return Preview(**asdict(replace(found, endpoint=redacted(found.endpoint))), sample=taken)


def _inspect_site(
    url: str, sample: int, contact: str | None, obey_robots: bool, progress: Progress
) -> SitePreview | None:
    from kpcorpus.crawlers.lists.discovery import find_news_site
    from kpcorpus.crawlers.trials import trial_settings

    try:
        site = find_news_site(url, contact=contact, obey_robots=obey_robots, progress=progress)
    except KpcorpusError as error:
        _log.info("%s is no news site either: %s", url, error)
        return None
    settings = trial_settings(url, contact, "pages", **site.lists, obey_robots=obey_robots)
    taken = _try_out(settings, sample, progress)
    return SitePreview(redacted(url), site.feeds, site.sitemaps, site.archives, taken)


def _try_out(settings: Settings, sample: int, progress: Progress) -> PreviewSample:
    with TemporaryDirectory(prefix="kpcorpus-") as folder:
        tables = settings.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)
        Path(folder, SETTINGS_FILE).write_text(tomlkit.dumps(tables), "utf-8")
        return _take_sample(Corpus.open(folder), sample, progress)


def _take_sample(corpus: Corpus, size: int, progress: Progress) -> PreviewSample:
    try:
        [crawled] = crawl(corpus.folder, limit=size, progress=progress).sources
    except UsageError as error:  # a wrong set, for which the list of sets is the best answer
        return PreviewSample(0, 0, 0.0, {}, {}, {}, (), str(error))
    stats = _build(corpus) if crawled.new else None
    dropped = stats.dropped if stats else _reasons(corpus.dropped)
    documents = stats.documents if stats else 0
    records = documents + sum(dropped.values())
    return PreviewSample(
        records=records,
        documents=documents,
        share=documents / max(records, 1),
        dropped=dropped,
        languages=stats.languages if stats else {},
        subjects=_frequent_subjects(corpus),
        site_labels=tuple(stats.site_labels.get(crawled.name, ())) if stats else (),
        problem=crawled.problem if crawled.new < size else None,
        opt_outs=stats.opt_outs if stats else {},
    )


def _build(corpus: Corpus) -> Stats | None:
    """None if every record is dropped, which is an answer here and not a failure."""
    try:
        return build(corpus.folder, workers=1).stats
    except KpcorpusError:
        if not corpus.dropped.exists():
            raise
        return None


def _reasons(dropped: Path) -> dict[str, int]:
    return dict(Counter(drop["reason"] for drop in read_drops(dropped)).most_common())


def _frequent_subjects(corpus: Corpus) -> dict[str, int]:
    with open_ledger(corpus.raw) as ledger:
        sampled = {entry.locator for entry in ledger.entries(corpus.settings.sources[0].name)}
        records = {
            locator: record
            for segment in ledger.segments()
            for stored in segment.captures()
            for locator, record in parse(stored.capture, corpus.settings.steps.genre)
            if locator in sampled and isinstance(record, Record)
        }
    subjects: Counter[str] = Counter()
    for record in records.values():
        subjects.update(sorted({" ".join(subject.value.split()) for subject in record.subjects}))
    return dict(subjects.most_common(_SUBJECTS_LISTED))
