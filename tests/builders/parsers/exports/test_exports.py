"""Records from the exports of each database. Every paper here is made up."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import exports
from harness.exports import INDEX_TERMS, paper, table
from harness.items import CAPTURED_AT
from harness.theses import ABSTRACTS, clean_one
from kpcorpus.builders.parsers import parse
from kpcorpus.builders.parsers.exports.prose import from_latex, without_labels, without_typed_labels
from kpcorpus.config.sources import FilesSource
from kpcorpus.exports import xml_articles
from kpcorpus.records import Capture, Drop, Record

PAPERS = ONE, TWO, THREE = [paper(number) for number in (1, 2, 3)]


def read(content, **columns):
    body = content.encode() if isinstance(content, str) else content
    source = FilesSource(name="saved", kind="files", path=".", columns=columns)
    return [found for _, found in parse(Capture("a.txt", body, CAPTURED_AT), "scholarly", source)]


def keywords_of(record):
    return tuple(subject.value for subject in record.subjects)


def with_headers(header, keywords="; ", index="; ", extra=(), **dialect):
    """The headers of the title, DOI, abstract, keywords and index terms, and of `extra`."""

    def write(papers):
        rows = [
            [
                *(one.title, one.doi, one.abstract),
                *(keywords.join(one.keywords), index.join(INDEX_TERMS)),
                *(value.format(one.number) for value in extra),
            ]
            for one in papers
        ]
        return table(header.split("|"), rows, **dialect)

    return write


def wos_bibtex(papers):
    text = exports.scopus_bibtex(papers).partition("\n\n")[2].replace("van Été2020", " WOS:1")
    text = text.replace("\tkeywords", "Keywords-Plus").replace("author_keywords", "Keywords")
    return re.sub(r"= (.*})", r"= {\1}", re.sub("([&%])", r"\\\1", text)).replace("; ", ";\n   ")


FORMATS = {
    "scopus csv": exports.scopus_csv,
    "scopus bibtex": exports.scopus_bibtex,
    "wos text": exports.wos_text,
    "wos tabs": with_headers("TI|DI|AB|DE|ID|UT", extra=["WOS:{}"], delimiter="\t"),
    "wos sheet": with_headers("Article Title|DOI|Abstract|Author Keywords|Keywords Plus"),
    "wos bibtex": wos_bibtex,
    "ieee csv": with_headers("Document Title|DOI|Abstract|Author Keywords|IEEE Terms", ";", ";"),
    "embase csv": with_headers(
        "Title|DOI|Abstract|Author Keywords|Emtree Medical Index Terms", ",", ","
    ),
    "lens csv": with_headers("Title|DOI|Abstract|Keywords|MeSH Terms|Lens ID", extra=["0-{}"]),
    "ebsco csv": with_headers("Article Title|DOI|Abstract|Keywords|Subjects|PLink", extra=[""]),
    "proquest csv": with_headers(
        "Title|digitalObjectIdentifier|Abstract|identifierKeywords|subjectTerms|StoreId",
        *(" , ", " , ", ["{}"]),
    ),
    "scopus text": exports.scopus_text,
    "scopus api": with_headers("title|doi|description|authkeywords|idxterms", " | "),
    "embase by row": exports.embase_by_row,
    "embase by row, from Excel": lambda papers: exports.embase_by_row(papers, delimiter=";"),
    "embase by row, with a column of notes": lambda papers: re.sub(
        r'(?m)^([A-Z ]+,(?:"[^"]*"|[^,\r]*))', r"\1,checked", exports.embase_by_row(papers)
    ),
    "embase by row, with a note after a gap": lambda papers: re.sub(
        r"(?m)^(AUTHOR KEYWORDS.*)\r", r"\1,,,checked\r", exports.embase_by_row(papers)
    ),
    "medline": exports.medline,
    "pubmed xml": exports.pubmed_xml,
    "jats": exports.jats,
    "plain csv": with_headers("TITLE|doi|Abstract|keywords|Categories"),
}


@pytest.mark.parametrize("format", FORMATS)
def test_only_the_authors_keywords_are_subjects(format):
    for one, record in zip(PAPERS, read(FORMATS[format](PAPERS)), strict=True):
        assert [text.value for text in (*record.titles, *record.descriptions)] == [
            one.title,
            one.abstract,
        ]
        assert (keywords_of(record), record.categories) == (one.keywords, INDEX_TERMS)
        assert record.doi == one.doi


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_encodings_and_line_ends_change_nothing(format, encoding, end, monkeypatch):
    text = FORMATS[format](PAPERS).replace("\r\n", "\n")
    expected = read(text)
    monkeypatch.setattr(xml_articles, "_CHUNK_CHARACTERS", 61)
    assert read(text.replace("\n", end).encode(encoding)) == expected


@pytest.mark.parametrize(
    ("format", "broken", "mended", "line"),
    [
        ("scopus csv", '"We followed the beaver dams of valley 2', "We followed", 3),
        ("wos text", "000000000000002\nER", "2", 18),
        ("scopus bibtex", "dams of valley 2}", "dams of valley 2", 13),
        ("embase by row", "valley 2\r", 'valley 2,"\r', 7),
        ("medline", "PMID- 2\n", "", 21),
        ("pubmed xml", "valley 2</ArticleTitle>", "valley 2", 14),
        ("jats", "valley 2</article-title>", "valley 2", 11),
    ],
)
def test_a_broken_record_is_one_drop_with_its_line(format, broken, mended, line):
    first, drop, last = read(FORMATS[format](PAPERS).replace(broken, mended))
    assert (first.doi, last.doi, drop.reason) == (ONE.doi, THREE.doi, "unreadable")
    assert f"line {line} " in drop.detail


@pytest.mark.parametrize("write", [exports.ris, wos_bibtex])
@pytest.mark.parametrize("seam", ["", "\ufeff"])
def test_files_that_were_joined_with_no_line_end(write, seam):
    joined = seam.join(write([one]).rstrip("\n") for one in PAPERS)
    assert [keywords_of(record) for record in read(joined)] == [one.keywords for one in PAPERS]


@pytest.mark.parametrize(
    ("write", "from_scopus"),
    [
        (exports.endnote_text, "%~ Scopus\n"),
        (exports.endnote_xml, "<remote-database-name>Scopus</remote-database-name>"),
    ],
)
def test_endnote_gives_what_ris_does(write, from_scopus):
    def plain(records):
        return [replace(record, revision=None) for record in records]

    ris = exports.ris(PAPERS, ("AU", "Doe, A."))
    assert plain(read(write(PAPERS))) == plain(read(ris))
    assert {subject.role for subject in read(write([ONE], from_scopus))[0].subjects} == {"mixed"}


def test_scopus_text_has_its_unlabelled_fields():
    [record] = read(exports.scopus_text([ONE]))
    assert (record.authors, record.date, record.type) == (("Doe A.", "Roe B."), "2020", "article")


def test_dspace_csv():
    uuid = "0b6f1c1e-52a4-4c7e-9d0a-3f5e8a7c2b11"
    cells = {
        "id": uuid,
        "collection": "10673/2",
        "dc.contributor.author[]": "Doe, A.::a1b2::600||Roe, B.",
        "dc.description.abstract": "",
        "dc.description.abstract[en_US]": ABSTRACTS["en"],
        "dc.description.abstract[fr]": ABSTRACTS["fr"],
        "dc.description.provenance[en]": "Submitted by a librarian",
        "dc.identifier.uri": "http://hdl.handle.net/10673/7",
        "dc.subject[en_US]": "beaver dams::12::600||std::vector",
        "dc.subject[fr]": "castors",
        "dc.subject.lcsh[en_US]": "Beavers--Canada",
        "local.subject": "to review",
    }
    [record] = read(table(cells, [cells.values()]))
    assert (record.identifier, record.handle) == (uuid, None)
    assert (record.url, record.authors) == (cells["dc.identifier.uri"], ("Doe, A.", "Roe, B."))
    assert [text.language for text in record.descriptions] == ["en_US", "fr"]
    assert [(one.value, one.language, one.role) for one in record.subjects] == [
        ("beaver dams", "en_US", None),
        ("std::vector", "en_US", None),
        ("castors", "fr", None),
        ("Beavers--Canada", "en_US", "classification"),
    ]


@pytest.mark.parametrize("as_csv", [False, True])
def test_the_tokens_of_midas(as_csv):
    row = {
        "id": 7,
        "document": ["PubMed", "-LRB-", "dams", "-RRB-"],
        "extractive_keyphrases": ["dams"],
        "abstractive_keyphrases": ["silt, ice"],
    }
    [record] = read(table(row, [row.values()]) if as_csv else json.dumps(row) + "\n")
    assert (record.descriptions[0].value, record.database) == ("PubMed ( dams )", None)
    assert (record.identifier, keywords_of(record)) == ("7", ("dams", "silt, ice"))


@pytest.mark.parametrize(
    ("written", "dates"),
    [
        (["03/04/2021", "25/03/2021"], ["2021-04-03", "2021-03-25"]),
        (["3/25/2021 10:00", "3/4/2021"], ["2021-03-25", "2021-03-04"]),
        (["03.04.2021", "2020", "25.03.2021"], ["2021-04-03", "2020", "2021-03-25"]),
        (["03/04/2021", "05/05/2021"], ["2021", "2021-05-05"]),
        (["25/03/2021", "03/04/2021", "03/25/2021"], ["2021-03-25", "2021", "2021-03-25"]),
    ],
)
def test_a_date_keeps_its_day_only_where_its_column_settles_the_order(written, dates):
    text = table(["abstract", "keywords", "Parution"], [["Text", "a", one] for one in written])
    assert [record.date for record in read(text, date="parution")] == dates


@pytest.mark.parametrize(
    "content", ['<?xml version="1.0"?><TEI><title>Dams</title></TEI>', "If a < b, then b > a."]
)
def test_an_unknown_file_is_no_error_page(content):
    assert [drop.reason for drop in read(content)] == ["unreadable"]


def test_a_last_medline_record_that_is_cut_at_a_line_end():
    assert list(map(type, read(exports.medline(PAPERS).rpartition("OT  -")[0]))) == [
        *(Record, Record, Drop)
    ]


def test_ris_as_programs_write_it():
    text = exports.ris(PAPERS)
    from_endnote = text.replace("\nKW  - river", "\nriver").replace("AB  -", "N2  -")
    assert [keywords_of(record) for record in read(text)] == [one.keywords for one in PAPERS]
    assert read(from_endnote) == read(text.replace("  - ", " - ")) == read(text)
    no_start = read(text.replace("TY  - JOUR\nTI  - Ponds & dams of valley 2", "TI  - Ponds"))
    assert list(map(type, no_start)) == [Record, Drop, Record]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (exports.ris([ONE], ("DP", "NLM")), "In PubMed"),
        (exports.ris([ONE], ("DB", "APA PsycInfo <2021>")), "In Ovid"),
        (exports.ris([ONE], ("KW", "Rivers/*chemistry")), "has index terms"),
        ("id,abstract,keywords\nhttps://openalex.org/W1,Text,dams\n", "made by a model"),
        ("CENTRAL ID,Title,Abstract,Keywords\nCN-1,Dams,Text,Human\n", "index terms"),
        ("Title,Abstract Note,Manual Tags,Automatic Tags\nDams,Text,to read,dams\n", "anyone's"),
        ("Title,Abstract,Keywords\nDams,Text,Adult; Humans; Rivers\n", "MeSH"),
        ("@misc{a,\n abstract={Text},\n keywords={Statistics - Applications}}", "has index terms"),
        (exports.wos_text([ONE]).replace("WOS:", "ZOOREC:"), "Zoological Record"),
    ],
    ids=range(9),
)
def test_keywords_that_are_not_only_the_authors_give_advice(content, advice):
    [drop] = read(content)
    assert (drop.reason, drop.is_advice) == ("no_keyphrases", True)
    assert advice in drop.detail


@pytest.mark.parametrize(
    ("format", "series", "is_sure"),
    [
        ("scopus csv", "scopus", False),
        ("plain csv", "-", False),
        ("jats", "jats", False),
        ("medline", "pubmed", True),
    ],
)
def test_a_revision_says_its_series(format, series, is_sure):
    revision = read(FORMATS[format]([ONE]))[0].revision
    assert (revision.series, revision.is_sure, revision.is_deletion) == (series, is_sure, False)


def test_a_deletion_is_a_revision_of_its_record():
    record, deletion = read(exports.pubmed_xml([ONE], deleted=[1]))
    assert replace(record.revision, order=deletion.revision.order, is_deletion=True) == (
        deletion.revision
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("@misc{a,\n abstract={Text},\n ranking={rank4},\n keywords={dams, rank4}}", ("dams",)),
        ("TI,DE,AB\nDams,NA,Text\n", ()),
        ("TI,DE,AB\nDams,NA; K,Text\n", ("NA", "K")),
    ],
)
def test_a_readers_tags_and_an_empty_cell_of_r_are_no_keywords(content, expected):
    assert keywords_of(read(content)[0]) == expected


@pytest.mark.parametrize(
    "mark", [("DB", "Scopus"), ("AN", "WOS:1"), ("DB", "Embase"), ("DP", "EBSCOhost")]
)
def test_a_field_with_index_terms_among_the_keywords_is_mixed(mark):
    [record] = read(exports.ris([ONE], mark))
    assert [(one.value, one.role) for one in record.subjects] == [
        (keyword, "mixed") for keyword in ONE.keywords
    ]


@pytest.mark.parametrize("mark", [("DB", "Scopus"), ("DP", "NLM")])
def test_columns_overrule_the_layout(mark):
    [record] = read(exports.ris([ONE], mark), keyphrases="KW")
    assert clean_one(record).keyphrases == ONE.keywords


def test_unknown_headers_are_listed_with_the_line_to_write():
    text = "Nr;Titre;Résumé;Mots\n7;Barrages;Un texte.;castor|eau\n"
    [drop] = read(text)
    assert "Nr, Titre, Résumé, Mots" in drop.detail
    assert 'columns = { title = "Titre", abstract = "…", keyphrases = "…" }' in drop.detail
    [record] = read(text, id="nr", title="Titre", abstract="Résumé", keyphrases="Mots")
    assert (record.identifier, keywords_of(record)) == ("7", ("castor|eau",))
    assert 'keyphrases = "Mots"' in read(text, abstract="Résumé", keyphrases="Mot")[0].detail


@pytest.mark.parametrize("header", ["Author's Keywords", "Authors’ keywords", "Author key-words"])
def test_the_authors_column_goes_before_that_of_all_keywords(header):
    [record] = read(table(["Abstract", "Keywords", header], [["Text", "Humans", "a; b"]]))
    assert keywords_of(record) == ("a", "b")


def test_json_by_columns_is_named():
    [drop] = read(json.dumps({"abstract": {"0": "Text"}, "keywords": {"0": "a; b"}}))
    assert 'orient="records"' in drop.detail


@pytest.mark.parametrize("year", ["2,022", "2.022", "2\u202f022", "2022.0", "2.022E+03"])
def test_a_year_that_a_spreadsheet_took_for_a_number(year):
    assert read(table(["abstract", "keywords", "year"], [["Text", "a", year]]))[0].date == "2022"


def test_scopus_rows_with_more_funding_texts_than_the_header():
    header = ["Title", "Abstract", "Author Keywords", "Funding Text 1", "Publisher", "EID"]
    [record] = read(table(header, [["Dams", "Text", "a; b", "One", "Two", "Pond", "2-s2.0-7"]]))
    assert (record.publisher, record.identifier) == ("Pond", "2-s2.0-7")


@pytest.mark.parametrize(
    ("mark", "cell", "expected"),
    [
        ("PUI", "t(9;22),dams", ("t(9;22)", "dams")),  # Embase
        ("EID", "Smith, John", ("Smith, John",)),
        ("EID", "dams, silt, ponds", ("dams", "silt", "ponds")),
        ("EID", "M&As; R&amp;D; firms", ("M&As", "R&D", "firms")),
        ("Year", "dams\n1,2-diol\n", ("dams", "1,2-diol")),
        ("Year", "dams, silt\nbeds, ponds", ("dams", "silt beds", "ponds")),
        ("Year", "dams, silt", ("dams", "silt")),
        ("Year", "dams; ponds, lakes, seas", ("dams", "ponds, lakes, seas")),
    ],
)
def test_only_a_list_in_doubt_is_split_by_the_cleaning(mark, cell, expected):
    [record] = read(table(["Abstract", "Author Keywords", mark], [[ONE.abstract, cell, ""]]))
    assert clean_one(record).keyphrases == expected


def test_scopus_index_terms_alone_are_no_keywords():
    text = exports.scopus_bibtex([ONE]).replace("author_keywords", "note")
    assert read(text)[0].subjects == ()


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"keyword": "Smith, John;dams"}, [("Smith, John", ()), ("dams", ())]),  # KP20k
        ({"headline": "", "keyword": "UN,U.N.;Oil"}, [("UN", ("U.N.",)), ("Oil", ())]),  # KPTimes
        ({"keyphrases": ["a; b", ["c", "C"]]}, [("a; b", ()), ("c", ("C",))]),
        ({"keywords": "['a, b', 'c']"}, [("a, b", ()), ("c", ())]),
    ],
)
def test_existing_datasets(row, expected):
    [record] = read(json.dumps({"title": "Dams", "abstract": "Text"} | row))
    assert [(subject.value, subject.variants) for subject in record.subjects] == expected


@pytest.mark.parametrize(
    ("more", "type"),
    [
        ({"headline": "Dams hold."}, "news"),
        ({"categories": ["us"], "date": "2016/12/08"}, "news"),
        ({"id": "jp0001234"}, "news"),
        ({"id": "17"}, None),  # KP20k
    ],
)
def test_kptimes_lines_are_news(more, type):
    [record] = read(json.dumps({"title": "Dams", "abstract": "Text", "keyword": "a;b"} | more))
    assert record.type == type


@pytest.mark.parametrize(
    ("header", "cell", "database"),
    [
        ("Library Catalog", "Scopus", "scopus"),
        ("URL", "https://www.jstor.org/stable/1", "jstor"),
        ("Accession Number", "WOS:000000000000001", "wos"),
        ("Database", "Compendex", "compendex"),
        ("Source", "Inspection Letters", None),
        ("Source database", "Scopus", "scopus"),
        ("PDF Link", "https://ieeexplore.ieee.org/stamp/stamp.jsp?arnumber=7", "ieee"),
        ("notes", "Export Date: 3 May 2024; Cited By: 2", "scopus"),
        ("Times Cited, WoS Core", "3", "wos"),
        ("Emtree Medical Index Terms (Major Focus)", "", "embase"),
        ("Index Keywords", "Soils", "scopus"),
        ("Source title", "Web of Science Letters", None),
    ],
)
def test_a_table_with_a_trace_of_its_database(header, cell, database):
    [record] = read(table(["Abstract", "Keywords", header], [["Text", "a; b", cell]]))
    assert record.database == database


@pytest.mark.parametrize(
    ("lines", "database", "is_mixed"),
    [
        ("%~ CINAHL Complete", "ebsco", True),
        ("%~ CAB Abstracts", "cab", True),
        ("%Z Times Cited: 4\nCited Reference Count: 31", "wos", True),
        ("%I Association for Computing Machinery\n%U https://doi.org/10.1145/34.56", "acm", False),
        ("%~ DiVA", None, False),
    ],
)
def test_endnote_with_a_trace_of_its_database(lines, database, is_mixed):
    [record] = read(f"%0 Journal Article\n%T Dams\n%K ponds\nbeavers\n%X Text\n{lines}\n\n")
    assert record.database == database
    assert {subject.role == "mixed" for subject in record.subjects} == {is_mixed}


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"jats", "plain csv"}))
def test_an_export_names_its_database(format):
    expected = format.split()[0].replace("medline", "pubmed")
    assert read(FORMATS[format]([ONE]))[0].database == expected


def test_an_article_from_pubmed_central_says_so():
    article = exports.jats_article(ONE)
    from_pmc = article.replace(f'"doi">{ONE.doi}', '"pmc">7')
    assert [read(one)[0].database for one in (article, from_pmc)] == [None, "pmc"]


def test_pubmed_markup_sections_and_other_languages():
    sections = (
        "Ponds hold 10<sup>5</sup> m<sup>3</sup> at "
        "<mml:math>\n <mml:mi>p</mml:mi>\n <mml:mo>=</mml:mo>"
        ' <mml:mn>1</mml:mn></mml:math></AbstractText><AbstractText Label="RESULTS"><i>Castor</i> '
        'won.</AbstractText><AbstractText Label="TRIAL REGISTRATION">NCT01.'
    )
    others = (
        f'<OtherAbstract Type="Publisher" Language="fre"><AbstractText>{ABSTRACTS["fr"]}'
        '</AbstractText></OtherAbstract><OtherAbstract Type="plain-language-summary">'
        "<AbstractText>For children.</AbstractText></OtherAbstract>"
        '<KeywordList Owner="NASA"><Keyword>Space ponds</Keyword></KeywordList>'
    )
    one = replace(ONE, title="[Dams [and ponds]].", abstract=sections)
    article = exports.pubmed_article(one, "<VernacularTitle>Barrages</VernacularTitle>", others)
    [record] = read(exports.pubmed_xml([article]))
    assert [title.value for title in record.titles] == ["Dams [and ponds]", "Barrages"]
    assert [(text.value, text.language) for text in record.descriptions] == [
        ("Ponds hold 10⁵ m3 at p=1. Castor won.", None),
        (ABSTRACTS["fr"], "fre"),
    ]
    assert (keywords_of(record), record.categories[-1]) == (ONE.keywords, "Space ponds")
    assert (record.url, record.identifier) == ("https://pubmed.ncbi.nlm.nih.gov/1/", "pmid:1")


@pytest.mark.parametrize(
    ("written", "titles"),
    [
        ("Beaver dams [Les barrages de castors]", ["Beaver dams", "Les barrages de castors"]),
        ("Beaver dams; [Les barrages de castors]", ["Beaver dams", "Les barrages de castors"]),
        ("A letter on beaver dams [2]", ["A letter on beaver dams [2]"]),
    ],
)
def test_scopus_gives_a_papers_own_title_after_the_english_one(written, titles):
    [record] = read(exports.scopus_csv([replace(ONE, title=written)]))
    assert [title.value for title in record.titles] == titles


def test_a_first_medline_record_with_no_pmid_is_counted():
    text = exports.medline(PAPERS).replace("PMID- 1\n", "")
    assert list(map(type, read(text))) == [Drop, Record, Record]


def test_medline_keywords_of_other_owners():
    text = exports.medline([ONE]).replace("OTO - NOTNLM", "OTO - NASA\nOT  - Space\nOTO - NOTNLM")
    [record] = read(text)
    assert (keywords_of(record), record.categories[-1]) == (ONE.keywords, "Space")


@pytest.mark.parametrize(
    "content",
    [
        exports.medline([ONE]) + "PT  - Retracted Publication\n",
        exports.pubmed_xml(
            [exports.pubmed_article(ONE, citation='<CommentsCorrections RefType="RetractionIn"/>')]
        ),
        exports.wos_text([ONE]).replace("PY ", "DT Article; Retracted Publication\nPY "),
        exports.scopus_csv([replace(ONE, title="RETRACTED ARTICLE: Ponds")]),
    ],
    ids=range(4),
)
def test_a_retracted_paper_is_dropped(content):
    assert read(content)[0].reason == "retracted"


def test_a_jats_article_with_no_doi_is_known_by_its_pmid():
    article = exports.jats_article(ONE).replace(f'"doi">{ONE.doi}', '"pmid">7')
    assert read(article)[0].identifier == "pmid:7"


def test_jats_in_a_namespace_of_its_own():
    article = exports.jats_article(ONE)
    assert read(article.replace("<article ", '<article xmlns="urn:jats" ')) == read(article)


@pytest.mark.parametrize("title", ["INDEX TERMS", "Index words", "Indexing terms:"])
def test_jats_headings_of_the_authors_keywords(title):
    group = f"<kwd-group><title>{title}</title><kwd>silt</kwd></kwd-group>"
    assert keywords_of(read(exports.jats_article(ONE, group))[0])[-1] == "silt"


def test_jats_translations_and_kinds_of_keywords():
    meta = (
        '<kwd-group kwd-group-type="abbreviations"><kwd>BD</kwd></kwd-group>'
        "<kwd-group><title>JEL classification</title><kwd>Q25</kwd></kwd-group>"
        '<kwd-group><compound-kwd><compound-kwd-part content-type="code">7</compound-kwd-part>'
        "<compound-kwd-part>silt&nbsp;beds</compound-kwd-part></compound-kwd></kwd-group>"
        f'<trans-abstract xml:lang="fr"><p>{ABSTRACTS["fr"]}</p></trans-abstract>'
    )
    translation = (
        '<sub-article article-type="translation" xml:lang="es"><front-stub>'
        f"<abstract><title>Resumen</title><p>{ABSTRACTS['es']}</p></abstract>"
        "<kwd-group><kwd>presas</kwd></kwd-group></front-stub><body/></sub-article>"
    )
    [record] = read(exports.jats_article(ONE, meta, translation))
    texts = {text.language: text.value for text in record.descriptions}
    assert texts == {"en": ONE.abstract, "fr": ABSTRACTS["fr"], "es": ABSTRACTS["es"]}
    assert keywords_of(record) == (*ONE.keywords, "silt\xa0beds", "presas")
    assert (record.subjects[-1].language, record.categories) == ("es", (*INDEX_TERMS, "Q25"))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (r"M{\"u}ller, \'{E}cole, Fran\c{c}ois, Stra\ss e", "Müller, École, François, Straße"),
        (r"5\% of R\&D, 6% of R&D {[}1]", "5% of R&D, 6% of R&D [1]"),
        (r"$\alpha$-helix of CO$_2$ in \textit{Castor}", "α-helix of CO2 in Castor"),
        ("from $5 to $6, ``cheap{''}", 'from $5 to $6, "cheap"'),
    ],
)
def test_latex(value, text):
    assert from_latex(value) == text


def test_labels_that_were_typed_into_the_text():
    typed = "Aim: To count. Materials and methods: We flew. Results were these: ten."
    assert without_typed_labels(typed) == "To count. We flew. Results were these: ten."
    assert without_typed_labels("Results: ten. Ratio: two.") == "Results: ten. Ratio: two."


def test_only_what_follows_the_findings_is_an_aside():
    text = "AIM: One. REGISTRY DATA: Two. RESULTS: Three. BIOAVAILABILITY: Four. FUNDING: None."
    assert without_labels(text) == "One. Two. Three. Four."


def test_an_abbreviation_is_no_label():
    assert (
        without_labels("AIM: To count. AUC: 0.9. MAIN RESULTS: Ten") == "To count. AUC: 0.9. Ten."
    )


@settings(max_examples=150)
@given(st.sampled_from(sorted(FORMATS)), st.integers(0, 1500), st.binary(max_size=4))
def test_a_mutated_export_gives_records_or_drops(format, at, noise):
    body = FORMATS[format](PAPERS).encode()
    found = read(body[:at] + noise + body[at + 3 :])
    assert found
    assert all(isinstance(one, Record | Drop) for one in found)


@pytest.mark.parametrize("written", ["43895", "43895.5", "1583366400000"])
def test_a_date_that_a_program_wrote_as_a_number(written):
    [record] = read(table(["abstract", "keywords", "date"], [["Text", "a", written]]))
    assert record.date == "2020-03-05"


def test_keywords_that_were_added_to_pubmeds_csv():
    rows = [["1", "", ONE.abstract, "beaver dams; silt"]]
    [record] = read(table(["PMID", "NIHMS ID", "Abstract", "Mine"], rows), keyphrases="Mine")
    assert keywords_of(record) == ("beaver dams", "silt")


def test_markup_that_is_no_text_within_an_xml_record():
    title = "Ponds <![CDATA[& <dams>]]><!-- of --> of <?page 2?>valley 1"
    [record] = read(exports.pubmed_xml([ONE]).replace("Ponds &amp; dams of valley 1", title))
    assert record.titles[0].value == "Ponds & <dams> of valley 1"


@pytest.mark.parametrize("write", [exports.pubmed_xml, exports.jats, exports.endnote_xml])
def test_very_deep_markup_within_an_xml_record(write):
    deep = f"{'<i>' * 3000}valley{'</i>' * 3000} 1"
    [record] = read(write([ONE]).replace("valley 1", deep))
    assert record.titles[0].value == ONE.title
