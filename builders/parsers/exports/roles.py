"""A record from fields that have their roles: the authors' keywords apart from all other terms."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from difflib import get_close_matches
from functools import lru_cache
from html.entities import html5
from itertools import zip_longest

from kpcorpus.builders.parsers.exports.prose import from_latex, without_labels, without_typed_labels
from kpcorpus.builders.parsers.fields import document_type, iso_date, rights_statement
from kpcorpus.dataset.schema import split_in
from kpcorpus.exports.identity import identify
from kpcorpus.exports.layouts import Fields, listed, strings
from kpcorpus.records import Drop, Reason, Record, Revision, Subject, Text
from kpcorpus.tables import plain_name
from kpcorpus.text.characters import IN_BRACKETS
from kpcorpus.text.dois import doi_address

ADVICE = "its export "  # opens the detail of a drop that another export or a setting would avoid

_NO_ABSTRACT = re.compile(r"\W*(?:no abstract|abstract (?:not |un)?available|n/?a\W*$)", re.I)
_RETRACTED_TITLE = re.compile(r"\[?(?:RETRACTED(?: ARTICLE)?|Retracted(?: [Aa]rticle)?|WITHDRAWN):")
_TRANSLATED_TITLE = re.compile(r"\[([^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]\.?")
_WITH_ORIGINAL_TITLE = re.compile(r"(.{10,500}?);? \[([^\[\]]{15,500})\]")  # as Scopus writes it
_ENTITY_NAME = re.compile(r"&(\w{2,8})$")
_SEPARATORS = {
    "|": re.compile(r"(\|)"),
    ";": re.compile(rf"{IN_BRACKETS}|&#\w{{2,8}};|(;)"),
    ",": re.compile(rf"{IN_BRACKETS}|\d['′]?(?:,\d+['′]?)+(?=-)|\d,\d|\b[A-Z],[A-Z]['′]?-|(,)"),
}
_FURTHER_TEST_SET = re.compile(r"test_(?!set$|data$|split$)[a-z][a-z0-9_]*")
_MAX_HEADERS_SHOWN = 60
_TABLES = ("table", "labelled")
# Mendeley, and Excel in a code page with no copyright sign, write question marks for it.
_LOST_SIGN = re.compile(r"(?:^|(?<=[.)] )|(?<=Copyright ))\?\??(?= ?(?:19|20)\d\d,? [A-Z])")


def record_of(fields: Fields, separator: str | None, order: str) -> Record | Drop:
    """Make a record of an export's fields. `order` ranks it among its own revisions."""
    layout = fields.layout
    key, record = identify(fields)
    if advice := _advice(fields):
        return replace(advice, identifier=key, is_advice=True)
    titles, abstracts = _titles(fields), _abstracts(fields)
    # Each export may leave out fields, and PubMed's later word counts even if it says less.
    is_whole = layout.database == "pubmed" or (abstracts and fields.name_of("keyphrases"))
    # A dataset of ours has each document in several configs, and whole in only one.
    order = order if layout.database else f"{len(abstracts)} {order}"
    is_sure = key.startswith("pmid:") and layout.database == "pubmed"
    revision = Revision(record, order, series=layout.database or "-", is_sure=is_sure)
    if fields.fit(layout.retracted) or any(_RETRACTED_TITLE.match(text.value) for text in titles):
        return Drop(Reason.RETRACTED, "the paper is retracted", key, revision)
    signals = fields.cell("opt_out")
    return Record(
        titles=titles,
        descriptions=abstracts,
        subjects=_subjects(fields, separator),
        languages=tuple(fields.values("language")),
        identifier=key,
        url=_address(fields, key),
        date=next(filter(None, map(_date, fields.all_values("date"))), None),
        authors=_authors(fields),
        categories=_index_terms(fields),
        headline=fields.text("headline") or None,
        rights=rights_statement(_plain(fields, fields.values("rights"))),
        doi=fields.doi,
        type="news" if fields.fit(layout.news) else document_type(fields.values("type")),
        license=fields.text("license") or None,
        publisher=" ".join(_plain(fields, fields.values("publisher")[:1])) or None,
        opt_out=tuple(strings(listed(signals) or signals)) if signals else (),
        database=fields.database,
        revision=revision if is_whole else None,
        split=_split_of_row(fields),
    )


def _split_of_row(fields: Fields) -> str | None:
    """Read the column `split`, unless it holds something else, such as a ratio."""
    if not (stated := fields.text("split").lower()):
        return None
    return stated if _FURTHER_TEST_SET.fullmatch(stated) else split_in(stated)


