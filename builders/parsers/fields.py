"""Handles, addresses, dates, rights and types of document, as every kind of source writes them."""

import datetime
import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from urllib.parse import unquote

from kpcorpus.text.characters import unaccented

# A prefix that starts with "10." is a DOI's.
_HANDLE_FORMS = re.compile(
    r"""(?: (?P<resolver> (?:https?://)? (?:hdl\.)? handle\.net/ | hdl:\s* | info:hdl/ )
          | https?://[^\s?#]*?/handle/
          | oai:[^\s:]+:
        )
        (?!10\.) (?P<prefix>\d+(?:\.\w+)*) / (?P<suffix>[^\s?\#;]+)""",
    re.IGNORECASE | re.VERBOSE,
)
# What DSpace uses until a repository registers its own prefix, so it names no item.
_PLACEHOLDER_PREFIX = "123456789"
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_DOI = re.compile(r"(?:urn:|info:)?(?:doi[:/]\s*)?(10\.\d{4,9}/\S+)", re.IGNORECASE)
_FILE = re.compile(r"/bitstreams?/|viewcontent\.cgi|\.(?:pdf|docx?|png|jpe?g|zip)(?:$|\?)", re.I)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?<!\d)(?P<year>1\d{3}|20\d\d)"
_MONTH_NAME = rf"\b(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DATE_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_YEAR}([-/.])(?P<month>\d\d?)(?!\d)(?:\2(?P<day>\d\d?)(?!\d))?",
        rf"^{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{6}})?(?!\d)",
        rf"(?<!\d)(?P<day>\d\d?)[ -]{_MONTH_NAME}[ ,-]{{1,2}}{_YEAR}(?!\d)",
        rf"{_MONTH_NAME} (?:(?P<day>\d\d?),? )?{_YEAR}(?!\d)",
        rf"{_YEAR}(?!\d)",
    )
]

_TYPES = tomllib.loads(files(__package__).joinpath("document_types.toml").read_text("utf-8"))
_BY_CODE = {code: kind["type"] for kind in _TYPES["kind"] for code in kind.get("codes", ())}
_BY_WORDS = [
    (re.compile(rf"\b(?:{'|'.join(kind['words'])})s?\b"), kind["type"]) for kind in _TYPES["kind"]
]
_VOCABULARY = re.compile(r"(?:info:|https?://)\S*[/#]", re.IGNORECASE)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# Some repositories give only the degree: "MSc (Med)", "M.A.", "LLM".
_DEGREE = re.compile(r"(?:[BMD]|LL|Ed)\.?(?:(?:[A-Z][a-z]{1,4}\.?){1,3}|(?:[A-Z]\.?){1,3})(?!\w)")


def handle_in(values: Iterable[str]) -> str | None:
    """Find the first value that is the address of a handle, and give that as "1866/24192".

    Pass only the item's own identifiers, the surest first. A handle in the middle of a value, as
    in a citation, may be another item's and is passed over.
    """
    for value in values:
        found = _HANDLE_FORMS.match(unquote(value.strip()))
        if found and found["prefix"] != _PLACEHOLDER_PREFIX:
            suffix = found["suffix"].rstrip("/.")
            # Except at a resolver, what follows another slash is a file or a page of the item.
            if suffix and (found["resolver"] or "/" not in suffix):
                return f"{found['prefix']}/{suffix}"
    return None


def handle_and_page(
    identifier: str | None, addresses: Sequence[str]
) -> tuple[str | None, str | None]:
    """Choose an item's handle, and its address: that of the handle, a page, its DOI, or a file.

    An item may also state the handle of an earlier version. DSpace's OAI identifier then tells
    which is its own, and stands in where the item states none.
    """
    handles = {address: handle_in([address]) for address in addresses}
    stated, implied = list(filter(None, handles.values())), handle_in([identifier or ""])
    handle = implied if implied in stated or not stated else stated[0]
    urls = [address for address in addresses if _WEB_ADDRESS.fullmatch(address)]
    urls += [f"https://doi.org/{doi[1]}" for value in addresses if (doi := _DOI.fullmatch(value))]
    return handle, min(
        urls,
        key=lambda url: (handles.get(url) != handle, bool(_FILE.search(url)), "doi.org/" in url),
        default=None,
    )


def iso_date(text: str) -> str | None:
    """Read as much of a date as is sure, as YYYY, YYYY-MM or YYYY-MM-DD.

    "01/02/2024" gives the year alone, and a range gives its start.
    """
    found = _DATE_FORMS[0].match(text) or _with_first_year(text.strip())
    if found is None:
        return None
    year, month, day = map(found.groupdict().get, ("year", "month", "day"))
    if month and not month.isdecimal():
        month = str(_MONTHS.index(month.casefold()) + 1)
    return _longest_valid(int(year or 0), int(month or 0), int(day or 0))


def _with_first_year(text: str) -> re.Match[str] | None:
    matches = (found for form in _DATE_FORMS if (found := form.search(text)))
    return min(matches, key=lambda found: found.start("year"), default=None)


def _longest_valid(year: int, month: int, day: int) -> str:
    if not 1 <= month <= 12:
        return f"{year}"
    try:
        return datetime.date(year, month, day).isoformat()
    except ValueError:
        return f"{year}-{month:02}"


def first_date(values: Iterable[str]) -> str | None:
    return next(filter(None, map(iso_date, values)), None)


def publisher_in(values: Iterable[str]) -> str | None:
    """Give the first value that is a name. Sites also give their web and e-mail addresses."""
    return next((" ".join(name.split()) for name in values if not re.search("@|://", name)), None)


def rights_statement(values: Iterable[str]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, values))) or None


def document_type(statements: Iterable[str | None]) -> str | None:
    """Name a document's type. A vocabulary's term beats free words, and any type beats `other`.

    Words that say nothing of the type, such as "Text" or "Peer reviewed", give None.
    """
    return _best_type(tuple(filter(None, statements)))


@lru_cache(maxsize=1024)
def _best_type(statements: tuple[str, ...]) -> str | None:
    stated = sorted(statements, key=lambda text: not _VOCABULARY.match(text))
    return min(filter(None, map(_type_of, stated)), key="other".__eq__, default=None)


def _type_of(statement: str) -> str | None:
    term = _VOCABULARY.sub("", statement.strip().rstrip("/"))
    if coded := _BY_CODE.get(term.lower()):
        return str(coded)
    words = unaccented(_WORD_BREAK.sub(" ", term))
    named = next((kind for pattern, kind in _BY_WORDS if pattern.search(words)), None)
    return named or ("thesis" if _DEGREE.match(term) else None)
