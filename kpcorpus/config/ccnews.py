"""The settings of a `ccnews` source."""

import re
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kpcorpus.config.sources import PageSource, WebAddress

COMMON_CRAWL = "https://data.commoncrawl.org"
FIRST_MONTH = "2016-08"

_HOST = re.compile(r"[^/]*//(?:[^/@]*@)?([^/:?#]*)")


def _year_or_month(value: object) -> str:
    if not re.fullmatch(r"[0-9]{4}(-(0[1-9]|1[0-2]))?", text := str(value)):
        raise ValueError(f'{text!r} must be a month such as "2026-01", or a year')
    return text


def _host(value: str) -> str:
    """Also as pasted from a browser: https://Daily.example.org/."""
    host = re.sub(r"^(?:https?://|\*?\.)|/$", "", value.strip().lower())
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", host):
        raise ValueError(f"{value!r} must be a host, with no path. For paths, use `include_urls`")
    return host.encode("idna").decode()


Month = Annotated[str, BeforeValidator(_year_or_month)]


class CcnewsSource(PageSource):
    crawler = "kpcorpus.crawlers.ccnews.spider:CcnewsSpider.crawl"
    is_located_by_version = True

    hosts: tuple[Annotated[str, AfterValidator(_host)], ...] = ()
    """With their subdomains. Empty means all."""
    from_: Month | None = Field(default=None, alias="from")
    """The first month or year in which Common Crawl fetched the pages."""
    to: Month | None = None
    """The last. By default, the present month."""
    records: str | None = None
    """Written by `rebuild`, in place of the months: a file of the only records to get."""
    url: WebAddress = COMMON_CRAWL
    """Common Crawl, or a mirror that serves ranges."""
    delay: float = Field(default=0.1, ge=0, strict=True)
    """Seconds between requests."""
    obey_robots: bool = False
    """The server is there for bulk downloads, and its robots.txt is for search engines."""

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
        """From `from` to `to`, as far as there can be news of them."""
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
        if self.from_ and self.to and self.from_[: len(self.to)] > self.to:
            raise ValueError("`from` is later than `to`")
        if self.to and self.to < FIRST_MONTH[: len(self.to)]:
            raise ValueError(f"Common Crawl's news begins in {FIRST_MONTH}, after `to`")
        return self


def this_month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"
