"""A record after cleaning: candidate rows, not yet filtered by their number of keyphrases."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct

from kpcorpus.records import Drop
from kpcorpus.text.language_tags import UNKNOWN_LANGUAGE as UNKNOWN_LANGUAGE

KEYWORD_LIST_RULE = "keyword_list"  # the rule that cuts a list of keywords out of an abstract

Field = Literal["title", "abstract", "keyphrase"]


class Phrase(NamedTuple):
    """A keyphrase or title whose language is not yet known."""

    text: str
    tag: str | None  # the language that the source gives it


class Keyphrase(Struct, frozen=True, gc=False):
    text: str
    variants: tuple[str, ...] = ()  # other surface forms


class Row(Struct, frozen=True, gc=False):
    """A document in one language. It may have no keyphrases."""

    language: str
    title: str
    abstract: str
    keyphrases: tuple[Keyphrase, ...]
    title_language: str | None = None


@dataclass(frozen=True, slots=True)
class Change:
    """One edit to a record. Removals, which have no `after`, are counted by rule."""

    field: Field
    rule: str
    before: str
    after: tuple[str, ...] = ()


class Cleaned(Struct, frozen=True, gc=False):
    rows: tuple[Row, ...]  # at most one for each language, in the source's order
    keyphrases: tuple[str, ...]  # all of them, also those in a language that has no row
    changes: tuple[Change, ...] = ()
    headings: tuple[str, ...] = ()  # removed here, yet counted in the search for site labels
    categories: tuple[str, ...] = ()  # the record's own, and the classifications that were removed
    drop: Drop | None = None  # where a recipe counts a record under a reason of its own
    rights: str | None = None  # the record's own statement, and then those cut from its text
    license: str | None = None  # the one that the record states, or else its text

    def removals(self, field: Field) -> dict[str, int]:
        """Count by rule the values of a field that were removed."""
        rules = [edit.rule for edit in self.changes if edit.field == field and not edit.after]
        return Counter(rules) if rules else {}
