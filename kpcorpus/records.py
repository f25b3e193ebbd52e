"""What passes between the stages: captures from a source, and the records read from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal, Self
from urllib.parse import quote, unquote

_LISTED_KEYWORD = "Kpcorpus-Listed-Keyword"
DOCUMENT_TYPES = ("thesis", "article", "conference", "book", "chapter", "report", "dataset",
                  "news", "other")  # fmt: skip


@dataclass(frozen=True, slots=True)
class Capture:
    """A page, OAI-PMH reply or file as it was received, with any compression undone."""

    locator: str  # the URL asked for, or the file's path within its source
    body: bytes
    captured_at: datetime
    url: str | None = None  # the public address that answered; a saved file has none
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()
    harvested: bool = False  # a reply whose records the ledger tracks one by one

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    @property
    def listed_keywords(self) -> tuple[str, ...]:
        """Give the keywords that the page had in a feed or news sitemap."""
        return tuple(unquote(value) for key, value in self.headers if key == _LISTED_KEYWORD)

    def with_listed_keywords(self, keywords: Sequence[str]) -> Self:
        """Store a feed's keywords among the headers, so that they stay in any copy of the WARC."""
        added = ((_LISTED_KEYWORD, quote(keyword, errors="ignore")) for keyword in keywords)
        return replace(self, headers=(*self.headers, *added))


@dataclass(frozen=True, slots=True)
class Text:
    """A title, abstract or note. `language` is the source's tag as written, and only a hint."""

    value: str
    language: str | None = None
    role: Literal["abstract", "note"] | None = None  # where the format marks it


@dataclass(frozen=True, slots=True)
class Subject:
    """A subject field: one keyphrase, a packed list of them, or a classification."""

    value: str
    language: str | None = None
    # Where the format marks it. A "mixed" field is known to hold index terms beside the authors'.
    role: Literal["keyword", "classification", "mixed"] | None = None
    variants: tuple[str, ...] = ()  # other surface forms of `value`
    without_commas: str | None = None  # as listed, where a list had no room for its commas
    is_single: bool = False  # an export has split its list, so it is no list itself


@dataclass(frozen=True, slots=True)
class Revision:
    """A record's place among revisions. Of those `of` one thing, the last by `order` counts."""

    of: str
    order: str
    is_deletion: bool = False  # PubMed's word that the record is deleted, which is no record itself
    series: str | None = None  # of an export's record: its database, or "-" for a plain table
    is_sure: bool = True  # records of one `of` are one, even if both title and text differ


@dataclass(frozen=True, slots=True)
class Record:
    """One item's fields as the source gave them, in the source's order."""

    titles: tuple[Text, ...] = ()
    descriptions: tuple[Text, ...] = ()  # abstracts and notes, or an article's body
    subjects: tuple[Subject, ...] = ()
    languages: tuple[str, ...] = ()  # of the item as a whole, as tagged
    handle: str | None = None  # "1866/24192"
    identifier: str | None = None  # the OAI identifier
    url: str | None = None  # the canonical URL
    date: str | None = None  # YYYY, YYYY-MM or YYYY-MM-DD
    authors: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    headline: str | None = None
    rights: str | None = None
    partial: str | None = None  # why the text is not the whole article; dropped as `partial_text`
    doi: str | None = None  # "10.1000/xyz", in lower case
    type: str | None = None  # one of DOCUMENT_TYPES
    license: str | None = None  # an id of the Hub's, such as "cc-by-4.0"
    publisher: str | None = None
    opt_out: tuple[str, ...] = ()  # the signals against mining that came with it
    database: str | None = None  # that it was exported from, such as "scopus"
    revision: Revision | None = None
    waives_tdm: bool = False  # it says `tdm-reservation: 0`, which overrides its site's file
    split: str | None = None  # where its file or row says so; a source's own `split` goes before it
    is_built: bool = False  # a release's own rows, a title to each text, which need no cleaning


class Reason(StrEnum):
    """Why a record is not in the dataset."""

    UNAVAILABLE = "unavailable"
    TOO_LARGE = "too_large"
    ERROR_PAGE = "error_page"
    UNREADABLE = "unreadable"
    DELETED = "deleted"
    NO_TEXT = "no_text"
    PARTIAL_TEXT = "partial_text"
    NO_KEYPHRASES = "no_keyphrases"
    TOO_FEW_KEYPHRASES = "too_few_keyphrases"
    TOO_MANY_KEYPHRASES = "too_many_keyphrases"
    DUPLICATE = "duplicate"
    NEAR_DUPLICATE = "near_duplicate"
    IN_OUTSIDE_TEST_SET = "in_outside_test_set"
    EXCLUDED = "excluded"
    INTERNAL_ERROR = "internal_error"
    FILTERED = "filtered"
    OPTED_OUT = "opted_out"
    NOT_AN_ARTICLE = "not_an_article"
    RETRACTED = "retracted"


@dataclass(frozen=True, slots=True)
class Drop:
    reason: Reason
    detail: str
    identifier: str | None = None  # as the record would have had it
    revision: Revision | None = None
    is_advice: bool = False  # `detail` tells the user what to do about the file
