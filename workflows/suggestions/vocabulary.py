"""A controlled vocabulary, from a list or a SKOS file, and the term that a phrase stands for."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple, Self
from xml.sax import SAXException

from rdflib import OWL, RDF, SKOS, Graph, Literal, Namespace
from rdflib.exceptions import ParserError
from rdflib.term import Node

from kpcorpus.errors import UsageError
from kpcorpus.tables import plain_name, read_table
from kpcorpus.tables.rows import ROWS_ABOVE_HEADER
from kpcorpus.text.characters import unaccented
from kpcorpus.text.decoding import decode
from kpcorpus.text.language_tags import language_code
from kpcorpus.text.matching import spellings, tokens
from kpcorpus.train.models.ranker.confidence import variant_key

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
_XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
_IS_PREFERRED: dict[Node, bool] = {
    namespace[name]: name == "prefLabel"
    for namespace in (Namespace(str(SKOS)), _XL)
    for name in ("prefLabel", "altLabel", "hiddenLabel")
}
_NO_CONCEPTS = (SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection)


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
        """Find the preferred label of the concept that has a form of the phrase as a label.

        A label that several concepts share counts only for the one that prefers it.
        """
        words = _words(phrase)
        entries = self._index(language).get(phrase_key(phrase, language), ())
        forms = [entry for entry in entries if all(map(_is_same_word, entry.words, words))]

        def distance(entry: _Entry) -> tuple[bool, ...]:
            """Order labels by their words, and then by spelling, as for "AIDS" and "aids"."""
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
                    index[phrase_key(text, language)].append(entry)
        return self._by_stems[language]


def phrase_key(phrase: str, language: str) -> Words:
    """Give what phrases share that differ only in case, accents, punctuation and words' endings."""
    return variant_key(tokens(spellings([phrase], language)[0]), language)


def _words(phrase: str) -> Words:
    return tuple(tokens(unaccented(phrase)))


def _is_same_word(one: str, other: str) -> bool:
    """Tell whether words differ only in a short ending. "Organs" stems as "organization" does."""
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
    if ending == ".xlsx" or (ending == ".csv" and _has_columns(lines[: ROWS_ABOVE_HEADER + 1])):
        return _table_labels(path)
    if ending == ".csv":  # one column, in which a comma may or may not be quoted
        lines = [cells[0] for cells in csv.reader(lines, delimiter="\t") if cells]
    terms = (_ADDRESS_BEFORE_TERM.sub("", line).strip().partition("\t")[0] for line in lines)
    return (Label(term, term, "") for term in terms)


def _has_columns(lines: list[str]) -> bool:
    """True if the first line has several cells, or a header under some title lines has."""
    rows = [re.split("[,;\t]", line) for line in lines if line.strip()]
    for at, row in enumerate(rows):
        is_named = any(_TERM_HEADER.fullmatch(plain_name(cell)) for cell in row)
        below = [len(one) > 1 for one in rows[at + 1 :]]
        if len(row) > 1 and (not at or (is_named and 2 * sum(below) > len(below))):
            return True
    return False


def _table_labels(path: Path) -> Iterator[Label]:
    """Read columns such as `term` or `label_fr`, or the only column, which needs no header."""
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


class _LabelGraph(Graph):
    """A graph that keeps only labels, since a whole thesaurus would take gigabytes."""

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[tuple[Node, bool, Node]] = []
        self.literal_forms: dict[Node, list[Node]] = defaultdict(list)  # of SKOS-XL's labels
        self.unwanted: set[Node] = set()

    def add(self, triple: tuple[Node, Node, Node]) -> Self:
        subject, predicate, value = triple
        if predicate in _IS_PREFERRED:
            self.labels.append((subject, _IS_PREFERRED[predicate], value))
        elif predicate == _XL.literalForm:
            self.literal_forms[subject].append(value)
        elif (predicate == RDF.type and value in _NO_CONCEPTS) or (
            predicate == OWL.deprecated and str(value).lower() in ("true", "1")
        ):
            self.unwanted.add(subject)
        return self


def _skos_labels(path: Path, format: str) -> Iterator[Label]:
    graph = _LabelGraph()
    try:
        with path.open("rb") as file:
            graph.parse(file, format=format)
    # At the end of a file that is cut short, the Turtle parser fails with the last two.
    except (
        SAXException,
        ParserError,
        SyntaxError,
        ValueError,
        AssertionError,
        IndexError,
    ) as error:
        syntax = "RDF/XML" if format == "xml" else "Turtle"
        cause = " ".join(str(error).split())[:200]
        raise UsageError(f"The vocabulary {path} is not valid {syntax}: {cause}") from None
    for concept, is_preferred, value in graph.labels:
        for label in graph.literal_forms.get(value, [value]):
            if isinstance(label, Literal) and concept not in graph.unwanted:
                with suppress(ValueError):  # a private tag, such as x-notation
                    language = language_code(label.language) if label.language else ""
                    yield Label(str(concept), str(label), language, is_preferred)
