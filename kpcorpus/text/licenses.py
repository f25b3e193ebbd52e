"""Licences: the id that a statement of rights comes to, its terms, and where two conflict.

Ids are the Hub's. A Creative Commons licence that the Hub does not list is named in the same way,
as `cc-by-nc-nd-2.5`. One of no stated version is `cc-by`, and one of no stated terms is `cc`.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files

from kpcorpus.text.characters import unaccented

# What stats.json counts a document under if it has no licence.
RESERVED, UNKNOWN = "all-rights-reserved", "unknown"

_WORDS = tomllib.loads(files(__package__).joinpath("licenses.toml").read_text("utf-8"))
_GAP = r"[\W_]{0,4}"


def _any_of(phrases: list[str]) -> str:
    return f"(?:{'|'.join(phrases).replace(' ', _GAP)})"


_TERMS = {term: re.compile(_any_of(names)) for term, names in _WORDS["terms"].items()}
_RESTRICTION = "|".join(_TERMS[term].pattern for term in ("nc", "sa", "nd"))
_COMMONS = rf"creative{_GAP}commons?"
_VERSION = (
    r"(?:[\W_]{0,4}(?:(?:licen[cs]e|international|version|v)[\W_]{0,4}){0,3}([1-4]\.[015])\b)"
)
_CODE = re.compile(
    rf"(?:(?<![a-z])cc|{_COMMONS}(?:\.org/licen[cs]es)?){_GAP}by((?:{_GAP}(?:nc|sa|nd))*)(?![a-z])"
    rf"{_VERSION}?"
)
_NAME = re.compile(
    rf"(?<![a-z]){_TERMS['by'].pattern}((?:{_GAP}(?:{_RESTRICTION}))*){_VERSION}?(-[a-z])?"
)
_OTHERS = {name: re.compile(_any_of(other["names"])) for name, other in _WORDS["others"].items()}
_RESERVATION = re.compile(_any_of(_WORDS["reserved"]))
_TERM_NAMES = {"by": "attribution", "nc": "non-commercial", "sa": "share-alike",
               "nd": "no derivatives"}  # fmt: skip
_CC_ID = re.compile(r"cc-(by(?:-nc)?(?:-sa|-nd)?)(?:-[1-4]\.[015])?")


def license_id(statements: Iterable[str | None]) -> str | None:
    """Find a licence in addresses, codes or prose. Of several, take the one with most terms."""
    found = [name for statement in statements if statement for name in _named_in(statement)]
    return max(found, key=_strictness, default=None)


@lru_cache(maxsize=1024)
def counted_as(license: str | None, rights: str | None) -> str:
    return license or (RESERVED if _RESERVATION.search(unaccented(rights or "")) else UNKNOWN)


def terms_of(license: str) -> frozenset[str] | None:
    """Give a licence's terms among `by`, `nc`, `sa` and `nd`, or None if they are not known."""
    if found := _CC_ID.fullmatch(license):
        return frozenset(found[1].split("-"))
    return frozenset(_WORDS["others"][license]["terms"]) if license in _OTHERS else None


def conflict(license: str, declared: str | None) -> str | None:
    """Name the terms of a document's licence that a dataset under the `declared` one leaves out.

    Versions are not compared. A document's bare `cc` conflicts with all, as its terms are unknown.
    A declared licence of unknown terms, such as a mistyped one, is trusted only to ask for credit.
    """
    if license == UNKNOWN:
        return None
    own, wanted = terms_of(license), terms_of(declared or "")
    if own is None:
        return "no reuse is granted" if license == RESERVED else "its terms are not stated"
    wanted = frozenset({"by"}) if wanted is None else wanted
    left_out = own - wanted | (own & {"sa"} if own != wanted else set())
    return ", ".join(name for term, name in _TERM_NAMES.items() if term in left_out) or None


def license_address(license: str) -> str | None:
    """Give the URL of a Creative Commons licence, if its id states a version."""
    name, _, version = license.rpartition("-")
    if name == "cc0":
        return f"https://creativecommons.org/publicdomain/zero/{version}/"
    if _CC_ID.fullmatch(license) and name == without_version(license):
        return f"https://creativecommons.org/licenses/{name.removeprefix('cc-')}/{version}/"
    return None


def without_version(license: str) -> str:
    return re.sub(r"-\d\.\d$", "", license)


@lru_cache(maxsize=1024)  # most records of a source make the same statement
def _named_in(statement: str) -> tuple[str, ...]:
    text = unaccented(statement)
    others = (name for name, pattern in _OTHERS.items() if pattern.search(text))
    named = (*_codes(text), *_names(text), *others)
    return named or (("cc",) if re.search(rf"{_COMMONS}|^cc$", text) else ())


def _codes(text: str) -> Iterator[str]:
    for restrictions, version in _CODE.findall(text):
        yield _commons_id(re.findall("nc|sa|nd", restrictions), version)


def _names(text: str) -> Iterator[str]:
    """Find licences in words. "Attribution" is an ordinary word, and is not enough alone."""
    names_commons = re.search(rf"{_COMMONS}|\bcc\b", text)
    for restrictions, version, unknown_term in _NAME.findall(text):
        if unknown_term and not version:
            yield "cc"
        elif restrictions or version or names_commons:
            yield _commons_id((t for t in _TERMS if _TERMS[t].search(restrictions)), version)


def _commons_id(restrictions: Iterable[str], version: str) -> str:
    terms = set(restrictions)
    last = "nd" if "nd" in terms else "sa"  # no licence has both
    return "-".join(filter(None, ("cc-by", *(t for t in ("nc", last) if t in terms), version)))


def _strictness(license: str) -> tuple[int, bool, bool]:
    terms = terms_of(license)
    if terms is None:
        return -1, False, False
    return len(terms), "nd" in terms, license != without_version(license)
