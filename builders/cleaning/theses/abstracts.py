"""From a record's descriptions to one clean abstract for each language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kpcorpus.builders.cleaning.theses.fields import cut_language_prefix, plain_text
from kpcorpus.builders.cleaning.theses.headings import cut_closing, cut_heading
from kpcorpus.builders.cleaning.theses.keyword_lists import cut_keyword_lists
from kpcorpus.builders.cleaning.theses.notes import why_not_abstract
from kpcorpus.builders.cleaning.theses.paragraphs import continues
from kpcorpus.builders.cleaning.theses.translations import split_by_language
from kpcorpus.builders.documents import KEYWORD_LIST_RULE, Change
from kpcorpus.records import Subject, Text

_MAX_ROUNDS = 6  # of cutting what the last cut has uncovered


def clean_abstracts(
    descriptions: Sequence[Text], changes: list[Change]
) -> tuple[dict[str, str], list[Subject]]:
    """The abstracts by language, in the source's order, and the keywords listed in them."""
    listed: list[Subject] = []
    texts = [
        Text(_trim(plain_text("abstract", text.value, changes), listed, changes), role=text.role)
        for text in descriptions
    ]
    by_language: defaultdict[str, list[Text]] = defaultdict(list)
    for text in _without_notes(texts, changes):
        for language, part in _in_each_language(text.value, listed, changes):
            by_language[language].append(Text(part, role=text.role))
    return {language: _one_of(parts, changes) for language, parts in by_language.items()}, listed


def _trim(text: str, listed: list[Subject], changes: list[Change]) -> str:
    """Cut off what is around the abstract itself, and add the keywords to `listed`."""
    for _ in range(_MAX_ROUNDS):
        before = text
        text, _prefix = cut_language_prefix("abstract", text, changes)
        text = _edited(text, "heading", cut_heading(text), changes)
        text = _edited(text, "closing_notice", cut_closing(text), changes)
        rest, found = cut_keyword_lists(text)
        text = _edited(text, KEYWORD_LIST_RULE, rest, changes)
        listed.extend(map(Subject, found))
        if text == before:
            break
    return text


def _edited(text: str, rule: str, after: str, changes: list[Change]) -> str:
    if after != text:
        changes.append(Change("abstract", rule, text, (after,) if after else ()))
    return after


def _without_notes(texts: list[Text], changes: list[Change]) -> Iterator[Text]:
    sizes = [len(text.value.encode()) * (text.role != "note") for text in texts]
    longest, second, *_ = sorted([*sizes, 0, 0], reverse=True)
    for text, size in zip(texts, sizes, strict=True):
        if text.value and (rule := why_not_abstract(text, second if size == longest else longest)):
            changes.append(Change("abstract", rule, text.value))
        elif text.value:
            yield text


def _in_each_language(
    text: str, listed: list[Subject], changes: list[Change]
) -> Iterator[tuple[str, str]]:
    parts = split_by_language(text)
    if len(parts) > 1:
        changes.append(Change("abstract", "two_languages", text, tuple(dict(parts).values())))
        parts = [(language, _trim(part, listed, changes)) for language, part in parts]
    return ((language, part.replace("\n", " ")) for language, part in parts if part)


def _one_of(texts: list[Text], changes: list[Change]) -> str:
    """Of several texts in one language, the longest, with the paragraphs that belong to it."""
    if len(texts) == 1:
        return texts[0].value
    groups = [[texts[0]]]
    for text in texts[1:]:
        if continues(groups[-1], text):
            groups[-1].append(text)
        else:
            groups.append([text])
    kept = max(
        groups,
        key=lambda group: (group[0].role == "abstract", sum(len(text.value) for text in group)),
    )
    abstract = " ".join(text.value for text in kept)
    if len(kept) > 1:
        changes.append(Change("abstract", "paragraphs", kept[0].value, (abstract,)))
    others = (text for group in groups if group is not kept for text in group)
    changes.extend(Change("abstract", "second_abstract", text.value) for text in others)
    return abstract
