"""Every format is given the same made-up thesis."""

import json
import tarfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.oai_records import DC, dc, envelope, error, header, list_records, record
from kpcorpus.builders.parsers import parse
from kpcorpus.builders.parsers.oai import parse_reply
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.records import Capture, Drop, Reason, Record, Subject, Text

URL = "http://hdl.handle.net/1234/5"
OTHER = "http://hdl.handle.net/1234/1"
SAMPLES = {
    "qualifieddc": f"""<qualifieddc xmlns:t="http://purl.org/dc/terms/">
        <t:alternative>Marées</t:alternative><title>Tides: a study</title>
        <creator>Roy, Ada</creator><contributor>Adviser, An</contributor>
        <t:tableOfContents>A note.</t:tableOfContents>
        <t:abstract xml:lang="en">Tides rise.</t:abstract>
        <subject xml:lang="en">moon</subject><subject xsi:type="t:LCSH">Oceans</subject>
        <t:available>2021-01-01</t:available><t:issued>2020-05</t:issued>
        <t:isPartOf>{OTHER}</t:isPartOf><identifier>{URL}</identifier>
        <language>en</language><t:license>CC0</t:license></qualifieddc>""",
    "dim": f"""<dim>
        <field mdschema="dc" element="title" qualifier="alternative">Marées</field>
        <field mdschema="dc" element="title">Tides: a study</field>
        <field mdschema="dc" element="contributor" qualifier="advisor">Adviser, An</field>
        <field mdschema="dc" element="contributor" qualifier="author">Roy, Ada</field>
        <field mdschema="dc" element="description" qualifier="provenance">By a@b.org</field>
        <field mdschema="dc" element="description">A note.</field>
        <field mdschema="dcterms" element="abstract" lang="en">Tides rise.</field>
        <field mdschema="dc" element="subject" qualifier="en">moon</field>
        <field mdschema="dc" element="subject" qualifier="other" lang="*">Oceans</field>
        <field mdschema="local" element="subject">Faculty of Science</field>
        <field mdschema="dc" element="date" qualifier="accessioned">2021-01-01</field>
        <field mdschema="dc" element="date" qualifier="issued">2020-05</field>
        <field mdschema="dc" element="relation" qualifier="uri">{OTHER}</field>
        <field mdschema="dc" element="identifier" qualifier="uri">{URL}</field>
        <field mdschema="dc" element="language" qualifier="iso">en</field>
        <field mdschema="dc" element="rights">CC0</field></dim>""",
    "metadata": f"""<metadata xmlns="http://www.lyncode.com/xoai"><element name="dc">
        <element name="title">
          <element name="alternative"><element name="none">
            <field name="value">Marées</field></element></element>
          <element name="none"><field name="value">Tides: a study</field></element></element>
        <element name="contributor"><element name="author"><element name="none">
          <field name="value">Roy, Ada</field><field name="authority">1</field>
          </element></element></element>
        <element name="description">
          <element name="degree"><element name="none">
            <field name="value">A note.</field></element></element>
          <element name="abstract"><element name="en">
            <field name="value">Tides rise.</field></element></element></element>
        <element name="subject">
          <element name="en"><field name="value">moon</field></element>
          <element name="lcsh"><element name="*"><field name="value">Oceans</field></element>
          </element></element>
        <element name="date"><element name="issued"><element name="none">
          <field name="value">2020-05</field></element></element></element>
        <element name="identifier"><element name="uri"><element name="none">
          <field name="value">{URL}</field></element></element></element>
        <element name="language"><element name="iso"><element name="none">
          <field name="value">en</field></element></element></element>
        <element name="rights"><element name="none"><field name="value">CC0</field></element>
        </element></element><element name="bundles"/></metadata>""",
    "mods": f"""<mods>
        <titleInfo type="translated"><title>Marées</title></titleInfo>
        <titleInfo><title>Tides</title><subTitle>a study</subTitle></titleInfo>
        <name><namePart>Adviser, An</namePart><role><roleTerm>ths</roleTerm></role></name>
        <name><namePart type="given">Ada</namePart><namePart type="family">Roy</namePart></name>
        <note>A note.</note><abstract lang="en">Tides rise.</abstract>
        <subject lang="en"><topic>moon</topic></subject>
        <subject authority="lcsh"><topic>Oceans</topic></subject>
        <relatedItem><titleInfo><title>A series</title></titleInfo>
          <identifier>{OTHER}</identifier></relatedItem>
        <originInfo><dateIssued>2020-05</dateIssued></originInfo>
        <identifier type="uri">{URL}</identifier>
        <language><languageTerm>en</languageTerm></language>
        <accessCondition>CC0</accessCondition></mods>""",
    "thesis": f"""<thesis><title>Tides: a study</title><alternativeTitle>Marées</alternativeTitle>
        <creator>Roy, Ada</creator><contributor role="advisor">Adviser, An</contributor>
        <description role="note">A note.</description>
        <description role="abstract" xml:lang="en">Tides rise.</description>
        <subject xml:lang="en">moon</subject><subject scheme="LCSH">Oceans</subject>
        <date>2020-05</date><identifier>{URL}</identifier><language>en</language>
        <rights>CC0</rights><degree><name>PhD</name></degree></thesis>""",
    "resource": f"""<resource><identifier identifierType="Handle">{URL}</identifier>
        <titles><title titleType="TranslatedTitle">Marées</title><title>Tides</title>
          <title titleType="Subtitle">a study</title></titles>
        <creators><creator><creatorName>Roy, Ada</creatorName></creator></creators>
        <descriptions><description descriptionType="Other">A note.</description>
          <description descriptionType="Abstract" xml:lang="en">Tides rise.</description>
        </descriptions>
        <subjects><subject xml:lang="en">moon</subject>
          <subject subjectScheme="FOS">Oceans</subject></subjects>
        <publicationYear>2020</publicationYear>
        <dates><date dateType="Updated">2021</date><date dateType="Issued">2020-05</date></dates>
        <relatedIdentifiers><relatedIdentifier>{OTHER}</relatedIdentifier></relatedIdentifiers>
        <language>en</language><rightsList><rights>CC0</rights></rightsList></resource>""",
    "record": f"""<record xmlns="http://www.loc.gov/MARC21/slim"><leader/>
        <datafield tag="041"><subfield code="a">en</subfield></datafield>
        <datafield tag="100"><subfield code="a">Roy, Ada,</subfield></datafield>
        <datafield tag="245"><subfield code="a">Tides :</subfield>
          <subfield code="b">a study /</subfield><subfield code="c">Ada Roy</subfield></datafield>
        <datafield tag="246"><subfield code="a">Marées</subfield></datafield>
        <datafield tag="264" ind2="1"><subfield code="c">2020-05</subfield></datafield>
        <datafield tag="502"><subfield code="a">A note.</subfield></datafield>
        <datafield tag="520" ind1="3"><subfield code="a">Tides rise.</subfield>
          <subfield code="9">en</subfield></datafield>
        <datafield tag="540"><subfield code="a">CC0</subfield></datafield>
        <datafield tag="650" ind2="4"><subfield code="a">moon</subfield>
          <subfield code="9">en</subfield></datafield>
        <datafield tag="650" ind2="0"><subfield code="a">Oceans</subfield></datafield>
        <datafield tag="700"><subfield code="a">Adviser, An</subfield>
          <subfield code="4">ths</subfield></datafield>
        <datafield tag="856" ind2="2"><subfield code="u">{OTHER}</subfield></datafield>
        <datafield tag="856" ind2="0"><subfield code="u">{URL}</subfield></datafield></record>""",
    "dc": DC.format(
        f"""<dc:title>Tides: a study</dc:title><dc:title>Marées</dc:title>
        <dc:creator>Roy, Ada</dc:creator><dc:description.note>A note.</dc:description.note>
        <dc:description.abstract xml:lang="en">Tides rise.</dc:description.abstract>
        <dc:subject xml:lang="en">moon</dc:subject><dc:subject.lcsh>Oceans</dc:subject.lcsh>
        <dc:date>2021-01-01T10:00:00Z</dc:date><dc:date>2020-05</dc:date>
        <dc:relation>{OTHER}</dc:relation><dc:identifier>{URL}</dc:identifier>
        <dc:language>en</dc:language><dc:rights>CC0</dc:rights>"""
    ),
}
THESIS = Record(
    titles=(Text("Tides: a study"), Text("Marées")),
    descriptions=(Text("A note.", role="note"), Text("Tides rise.", "en", "abstract")),
    subjects=(Subject("moon", "en"), Subject("Oceans", role="classification")),
    languages=("en",),
    handle="1234/5",
    identifier="oai:x:a",
    url=URL,
    date="2020-05",
    authors=("Roy, Ada",),
    rights="CC0",
)


