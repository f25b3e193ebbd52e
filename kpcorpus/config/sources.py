"""The `[[source]]` tables of corpus.toml: a class for each kind, and the registry of kinds."""

import inspect
import re
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from kpcorpus.archived_pages import WAYBACK_MACHINE, original_url, start_of
from kpcorpus.config.columns import NO_COLUMNS, Columns
from kpcorpus.config.habits import HabitSettings
from kpcorpus.config.validation import Table
from kpcorpus.errors import KpcorpusError
from kpcorpus.plugins import Registry

SOURCE_KINDS: Registry[type["Source"]] = Registry(
    "kpcorpus.sources",
    "kind of source",
    {
        "pages": "kpcorpus.config.sources:PagesSource",
        "oai": "kpcorpus.config.sources:OaiSource",
        "wayback": "kpcorpus.config.sources:WaybackSource",
        "ccnews": "kpcorpus.config.ccnews:CcnewsSource",
        "files": "kpcorpus.config.sources:FilesSource",
        "pubmed": "kpcorpus.config.pubmed:PubmedSource",
    },
)


def _web_address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with http:// or https://")
    return value


def _source_name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", value):
        raise ValueError(f"{value!r} may hold only letters, digits, '_', '.' and '-'")
    return value


def _split_name(value: str) -> str:
    # `datasets` reserves "all", and loads a stale cached copy of a split with a hyphen.
    if not re.fullmatch(r"[a-z][a-z0-9_]*", value) or value == "all":
        raise ValueError(f"{value!r} may hold only a-z, digits and '_', and cannot be 'all'")
    return value


def _archive_time(value: object) -> str:
    """Digits from YYYY to YYYYMMDDhhmmss, also from a number, a TOML date or `2019-07-01`."""
    digits = re.sub(r"[-: T]", "", str(value))
    try:
        if not re.fullmatch(r"\d{4}(\d\d){0,5}", digits):
            raise ValueError
        datetime.strptime(start_of(digits) + "Z", "%Y%m%d%H%M%S%z")
    except ValueError:
        raise ValueError(f'{str(value)!r} must be a date such as "20190701"') from None
    return digits


def _web_addresses(value: str | tuple[str, ...]) -> str | tuple[str, ...]:
    return _web_address(value) if isinstance(value, str) else tuple(map(_web_address, value))


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


WebAddresses = Annotated[str | tuple[str, ...], AfterValidator(_web_addresses)]
UrlPatterns = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
SourceName = Annotated[str, AfterValidator(_source_name)]
SplitName = Annotated[str, AfterValidator(_split_name)]
ArchiveTime = Annotated[str, BeforeValidator(_archive_time)]


class Source(Table):
    """The keys that every kind of source has, and what the rest of kpcorpus asks of a kind."""

    # A function of the source and a `CrawlContext`. It is named, so that settings load quickly.
    crawler: ClassVar[str]
    needs_contact: ClassVar[bool] = False
    is_located_by_version: ClassVar[bool] = False  # which a release then gives as the locator

    name: SourceName
    kind: str
    paused: bool = False  # it is no longer crawled, and its documents stay
    split: SplitName | None = None
    separator: str | None = None  # "" means that a subject is never a list
    ignore_keyphrases: tuple[str, ...] | None = None  # replaces the search for site labels
    ignore_patterns: tuple[str, ...] = ()  # shell-style, in any letter case
    min_keyphrases: PositiveInt | None = None  # these two replace those of [build]
    max_keyphrases: PositiveInt | None = None
    habits: HabitSettings = HabitSettings()

    @property
    def origin(self) -> str:
        """Where the records are from, for the card. No more of an address than its host."""
        return ""

    def for_release(self) -> dict[str, Any]:
        """What a rebuild needs to know, beyond the addresses of the documents."""
        return {}


class WebSource(Source):
    needs_contact = True

    delay: float = Field(default=1.0, ge=0, strict=True)
    concurrency: int = Field(default=2, ge=1, le=64, strict=True)
    obey_robots: bool = True
    sweep_days: float = Field(default=30, ge=0, strict=True)


class PageSource(WebSource):
    """A kind that lists pages by their addresses."""

    include_urls: UrlPatterns = ()
    exclude_urls: UrlPatterns = ()

    def wants(self, url: str) -> bool:
        return self.setting_against(url) is None

    def setting_against(self, url: str) -> str | None:
        """The setting that leaves this page out, if one does."""
        if self.include_urls and not _matches(url, self.include_urls):
            return "include_urls"
        return "exclude_urls" if self.exclude_urls and _matches(url, self.exclude_urls) else None


