"""PubMed XML under the tags of MEDLINE text, so that both give the same record."""

from collections import defaultdict
from collections.abc import Iterator

from turbohtml import Element

from kpcorpus.builders.parsers.exports.prose import as_prose, text_of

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
_SOUGHT = (
    *_TAGS, "Abstract", "OtherAbstract", "KeywordList", "AuthorList", "PubDate", "ELocationID",
    "ArticleId", "CommentsCorrections",
)  # fmt: skip
_PARTS_OF_NAME = ("LastName", "ForeName", "CollectiveName")


def medline_fields(article: Element) -> dict[str, list[str]]:
    fields = defaultdict(list)
    for element in article.iter_elements(_SOUGHT):
        match name := element.tag:
            case _ if name in _TAGS:
                fields[_TAGS[name]].append(text_of(element))
            case "ArticleId" | "ELocationID":
                if (element.attr("IdType") or element.attr("EIdType")) == "doi":
                    fields["AID"].append(text_of(element))
            case "Abstract":
                fields["AB"].append(_prose(element))
            case "AuthorList" if element.attr("Type") != "editors":
                fields["FAU"] += _names(element)
            case "PubDate":
                parts = [part.text.strip() for part in element.iter_elements()]
                fields["DP"].append(("-" if "".join(parts).isdigit() else " ").join(parts))
            case "KeywordList":
                tag = "OT" if element.attr("Owner") == "NOTNLM" else "OT by indexer"
                fields[tag] += filter(None, map(text_of, element.iter_elements("Keyword")))
            case "OtherAbstract" if element.attr("Type") == "Publisher" and _prose(element):
                fields["OAB"].append(_prose(element))
                fields["OABL"].append(element.attr("Language") or "eng")
            case "CommentsCorrections" if element.attr("RefType") == "RetractionIn":
                fields["RIN"].append("a retraction")
    del fields["PMID"][1:]  # those of its comments and corrections
    return fields


def _prose(abstract: Element) -> str:
    sections = abstract.iter_elements("AbstractText")
    return as_prose([(section.attr("Label") or "", text_of(section)) for section in sections])


def _names(authors: Element) -> Iterator[str]:
    for author in authors.iter_elements("Author"):
        yield ", ".join(map(text_of, author.iter_elements(_PARTS_OF_NAME)))
