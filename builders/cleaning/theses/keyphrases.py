"""From a record's subjects to its keyphrases, repeats still among them."""

import re
from collections.abc import Sequence

from kpcorpus.builders.cleaning.theses.classifications import classification_rule, named_codes
from kpcorpus.builders.cleaning.theses.fields import cut_language_prefix, plain_text
from kpcorpus.builders.cleaning.theses.packed_lists import split_list
from kpcorpus.builders.documents import Change
from kpcorpus.records import Subject

_WORDS_ONLY = re.compile(r"[^\W\d_]++(?:[ '’-][^\W\d_]++)*+")


def clean_keyphrases(
    subjects: Sequence[Subject], separator: str | None, changes: list[Change]
) -> list[Subject]:
    fields = []
    for subject in subjects:
        text = plain_text("keyphrase", subject.value, changes).replace("\n", " ")
        text, prefix = cut_language_prefix("keyphrase", text, changes)
        if subject.role == "classification":
            changes.append(Change("keyphrase", "controlled_heading", text))
        elif text := _without_codes(text, changes):
            fields.append(Subject(text, prefix or subject.language))
    phrases = []
    for field in fields:
        if separator is None:
            items = (
                [field.value]
                if _WORDS_ONLY.fullmatch(field.value)
                else split_list(field.value, len(fields) == 1)
            )
        else:
            items = field.value.split(separator) if separator else [field.value]
        if len(items) > 1:
            changes.append(Change("keyphrase", "packed_list", field.value, tuple(items)))
        for item in items:
            if trimmed := item.strip(" ,;:."):
                phrases.append(Subject(trimmed, field.language))
    return phrases


def _without_codes(text: str, changes: list[Change]) -> str:
    if _WORDS_ONLY.fullmatch(text):
        return text
    if rule := classification_rule(text):
        changes.append(Change("keyphrase", rule, text))
        return ""
    if codes := named_codes(text):
        changes.append(Change("keyphrase", codes[0], text[codes[1] :]))
        return text[: codes[1]].strip()
    return text