def _matches(url: str, patterns: tuple[str, ...]) -> bool:
    """An archive's address stands for its page's, and a pattern may be typed without escapes."""
    forms = {original_url(url), unquote(original_url(url))}
    return any(fnmatchcase(form, pattern) for form in forms for pattern in patterns)


class PagesSource(PageSource):
    crawler = "kpcorpus.crawlers.pages:PagesSpider.crawl"

    url: WebAddress | None = None
    ids: tuple[int, int] | None = None
    urls: str | None = None
    sitemap: WebAddresses | None = None
    feed: WebAddresses | None = None

    @property
    def lists(self) -> tuple[str, ...]:
        """Its feeds, whose articles will not wait, and then its sitemaps."""
        given = ((one,) if isinstance(one, str) else one or () for one in (self.feed, self.sitemap))
        return tuple(dict.fromkeys(url for urls in given for url in urls))

    @property
    def origin(self) -> str:
        return urlsplit(self.url or next(iter(self.lists), "")).hostname or "a list of URLs"

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if sum((self.url is not None, self.urls is not None, bool(self.lists))) != 1:
            raise ValueError(
                "give exactly one of `url`, `urls`, `sitemap`, `feed`, or the last two together"
            )
        if (self.url is None) != (self.ids is None) or (self.url and "{id}" not in self.url):
            raise ValueError("numbered pages need `url` with {id} in it, and `ids = [first, last]`")
        if self.ids and not 0 <= self.ids[0] <= self.ids[1]:
            raise ValueError("`ids` must be [first, last], with 0 <= first <= last")
        return self


class OaiSource(WebSource):
    crawler = "kpcorpus.crawlers.oai.harvest:OaiSpider.crawl"

    url: WebAddress
    format: str = "oai_dc"
    set: str | None = None
    identifiers: str | None = None  # a file of the only records to get, one identifier a line
    landing_pages: bool = False  # take each record's keywords from its own page

    @property
    def origin(self) -> str:
        return str(urlsplit(self.url).hostname)

    def for_release(self) -> dict[str, Any]:
        return {"url": self.url, "format": self.format, "landing_pages": self.landing_pages or None}


class WaybackSource(PageSource):
    crawler = "kpcorpus.crawlers.wayback.spider:WaybackSpider.crawl"

    urls: str | None = None
    prefix: str | None = None
    sitemap: WebAddress | None = None
    from_: ArchiveTime | None = Field(default=None, alias="from")
    to: ArchiveTime | None = None
    at: ArchiveTime | None = None
    archive: WebAddress = WAYBACK_MACHINE
    own_archive: bool = False  # in a rebuild: the user chose `archive`, so it may be private

    @property
    def origin(self) -> str:
        return f"the archive at {urlsplit(self.archive).hostname}"

    def for_release(self) -> dict[str, str]:
        return {"archive": self.archive}

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        self._require_one_of("urls", "prefix", "sitemap")
        if self.urls is not None and (self.from_ or self.to):
            raise ValueError("`from` and `to` narrow a `prefix` or a `sitemap`; `urls` takes `at`")
        if self.from_ and self.to and self.from_[: len(self.to)] > self.to:
            raise ValueError("`from` is later than `to`")
        return self


class FilesSource(Source):
    crawler = "kpcorpus.crawlers.files.disk:read_files"

    path: str
    columns: Columns = NO_COLUMNS

    @property
    def origin(self) -> str:
        return "saved files"

    def for_release(self) -> dict[str, Any]:
        return {"columns": self.columns}


def of_its_kind(table: object) -> object:
    """A `[[source]]` table as an instance of its kind. Anything else is left to pydantic."""
    if not isinstance(table, dict):
        return table
    if "kind" not in table:
        raise ValueError("`kind` is missing")
    if (name := str(table["kind"])) not in SOURCE_KINDS:
        raise ValueError(
            f"unknown `kind` {name!r}. Install the package that has it, "
            f"or choose from: {', '.join(SOURCE_KINDS)}"
        )
    kind = SOURCE_KINDS[name]
    if not hasattr(kind, "crawler") or inspect.isabstract(kind):
        raise KpcorpusError(
            f"The kind of source {name!r} must be a subclass of kpcorpus.crawlers.ListSource "
            f"with a method `locators`, and {kind!r} is not."
        )
    return kind.model_validate(table)