def _advice(fields: Fields) -> Drop | None:
    """Say why no record of this export can give a row, if so, and what to do about it."""
    if fields.layout.no_keywords and "keyphrases" not in fields.chosen:
        return Drop(Reason.NO_KEYPHRASES, ADVICE + fields.layout.no_keywords)
    if fields.syntax != "table":
        return None
    if isinstance(cell := fields.cell("abstract"), dict) and "0" in cell:
        by_column = 'has a JSON object for each column. In pandas, save it with orient="records"'
        return Drop(Reason.NO_TEXT, ADVICE + by_column)
    needed = dict.fromkeys(("abstract", "keyphrases", *fields.chosen))
    missing = [role for role in needed if fields.name_of(role) is None]
    if not missing:
        return None
    headers = ", ".join(fields.headers[:_MAX_HEADERS_SHOWN])[:2000]
    roles = dict.fromkeys(("title", "abstract", "keyphrases", *missing))
    line = ", ".join(f"{role} = {_likely_header(fields, role)}" for role in roles)
    return Drop(
        Reason.NO_TEXT if "abstract" in missing else Reason.NO_KEYPHRASES,
        f"{ADVICE}has no column that is known to hold the {' or the '.join(missing)}. Its headers "
        f"are: {headers}. Export it again with abstracts and authors' keywords, or if it has them, "
        f"name their columns under its [[source]] in corpus.toml: columns = {{ {line} }}",
    )


def _likely_header(fields: Fields, role: str) -> str:
    written = {plain_name(header): header for header in fields.headers}
    sought = fields.name_of(role) or fields.chosen.get(role, [role])[0]
    nearest = get_close_matches(sought, written, n=1, cutoff=0.8)
    return json.dumps(written[nearest[0]] if nearest else "…", ensure_ascii=False)


def _titles(fields: Fields) -> tuple[Text, ...]:
    if _has_row_per_language(fields):
        return tuple(map(Text, fields.cell("title"), fields.cell("language")))
    title = " ".join(_plain(fields, fields.values("title")))
    if translated := _TRANSLATED_TITLE.fullmatch(title):
        title = translated[1]
    titles = [title, *(fields.tagged("tt") if fields.layout.database == "pubmed" else ())]
    if (both := _WITH_ORIGINAL_TITLE.fullmatch(title)) and fields.database == "scopus":
        titles = list(both.groups())
    return tuple(Text(title) for title in titles if title)


def _abstracts(fields: Fields) -> tuple[Text, ...]:
    if _has_row_per_language(fields):
        pairs = list(zip(fields.cell("abstract"), fields.cell("language"), strict=True))
    else:
        pairs = [(" ".join(_plain(fields, fields.values("abstract"))), None)]
    if fields.layout.database == "pubmed":
        others = zip(fields.tagged("oab"), fields.tagged("oabl"), strict=False)
        pairs += [(text.removeprefix("Publisher: "), tag) for text, tag in others if tag != "eng"]
        if fields.syntax == "medline":
            pairs = [(without_labels(text), tag) for text, tag in pairs]
        pairs = [(without_typed_labels(text), tag) for text, tag in pairs]
    return tuple(
        Text(_LOST_SIGN.sub("©", text) if "?" in text else text, tag, "abstract")
        for text, tag in pairs
        if text and not (len(text) < 60 and _NO_ABSTRACT.match(text))
    )


def _has_row_per_language(fields: Fields) -> bool:
    if fields.syntax != "table" or not fields.layout.is_known_by_id:
        return False
    cells = [fields.cell(role) for role in ("title", "abstract", "language")]
    return all(isinstance(cell, list) and len(cell) == len(cells[0]) for cell in cells)


def _subjects(fields: Fields, separator: str | None) -> tuple[Subject, ...]:
    """Read the keywords. A field that `columns` names is the authors' own, on the user's word."""
    keywords = _keywords(fields, separator)
    if fields.layout.is_mixed and "keyphrases" not in fields.chosen:
        return tuple(replace(keyword, role="mixed") for keyword in keywords)
    return tuple(keywords)


def _keywords(fields: Fields, separator: str | None) -> Iterator[Subject]:
    cell = fields.cell("keyphrases")
    if fields.layout.database == "pubmed" and fields.syntax != "table":  # a star marks major topics
        yield from _as_keywords([value.lstrip("*") for value in cell or ()])
    elif fields.syntax == "table" and (items := listed(cell)) is not None:
        tags = fields.tagged("keyphrase languages")[: len(items)]
        if len(variants := listed(fields.cell("variants")) or []) == len(items):
            items = variants
        yield from _with_variants(zip_longest(map(strings, items), tags))
    elif _is_kptimes(fields):
        groups = "".join(strings(cell)).split(";")
        yield from _with_variants((strings(group.split(",")), None) for group in groups)
    elif cell != "NA":  # as R writes an empty cell
        own = {tag for value in fields.all_values("tags") for tag in _split(value, ",")}
        keywords = _unpacked(fields, list(strings(cell)), separator)
        yield from (keyword for keyword in keywords if keyword.value not in own)  # a reader's tags


def _is_kptimes(fields: Fields) -> bool:
    """True for a row of KPTimes, whose bare commas join variants. KP20k has only its `keyword`."""
    text = fields.text("keyphrases")
    is_news = fields.name_of("headline") or fields.name_of("categories") == "categories"
    return (
        bool(is_news)
        and fields.name_of("keyphrases") == "keyword"
        and (";" in text or ", " not in text)
    )


