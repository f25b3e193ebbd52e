"""Examples: the rows of DATA, however kpcorpus, taln-ls2n, KP20k and KPTimes name and pack them."""

import hashlib
import heapq
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from typing import Any, Literal

import msgspec

from kpcorpus.dataset.data_files import GOLD_COLUMNS, PlacedRows, Row
from kpcorpus.dataset.schema import SCHEMA
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.language_tags import language_code

ASSUMED_LANGUAGE = "en"  # of a text that states none, and is too short to tell
# What else people list keyphrases with, but not within "(Jan, 2021)" or "1,2-diol".
_OTHER_SEPARATOR = re.compile(r"(?:[|，、；\n]|,(?!\d)|(?<!\d),)(?![^()]{0,200}\))")

_ROWS_SEEN_FIRST = 1_000

Separator = Literal["semicolon", "other"] | None
_Gold = str | list[str | list[str]] | None


@dataclass(frozen=True, slots=True)
class Example:
    """A row of a dataset. `variants` and `keyphrase_languages` run parallel to `keyphrases`."""

    id: str
    title: str  # empty if there is none
    abstract: str
    keyphrases: tuple[str, ...]
    variants: tuple[tuple[str, ...], ...]  # each keyphrase's surface forms, itself first
    language: str
    keyphrase_languages: tuple[str, ...]
    language_assumed: bool = False  # neither the row nor the caller stated it, so it is detected
    document: str | None = None
    url: str | None = None
    source: str | None = None
    date: str | None = None
    authors: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    headline: str | None = None
    rights: str | None = None
    captured_at: datetime | None = None
    prmu: tuple[str, ...] = field(default=(), compare=False)  # where DATA has the column
    other_columns: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages of the row's keyphrases, several in a joined row, or else the text's."""
        return tuple(dict.fromkeys(self.keyphrase_languages)) or (self.language,)


@dataclass(frozen=True)
class Data:
    """The examples of one file, or of one config and split."""

    name: str  # DATA as it was given
    config: str | None  # None for a file, and where DATA has no configs
    split: str | None  # None for a file
    examples: tuple[Example, ...]
    ids: frozenset[str] = field(repr=False)  # of all its rows, also those that a sample left out

    @property
    def subset(self) -> str:
        """Tell a score's signature whether the examples are all the rows, or a sample."""
        kept, total = len(self.examples), len(self.ids)
        return "all" if kept == total else f"limit({kept}/{total})"

    def sampled(self, limit: int | None) -> "Data":
        return replace(self, examples=sample(self.examples, limit))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.examples)


class _Columns(msgspec.Struct):
    """The columns that a row of DATA may have, with the types that each may come in."""

    abstract: str
    id: str | int | None = None
    title: str | None = None
    keyphrases: _Gold = None
    keyword: _Gold = None
    keywords: _Gold = None
    variants: list[list[str]] | None = None
    prmu: str | list[str] | None = None
    language: str | None = None
    keyphrase_languages: list[str] | None = None
    document: str | None = None
    url: str | None = None
    source: str | None = None
    date: str | int | None = None
    author: str | list[str] | None = None
    authors: str | list[str] | None = None
    categories: str | list[str] | None = None
    headline: str | None = None
    rights: str | None = None
    captured_at: datetime | None = None


_READ_COLUMNS = frozenset(_Columns.__struct_fields__)
_OTHER_COLUMNS = dict.fromkeys(name for name in SCHEMA.names if name not in _READ_COLUMNS)


def fingerprint(examples: Iterable[Example]) -> str:
    """Hash all that a model or a score depends on, whatever format it was read from."""
    digest = hashlib.sha256()
    for example in examples:
        texts = example.id, example.title, example.abstract, example.variants
        digest.update(msgspec.json.encode((*texts, example.language, example.keyphrase_languages)))
    return digest.hexdigest()[:12]


def sample(examples: Iterable[Example], limit: int | None) -> tuple[Example, ...]:
    """Draw `limit` rows by their ids alone, so that every command gets the same, in their order.

    The first rows would not do: they may all be of one source, language or year.
    """
    if limit is None:
        return tuple(examples)
    if limit < 1:
        raise UsageError("--limit must be at least 1.")

    def rank(numbered: tuple[int, Example]) -> bytes:
        return hashlib.sha256(b"sample " + numbered[1].id.encode(errors="replace")).digest()

    return tuple(row for _, row in sorted(heapq.nsmallest(limit, enumerate(examples), key=rank)))


def with_language(example: Example) -> Example:
    """Give an example the language that is detected in its text, if nobody stated one."""
    if not example.language_assumed:
        return example
    from kpcorpus.dataset.languages import language_of

    found = language_of(example.abstract or example.title, presumed=ASSUMED_LANGUAGE)
    if found == example.language:
        return example
    own = example.keyphrase_languages
    are_stated = set(own) - {example.language}
    return replace(
        example, language=found, keyphrase_languages=own if are_stated else (found,) * len(own)
    )


