"""The `[[source]]` tables of corpus.toml: a class for each kind, and the registry of kinds."""

import inspect
import re
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kpcorpus.archived_pages import WAYBACK_MACHINE, original_url, start_of
from kpcorpus.config.habits import HabitSettings
from kpcorpus.config.validation import Count, OneOrMore, Table, check_order
from kpcorpus.errors import KpcorpusError
from kpcorpus.plugins import Registry

SOURCE_KINDS: Registry[type["Source"]] = Registry(
    "kpcorpus.sources",
    "kind of source",
    {
        kind: f"{__name__}:{kind.title()}Source"
        for kind in ("pages", "oai", "wayback", "ccnews", "files", "pubmed")
    },
)
COMMON_CRAWL = "https://data.commoncrawl.org"
FIRST_MONTH = "2016-08"

_HOST = re.compile(r"[^/]*//(?:[^/@]*@)?([^/:?#]*)")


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
    """Read digits from YYYY to YYYYMMDDhhmmss, also from a number, a TOML date or `2019-07-01`."""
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


def _year_or_month(value: object) -> str:
    if not re.fullmatch(r"[0-9]{4}(-(0[1-9]|1[0-2]))?", text := str(value)):
        raise ValueError(f'{text!r} must be a month such as "2026-01", or a year')
    return text


def _host(value: str) -> str:
    """Read a host's name, also as pasted from a browser: https://Daily.example.org/."""
    host = re.sub(r"^(?:https?://|\*?\.)|/$", "", value.strip().lower())
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", host):
        raise ValueError(f"{value!r} must be a host, with no path. For paths, use `include_urls`")
    return host.encode("idna").decode()


