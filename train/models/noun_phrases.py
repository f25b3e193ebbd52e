"""Baselines that rank a text's noun phrases, and the two simplest: FirstPhrases and TF-IDF."""

import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kpcorpus.errors import needs_extra
from kpcorpus.limits import MAX_LINE_CHARACTERS
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.text.imports import hidden
from kpcorpus.text.matching import stems, token_matches
from kpcorpus.train.models.extractors import Baseline, Languages

# thinc imports torch if it can, which takes a second. Only the `trf` models use it, through these.
_NEEDS_TORCH = any(map(find_spec, ("spacy_transformers", "spacy_curated_transformers")))

with needs_extra("baselines"), nullcontext() if _NEEDS_TORCH else hidden("torch"):
    import spacy
    from spacy.language import Language
    from spacy.util import compile_infix_regex, is_package


Tag = Literal["N", "A", "-"]  # noun, adjective, anything else
Weights = NDArray[np.float64]

MAX_WORDS = 5
ADJECTIVES_FIRST = re.compile(r"A*N+")  # English
ADJECTIVES_ANYWHERE = re.compile(r"A*N[AN]*")
UNTAGGED = re.compile(r"N{1,3}")  # with no tagger, verbs pass for nouns and runs grow long
_TAGS: dict[str, Tag] = {"NOUN": "N", "PROPN": "N", "ADJ": "A"}
_UNUSED_COMPONENTS = ("parser", "senter", "ner", "lemmatizer")
_SIZES = ("sm", "md", "lg", "trf")
_ELISION = re.compile(r"['’]")
_TIES = 9  # decimals past which weights are equal, so that the earlier phrase wins everywhere

_log = get_logger(__name__)


class Word(NamedTuple):
    text: str
    stem: str
    tag: Tag
    start: int  # in the text

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Candidate(NamedTuple):
    text: str  # as first written
    stems: tuple[str, ...]
    positions: list[int]  # of its first word, each time that it occurs


class Document(NamedTuple):
    words: list[Word]
    candidates: list[Candidate]  # in order of appearance


class NounPhraseBaseline(Baseline):
    reads_title = True

    @staticmethod
    @abstractmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        """Weigh each candidate of each document."""

    def extract(
        self, texts: list[str], languages: Languages, progress: Progress
    ) -> Iterator[list[str]]:
        documents = []
        tagged, pattern = _tag(texts, languages, progress)
        for text, words in zip(texts, tagged, strict=True):
            documents.append(find_candidates(text, words, pattern))
            progress.update(f"Tagging {'+'.join(languages)}", len(documents), len(texts))
        for document, weights in zip(documents, self.weigh(documents), strict=True):
            best = np.argsort(-weights.round(_TIES), kind="stable")[: self.top]
            yield [document.candidates[index].text for index in best]


class FirstPhrases(NounPhraseBaseline):
    """Ranks noun phrases by where they first occur."""

    @staticmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        for document in documents:
            yield -np.arange(len(document.candidates), dtype=np.float64)


class TfIdf(NounPhraseBaseline):
    """Ranks noun phrases by frequency in the document, times rarity among the given documents."""

    @staticmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        wanted = {candidate.stems for document in documents for candidate in document.candidates}
        frequencies = Counter(
            stems for document in documents for stems in _runs(document) if stems in wanted
        )
        for document in documents:
            yield np.array(
                [
                    len(candidate.positions)
                    * math.log2((len(documents) + 1) / frequencies[candidate.stems])
                    for candidate in document.candidates
                ]
            )


def _runs(document: Document) -> set[tuple[str, ...]]:
    stems = tuple(word.stem for word in document.words)
    lengths = range(1, MAX_WORDS + 1)
    return {stems[start : start + length] for start in range(len(stems)) for length in lengths}


def _tag(
    texts: list[str], languages: Languages, progress: Progress
) -> tuple[Iterator[list[Word]], re.Pattern[str]]:
    """Tag each text's words, and give the pattern of tags that makes a candidate."""
    name = "+".join(languages)
    if len(languages) == 1 and (model := installed_tagger(name)):
        _log.info("Tagging %s with %s", name, model)
        pattern = ADJECTIVES_FIRST if name == "en" else ADJECTIVES_ANYWHERE
        return tag_with_spacy(texts, model, name), pattern
    between = "stop words" if any(map(stop_words, languages)) else "punctuation marks"
    model = f"{name}_core_{'web' if name in ('en', 'zh') else 'news'}_sm"
    remedy = (
        f" To install one, if there is one: python -m spacy download {model}"
        if len(languages) == 1
        else ""
    )
    progress.note(
        f"No spaCy model for {name}: the fallback takes the words between {between} as candidates."
        + remedy
    )
    return (tag_with_stop_words(text, languages) for text in texts), UNTAGGED


def find_candidates(text: str, words: list[Word], pattern: re.Pattern[str]) -> Document:
    tags = "".join(word.tag if any(map(str.isalnum, word.text)) else "-" for word in words)
    candidates: dict[tuple[str, ...], Candidate] = {}
    for run in pattern.finditer(tags):
        phrase = words[run.start() : run.end()]
        written = " ".join(text[phrase[0].start : phrase[-1].end].split())
        if len(phrase) <= MAX_WORDS and len(written) > 1:
            key = tuple(word.stem for word in phrase)
            candidates.setdefault(key, Candidate(written, key, [])).positions.append(run.start())
    return Document(words, list(candidates.values()))


def installed_tagger(language: str) -> str | None:
    """Name the smallest spaCy model that is installed for a language."""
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
    """Tag without a spaCy model: a word is a noun unless it is a stop word or has no letter."""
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
    """Give spaCy's stop words, which need no model, or none for a language that it lacks."""
    try:
        listed = import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS
    except ImportError:
        return set()
    return {_ELISION.sub("", word) for word in listed}  # `l'` is read as `l`


def _has_content(word: str, stop: set[str]) -> bool:
    return word.lower() not in stop and any(map(str.isalpha, word))


@cache
def _pipeline(model: str) -> Language:
    pipeline = spacy.load(model, exclude=_UNUSED_COMPONENTS)
    pipeline.max_length = MAX_LINE_CHARACTERS  # the default guards the parser's memory
    if hasattr(pipeline.tokenizer, "infix_finditer"):
        # A hyphen inside `real-time` would otherwise end the noun phrase.
        rules = pipeline.Defaults.infixes or ()
        kept = [rule for rule in rules if not re.search(rule, "real-time")]
        pipeline.tokenizer.infix_finditer = compile_infix_regex(kept).finditer
    return pipeline