def with_separator(rows: PlacedRows) -> tuple[Separator, PlacedRows]:
    """Find how the first rows separate keyphrases within a string, and give all the rows back."""
    first: list[tuple[str, Row]] = []
    golds: list[str] = []
    try:
        for place, row in islice(rows, _ROWS_SEEN_FIRST):
            first.append((place, row))
            golds += (gold for gold in map(row.get, GOLD_COLUMNS) if isinstance(gold, str))
    except UsageError as error:
        rows = _raising(error)  # in its turn, so that a fault in an earlier row is named first
    if any(";" in gold for gold in golds):
        return "semicolon", chain(first, rows)
    is_list = any(len(_OTHER_SEPARATOR.findall(gold.strip())) > 1 for gold in golds)
    return ("other" if is_list else None), chain(first, rows)


def _raising(error: UsageError) -> PlacedRows:
    yield from ()
    raise error


def to_example(
    row: Row,
    default_id: str | None,
    language: str | None,
    labelled: bool,
    separator: Separator = None,
) -> Example:
    """Convert a row to an example, or raise a ValueError that says why it is none."""
    if "abstract" not in row:
        raise ValueError("the column `abstract` is missing")
    columns = msgspec.convert(row, _Columns)
    identifier = default_id if columns.id is None else str(columns.id)
    if not identifier:
        raise ValueError("the column `id` is missing")
    variants = _variants(columns, labelled, separator)
    stated = language_code(columns.language) if columns.language else language
    row_language = stated or ASSUMED_LANGUAGE
    return Example(
        id=identifier,
        title=columns.title or "",
        abstract=columns.abstract,
        keyphrases=tuple(forms[0] for forms in variants),
        variants=variants,
        language=row_language,
        keyphrase_languages=_keyphrase_languages(columns, row_language, len(variants)),
        language_assumed=stated is None,
        document=columns.document,
        url=columns.url,
        source=columns.source,
        date=None if columns.date is None else str(columns.date),
        authors=_strings(columns.authors or columns.author),
        categories=_strings(columns.categories),
        headline=columns.headline,
        rights=columns.rights,
        captured_at=columns.captured_at,
        prmu=tuple(columns.prmu or ()),
        other_columns=_OTHER_COLUMNS
        | {name: row[name] for name in row if name not in _READ_COLUMNS},
    )


def _variants(
    columns: _Columns, labelled: bool, separator: Separator
) -> tuple[tuple[str, ...], ...]:
    """Read a row's gold keyphrases, each as its written forms."""
    given = columns.keyphrases, columns.keyword, columns.keywords
    gold = next((value for value in given if value is not None), None)
    if gold is None:
        if labelled:
            raise ValueError("the column `keyphrases` (or `keyword`, or `keywords`) is missing")
        return ()
    variants = (
        _split_gold(gold, columns, separator)
        if isinstance(gold, str)
        else list(map(_strings, gold))
    )
    if columns.variants:
        if len(columns.variants) != len(variants):
            raise ValueError("`variants` must have one entry for each keyphrase")
        pairs = zip(variants, columns.variants, strict=True)
        variants = [tuple(dict.fromkeys((*own, *others))) for own, others in pairs]
    return tuple(forms or ("",) for forms in variants)


def _split_gold(gold: str, columns: _Columns, separator: Separator) -> list[tuple[str, ...]]:
    """Split a string of keyphrases into each keyphrase's variants.

    `;` separates keyphrases. In KPTimes `,` joins variants; KP20k, which has no ids, has none.
    """
    kptimes = columns.keyword is not None and (columns.id is not None or bool(columns.categories))
    if ";" not in gold and len(items := _stripped(_OTHER_SEPARATOR.split(gold))) > 1:
        may_be_variants = kptimes and "," in gold and ", " not in gold
        if (len(items) > 2 or separator == "other") and not may_be_variants:
            return [(item,) for item in items]
        if separator != "semicolon":
            raise ValueError(
                f"{gold[:100]!r} may be one keyphrase or several. Keyphrases must be a list, "
                "or one string in which `;` separates them"
            )
    groups = (phrase.split(",") if kptimes else [phrase] for phrase in gold.split(";"))
    return [forms for forms in map(_stripped, groups) if forms]


def _stripped(texts: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, texts)))


def _keyphrase_languages(columns: _Columns, language: str, count: int) -> tuple[str, ...]:
    if not columns.keyphrase_languages:
        return (language,) * count
    if len(columns.keyphrase_languages) != count:
        raise ValueError("`keyphrase_languages` must have one entry for each keyphrase")
    return tuple(map(language_code, columns.keyphrase_languages))


def _strings(value: str | list[str] | None) -> tuple[str, ...]:
    if not value:
        return ()
    return (value,) if isinstance(value, str) else tuple(value)


def language_option(tag: str | None) -> str | None:
    try:
        return None if tag is None else language_code(tag)
    except ValueError as error:
        raise UsageError(f"--language: {error}.") from None


def note_language(data: Data, language: str | None, progress: Progress) -> None:
    if found := Counter(row.language for row in data.examples if row.language_assumed):
        counts = ", ".join(f"{code} ({count:,})" for code, count in found.most_common())
        progress.note(f"Rows of {data.name} state no language, and are taken for: {counts}.")
    elif language and language_option(language) not in {row.language for row in data.examples}:
        progress.note(f"--language is only for rows that state none, and {data.name} has its own.")
