import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.items import CAPTURED_AT, item_page, page_with
from kpcorpus.builders.parsers import parse
from kpcorpus.limits import MAX_ATTRIBUTES, MAX_FIELD_CHARACTERS, MAX_SUBJECTS
from kpcorpus.records import Capture, Drop, Record

TITLE = ("citation_title", "Rivers")


def read(page, **capture):
    body = page.encode() if isinstance(page, str) else page
    [(_, record)] = parse(Capture("page", body, CAPTURED_AT, **capture), "scholarly")
    return record


def values(fields):
    return [field.value for field in fields]


def test_dspace():
    record = read(
        page_with(
            ("DC.creator", "Roe, Ann"),
            ("DCTERMS.dateAccepted", "2021-01-12T15:44:06Z"),
            ("DCTERMS.issued", "2020-12-16"),
            ("DC.identifier", "http://hdl.handle.net/9999/12"),
            ("dc.SUBJECT", "R&D"),
            ("DCTERMS.abstract", "We find p < 0.05."),
            ("DC.description", "A note."),
            ("DCTERMS.alternative", "Rivières"),
            ("DC.rights", "CC BY"),
            ("citation_keywords", "R&D; Thesis"),
            ("citation_abstract_html_url", "https://repo.example.org/handle/9999/12"),
            TITLE,
        )
    )
    assert values(record.titles) == ["Rivers", "Rivières"]
    assert (values(record.descriptions), values(record.subjects)) == (
        ["We find p < 0.05."],
        ["R&D"],
    )
    assert (record.handle, record.date, record.rights) == ("9999/12", "2020-12-16", "CC BY")
    assert record.authors == ("Roe, Ann",)


def test_dspaces_type_and_discipline_are_no_keywords():
    assert (
        read(page_with(TITLE, ("DC.type", "Thesis"), ("citation_keywords", "Thesis; Law"))).subjects
        == ()
    )


def test_eprints_subject_tree_is_not_the_authors_keywords():
    tags = [
        ("eprints.title", "Rivers"),
        ("eprints.abstract", "Text."),
        ("DC.subject", "QH Biology"),
    ]
    assert [subject.role for subject in read(page_with(*tags)).subjects] == ["classification"]
    assert values(read(page_with(*tags, ("eprints.keywords", "a, b"))).subjects) == ["a, b"]


def test_bepress():
    record = read(
        page_with(
            ("bepress_citation_title", "Rivers"),
            ("bepress_citation_date", "2015"),
            ("description", "Text."),
            ("keywords", "a, b"),
        )
    )
    assert (values(record.descriptions), values(record.subjects)) == (["Text."], ["a, b"])


def test_a_summary_that_is_cut_short_is_no_abstract():
    assert read(page_with(TITLE, ("description", "We study the..."))).descriptions == ()


def test_a_journal_keeps_the_abstracts_of_all_its_languages():
    tags = [("citation_abstract", "One."), ("DC.Description", "One."), ("DC.Description", "Un.")]
    assert values(read(page_with(TITLE, *tags)).descriptions) == ["One.", "Un."]


@pytest.mark.parametrize(
    "page",
    [
        "<head><meta name=DC.title content=T></head><body><META name=DC.subject content=a>",
        "<head><meta name=DC.title content=T><meta id='</head>' name=DC.subject content=a></head>",
    ],
)
def test_tags_are_found_wherever_they_are(page):
    assert values(read(page).subjects) == ["a"]


@pytest.mark.parametrize(
    ("encoding", "declared", "header"),
    [
        ("cp1252", "windows-1252", None),
        ("cp1252", "iso-8859-1", None),
        ("cp1252", "utf-8", "text/html; charset=windows-1252"),
        ("cp1252", None, None),
        ("utf-8", None, None),
        ("utf-8", "iso-8859-1", None),
        ("utf-8-sig", "utf-8", "text/html; charset=iso-8859-1"),
        ("utf-8", None, "text/html; charset=hex"),
        ("utf-8-sig", "windows-1252", None),
        ("utf-16", "utf-8", None),
    ],
)
def test_encodings(encoding, declared, header):
    text = "L\u2019été, les élèves étudient la forêt à côté du château."
    declaration = f'<meta charset="{declared}">' if declared else ""
    page = page_with(TITLE, ("DCTERMS.abstract", text)).replace(
        '<meta charset="utf-8">', declaration
    )
    headers = (("content-type", header),) if header else ()
    assert values(read(page.encode(encoding), headers=headers).descriptions) == [text]


def test_one_bad_byte_changes_one_character():
    page = page_with(TITLE, ("DCTERMS.abstract", "été X été")).encode().replace(b"X", b"\xe9")
    headers = (("Content-Type", "text/html; charset=utf-8"),)
    assert values(read(page, headers=headers).descriptions) == ["été \ufffd été"]


@pytest.mark.parametrize(
    ("page", "status", "reason"),
    [
        (item_page(1), 404, "error_page"),
        ("<html><title>Log in</title>", 200, "error_page"),
        (" \n", 200, "unreadable"),
        ("<!-- nothing -->", 200, "unreadable"),
        (b"%PDF-1.7 <<", 200, "unreadable"),
        ('{"title": "<b>"}', 200, "unreadable"),
        (item_page(1, ["a" * (MAX_FIELD_CHARACTERS + 1)]), 200, "too_large"),
        (item_page(1, subjects=["a"] * (MAX_SUBJECTS + 1)), 200, "too_large"),
    ],
    ids=range(8),
)
def test_drops(page, status, reason):
    assert read(page, status=status).reason == reason


@given(st.lists(st.tuples(st.integers(0, 1400), st.integers(0, 40), st.binary(max_size=12))))
def test_a_mutated_page_is_a_record_or_a_drop(edits):
    page = item_page(1).encode()
    for start, length, replacement in edits:
        page = page[:start] + replacement + page[start + length :]
    assert isinstance(read(page), Record | Drop)


def test_real_item_pages(real_data):
    with tarfile.open(real_data / "oai" / "landing.tar.xz") as tar:
        records = {item.name: read(tar.extractfile(item).read()) for item in tar if item.isfile()}
    assert len(records) == 12
    for name, record in records.items():
        assert record.reason == "unreadable" if name.endswith(".json") else record.titles, name


def test_a_tag_with_too_many_attributes_is_refused_where_a_tree_is_needed():
    def outcome(markup):
        page = item_page(1).replace("<head>", f"<head>{markup}").encode()
        [(_, record)] = parse(Capture("page", page, CAPTURED_AT), "news")
        return record

    attributes = " ".join(f'a{number}="x"' for number in range(MAX_ATTRIBUTES + 1))
    for before in range(0, 45_000, 1_500):
        assert outcome(f"{'<br>' * (before // 4)}<link {attributes}><br>").reason == "too_large"
    assert isinstance(outcome(f"<script>a <b {attributes}</script>"), Record)
    assert isinstance(outcome(f"<link href='{attributes}'>"), Record)
