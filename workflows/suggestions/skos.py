"""The labels of a SKOS file's concepts, in RDF/XML or Turtle."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self
from xml.sax import SAXException

from rdflib import OWL, RDF, SKOS, Graph, Literal, Namespace
from rdflib.exceptions import ParserError
from rdflib.term import Node

from kpcorpus.errors import UsageError
from kpcorpus.text.language_tags import language_code

_XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
_IS_PREFERRED: dict[Node, bool] = {
    namespace[name]: name == "prefLabel"
    for namespace in (Namespace(str(SKOS)), _XL)
    for name in ("prefLabel", "altLabel", "hiddenLabel")
}
_NO_CONCEPTS = (SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection)


class _Labels(Graph):
    """Keeps only what is said of labels, since a whole thesaurus would take gigabytes."""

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


def read_skos(path: Path, format: str) -> Iterator[tuple[str, str, str, bool]]:
    """Each label's concept, text and language, and whether it is the preferred one."""
    graph = _Labels()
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
                    yield str(concept), str(label), language, is_preferred
