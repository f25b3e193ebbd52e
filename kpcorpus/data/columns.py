"""A row's columns, as kpcorpus, taln-ls2n, KP20k and KPTimes name and pack them."""

from datetime import datetime

import msgspec

from kpcorpus.data.examples import Example
from kpcorpus.data.files import Row
from kpcorpus.data.languages import ASSUMED_LANGUAGE, language_code

_Gold = str | list[str | list[str]] | None


class _Columns(msgspec.Struct):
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


def to_example(row: Row, default_id: str | None, language: str | None, labelled: bool) -> Example:
    """Raises ValueError, with the cause, for a row that is not an example."""
    if "abstract" not in row:
        raise ValueError("the column `abstract` is missing")
    columns = msgspec.convert(row, _Columns)
    identifier = default_id if columns.id is None else str(columns.id)
    if not identifier:
        raise ValueError("the column `id` is missing")
    variants = _variants(columns, labelled)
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
    )


def _variants(columns: _Columns, labelled: bool) -> tuple[tuple[str, ...], ...]:
    given = columns.keyphrases, columns.keyword, columns.keywords
    gold = next((value for value in given if value is not None), None)
    if gold is None:
        if labelled:
            raise ValueError("the column `keyphrases` (or `keyword`, or `keywords`) is missing")
        return ()
    variants = _unpack(gold, columns) if isinstance(gold, str) else list(map(_strings, gold))
    if columns.variants:
        if len(columns.variants) != len(variants):
            raise ValueError("`variants` must have one entry for each keyphrase")
        pairs = zip(variants, columns.variants, strict=True)
        variants = [tuple(dict.fromkeys((*own, *others))) for own, others in pairs]
    return tuple(forms or ("",) for forms in variants)


def _unpack(gold: str, columns: _Columns) -> list[tuple[str, ...]]:
    """`;` separates keyphrases. In KPTimes `,` joins variants; KP20k, with no ids, has none."""
    if columns.keyphrases is not None and ";" not in gold and "," in gold:
        raise ValueError("`keyphrases` must be a list, or one string in which `;` separates them")
    kptimes = columns.keyword is not None and (columns.id is not None or bool(columns.categories))
    groups = (phrase.split(",") if kptimes else [phrase] for phrase in gold.split(";"))
    stripped = (tuple(filter(None, map(str.strip, forms))) for forms in groups)
    return [forms for forms in stripped if forms]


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
