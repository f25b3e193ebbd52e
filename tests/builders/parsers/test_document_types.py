import pytest

from kpcorpus.builders.parsers.document_types import document_type
from kpcorpus.records import DOCUMENT_TYPES

EU, COAR = "info:eu-repo/semantics/", "http://purl.org/coar/resource_type/"


@pytest.mark.parametrize(
    ("expected", "statements"),
    [
        (
            "thesis",
            [f"{EU}masterThesis", f"{COAR}c_db06", "Tesis de Maestría", "MSc (Med)", "M.A."],
        ),
        ("thesis", ["Thèse ou mémoire / Thesis or Dissertation", "phdthesis", "Dissertação"]),
        ("thesis", ["Trabajo de grado - Pregrado", "Yüksek Lisans", "Masterarbeit", "博士論文"]),
        ("article", [f"{EU}article", f"{COAR}c_2df8fbb1", "Artículo revisado por pares", "JOUR"]),
        ("article", ["http://purl.org/eprint/type/JournalArticle", "Text.Serial.Journal"]),
        ("conference", [f"{EU}conferenceObject", "Conference paper", "Memoria de congreso"]),
        ("conference", ["inproceedings", "Article de colloque", f"{COAR}R60J-J5BD"]),
        ("chapter", [f"{EU}bookPart", "Book Section", "Capítulo de libro", "Chapter in book"]),
        ("book", [f"{EU}book", "Livro", "Monograph", "BOOK"]),
        ("report", [f"{EU}workingPaper", "techreport", "Rapport de recherche"]),
        ("news", ["Newspaper article", "NewsArticle"]),
        ("other", [f"{EU}other", "Book review", "Photograph", "DVD", "MAP"]),
        (None, ["Text", f"{EU}publishedVersion", "PeerReviewed", "Peer review", "Case study", ""]),
    ],
)
def test_a_statement_gives_its_type(expected, statements):
    assert {text: document_type([text]) for text in statements} == dict.fromkeys(
        statements, expected
    )


def test_a_vocabulary_counts_before_words_and_any_type_before_other():
    assert document_type(["Text", "Report of a case", f"{EU}article"]) == "article"
    assert document_type([f"{EU}other", "Text", "Tesis"]) == "thesis"


def test_a_type_gives_itself():
    assert tuple(document_type([name]) for name in DOCUMENT_TYPES) == DOCUMENT_TYPES
