"""The `[[source]]` tables of corpus.toml, one class for each kind."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from kpcorpus.archived_pages import WAYBACK_MACHINE, start_of


def _web_address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{value!r} must be an address that starts with http:// or https://")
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


WebAddress = Annotated[str, AfterValidator(_web_address)]
SourceName = Annotated[str, AfterValidator(_source_name)]
SplitName = Annotated[str, AfterValidator(_split_name)]
ArchiveTime = Annotated[str, BeforeValidator(_archive_time)]


class Table(BaseModel):
    """A table of settings, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def _require_one_of(self, *keys: str) -> None:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{key}`' for key in keys)}")


class BaseSource(Table):
    name: SourceName
    split: SplitName | None = None
    separator: str | None = None  # "" means that a subject is never a list
    ignore_keyphrases: tuple[str, ...] | None = None  # replaces the search for site labels


class WebSource(BaseSource):
    delay: float = Field(default=1.0, ge=0, strict=True)
    concurrency: int = Field(default=2, ge=1, le=64, strict=True)
    obey_robots: bool = True
    sweep_days: float = Field(default=30, ge=0, strict=True)


class PagesSource(WebSource):
    kind: Literal["pages"] = "pages"
    url: WebAddress | None = None
    ids: tuple[int, int] | None = None
    urls: str | None = None
    sitemap: WebAddress | None = None

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        self._require_one_of("url", "urls", "sitemap")
        if (self.url is None) != (self.ids is None) or (self.url and "{id}" not in self.url):
            raise ValueError("numbered pages need `url` with {id} in it, and `ids = [first, last]`")
        if self.ids and not 0 <= self.ids[0] <= self.ids[1]:
            raise ValueError("`ids` must be [first, last], with 0 <= first <= last")
        return self


class OaiSource(WebSource):
    kind: Literal["oai"] = "oai"
    url: WebAddress
    format: str = "oai_dc"
    set: str | None = None
    identifiers: str | None = None  # a file of the only records to get, one identifier a line


class WaybackSource(WebSource):
    kind: Literal["wayback"] = "wayback"
    urls: str | None = None
    prefix: str | None = None
    sitemap: WebAddress | None = None
    from_: ArchiveTime | None = Field(default=None, alias="from")
    to: ArchiveTime | None = None
    at: ArchiveTime | None = None
    archive: WebAddress = WAYBACK_MACHINE
    own_archive: bool = False  # in a rebuild: the user chose `archive`, so it may be private

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        self._require_one_of("urls", "prefix", "sitemap")
        if self.urls is not None and (self.from_ or self.to):
            raise ValueError("`from` and `to` narrow a `prefix` or a `sitemap`; `urls` takes `at`")
        if self.from_ and self.to and self.from_[: len(self.to)] > self.to:
            raise ValueError("`from` is later than `to`")
        return self


class FilesSource(BaseSource):
    kind: Literal["files"] = "files"
    path: str


Source = PagesSource | OaiSource | WaybackSource | FilesSource
