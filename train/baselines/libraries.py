"""YAKE and KeyBERT, from their own libraries and with the Papyrus paper's settings."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout

from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.baselines.baseline import Extract, Languages

PAPER_EMBEDDER = "sentence-transformers/distiluse-base-multilingual-cased-v2"
_MAX_WORDS = 3
_YAKE_CODES = {"cs": "cz", "nb": "no"}


def yake(top: int) -> Extract:
    """Campos et al. 2020."""
    from yake import KeywordExtractor

    def extract(texts: list[str], languages: Languages, progress: Progress) -> Iterator[list[str]]:
        stop_words = {word for code in languages for word in _yake_stop_words(code)}
        if not stop_words:
            name = "+".join(languages)
            progress.note(f"YAKE has no stop words for {name}: the fallback uses none.")
        extractor = KeywordExtractor(n=_MAX_WORDS, top=top, stopwords=stop_words)
        for text in texts:
            yield [phrase for phrase, _ in extractor.extract_keywords(text)]

    return extract


def keybert(top: int, embedder: str) -> Extract:
    """Grootendorst 2020: the phrases whose embeddings are nearest to the text's."""
    from keybert import KeyBERT
    from sentence_transformers import SentenceTransformer

    try:
        with redirect_stderr(io.StringIO()):  # transformers draws a bar of its own
            model = KeyBERT(SentenceTransformer(embedder))
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KpcorpusError(
            f"The embedder {embedder} cannot be loaded: {cause} Give another with --embedder."
        ) from None

    def extract(texts: list[str], languages: Languages, progress: Progress) -> Iterator[list[str]]:
        options = {"keyphrase_ngram_range": (1, _MAX_WORDS), "stop_words": None, "top_n": top}
        for text in texts:
            found = model.extract_keywords(text, **options) if tokens(text) else []
            yield [phrase for phrase, _ in found]

    return extract


def _yake_stop_words(language: str) -> set[str]:
    from yake import KeywordExtractor

    if len(language) != 2:  # YAKE would take it for the language of its first two letters
        return set()
    with redirect_stdout(io.StringIO()):  # it prints a warning for two of its lists
        listed = KeywordExtractor(lan=_YAKE_CODES.get(language, language)).stopword_set
    return set(filter(None, listed))
