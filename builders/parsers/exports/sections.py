"""Structured abstracts as prose: their sections one after another, without the labels."""

import re
from collections.abc import Sequence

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
    """MEDLINE text has the labels in the abstract, in capitals: "METHODS: We…"."""
    sections, label, start = [], "", 0
    for found in _LABEL.finditer(abstract):
        if len(found[1]) >= _MIN_LABEL_LETTERS or found[1] in _SHORT_LABELS:
            sections.append((label, abstract[start : found.start()].strip()))
            label, start = found[1], found.end()
    return as_prose([*sections, (label, abstract[start:].strip())])


def without_typed_labels(abstract: str) -> str:
    """Some publishers type the labels into the text: "Methods: We…". One alone may be prose."""
    if abstract.count(":") < 2:
        return abstract
    prose, labels = _TYPED_LABEL.subn("", abstract)
    return prose if labels > 1 else abstract
