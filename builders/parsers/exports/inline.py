"""The text of an XML element with inline markup and MathML in it."""

from collections.abc import Iterator

from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.text.characters import superscript

_NOT_TEXT = {
    "annotation", "annotation-xml", "fig", "table-wrap", "fn", "xref", "graphic", "inline-graphic",
    "object-id", "label", "supplementary-material", "media",
}  # fmt: skip
_BLOCKS = {"p", "list-item", "break", "title", "disp-formula", "DispFormula", "term", "def"}


def text_of(element: Element | None) -> str:
    if element is None:
        return ""
    if not len(element):
        return (element.text or "").strip()
    return " ".join("".join(_pieces(element, in_formula=False)).split())


def _pieces(element: Element, in_formula: bool) -> Iterator[str]:
    """White space in MathML is only indentation."""
    before = element.text or ""
    yield before.strip() if in_formula else before
    for child in element:
        name = local_name(child)
        if name == "sup" and before[-1:].isdigit():  # or 10⁵ would read 105
            yield superscript(text_of(child))
        elif name == "alternatives":
            forms = sorted(child, key=lambda form: local_name(form) != "math")
            yield "".join(_pieces(forms[0], in_formula=True)) if forms else ""
        elif name not in _NOT_TEXT:
            gap = " " * (name in _BLOCKS)
            yield from (gap, *_pieces(child, in_formula or name == "math"), gap)
        before = child.tail or ""
        yield before.strip() if in_formula else before