def capture(body, harvested=False):
    return Capture("saved.xml", body, datetime.now(UTC), harvested=harvested)


def read(metadata, identifier="oai:x:a"):
    [(locator, found)] = parse_reply(capture(list_records(record(identifier, metadata)), True))
    assert locator == identifier
    return found


@pytest.mark.parametrize("root", SAMPLES)
def test_every_format_gives_the_same_record(root):
    assert replace(read(SAMPLES[root]), type=None, license=None) == THESIS


@pytest.mark.parametrize("root", SAMPLES)
def test_a_record_saved_with_no_envelope(root):
    body = SAMPLES[root].replace(' xsi:type="t:', ' scheme="').encode()
    assert is_xml_records(body)
    [(_, found)] = parse_reply(capture(body))
    assert (found.titles, found.handle, found.identifier) == (THESIS.titles, "1234/5", None)


def test_a_broken_record_in_a_marc_collection_costs_only_itself():
    marc = SAMPLES["record"]
    body = f"<collection>{marc.replace('Tides r', '<')}{marc}</collection>".encode()
    (_, broken), (_, whole) = parse_reply(capture(body))
    assert (broken.reason, whole.subjects) == (Reason.UNREADABLE, THESIS.subjects)


def test_datacite_in_its_wrapper():
    wrapper = "<oai_datacite><schemaVersion>4</schemaVersion><payload>{}</payload></oai_datacite>"
    assert read(wrapper.format(SAMPLES["resource"])) == read(SAMPLES["resource"])


