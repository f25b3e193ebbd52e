"""Made-up papers, written out as the databases export them."""

import csv
import io
import random
import textwrap
from dataclasses import dataclass
from xml.sax.saxutils import escape

_WORDS = "the river was measured with care while their water slowly changed through each winter"
INDEX_TERMS = ("Rodentia", "Fresh Water")


@dataclass(frozen=True)
class Paper:
    number: int
    title: str
    abstract: str
    keywords: tuple[str, ...]

    @property
    def doi(self):
        return f"10.5555/pond.{self.number}"


def paper(number):
    filler = " ".join(random.Random(number).choices(_WORDS.split(), k=40))
    abstract = f"We followed the beaver dams of valley {number} for 50% of a year, and {filler}."
    keywords = ("beaver dams", "1,2-diol", f"river ecology {number}")
    return Paper(number, f"Ponds & dams of valley {number}", abstract, keywords)


def table(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def scopus_csv(papers):
    header = ["Title", "DOI", "Abstract", "Author Keywords", "Index Keywords", "Year", "EID"]
    return table(
        header,
        [[*_usual(one), "; ".join(INDEX_TERMS), 2020, f"2-s2.0-{one.number}"] for one in papers],
    )


def _usual(one):
    return one.title, one.doi, one.abstract, "; ".join(one.keywords)


def wos_text(papers):
    records = (
        _tagged(
            "{} {}",
            "   ",
            [
                ("PT", "J"),
                *zip(("TI", "DI", "AB", "DE"), _usual(one), strict=True),
                ("ID", "; ".join(INDEX_TERMS)),
                ("PY", "2020"),
                ("UT", f"WOS:{one.number:015}"),
            ],
        )
        + "ER\n\n"
        for one in papers
    )
    return f"FN Clarivate Analytics Web of Science\nVR 1.0\n{''.join(records)}EF\n"


def ris(papers, *more):
    def fields(one):
        keywords = (("KW", keyword) for keyword in one.keywords)
        named = zip(("TI", "DO", "AB"), _usual(one), strict=False)
        return [("TY", "JOUR"), *named, *keywords, ("PY", "2020"), *more]

    return "".join(_tagged("{}  - {}", "", fields(one)) + "ER  - \n\n" for one in papers)


def medline(papers):
    def fields(one):
        return [
            ("PMID", str(one.number)),
            ("STAT", "MEDLINE"),
            ("DP", "2020"),
            ("TI", one.title),
            ("LID", f"{one.doi} [doi]"),
            ("AB", f"BACKGROUND: {one.abstract}"),
            *(("MH", f"*{term}/growth") for term in INDEX_TERMS),
            ("OTO", "NOTNLM"),
            *(("OT", f"*{keyword}") for keyword in one.keywords),
            ("SO", "Ponds. 2020."),
        ]

    return "\n".join(_tagged("{:<4}- {}", " " * 6, fields(one)) for one in papers)


def _tagged(line, indent, fields):
    wrapper = textwrap.TextWrapper(60, subsequent_indent=indent, break_on_hyphens=False)
    return "".join(wrapper.fill(line.format(*field)) + "\n" for field in fields)


def scopus_bibtex(papers):
    def entry(one):
        values = dict(
            zip(("title", "doi", "abstract", "author_keywords"), _usual(one), strict=True)
        )
        values |= {"keywords": "; ".join(INDEX_TERMS), "year": 2020}
        fields = ",\n".join(f"\t{name} = {{{value}}}" for name, value in values.items())
        return f"@ARTICLE{{van Été2020,\n{fields}\n}}\n\n"

    return "Scopus\nEXPORT DATE: 01 May 2024\n\n" + "".join(map(entry, papers))


def pubmed_article(one, article="", citation=""):
    """`article` and `citation` are more XML for those two elements."""
    keywords = "".join(f"<Keyword>{keyword}</Keyword>" for keyword in one.keywords)
    terms = (
        f"<MeshHeading><DescriptorName>{t}</DescriptorName></MeshHeading>" for t in INDEX_TERMS
    )
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{one.number}</PMID>
      <Article><Journal><JournalIssue><PubDate><Year>2020</Year></PubDate></JournalIssue></Journal>
        <ArticleTitle>{escape(one.title)}</ArticleTitle>
        <ELocationID EIdType="doi">{one.doi}</ELocationID>
        <Abstract><AbstractText Label="BACKGROUND">{one.abstract}</AbstractText></Abstract>{article}
      </Article>
      <MeshHeadingList>{"".join(terms)}</MeshHeadingList>
      <KeywordList Owner="NOTNLM">{keywords}</KeywordList>{citation}
    </MedlineCitation><PubmedData><ReferenceList><Reference><ArticleIdList>
      <ArticleId IdType="doi">10.5555/cited</ArticleId>
    </ArticleIdList></Reference></ReferenceList></PubmedData></PubmedArticle>\n"""


def pubmed_xml(papers, deleted=()):
    """A paper may also be the XML of one."""
    articles = "".join(one if isinstance(one, str) else pubmed_article(one) for one in papers)
    pmids = "".join(f'<PMID Version="1">{number}</PMID>' for number in deleted)
    deletions = f"<DeleteCitation>{pmids}</DeleteCitation>" if deleted else ""
    return f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{articles}{deletions}</PubmedArticleSet>\n'


def jats_article(one, meta="", after=""):
    keywords = "".join(f"<kwd>{keyword}</kwd>" for keyword in one.keywords)
    terms = "".join(f"<kwd>{term}</kwd>" for term in INDEX_TERMS)
    return f"""<article xml:lang="en"><front><article-meta>
      <article-id pub-id-type="doi">{one.doi}</article-id>
      <title-group><article-title>{escape(one.title)}</article-title></title-group>
      <pub-date><year>2020</year></pub-date>
      <abstract abstract-type="teaser"><p>A teaser, which says little but is long.</p></abstract>
      <abstract><sec><title>Background</title><p>{one.abstract}</p></sec></abstract>
      <kwd-group kwd-group-type="author">{keywords}</kwd-group>
      <kwd-group kwd-group-type="MeSH">{terms}</kwd-group>{meta}
    </article-meta></front><body><p>The whole text.</p></body>{after}</article>\n"""


def jats(papers):
    return f"<pmc-articleset>\n{''.join(map(jats_article, papers))}</pmc-articleset>\n"


def endnote_text(papers, more=""):
    return "".join(
        f"%0 Journal Article\n%T {one.title}\n%A Doe, A.\n%D 2020\n%R {one.doi}\n{more}"
        f"%K {chr(10).join(one.keywords)}\n%X {textwrap.fill(one.abstract)}\n\n"
        for one in papers
    )


def endnote_xml(papers, more=""):
    def record(one):
        keywords = "".join(f"<keyword><style>{word}</style></keyword>" for word in one.keywords)
        return f"""<record><ref-type name="Journal Article">17</ref-type>
          <contributors><authors><author>Doe, A.</author></authors></contributors>
          <titles><title>{escape(one.title)}</title><secondary-title>Ponds</secondary-title></titles>
          <keywords>{keywords}</keywords><dates><year>2020</year></dates>{more}
          <abstract><style>{one.abstract[:5]}</style><style>{one.abstract[5:]}</style></abstract>
          <electronic-resource-num>{one.doi}</electronic-resource-num></record>"""

    return f'<?xml version="1.0"?><xml><records>{"".join(map(record, papers))}</records></xml>'


def scopus_text(papers):
    return "Scopus\nEXPORT DATE: 01 May 2024\n\n" + "".join(
        f"Doe A., Roe B.\nAUTHOR FULL NAMES: Doe, Alex (1); Roe, Bo (2)\n1; 2\n{one.title}\n"
        f"(2020) Ponds, 3 (1), pp. 1 - 9, Cited 6 times.\nDOI: {one.doi}\n"
        f"https://www.scopus.com/inward/record.uri?eid=2-s2.0-{one.number}\n\n"
        f"ABSTRACT: {one.abstract}\nAUTHOR KEYWORDS: {'; '.join(one.keywords)}\n"
        f"INDEX KEYWORDS: {'; '.join(INDEX_TERMS)}\nREFERENCES: Poe C., Weirs,\n(1999) Ponds;\n"
        "DOCUMENT TYPE: Article\nSOURCE: Scopus\n\n"
        for one in papers
    )


def embase_by_row(papers, **dialect):
    def rows(one):
        terms = [["AUTHOR KEYWORDS", *one.keywords], ["EMTREE MEDICAL INDEX TERMS", *INDEX_TERMS]]
        return [*terms, ["ABSTRACT", one.abstract], ["DOI", one.doi], []]

    return "".join(table(["TITLE", one.title], rows(one), **dialect) for one in papers)
