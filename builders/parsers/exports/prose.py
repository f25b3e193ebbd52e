"""Plain prose from structured abstracts, from XML with inline markup, and from BibTeX's LaTeX."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from turbohtml import Element, Text

from kpcorpus.exports.xml_articles import children
from kpcorpus.limits import MAX_XML_DEPTH
from kpcorpus.text.characters import superscript

# What a journal appends to the abstract, and which says nothing of the paper's subject.
_ASIDE = re.compile(
    r"regist|funding|financial|level of evidence|evidence level|supplementary|abbreviations"
    r"|video|\bavailability|^contact|clinicaltrials|prospero|competing|disclosure|^copyright",
    re.IGNORECASE,
)
_FINDINGS = re.compile(r"result|finding|conclusion", re.IGNORECASE)
_KEYWORDS = re.compile(r"key ?words", re.IGNORECASE)
_LABEL = re.compile(r"(?:^|(?<=[.?!)\]%] ))([A-ZÀ-Þ][A-ZÀ-Þ ,/&()'?-]{2,80}|[A-Z]{3}): ")
_TYPED_LABEL = re.compile(
    r"(?=[A-Z])(?:^|(?<=[.?!)] ))(?i:(?:(?:the|study|main|key|background|context|introduction|aims?"
    r"|objectives?|purpose|rationale|importance|design|settings?|participants|patients|subjects"
    r"|materials?|methods?|methodology|interventions?|outcomes?|measures?|measurements|results?"
    r"|findings|discussion|conclusions?|significance|implications|case|presentation|areas covered"
    r"|expert opinion)(?: and | ?[/&,] ?| )?){1,5}): ?(?=\S)"
)
_MIN_LABEL_LETTERS = 6  # a shorter one may be an abbreviation: "AUC: 0.91"
_SHORT_LABELS = {"AIM", "AIMS", "GOAL", "GOALS", "CASE", "CASES", "DATA", "SCOPE", "BUT", "ZIEL"}

_NOT_TEXT = {
    "annotation", "annotation-xml", "fig", "table-wrap", "fn", "xref", "graphic", "inline-graphic",
    "object-id", "label", "supplementary-material", "media",
}  # fmt: skip
_BLOCKS = {"p", "list-item", "break", "title", "disp-formula", "DispFormula", "term", "def"}

_COMMAND = re.compile(
    r"""\\[`'^"~=.](?:\{\\?\w?\}|\\[ij]\b|\w)|\\[bcdHkruv](?:\{\\?\w\}| \w)"""
    r"|\\[A-Za-z]+(?:\{\}| (?=[a-z]))?|\\[^A-Za-z{}]"
)
_STYLE = re.compile(
    r"\\(?:(?:text|math)(?:bf|it|rm|sc|sf|tt|cal|bb|su(?:per|b)script)?|emph|mbox|url)\s*(?=\{)"
    r"|(?<=\{)\\(?:bf|it|em|rm|sc|sf|tt)\b\s*"
)
_FORMULA = re.compile(r"(?<!\\)\$+(?!\s)([^$]{1,200})(?<![\s\\])\$+(?!\d)")
_BRACE = re.compile(r"\\([{}])|[{}]")
_GUARDED_ACRONYM = re.compile(r"\\\{([A-Z]\w*[A-Z\d]\w*)\\\}")  # ScienceDirect escaped these braces


def as_prose(sections: Sequence[tuple[str, str]]) -> str:
    """Join sections, each a label and a text. Only what follows the findings can be an aside."""
    if len(sections) == 1 and not sections[0][0]:
        return sections[0][1]
    kept = []
    findings = (index for index, (label, _) in enumerate(sections) if _FINDINGS.search(label))
    last_finding = max(findings, default=0)
    for index, (label, text) in enumerate(sections):
        if _KEYWORDS.fullmatch(label):
            kept.append(f"Keywords: {text}")  # which the cleaning knows
        elif text and not (kept and index > last_finding and _ASIDE.search(label)):
            kept.append(text + "." * bool(label and (text[-1].isalnum() or text[-1] in ")%")))
    return " ".join(kept)


def without_labels(abstract: str) -> str:
    """Remove the labels that MEDLINE text has in its abstracts, in capitals: "METHODS: We…"."""
    sections, label, start = [], "", 0
    for found in _LABEL.finditer(abstract):
        if len(found[1]) >= _MIN_LABEL_LETTERS or found[1] in _SHORT_LABELS:
            sections.append((label, abstract[start : found.start()].strip()))
            label, start = found[1], found.end()
    return as_prose([*sections, (label, abstract[start:].strip())])


def without_typed_labels(abstract: str) -> str:
    """Remove labels that a publisher typed, as in "Methods: We…". A single one may be prose."""
    if abstract.count(":") < 2:
        return abstract
    prose, labels = _TYPED_LABEL.subn("", abstract)
    return prose if labels > 1 else abstract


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


def from_latex(value: str) -> str:
    value = _GUARDED_ACRONYM.sub(r"\1", value)
    text = _FORMULA.sub(lambda formula: re.sub(r"[_^]", "", formula[1]), " ".join(value.split()))
    if "\\" in text:
        text = _COMMAND.sub(lambda command: _converted(command[0]), _STYLE.sub("", text))
    return _BRACE.sub(r"\1", text).replace("``", '"').replace("''", '"')


@lru_cache(maxsize=4096)
def _converted(command: str) -> str:
    """Convert a LaTeX command. An unknown one loses its backslash, and a symbol keeps its space."""
    text: str = _converter().latex_to_text(command.rstrip() or command)
    is_letter = len(text) == 1 and text.isalpha() and ord(text) < 0x250
    if not text and command[1:2].isalpha():
        return command[1:]
    return text + " " * (command.endswith(" ") and not is_letter and not text.isspace())


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()