def test_openaire():
    found = read(
        """<resource><description xml:lang="en">One.<br/>Two.</description>
        <identifier identifierType="DOI">10.1234/a</identifier>
        <subjects><subject subjectScheme="keyword">moon</subject></subjects>
        <licenseCondition uri="https://example.org/cc0"/></resource>"""
    )
    assert found.descriptions[0].value.split() == ["One.", "Two."]
    assert found.subjects == (Subject("moon", role="keyword"),)
    assert (found.url, found.rights) == ("https://doi.org/10.1234/a", "https://example.org/cc0")


def test_subject_other_is_not_a_classification_where_it_stands_alone():
    found = read('<dim><field element="subject" qualifier="other">moon</field></dim>')
    assert found.subjects == (Subject("moon"),)


def test_the_handle_of_an_earlier_version_is_not_taken():
    found = read(dc(identifier=[OTHER, URL]), "oai:x:1234/5")
    assert (found.handle, found.url) == ("1234/5", URL)


def test_an_identifier_gives_the_handle_only_where_the_item_states_none():
    assert read(dc(title="a"), "oai:x:1234/7").handle == "1234/7"
    assert read(dc(identifier=URL), "oai:x:2019/7").handle == "1234/5"


@pytest.mark.parametrize(
    ("dates", "issued"),
    [
        (["2016-01-01T08:00:00Z"], "2016-01-01"),
        (["2016-01-01T08:00:00Z", "NO_RESTRICTION", "2010-07-08", "2010-04"], "2010-07-08"),
        (["info:eu-repo/date/embargoEnd/2030-01-01", "2020"], "2020"),
    ],
)
def test_the_date_of_issue_among_unqualified_dates(dates, issued):
    assert read(dc(date=dates)).date == issued


def test_text_stays_as_the_source_gave_it():
    assert read(dc(title="L&apos;un <i>x</i>")).titles == (Text("L&apos;un <i>x</i>"),)


@pytest.mark.parametrize(
    ("body", "locator", "reason"),
    [
        (list_records(record("a", None)), "a", Reason.DELETED),
        (list_records(record("a", "")), "a", Reason.NO_TEXT),
        (list_records(record("a", "<mets><dmdSec/></mets>")), "a", Reason.UNREADABLE),
        (error("noRecordsMatch"), "saved.xml", Reason.ERROR_PAGE),
        (
            envelope(f"<ListIdentifiers>{header('a')}</ListIdentifiers>"),
            "saved.xml",
            Reason.NO_TEXT,
        ),
        (list_records()[:-5], "saved.xml", Reason.UNREADABLE),
    ],
)
def test_counted_drops(body, locator, reason):
    [(found_locator, drop)] = parse_reply(capture(body))
    assert (found_locator, drop.reason) == (locator, reason)


def test_a_saved_reply_that_is_cut_short_keeps_its_whole_records():
    body = list_records(record("a", SAMPLES["dim"]), record("b", SAMPLES["dim"]))[:-99]
    kinds = [(locator, type(found)) for locator, found in parse_reply(capture(body))]
    assert kinds == [("a", Record), ("b", Drop), ("saved.xml", Drop)]


def test_a_harvested_page_gives_the_last_of_a_repeated_record():
    body = list_records(record("a", dc(title="old")), record("a", dc(title="new")))
    [(_, found)] = parse_reply(capture(body, harvested=True))
    assert found.titles == (Text("new"),)


@given(st.sampled_from(sorted(SAMPLES)), st.data())
def test_no_mutation_raises(root, data):
    body = list_records(record("a", SAMPLES[root]))
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(body)))
        body = body[:start] + data.draw(st.binary(max_size=2)) + body[start + 9 :]
    assert list(parse_reply(capture(body)))


def test_every_real_record_is_accounted_for(real_data):
    lines = (real_data / "oai" / "replies.jsonl").read_text("utf-8").splitlines()
    listed = {reply["file"]: reply for reply in map(json.loads, lines)}
    with tarfile.open(real_data / "oai" / "replies.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            expected = listed.pop(member.name.rpartition("/")[2])
            parsed = parse(capture(archive.extractfile(member).read()), "scholarly")
            found = Counter(getattr(one, "reason", "record") for _, one in parsed)
            assert found["record"] == expected["records"] - expected["deleted"]
            assert found[Reason.DELETED] == expected["deleted"]
            assert found.total() == max(expected["records"], 1)
    assert not listed
