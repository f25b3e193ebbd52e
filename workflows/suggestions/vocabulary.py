"""A controlled vocabulary, from a list or a SKOS file, and the term that a phrase stands for."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple, Self

from kpcorpus.errors import UsageError, needs_extra
from kpcorpus.tables import plain_name, read_table
from kpcorpus.text.characters import unaccented
from kpcorpus.text.decoding import decode
from kpcorpus.text.matching import spellings, stems, tokens

Words = tuple[str, ...]

_RDF_FORMATS = {".rdf": "xml", ".xml": "xml", ".owl": "xml", ".ttl": "turtle", ".nt": "turtle"}
_RDF_XML = re.compile(rb"<\?xml|<(?:\w+:)?RDF\b")
_TURTLE = re.compile(rb"(?im)^\s*@?prefix\s+\S*:|skos/core#")
_SNIFFED_BYTES = 4096
_ADDRESS_BEFORE_TERM = re.compile(r"<?https?://\S+\t")  # as in Annif's lists
_TERM_HEADERS = ("term", "terms", "label", "preflabel", "keyword", "keywords", "keyphrase",
                 "keyphrases", "subject", "subjects")  # fmt: skip
_TERM_HEADER = re.compile(rf"(?:{'|'.join(_TERM_HEADERS)})(?: ([a-z]{{2}}))?")
_LONGEST_ENDING = 2  # letters by which two forms of one word may differ


class Label(NamedTuple):
    concept: str
    text: str
    language: str  # empty if it serves all
    is_preferred: bool = True


class _Entry(NamedTuple):
    text: str
    words: Words
    is_preferred: bool
    term: str  # the preferred label of its concept


class Vocabulary:
    def __init__(self, labels: Iterable[Label]) -> None:
        self._labels: dict[str, list[Label]] = defaultdict(list)
        for label in sorted(labels):
            if text := " ".join(unicodedata.normalize("NFC", label.text).split()):
                self._labels[label.language].append(label._replace(text=text))
        self._by_stems: dict[str, dict[Words, list[_Entry]]] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            vocabulary = cls(_labels_in(path))
        except OSError as error:
            raise UsageError(f"The vocabulary {path} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise UsageError(f"The vocabulary {path} is not text. Save it as UTF-8.") from None
        if not vocabulary._labels:
            raise UsageError(f"{path} has no terms: give one to a line, or SKOS labels.")
        return vocabulary

    def has_language(self, language: str) -> bool:
        return not self._labels.keys().isdisjoint((language, ""))

    def term_for(self, phrase: str, language: str) -> str | None:
        """The preferred label of the one concept that a form of the phrase is a label of."""
        words = _words(phrase)
        entries = self._index(language).get(variant_key(phrase, language), ())
        forms = [entry for entry in entries if all(map(_is_same_word, entry.words, words))]

        def distance(entry: _Entry) -> tuple[bool, ...]:
            """Of "AIDS" and "aids", the spelling decides."""
            spelling = (entry.text != phrase, entry.text.isupper() != phrase.isupper())
            return entry.words != words, not entry.is_preferred, *spelling

        if not (best := min(forms, key=distance, default=None)):
            return None
        is_shared = any(
            entry.term != best.term and distance(entry) == distance(best) for entry in forms
        )
        return None if is_shared and not best.is_preferred else best.term

    def _index(self, language: str) -> dict[Words, list[_Entry]]:
        if language not in self._by_stems:
            labels = [*self._labels.get("", ()), *self._labels.get(language, ())]
            preferred = {label.concept: label.text for label in labels if label.is_preferred}
            index = self._by_stems[language] = defaultdict(list)
            for concept, text, _, is_preferred in labels:
                if concept in preferred:
                    entry = _Entry(text, _words(text), is_preferred, preferred[concept])
                    index[variant_key(text, language)].append(entry)
        return self._by_stems[language]


def variant_key(phrase: str, language: str) -> Words:
    """The same for phrases that differ only in case, accents, punctuation and words' endings."""
    words = tokens(spellings([phrase], language)[0])
    return tuple(unaccented(stem).removesuffix("s") for stem in stems(words, language))


def _words(phrase: str) -> Words:
    return tuple(tokens(unaccented(phrase)))


def _is_same_word(one: str, other: str) -> bool:
    """A shared stem is too little: "organs" has that of "organization"."""
    forms = [re.sub("ies$", "y", word) for word in (one, other)]
    return max(map(len, forms)) - len(commonprefix(forms)) <= _LONGEST_ENDING  # noqa: RUF071


def _labels_in(path: Path) -> Iterable[Label]:
    with path.open("rb") as file:
        head = file.read(_SNIFFED_BYTES)
    ending = path.suffix.lower()
    if _RDF_XML.search(head) and ending != ".xlsx":
        return _skos_labels(path, "xml")
    if ending in _RDF_FORMATS or _TURTLE.search(head):
        return _skos_labels(path, _RDF_FORMATS.get(ending, "turtle"))
    if ending in (".json", ".jsonld"):
        raise UsageError(f"{path} is JSON. Save the vocabulary as Turtle or RDF/XML.")
    lines = [] if ending == ".xlsx" else decode(path.read_bytes()).strip().splitlines()
    if ending == ".xlsx" or (ending == ".csv" and lines and re.search("[,;\t]", lines[0])):
        return _table_labels(path)
    if ending == ".csv":  # one column, in which a comma may or may not be quoted
        lines = [cells[0] for cells in csv.reader(lines, delimiter="\t") if cells]
    terms = (_ADDRESS_BEFORE_TERM.sub("", line).strip().partition("\t")[0] for line in lines)
    return (Label(term, term, "") for term in terms)


def _skos_labels(path: Path, format: str) -> Iterator[Label]:
    with needs_extra("baselines"):
        from kpcorpus.workflows.suggestions.skos import read_skos

    return map(Label._make, read_skos(path, format))


def _table_labels(path: Path) -> Iterator[Label]:
    """From columns such as `term` or `label_fr`, or from the only column, which needs no header."""
    for number, row in enumerate(read_table(path, _TERM_HEADERS)):
        headers = {name: _TERM_HEADER.fullmatch(plain_name(name)) for name in row.cells}
        languages = {name: found[1] or "" for name, found in headers.items() if found}
        if not languages and len(headers) > 1:
            raise UsageError(
                f"{path} has several columns, and none named `term` or `label`: "
                f"{', '.join(headers)}. Name one so, or give a .txt file with a term to a line."
            )
        if not languages:
            languages = dict.fromkeys(headers, "")
            yield from (Label("header", name, "") for name in headers if not number)
        for name, language in languages.items():
            yield Label(row.place, str(row.cells[name] or ""), language)
