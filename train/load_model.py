"""A model that is loaded once, for a program that predicts many times."""

from collections.abc import Iterable, Sequence, Sized
from pathlib import Path
from typing import Any

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.memory import DataSource, is_stored
from kpcorpus.dataset.reader import stream_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.interface import (
    Confidences,
    Model,
    checked_confidences,
    checked_rankings,
)
from kpcorpus.train.models.options import given_options, with_shots
from kpcorpus.train.models.registry import find_model
from kpcorpus.train.presets import Precision


class LoadedModel:
    def __init__(self, model: Model, top: int | None) -> None:
        self._model = model
        self._top = top

    def predict(
        self, texts: Iterable[Any], *, language: str | None = None, progress: Progress = SILENT
    ) -> list[list[str]]:
        """Keyphrases for each text, best first.

        `texts` is a list of strings, or rows with an `abstract` and perhaps a `title`: mappings,
        a DataFrame or a Dataset. `language` is that of those which state none, or it is detected.
        """
        examples = _examples(texts, language)
        return checked_rankings(self._model, examples, progress, self._top) if examples else []

    def candidates(
        self, texts: Iterable[Any], *, language: str | None = None, progress: Progress = SILENT
    ) -> list[Confidences]:
        """For each text, keyphrases with the chance that its authors would give them, best first.

        They go on past where `predict` stops, and none is a variant of another. A ranker and a
        tagger have them.
        """
        examples = _examples(texts, language)
        return checked_confidences(self._model, examples, progress, self._top, cut=False)


def _examples(texts: Iterable[Any], language: str | None) -> Sequence[Example]:
    if is_stored(texts):
        raise UsageError("Give a list of texts. For one, write: predict([text])[0]")
    if isinstance(texts, Sized) and not len(texts):
        return ()
    return list(stream_data(texts, language=language, labelled=False))


def load_model(
    name_or_path: str | Path,
    *,
    top: int | None = None,
    title: bool | None = None,
    embedder: str | None = None,
    beams: int | None = None,
    merge_beams: bool = False,
    precision: Precision | None = None,
    endpoint: str | None = None,
    shots: int | None = None,
    shots_from: DataSource | None = None,
    prompt: str | Path | None = None,
    max_tokens: int | None = None,
    separator: str | None = None,
) -> LoadedModel:
    """Load whatever `predict` takes as its model, with the same options."""
    options = given_options(
        top=top,
        title=title,
        embedder=embedder,
        beams=beams,
        merge_beams=merge_beams or None,
        precision=precision,
        endpoint=endpoint,
        shots=shots,
        shots_from=shots_from,
        prompt=prompt,
        max_tokens=max_tokens,
        separator=separator,
    )
    return LoadedModel(find_model(name_or_path).load(with_shots(options, None, None, None)), top)
