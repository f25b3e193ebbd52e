"""PubMed XML under the tags of MEDLINE text, so that both give the same record."""

from collections import defaultdict
from collections.abc import Iterator

from kpcorpus.builders.parsers.exports.inline import text_of
from kpcorpus.builders.parsers.exports.sections import as_prose
from kpcorpus.oai.strict_xml import Element

_TAGS = {
    "PMID": "PMID",
    "ArticleTitle": "TI",
    "BookTitle": "BTI",
    "VernacularTitle": "TT",
    "Language": "LA",
    "PublicationType": "PT",
    "DescriptorName": "MH",
    "CopyrightInformation": "CI",
}
_READ = (*_TAGS, "Abstract", "OtherAbstract", "KeywordList", "AuthorList", "PubDate")
_IDS_AND_NOTICES = ("ELocationID", "ArticleId", "CommentsCorrections")


def medline_fields(article: Element) -> dict[str, list[str]]:
    fields = defaultdict(list)
    for element in article.iter(*_READ, *_IDS_AND_NOTICES):
        for tag, value in _tagged(element):
            fields[tag].append(value)
    del fields["PMID"][1:]  # those of its comments and corrections
    return fields


def _tagged(element: Element) -> Iterator[tuple[str, str]]:
    match element.tag:
        case "ArticleId" | "ELocationID":
            if "doi" in (element.get("IdType"), element.get("EIdType")):
                yield "AID", text_of(element)
        case "Abstract":
            yield "AB", _prose(element)
        case "OtherAbstract":
            if element.get("Type") == "Publisher" and (text := _prose(element)):
                yield from (("OAB", text), ("OABL", element.get("Language", "eng")))
        case "KeywordList":
            tag = "OT" if element.get("Owner") == "NOTNLM" else "OT by indexer"
            yield from ((tag, text_of(keyword)) for keyword in element)
        case "AuthorList":
            if element.get("Type") != "editors":
                yield from (("FAU", _name(author)) for author in element)
        case "PubDate":
            parts = list(map(text_of, element))
            yield "DP", ("-" if "".join(parts).isdigit() else " ").join(parts)
        case "CommentsCorrections":
            if element.get("RefType") == "RetractionIn":
                yield "RIN", "a retraction"
        case name:
            yield _TAGS[str(name)], text_of(element)


def _prose(abstract: Element) -> str:
    sections = abstract.iterchildren("AbstractText")
    return as_prose((section.get("Label", ""), text_of(section)) for section in sections)


def _name(author: Element) -> str:
    return ", ".join(map(text_of, author.iterchildren("LastName", "ForeName", "CollectiveName")))
