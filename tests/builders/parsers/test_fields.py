"""Handles, dates and types of document, as sources write them."""

import datetime
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.builders.parsers.fields import document_type, handle_in, iso_date
from kpcorpus.records import DOCUMENT_TYPES
from kpcorpus.text.dois import doi_in

EU, COAR = "info:eu-repo/semantics/", "http://purl.org/coar/resource_type/"


@pytest.mark.parametrize(
    ("value", "handle"),
    [
        ("http://hdl.handle.net/1234/56", "1234/56"),
        (" https://hdl.handle.net/20.500.12345/a.b?locatt=view ", "20.500.12345/a.b"),
        ("hdl:10400.1/7", "10400.1/7"),
        ("https://example.org/xmlui/handle/1234/56/?show=full", "1234/56"),
        ("https://example.org/handle/1234%2F56;jsessionid=1", "1234/56"),
        ("oai:example.org:1234/56", "1234/56"),
        ("oai:example.org:article/56", None),
        ("https://example.org/bitstream/handle/1234/56/thesis.pdf", None),
        ("http://hdl.handle.net/123456789/56", None),
        ("http://hdl.handle.net/10.1000/56", None),
        ("A reply to http://hdl.handle.net/1234/56", None),
        ("2019/20", None),
    ],
)
def test_handles(value, handle):
    assert handle_in([value]) == handle


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("2015-12-15T17:09:07Z", "2015-12-15"),
        ("2015/3/4", "2015-03-04"),
        ("20190701", "2019-07-01"),
        ("2015-02-30", "2015-02"),
        ("2015-00-00", "2015"),
        ("2010-2011", "2010"),
        ("[c1998?]", "1998"),
        ("01/02/2024", "2024"),
        ("March 3, 2020", "2020-03-03"),
        ("29 Jun 2000", "2000-06-29"),
        ("May 2013", "2013-05"),
        ("NO_RESTRICTION", None),
        ("10000-01-01", None),
    ],
)
def test_dates(text, date):
    assert iso_date(text) == date


DATE_FORMS = [("%Y", 4), ("%Y/%m", 7), ("%b %Y", 7), ("%Y%m%d", 10), ("%d %B %Y", 10)]


@given(st.dates(datetime.date(1900, 1, 1), datetime.date(2030, 1, 1)), st.sampled_from(DATE_FORMS))
def test_a_date_read_twice_is_the_same(day, form):
    pattern, length = form
    once = iso_date(day.strftime(pattern))
    assert iso_date(once) == once == day.isoformat()[:length]


@given(st.lists(st.sampled_from(["٢", "13", "1", "-", "/", " ", "ſep", "May"])).map("".join))
def test_what_follows_a_year_never_makes_its_date_malformed(rest):
    assert re.fullmatch(r"2020(-(0[1-9]|1[0-2])(-[0-3][0-9])?)?", iso_date(f"2020 {rest}"))


@pytest.mark.parametrize(
    ("value", "doi"),
    [
        ("10.1234/ABC.5", "10.1234/abc.5"),
        (" doi: 10.1234/abc(5)6. ", "10.1234/abc(5)6"),
        ("DOI: http://dx.doi.org/10.1234%2Fabc", "10.1234/abc"),
        ("https://doi.org/https://doi.org/10.1234/abc", "10.1234/abc"),
        ("info:eu-repo/semantics/altIdentifier/doi/10.1234/abc", "10.1234/abc"),
        ("Author, A. (2020). A cited work. doi:10.1234/abc", None),
        ("https://doi.org/10.1234/", None),
        ("1866/24192", None),
    ],
)
def test_a_doi_is_the_whole_value(value, doi):
    assert doi_in([None, value]) == doi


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
