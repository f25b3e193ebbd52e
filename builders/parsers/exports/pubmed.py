"""PubMed XML under the tags of MEDLINE text, so that both give the same record."""

from collections import defaultdict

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
_NAMES = ("LastName", "ForeName", "CollectiveName")
_COMPOSED = (
    "Abstract", "OtherAbstract", "KeywordList", "AuthorList", "PubDate", "ELocationID", "ArticleId",
    "CommentsCorrections",
)  # fmt: skip


def medline_fields(article: Element) -> dict[str, list[str]]:
    fields = defaultdict(list)
    for element in article.iter(*_TAGS, *_COMPOSED):
        match name := element.tag:
            case _ if tag := _TAGS.get(str(name)):
                fields[tag].append(text_of(element))
            case "ArticleId" | "ELocationID" if "doi" in element.values():
                fields["AID"].append(text_of(element))
            case "Abstract":
                fields["AB"].append(_prose(element))
            case "AuthorList" if element.get("Type") != "editors":
                fields["FAU"] += map(_name, element)
            case "PubDate":
                parts = list(map(text_of, element))
                fields["DP"].append(("-" if "".join(parts).isdigit() else " ").join(parts))
            case "KeywordList":
                tag = "OT" if element.get("Owner") == "NOTNLM" else "OT by indexer"
                fields[tag] += filter(None, map(text_of, element))
            case "OtherAbstract" if element.get("Type") == "Publisher" and _prose(element):
                fields["OAB"].append(_prose(element))
                fields["OABL"].append(element.get("Language", "eng"))
            case "CommentsCorrections" if element.get("RefType") == "RetractionIn":
                fields["RIN"].append("a retraction")
    del fields["PMID"][1:]  # those of its comments and corrections
    return fields


def _prose(abstract: Element) -> str:
    sections = abstract.iterchildren("AbstractText")
    return as_prose((section.get("Label", ""), text_of(section)) for section in sections)


def _name(author: Element) -> str:
    return ", ".join([text_of(part) for part in author[:2] if part.tag in _NAMES])
