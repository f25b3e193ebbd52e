"""YAKE and KeyBERT, from their own libraries and with the Papyrus paper's settings."""

import io
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any

from kpcorpus.data import Example
from kpcorpus.errors import KpcorpusError
from kpcorpus.matching import tokens
from kpcorpus.progress import Progress
from kpcorpus.train.baselines.texts import Languages, extract_by_language

PAPER_EMBEDDER = "sentence-transformers/distiluse-base-multilingual-cased-v2"
_MAX_WORDS = 3
_YAKE_CODES = {"cs": "cz", "nb": "no"}


@dataclass(frozen=True)
class Yake:
    """Campos et al. 2020."""

    top: int
    title: bool

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        return extract_by_language(partial(self._extract, progress), examples, self.title, progress)

    def _extract(
        self, progress: Progress, texts: list[str], languages: Languages
    ) -> Iterator[list[str]]:
        from yake import KeywordExtractor

        stop_words = {word for code in languages for word in _yake_stop_words(code)}
        if not stop_words:
            progress.note(
                f"YAKE has no stop words for {'+'.join(languages)}: the fallback uses none."
            )
        extractor = KeywordExtractor(n=_MAX_WORDS, top=self.top, stopwords=stop_words)
        for text in texts:
            yield [phrase for phrase, _ in extractor.extract_keywords(text)]


@dataclass(frozen=True)
class KeyBert:
    """Grootendorst 2020: the phrases whose embeddings are nearest to the text's."""

    top: int
    title: bool
    embedder: str

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        extract = partial(self._extract, self._load())
        return extract_by_language(extract, examples, self.title, progress)

    def _load(self) -> Any:
        from keybert import KeyBERT
        from sentence_transformers import SentenceTransformer

        try:
            with redirect_stderr(io.StringIO()):  # transformers draws a bar of its own
                return KeyBERT(SentenceTransformer(self.embedder))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise KpcorpusError(
                f"The embedder {self.embedder} cannot be loaded: {cause} "
                "Give another with --embedder."
            ) from None

    def _extract(self, model: Any, texts: list[str], _: Languages) -> Iterator[list[str]]:
        options = {"keyphrase_ngram_range": (1, _MAX_WORDS), "stop_words": None, "top_n": self.top}
        for text in texts:
            found = model.extract_keywords(text, **options) if tokens(text) else []
            yield [phrase for phrase, _ in found]


def _yake_stop_words(language: str) -> set[str]:
    from yake import KeywordExtractor

    if len(language) != 2:  # YAKE would take it for the language of its first two letters
        return set()
    with redirect_stdout(io.StringIO()):  # it prints a warning for two of its lists
        listed = KeywordExtractor(lan=_YAKE_CODES.get(language, language)).stopword_set
    return set(filter(None, listed))