Month = Annotated[str, BeforeValidator(_year_or_month)]
WebAddresses = Annotated[str | tuple[str, ...], AfterValidator(_web_addresses)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
SourceName = Annotated[str, AfterValidator(_source_name)]
SplitName = Annotated[str, AfterValidator(_split_name)]
ArchiveTime = Annotated[str, BeforeValidator(_archive_time)]


class Source(Table):
    """The keys that every kind of source has, and what the rest of kpcorpus asks of a kind."""

    # A function of the source and a `CrawlContext`. It is named, so that settings load quickly.
    crawler: ClassVar[str]
    needs_contact: ClassVar[bool] = False
    is_located_by_version: ClassVar[bool] = (
        False  # whether a release lists a record's version, not its URL
    )

    name: SourceName
    """The start of its documents' names. If you change it, the source is fetched again."""
    kind: str
    """`files`, `oai`, `pages`, `wayback`, `ccnews`, `pubmed`, or a kind from another package."""
    paused: bool = False
    """Stop crawling the source, and keep its documents."""
    split: SplitName | None = None
    """Put the whole source into this split: lower-case letters, digits and `_`."""
    # Left out of every dump, since neither a crawl nor a build depends on it.
    with_text: bool | None = Field(default=None, exclude=True)
    """True is your word that its text may be published, whatever its records say. False: never."""
    separator: str | None = None
    """What separates keyphrases within one field, if not learned. Empty means never a list."""
    ignore_keyphrases: tuple[str, ...] | None = None
    """Subjects to remove, in any letter case. By default, those that most records have."""
    ignore_patterns: tuple[str, ...] = ()
    """Subjects to remove, as shell patterns in any letter case, such as `LCC:*`."""
    min_keyphrases: Count | None = None
    """The fewest keyphrases in a row of this source, in place of the number in `[build]`."""
    max_keyphrases: Count | None = None
    """The most keyphrases in a row of this source, in place of the number in `[build]`."""
    habits: HabitSettings = HabitSettings()
    """Overrules what is learned: `learn = false`, or for one habit false or a table of values."""

    @property
    def origin(self) -> str:
        """Where the records are from, for the card. Of an address it gives only the host."""
        return ""

    def for_release(self) -> dict[str, Any]:
        """Give the settings that a rebuild needs, beyond the addresses of the documents."""
        return {}


class WebSource(Source):
    needs_contact = True

    delay: float = Field(default=1.0, ge=0, strict=True)
    """Seconds between requests to a host. 0 switches pacing off."""
    concurrency: int = Field(default=2, ge=1, le=64, strict=True)
    """Requests to a host at a time."""
    obey_robots: bool = True
    """Whether to obey robots.txt. False is for a site's owners and those with permission."""
    sweep_days: float = Field(default=30, ge=0, strict=True)
    """Days until every record is checked again, to find unreported changes and deletions."""


class PageSource(WebSource):
    """A kind that lists pages by their addresses."""

    include_urls: OneOrMore = ()
    """Fetch only the pages that match one of these shell patterns, such as `*/news/*`."""
    exclude_urls: OneOrMore = ()
    """Fetch no page that matches one of these shell patterns."""

    def wants(self, url: str) -> bool:
        return self.setting_against(url) is None

    def setting_against(self, url: str) -> str | None:
        """Name the setting that leaves a page out, if one does."""
        if self.include_urls and not _matches(url, self.include_urls):
            return "include_urls"
        return "exclude_urls" if self.exclude_urls and _matches(url, self.exclude_urls) else None


def _matches(url: str, patterns: tuple[str, ...]) -> bool:
    """Match a URL, or the original of an archived one, with and without its percent escapes."""
    forms = {original_url(url), unquote(original_url(url))}
    return any(fnmatchcase(form, pattern) for form in forms for pattern in patterns)


class PagesSource(PageSource):
    crawler = "kpcorpus.crawlers.pages:PagesSpider.crawl"

    url: WebAddress | None = None
    """The address of numbered pages, with `{id}` in it."""
    ids: tuple[int, int] | None = None
    """The first and the last number for `{id}`, such as `[1, 500]`."""
    urls: str | None = None
    """A file that lists the pages."""
    sitemap: WebAddresses | None = None
    """The address of a sitemap or an index of them, or a list of addresses."""
    feed: WebAddresses | None = None
    """The address of an RSS or Atom feed, or a list of addresses."""

    @property
    def lists(self) -> tuple[str, ...]:
        """The feeds, which soon drop their articles, and then the sitemaps."""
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
    """The repository's OAI-PMH endpoint."""
    format: str = "oai_dc"
    """The metadata format to ask for, as the repository names it (its `metadataPrefix`)."""
    set: str | None = None
    """The one set to harvest (its `setSpec`), which `inspect URL` lists. By default, all."""
    identifiers: str | None = None
    """A file of the only records to get, one identifier a line."""
    landing_pages: bool = False
    """Take each record's keywords from its own page."""

    @property
    def origin(self) -> str:
        return str(urlsplit(self.url).hostname)

    def for_release(self) -> dict[str, Any]:
        return {"url": self.url, "format": self.format, "landing_pages": self.landing_pages or None}


class WaybackSource(PageSource):
    crawler = "kpcorpus.crawlers.wayback.spider:WaybackSpider.crawl"

    urls: str | None = None
    """A file that lists the pages."""
    prefix: str | None = None
    """Every page whose address starts so, from the archive's index."""
    sitemap: WebAddress | None = None
    """A site map, which is read from the archive."""
    from_: ArchiveTime | None = Field(default=None, alias="from")
    """With `prefix`, the earliest capture. With `sitemap`, the earliest date in an address."""
    to: ArchiveTime | None = None
    """The latest such date. Like `from` and `at`, it is `YYYY` or up to `YYYYMMDDhhmmss`."""
    at: ArchiveTime | None = None
    """Take the capture nearest this date. By default the latest, or with `prefix` the first."""
    archive: WebAddress = WAYBACK_MACHINE
    """Any archive that plays captures as the Wayback Machine does."""
    own_archive: bool = False
    """Written by `rebuild --archive`: the archive is your choice, so it may be private."""

    @property
    def origin(self) -> str:
        return f"the archive at {urlsplit(self.archive).hostname}"

    def for_release(self) -> dict[str, str]:
        return {"archive": self.archive}

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if sum(one is not None for one in (self.urls, self.prefix, self.sitemap)) != 1:
            raise ValueError("give exactly one of `urls`, `prefix`, `sitemap`")
        if self.urls is not None and (self.from_ or self.to):
            raise ValueError("`from` and `to` narrow a `prefix` or a `sitemap`; `urls` takes `at`")
        check_order(self.from_, self.to)
        return self


class CcnewsSource(PageSource):
    crawler = "kpcorpus.crawlers.ccnews.spider:CcnewsSpider.crawl"
    is_located_by_version = True

    hosts: tuple[Annotated[str, AfterValidator(_host)], ...] = ()
    """The sites to take, with their subdomains. By default, all."""
    from_: Month | None = Field(default=None, alias="from")
    """The first month or year in which Common Crawl fetched the pages."""
    to: Month | None = None
    """The last month or year to read. By default, the present month."""
    records: str | None = None
    """Written by `rebuild`, in place of the months: a file of the only records to get."""
    url: WebAddress = COMMON_CRAWL
    """Common Crawl, or a mirror that serves ranges."""
    delay: float = Field(default=0.1, ge=0, strict=True)
    """Seconds between requests."""
    obey_robots: bool = False
    """Off, since the server is for bulk downloads, and its robots.txt is for search engines."""

    @property
    def origin(self) -> str:
        return f"Common Crawl's news at {urlsplit(self.url).hostname}"

    def for_release(self) -> dict[str, Any]:
        return {"url": self.url}

    def setting_against(self, url: str) -> str | None:
        host = _HOST.match(url)
        is_chosen = not self.hosts or (host and f".{host[1].lower()}".endswith(self._domains))
        return super().setting_against(url) if is_chosen else "hosts"

    def months(self) -> list[str]:
        """List the months from `from` to `to` of which Common Crawl can have news."""
        years = range(int(FIRST_MONTH[:4]), int(this_month()[:4]) + 1)
        months = (f"{year}-{month:02}" for year in years for month in range(1, 13))
        first, last = max(self.from_ or "", FIRST_MONTH), self.to or this_month()
        return [one for one in months if first <= one <= this_month() and one[: len(last)] <= last]

    @cached_property
    def _domains(self) -> tuple[str, ...]:
        return tuple(f".{host}" for host in self.hosts)

    @model_validator(mode="after")
    def _has_months(self) -> Self:
        if (self.from_ is None) == (self.records is None):
            raise ValueError('give the first month to read, as in `from = "2026-01"`, or `records`')
        check_order(self.from_, self.to)
        if self.to and self.to < FIRST_MONTH[: len(self.to)]:
            raise ValueError(f"Common Crawl's news begins in {FIRST_MONTH}, after `to`")
        return self


def this_month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"


class Columns(Table):
    """What an export calls its fields, where kpcorpus cannot tell."""

    id: str | None = None
    title: str | None = None
    abstract: str | None = None
    keyphrases: str | None = None
    doi: str | None = None
    url: str | None = None
    date: str | None = None
    language: str | None = None
    authors: str | None = None
    categories: str | None = None

    @property
    def named(self) -> dict[str, str]:
        """The names that the settings give, by role."""
        return {
            role: name for role in sorted(self.model_fields_set) if (name := getattr(self, role))
        }


NO_COLUMNS = Columns()


class FilesSource(Source):
    crawler = "kpcorpus.crawlers.files.disk:read_files"

    path: str
    """A file, folder or archive of saved pages, replies, WARCs or exports."""
    columns: Columns = NO_COLUMNS
    """What an export calls its fields, if kpcorpus cannot tell: `{ keyphrases = "Tags" }`."""

    @property
    def origin(self) -> str:
        return "saved files"

    def for_release(self) -> dict[str, Any]:
        return {"columns": self.columns}


class PubmedSource(WebSource):
    crawler = "kpcorpus.crawlers.pubmed:PubmedSpider.crawl"

    url: WebAddress
    """The folder that holds `baseline/` and `updatefiles/`."""

    @property
    def origin(self) -> str:
        return "PubMed's baseline and updates"

    def for_release(self) -> dict[str, str]:
        return {"url": self.url}


def of_its_kind(table: object) -> object:
    """Read a `[[source]]` table with the class of its kind. Anything else is left to pydantic."""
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
