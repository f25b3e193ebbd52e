"""Vocabularies in each format, and which term a phrase stands for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import Graph

from kpcorpus.errors import UsageError
from kpcorpus.workflows.suggestions.vocabulary import Label, Vocabulary

TURTLE = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix : <urn:example:> .
:scheme a skos:ConceptScheme ; skos:prefLabel "Rivers"@en .
:1 skos:prefLabel "Wetlands"@en-GB, "Milieux humides"@fr ; skos:altLabel "marshes"@en, "marais"@fr ;
   skos:hiddenLabel "wetlnds"@en .
:2 skos:prefLabel "Castor fiber" ; skos:altLabel "beaver"@en, "bank"@en .
:3 skos:prefLabel "Shores"@en ; skos:altLabel "bank"@en, "Wetlands"@en .
:4 skos:prefLabel "Swamps"@en ; owl:deprecated true .
:5 xl:prefLabel [ xl:literalForm "Organs"@en ] .
:6 skos:prefLabel "Water policies"@en, "06"@x-notation .
"""
TERMS = {
    ("wetland", "en"): "Wetlands",
    ("Marsh", "en"): "Wetlands",
    ("wetlnds", "en"): "Wetlands",
    ("marais", "fr"): "Milieux humides",
    ("marais", "en"): None,
    ("beavers", "en"): "Castor fiber",
    ("castor fiber", "de"): "Castor fiber",
    ("water-policy", "en"): "Water policies",
    ("organ", "en"): "Organs",
    ("organization", "en"): None,
    ("bank", "en"): None,
    ("swamps", "en"): None,
    ("rivers", "en"): None,
}


@pytest.mark.parametrize("name", ["terms.ttl", "terms.rdf", "terms.nt", "turtle.skos"])
def test_a_phrase_stands_for_the_preferred_label_of_its_concept(name, tmp_path):
    format = {"terms.rdf": "xml", "terms.nt": "nt"}.get(name)
    text = Graph().parse(data=TURTLE).serialize(format=format) if format else "\ufeff" + TURTLE
    (tmp_path / name).write_text(text, "utf-8")
    vocabulary = Vocabulary.read(tmp_path / name)
    assert {key: vocabulary.term_for(*key) for key in TERMS} == TERMS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Écologie\r\n\r\n Rivers, tidal \r\n".encode("utf-16")),
        (
            "a.tsv",
            "<http://x.example/1>\tÉcologie\t01\n<http://x.example/2>\tRivers, tidal".encode(),
        ),
        ("a.csv", 'Écologie\n"Rivers, tidal"\n'.encode()),
        ("a.csv", "Écologie\nRivers, tidal\n".encode()),
        ("a.csv", "Écologie\nSubjects, research\nBeavers\nRivers, tidal\n".encode()),
        ("a.csv", "id;Term\n1;Écologie\n2;Rivers, tidal\n".encode()),
        ("a.csv", "# Exported today\nid;Term\n1;Écologie\n2;Rivers, tidal\n".encode()),
        ("a.csv", 'uri,label_fr,label_en\n1,Écologie,Ecology\n2,,"Rivers, tidal"\n'.encode()),
    ],
)
def test_a_list_keeps_its_spellings(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    vocabulary = Vocabulary.read(tmp_path / name)
    assert vocabulary.term_for("écologies", "fr") == "Écologie"
    assert vocabulary.term_for("rivers tidal", "en") == "Rivers, tidal"


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.txt", "\n \n", "has no terms"),
        ("a.ttl", TURTLE[:300], "is not valid Turtle"),
        ("a.rdf", "<?xml version='1.0'?><rdf:RDF", "is not valid RDF/XML"),
        ("a.csv", "code,name\n1,Rivers\n", "none named `term` or `label`"),
        ("a.jsonld", '{"prefLabel": "Rivers"}', "JSON"),
    ],
)
def test_a_bad_vocabulary_is_refused(name, text, error, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=error):
        Vocabulary.read(tmp_path / name)


@settings(max_examples=40)
@given(st.lists(st.text("abés", min_size=1, max_size=5), min_size=1, max_size=8))
def test_every_term_stands_for_itself(terms):
    vocabulary = Vocabulary(Label(term, term, "") for term in terms)
    assert [vocabulary.term_for(term, "en") for term in terms] == terms