def _with_variants(keywords: Iterable[tuple[Iterable[str], str | None]]) -> Iterator[Subject]:
    for forms, language in keywords:
        if found := tuple(forms):
            yield Subject(found[0], language, "keyword", found[1:], is_single=True)


def _unpacked(fields: Fields, values: list[str], separator: str | None) -> Iterator[Subject]:
    """Split a list of keywords. If its separator is unsure, the source's habits decide later."""
    values = _plain(fields, [" ".join(values)] if fields.syntax == "wos" else values)
    if separator is not None:
        return map(Subject, values)
    mark = "|" if fields.layout.separator == "|" and "|" in "".join(values) else ";"
    items = [item for value in values for item in _split(value, mark)]
    if len(items) == 1 and fields.syntax == "table":
        items = _lines_of(items[0])
    if len(items) == 1 and fields.layout.separator:
        items = _split(items[0], fields.layout.separator)
    return _as_keywords(items) if len(items) > 1 or fields.layout.database else map(Subject, values)


def _lines_of(cell: str) -> list[str]:
    """Split a cell that has a keyword on each line. A list with commas is only wrapped."""
    return [cell] if "|" in cell or len(_split(cell, ",")) > 1 else list(strings(cell.splitlines()))


def _as_keywords(items: list[str]) -> Iterator[Subject]:
    """Mark items as single keywords, unless a lone item is a whole list typed into one box."""
    is_packed = len(items) == 1 and len(re.findall("[,;]", items[0])) > 1
    return (Subject(item, role="keyword", is_single=not is_packed) for item in items)


def _index_terms(fields: Fields) -> tuple[str, ...]:
    terms: list[str] = []
    for values in fields.each("categories"):
        if fields.layout.database == "pubmed":  # Neoplasms/*therapy
            terms += (value.partition("/")[0].lstrip("*") for value in values)
        elif fields.syntax in _TABLES and len(values) > 1:
            terms += values
        elif items := listed(text := " ".join(_plain(fields, values))):
            terms += strings(items)
        else:
            terms += _split(text, fields.layout.category_separator)
    return () if terms == ["NA"] else tuple(dict.fromkeys(terms))


def _authors(fields: Fields) -> tuple[str, ...]:
    values = _plain(fields, fields.values("authors"))
    if fields.syntax == "bibtex":
        return tuple(strings(re.split(r"\s+and\s+", " ".join(values))))
    if len(values) != 1 or fields.syntax not in _TABLES:
        return tuple(values)
    if items := listed(values[0]):
        return tuple(strings(items))
    if ";" not in values[0] and "., " in values[0]:  # Smith J., Li W.
        return tuple(re.split(r"(?<=\.), ", values[0]))
    return tuple(_split(values[0], ";"))


@lru_cache(maxsize=4096)
def _date(text: str) -> str | None:
    """Read a date, also as MEDLINE writes it (2021 Jun 7), or as Excel or pandas counts it."""
    if re.fullmatch(r"[2-5]\d{4}(?:\.\d+)?", text):  # days, for the years 1954 to 2064
        return str(date(1899, 12, 30) + timedelta(float(text)))
    if re.fullmatch(r"\d{7,8}00000", text):  # milliseconds, up to a midnight
        return str(date(1970, 1, 1) + timedelta(milliseconds=int(text)))
    text = re.sub(r"^([12])[,.'\s](\d{3})(?:E\+0?3)?$", r"\1\2", text)  # a spreadsheet's 2,021
    return iso_date(re.sub(r"^(\d{4}) ([A-Za-z]{3}) ?(\d\d?\b)?.*", r"\3 \2 \1", text))


def _address(fields: Fields, key: str) -> str | None:
    if fields.layout.database == "pubmed" and key.startswith("pmid:"):
        return f"https://pubmed.ncbi.nlm.nih.gov/{key.removeprefix('pmid:')}/"
    own = next((url for url in fields.values("url") if re.fullmatch(r"https?://\S+", url)), None)
    if fields.doi and not (own and fields.layout.is_known_by_id):
        return doi_address(fields.doi)
    return own


def _plain(fields: Fields, values: list[str]) -> list[str]:
    return list(map(from_latex, values)) if fields.syntax == "bibtex" else values


def _split(text: str, separator: str) -> list[str]:
    """Split a list, but not within brackets, an entity, or the name of a molecule: 1,2-diol."""
    cut = _SEPARATORS[separator].sub(lambda found: "\0" if _separates(found) else found[0], text)
    return list(strings(cut.split("\0")))


def _separates(found: re.Match[str]) -> bool:
    """True if a match separates two items, as the semicolon of `M&As;` does and not of `&amp;`."""
    name = _ENTITY_NAME.search(found.string, max(found.start() - 9, 0), found.start())
    return bool(found[1]) and not (name and found[1] == ";" and f"{name[1]};" in html5)
