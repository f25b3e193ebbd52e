"""Which of a record's identifiers, dates and rights statements speak for it."""

import re
from collections.abc import Iterable, Sequence

from kpcorpus.builders.parsers.fields import handle_in, iso_date

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_DOI = re.compile(r"(?:urn:|info:)?(?:doi[:/]\s*)?(10\.\d{4,9}/\S+)", re.IGNORECASE)
_FILE = re.compile(r"/bitstreams?/|viewcontent\.cgi|\.(?:pdf|docx?|png|jpe?g|zip)(?:$|\?)", re.I)


def own_handle(identifier: str | None, addresses: Sequence[str]) -> str | None:
    """The handle that the item states, as its page does.

    It may also state that of an earlier version. DSpace's OAI identifier then tells which is its
    own, and stands in where the item states none.
    """
    stated = [handle for address in addresses if (handle := handle_in([address]))]
    implied = handle_in([identifier or ""])
    return implied if implied in stated or not stated else stated[0]


def landing_page(identifier: str | None, addresses: Sequence[str]) -> str | None:
    """The address of the item's handle, else its page, else its DOI, else one of its files."""
    handle = own_handle(identifier, addresses)
    urls = [address for address in addresses if _WEB_ADDRESS.fullmatch(address)]
    urls += [f"https://doi.org/{doi[1]}" for value in addresses if (doi := _DOI.fullmatch(value))]
    return min(
        urls,
        key=lambda url: (handle_in([url]) != handle, bool(_FILE.search(url)), "doi.org/" in url),
        default=None,
    )


def first_date(values: Iterable[str]) -> str | None:
    return next(filter(None, map(iso_date, values)), None)


def rights_statement(values: Iterable[str]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, values))) or None
