"""What titles, abstracts and subjects all need: plain text, and no language tag in front."""

import re
from typing import NamedTuple

from kpcorpus.builders.cleaning.languages import COMMON_LANGUAGES
from kpcorpus.builders.cleaning.normalising import WHITE_SPACE_RULE, is_plain, normalising_steps
from kpcorpus.builders.documents import Change, Field

_LANGUAGE_PREFIX = re.compile(rf"(?:\[({'|'.join(sorted(COMMON_LANGUAGES))})\]\s)+")


class Phrase(NamedTuple):
    """A keyphrase whose language is not yet known."""

    text: str
    tag: str | None  # the language that the source gives it


def plain_text(field: Field, text: str, changes: list[Change]) -> str:
    if field != "abstract" and is_plain(text):
        return text
    for rule, changed in normalising_steps(text):
        if rule != WHITE_SPACE_RULE:
            changes.append(Change(field, rule, text, (changed,)))
        text = changed
    return text


def cut_language_prefix(field: Field, text: str, changes: list[Change]) -> tuple[str, str | None]:
    """From "[pt] Risco", the text "Risco" and its language."""
    if prefix := _LANGUAGE_PREFIX.match(text):
        changes.append(Change(field, "language_prefix", text, (text[prefix.end() :],)))
        return text[prefix.end() :], prefix[1]
    return text, None
