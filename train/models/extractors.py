"""What the unsupervised baselines share, and two that libraries give: YAKE and KeyBERT."""

import io
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from itertools import accumulate, groupby
from typing import Any, ClassVar

from kpcorpus.config.model_options import Precision
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.errors import needs_extra
from kpcorpus.progress import Progress
from kpcorpus.train.models.interface import Model

Languages = tuple[str, ...]  # several for a joined row

_PAPER_EMBEDDER = "sentence-transformers/distiluse-base-multilingual-cased-v2"
_MAX_WORDS = 3
_CHARACTERS_AT_ONCE = 200_000  # whose phrases keep a CPU busy, and silent, for a minute or two
_YAKE_CODES = {"cs": "cz", "nb": "no"}


class Baseline(Model):
    """A model that needs no training, and extracts phrases from one language's texts at a time."""

    options: ClassVar[tuple[str, ...]] = ("top", "title")
    never_stops = True  # it gives `top` keyphrases for any text, so `benchmark` chooses a length
    reads_title = False  # by default, as in the figures that it is compared with

    def __init__(self, top: int = 20, title: bool | None = None) -> None:
        self.top = top
        self.title = self.reads_title if title is None else title

    @abstractmethod
    def extract(
        self, texts: list[str], languages: Languages, progress: Progress
    ) -> Iterator[list[str]]:
        """Rank the phrases of each text."""

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        groups: defaultdict[Languages, list[int]] = defaultdict(list)
        for row, example in enumerate(examples):
            groups[_text_languages(example)].append(row)
        rankings: dict[int, list[str]] = {}
        for languages, rows in groups.items():
            texts = [self._text(examples[row]) for row in rows]
            for row, ranking in zip(rows, self.extract(texts, languages, progress), strict=True):
                rankings[row] = ranking
                progress.update("Predicting", len(rankings), len(examples))
        return [rankings[row] for row in range(len(examples))]

    def _text(self, example: Example) -> str:
        if self.title and example.title:
            return f"{example.title.rstrip('. ')}. {example.abstract}"
        return example.abstract


class Yake(Baseline):
    """Ranks by the text's own statistics (Campos et al. 2020), set as in the Papyrus paper."""

    def extract(
        self, texts: list[str], languages: Languages, progress: Progress
    ) -> Iterator[list[str]]:
        with needs_extra("baselines"):
            from yake import KeywordExtractor

        stop_words = {word for code in languages for word in _yake_stop_words(code)}
        if not stop_words:
            name = "+".join(languages)
            progress.note(f"YAKE has no stop words for {name}: the fallback uses none.")
        extractor = KeywordExtractor(n=_MAX_WORDS, top=self.top, stopwords=stop_words)
        for text in texts:
            yield [phrase for phrase, _ in extractor.extract_keywords(text)]


class KeyBert(Baseline):
    """Grootendorst 2020: the phrases whose embeddings are nearest to the text's."""

    options = (*Baseline.options, "embedder", "precision")

    def __init__(
        self, embedder: str | None = None, precision: Precision | None = None, **options: Any
    ) -> None:
        super().__init__(**options)
        with needs_extra("baselines"):
            from keybert import KeyBERT
            from keybert.backend import SentenceTransformerBackend

            from kpcorpus.train.models.torch_setup import load_embedder

        model = load_embedder(embedder or _PAPER_EMBEDDER, precision)
        self._model = KeyBERT(SentenceTransformerBackend(model, batch_size=128))
        self._precision = precision

    def extract(
        self, texts: list[str], languages: Languages, progress: Progress
    ) -> Iterator[list[str]]:
        """Extract from many texts at once, so that a phrase which they share is embedded once."""
        from kpcorpus.train.models.torch_setup import note_slowness

        note_slowness(progress, self._precision)
        options = {"keyphrase_ngram_range": (1, _MAX_WORDS), "stop_words": None, "top_n": self.top}
        ends = accumulate(map(len, texts))
        for _, group in groupby(texts, key=lambda _: next(ends) // _CHARACTERS_AT_ONCE):
            batch = list(group)
            found = self._model.extract_keywords(batch, **options)
            # It unwraps the result for one text, and gives none if no text has a word.
            rankings = [found] if len(batch) == 1 else found or [[]] * len(batch)
            yield from ([phrase for phrase, _ in ranking] for ranking in rankings)


def _text_languages(example: Example) -> Languages:
    """Give a text's languages. A joined row names its own only through its keyphrases."""
    joined = example.language == SEVERAL_LANGUAGES
    return tuple(sorted(example.languages)) if joined else (example.language,)


def _yake_stop_words(language: str) -> set[str]:
    from yake import KeywordExtractor

    if len(language) != 2:  # YAKE would take it for the language of its first two letters
        return set()
    with redirect_stdout(io.StringIO()):  # it prints a warning for two of its lists
        listed = KeywordExtractor(lan=_YAKE_CODES.get(language, language)).stopword_set
    return set(filter(None, listed))
