"""Each site's robots.txt and tdmrep.json as they were last read, kept among the bookmarks."""

from datetime import datetime
from urllib.parse import urlsplit

import msgspec

from kpcorpus.store.ledger import Ledger
from kpcorpus.store.recorder import Recorder

_PREFIX = "site "


class Reservation(msgspec.Struct, frozen=True):
    location: str  # a pattern for paths, as in robots.txt
    is_reserved: bool


class SiteFiles(msgspec.Struct, frozen=True):
    """The parts of a site's robots.txt and tdmrep.json that bear on opt-outs."""

    robots: str = ""
    reservations: tuple[Reservation, ...] = ()
    read_at: datetime | None = None


def site_of(url: str) -> str:
    """Give a URL's site, as in https://daily.example.org, or "" if it is no web address."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    is_web = parts.scheme in ("http", "https")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}" if is_web else ""


def stored_site_files(ledger: Ledger, source: str) -> dict[str, SiteFiles]:
    query = "SELECT name, value FROM bookmarks WHERE source = ? AND name GLOB ? ORDER BY name"
    return {
        name.removeprefix(_PREFIX): msgspec.json.decode(value, type=SiteFiles)
        for name, value in ledger.database.execute(query, (source, f"{_PREFIX}*"))
    }


def store_site_files(recorder: Recorder, site: str, files: SiteFiles) -> None:
    recorder.set_bookmark(_PREFIX + site, msgspec.to_builtins(files))
