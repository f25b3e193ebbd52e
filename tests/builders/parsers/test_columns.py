"""Every scholarly format gives the DOI, type, licence, publisher and discipline of one thesis."""

from datetime import UTC, datetime

import pytest

from harness.items import page_with
from harness.oai_records import list_records, record
from kpcorpus.builders.parsers import parse
from kpcorpus.records import Capture

OWN, CITED = "10.1234/Own.5", "10.1234/cited.1"
LICENCE = "https://creativecommons.org/licenses/by-nc/4.0/"
PRESS = "Tidewater University"


def xoai(*path, value):
    opening = "".join(f'<element name="{name}">' for name in (*path, "none"))
    return f'{opening}<field name="value">{value}</field>{"</element>" * (len(path) + 1)}'


def marc(tag, indicator=" ", **subfields):
    parts = "".join(
        f'<subfield code="{code}">{text}</subfield>' for code, text in subfields.items()
    )
    return f'<datafield tag="{tag}" ind1=" " ind2="{indicator}">{parts}</datafield>'


WITH_DISCIPLINE = {
    "etdms": f"""<thesis><identifier>doi:{OWN}</identifier><relation>{CITED}</relation>
        <rights>{LICENCE}</rights><degree><name>MSc</name><discipline>Oceanography</discipline>
        <grantor>{PRESS}</grantor></degree></thesis>""",
    "qdc": f"""<qualifieddc><type>text</type><identifier>Roy (2020), doi:{CITED}</identifier>
        <relation>info:eu-repo/semantics/reference/doi/{CITED}</relation>
        <relation>info:eu-repo/semantics/altIdentifier/doi/{OWN}</relation>
        <thesis.degree.discipline>Oceanography</thesis.degree.discipline>
        <publisher>https://tide.example</publisher><publisher>{PRESS}</publisher>
        <license>Attribution-NonCommercial 4.0 International</license></qualifieddc>""",
    "dim": f"""<dim><field element="identifier" qualifier="citation">{CITED}</field>
        <field element="identifier" qualifier="doi">https://doi.org/{OWN}</field>
        <field element="type" qualifier="coar">http://purl.org/coar/resource_type/c_bdcc</field>
        <field element="publisher" qualifier="country">Atlantis</field>
        <field element="publisher">{PRESS}</field>
        <field mdschema="thesis" element="degree" qualifier="discipline">Oceanography</field>
        <field element="rights" qualifier="uri">{LICENCE}</field></dim>""",
    "xoai": f"""<metadata>{xoai("dc", "identifier", "doi", value=OWN)}
        {xoai("dc", "relation", "references", value=CITED)}{xoai("dc", "publisher", value=PRESS)}
        {xoai("oaire", "resourceType", value="Tesis de maestría")}
        {xoai("oaire", "licenseCondition", value=LICENCE)}
        {xoai("thesis", "degree", "discipline", value="Oceanography")}</metadata>""",
    "mods": f"""<mods><relatedItem><identifier type="doi">{CITED}</identifier>
        <genre>journal article</genre></relatedItem><identifier type="doi">{OWN}</identifier>
        <genre>Doctoral thesis</genre><originInfo><publisher>{PRESS}</publisher></originInfo>
        <accessCondition>CC BY-NC 4.0</accessCondition>
        <extension><degree><discipline>Oceanography</discipline></degree></extension></mods>""",
}
WITHOUT = {
    "dc": f"""<dc><type>text</type><source>Theses and Dissertations</source>
        <identifier>{OWN}</identifier><publisher>{PRESS}</publisher><rights>{LICENCE}</rights></dc>""",
    "datacite": f"""<resource><relatedIdentifiers><relatedIdentifier>{CITED}</relatedIdentifier>
        </relatedIdentifiers><identifier identifierType="DOI">{OWN}</identifier>
        <resourceType resourceTypeGeneral="Text">Masterarbeit</resourceType>
        <publisher>{PRESS}</publisher>
        <rightsList><rights rightsIdentifier="CC-BY-NC-4.0"/></rightsList></resource>""",
    "marc": f"""<record xmlns="http://www.loc.gov/MARC21/slim">
        {marc("856", "2", u=f"https://doi.org/{CITED}")}{marc("856", u=f"https://doi.org/{OWN}")}
        {marc("264", "1", b=f"{PRESS},")}{marc("502", b="MSc")}{marc("540", u=LICENCE)}</record>""",
}


def columns(content):
    [(_, found)] = parse(Capture("a", content, datetime(2024, 5, 1, tzinfo=UTC)), "scholarly")
    return (found.doi, found.type, found.license, found.publisher), found.categories


EXPECTED = OWN.lower(), "thesis", "cc-by-nc-4.0", PRESS


@pytest.mark.parametrize("name", [*WITH_DISCIPLINE, *WITHOUT])
def test_a_metadata_format(name):
    reply = list_records(record("oai:tide:5", (WITH_DISCIPLINE | WITHOUT)[name]))
    assert columns(reply) == (EXPECTED, ("Oceanography",) * (name in WITH_DISCIPLINE))


def test_an_item_page():
    page = page_with(
        ("citation_title", "Tides"),
        ("citation_reference", f"citation_doi={CITED}"),
        ("citation_doi", OWN),
        ("citation_dissertation_institution", PRESS),
        ("DC.type", "Text"),
        ("DC.rights.uri", LICENCE),
        ("thesis.degree.discipline", "Oceanography"),
    )
    assert columns(page.encode()) == (EXPECTED, ("Oceanography",))


def test_what_a_record_does_not_say_is_null():
    stated = f"<dc><type>Text</type><relation>{CITED}</relation><rights>Open access</rights></dc>"
    assert columns(list_records(record("oai:tide:5", stated))) == ((None,) * 4, ())
