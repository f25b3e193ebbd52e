"""The text of an XML element with inline markup and MathML in it."""

from collections.abc import Iterator

from turbohtml import Element, Text

from kpcorpus.exports.xml_articles import children
from kpcorpus.limits import MAX_XML_DEPTH
from kpcorpus.text.characters import superscript

_NOT_TEXT = {
    "annotation", "annotation-xml", "fig", "table-wrap", "fn", "xref", "graphic", "inline-graphic",
    "object-id", "label", "supplementary-material", "media",
}  # fmt: skip
_BLOCKS = {"p", "list-item", "break", "title", "disp-formula", "DispFormula", "term", "def"}


def text_of(element: Element | None) -> str:
    if element is None:
        return ""
    if len(element) == 1 and type(only := element[0]) is Text:
        return only.data.strip()
    return " ".join("".join(_pieces(element, in_formula=False, depth=0)).split())


def _pieces(element: Element, in_formula: bool, depth: int) -> Iterator[str]:
    """Give the text piece by piece. In MathML, white space is only indentation."""
    before = ""
    for child in element:
        if isinstance(child, Text):
            before = child.data
            yield before.strip() if in_formula else before
        if not isinstance(child, Element):
            continue
        name = _local_name(child)
        if depth > MAX_XML_DEPTH:
            yield child.text
        elif name == "sup" and before[-1:].isdigit():  # or 10⁵ would read 105
            yield superscript(" ".join("".join(_pieces(child, False, depth + 1)).split()))
        elif name == "alternatives":
            for form in sorted(children(child), key=lambda form: _local_name(form) != "math")[:1]:
                yield from _pieces(form, True, depth + 1)
        elif name not in _NOT_TEXT:
            gap = " " * (name in _BLOCKS)
            yield from (gap, *_pieces(child, in_formula or name == "math", depth + 1), gap)
        before = ""


def _local_name(element: Element) -> str:
    return element.tag.rpartition(":")[2]
