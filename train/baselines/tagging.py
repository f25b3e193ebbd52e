"""Words with their parts of speech: from spaCy's tagger, or failing that from stop words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal

import spacy
from spacy.language import Language
from spacy.util import compile_infix_regex, is_package

from kpcorpus.limits import MAX_LINE_CHARACTERS
from kpcorpus.text.matching import stems, token_matches

Tag = Literal["N", "A", "-"]  # noun, adjective, anything else

_TAGS: dict[str, Tag] = {"NOUN": "N", "PROPN": "N", "ADJ": "A"}
_UNUSED_COMPONENTS = ("parser", "senter", "ner", "lemmatizer")
_SIZES = ("sm", "md", "lg", "trf")
_ELISION = re.compile(r"['’]")


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    stem: str
    tag: Tag
    start: int  # in the text

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def installed_tagger(language: str) -> str | None:
    """The name of the smallest spaCy model that is installed for a language."""
    names = (f"{language}_core_{genre}_{size}" for size in _SIZES for genre in ("web", "news"))
    return next(filter(is_package, names), None)


def tag_with_spacy(texts: Iterable[str], model: str, language: str) -> Iterator[list[Word]]:
    for document in _pipeline(model).pipe(texts, batch_size=32):
        kept = [token for token in document if token.text.strip() or "\n" in token.text]
        stemmed = stems((token.lower_ for token in kept), language)
        yield [
            Word(token.text, stem, _TAGS.get(token.pos_, "-"), token.idx)
            for token, stem in zip(kept, stemmed, strict=True)
        ]


def tag_with_stop_words(text: str, languages: tuple[str, ...]) -> list[Word]:
    """The fallback: a word counts as a noun unless it is a stop word or has no letter."""
    stop = set().union(*map(stop_words, languages))
    matches = token_matches(text)
    stemmed = stems((match[0].lower() for match in matches), languages[0])
    words: list[Word] = []
    for match, stem in zip(matches, stemmed, strict=True):
        if words and (gap := text[words[-1].end : match.start()]).strip(" \u00a0") and gap != "-":
            words.append(Word(gap, gap, "-", words[-1].end))
        tag: Tag = "N" if _has_content(match[0], stop) else "-"
        words.append(Word(match[0], stem, tag, match.start()))
    return words


@cache
def stop_words(language: str) -> set[str]:
    """spaCy's list, which needs no model. It is empty for a language that spaCy lacks."""
    try:
        listed = import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS
    except ImportError:
        return set()
    return {_ELISION.sub("", word) for word in listed}  # `l'` is read as `l`


def _has_content(word: str, stop: set[str]) -> bool:
    return word.lower() not in stop and any(map(str.isalpha, word))


def _pipeline(model: str) -> Language:
    pipeline = spacy.load(model, exclude=_UNUSED_COMPONENTS)
    pipeline.max_length = MAX_LINE_CHARACTERS  # the default guards the parser's memory
    if hasattr(pipeline.tokenizer, "infix_finditer"):
        # A hyphen inside `real-time` would otherwise end the noun phrase.
        rules = pipeline.Defaults.infixes or ()
        kept = [rule for rule in rules if not re.search(rule, "real-time")]
        pipeline.tokenizer.infix_finditer = compile_infix_regex(kept).finditer
    return pipeline
