"""`inspect URL`: what a repository or news site would give, from a sample built for real."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from kpcorpus.builders import build
from kpcorpus.builders.parsers import parse
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.credentials import redacted
from kpcorpus.dataset.schema import MULTILINGUAL, Dataset, read_drops
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Record
from kpcorpus.store.ledger import open_ledger
from kpcorpus.workflows.inspect_document import InspectedRow

_log = get_logger(__name__)

_TERMS_LISTED, _ROWS_SHOWN = 20, 3


@dataclass(frozen=True)
class PreviewSample:
    """The first records of the list. Always `records == documents + sum(dropped.values())`."""

    records: int = 0
    documents: int = 0
    share: float = 0.0  # of the records that become documents, from 0 to 1
    dropped: dict[str, int] = field(default_factory=dict)  # by reason
    languages: dict[str, int] = field(default_factory=dict)  # rows
    subjects: dict[str, int] = field(default_factory=dict)  # records; the commonest, as written
    site_labels: tuple[str, ...] = ()  # subjects so frequent that they are removed
    problem: str | None = None  # why the sample is smaller than it should be
    opt_outs: dict[str, int] = field(default_factory=dict)  # documents, by signal
    keyphrases: dict[str, int] = field(default_factory=dict)  # rows; the commonest, as cleaned
    removed: dict[str, list[str]] = field(default_factory=dict)  # a few subjects, by rule
    licenses: dict[str, int] = field(default_factory=dict)  # documents
    examples: tuple[InspectedRow, ...] = ()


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
    sample: int = 200,
    contact: str | None = None,
    obey_robots: bool = True,
    progress: Progress = SILENT,
) -> Preview | SitePreview:
    """Describe the repository at an OAI-PMH endpoint or home page, or a news site. Keep nothing.

    Its first `sample` records, of `oai_set` if that is given, go through the recipe `theses` or
    `news`. `contact` goes into the User-Agent, and is required unless it is on this machine.
    """
    # Scrapy takes a second to load.
    from kpcorpus.crawlers.lists.discovery import find_news_site
    from kpcorpus.crawlers.oai.discovery import NoEndpointError
    from kpcorpus.crawlers.oai.repository import describe_repository
    from kpcorpus.crawlers.trials import trial_settings

    if sample < 1:
        raise UsageError(f"The sample must be at least 1 record, not {sample}.")
    asking: dict[str, Any] = {"contact": contact, "obey_robots": obey_robots, "progress": progress}
    try:
        found = describe_repository(url, oai_set=oai_set, list_sets=True, **asking)
    except NoEndpointError as no_repository:
        if oai_set:
            raise
        try:
            site = find_news_site(url, **asking)
        except KpcorpusError as error:
            _log.info("%s is no news site either: %s", url, error)
            raise no_repository from None
        settings = trial_settings(url, contact, "pages", **site.lists, obey_robots=obey_robots)
        taken = _take_sample(settings, sample, progress)
        return SitePreview(redacted(url), site.feeds, site.sitemaps, site.archives, taken)
    about = asdict(replace(found, endpoint=redacted(found.endpoint)))
    if found.records == 0 and (found.sets or not oai_set):
        return Preview(**about, sample=PreviewSample())
    keys: dict[str, Any] = {"url": found.endpoint, "format": found.format, "set": oai_set}
    keys["landing_pages"] = found.landing_pages
    settings = trial_settings(found.endpoint, contact, "oai", **keys, obey_robots=obey_robots)
    return Preview(**about, sample=_take_sample(settings, sample, progress))


def _take_sample(settings: Settings, size: int, progress: Progress) -> PreviewSample:
    with TemporaryDirectory(prefix="kpcorpus-") as folder:
        tables = settings.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)
        Path(folder, SETTINGS_FILE).write_text(tomlkit.dumps(tables), "utf-8")
        try:
            [crawled] = crawl(folder, limit=size, progress=progress).sources
        except UsageError as error:  # a wrong set, for which the list of sets is the best answer
            return PreviewSample(problem=str(error))
        taken = _build_sample(Corpus.open(folder)) if crawled.new else PreviewSample()
    return replace(taken, problem=crawled.problem if crawled.new < size else None)


def _build_sample(corpus: Corpus) -> PreviewSample:
    subjects = _commonest_subjects(corpus)
    try:
        stats = build(corpus.folder, workers=1).stats
    except KpcorpusError:
        if not corpus.dropped.exists():
            raise
        # Every record is dropped, which is an answer here and not a failure.
        dropped = Counter(drop["reason"] for drop in read_drops(corpus.dropped))
        return PreviewSample(
            dropped.total(), dropped=dict(dropped.most_common()), subjects=subjects
        )
    [(name, source)] = stats.sources.items()
    dataset = Dataset.open(corpus.folder)
    rows = [
        InspectedRow(row["language"], row["title"], row["abstract"], tuple(row["keyphrases"]), None)
        for split in stats.configs[MULTILINGUAL]
        for row in dataset.rows(MULTILINGUAL, split)
    ]
    keyphrases = Counter(keyphrase for row in rows for keyphrase in row.keyphrases)
    return PreviewSample(
        records=stats.records,
        documents=stats.documents,
        share=stats.documents / stats.records,
        dropped=stats.dropped,
        languages=stats.languages,
        subjects=subjects,
        site_labels=tuple(stats.site_labels.get(name, ())),
        opt_outs=stats.opt_outs,
        keyphrases=dict(keyphrases.most_common(_TERMS_LISTED)),
        removed=source.removed_examples,
        licenses=stats.licenses,
        examples=tuple(rows[:_ROWS_SHOWN]),
    )


def _commonest_subjects(corpus: Corpus) -> dict[str, int]:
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
    return dict(subjects.most_common(_TERMS_LISTED))
