"""A model that is loaded once, for a program that predicts many times."""

from collections.abc import Iterable, Sequence, Sized
from pathlib import Path
from typing import Any, Unpack

from kpcorpus.config.model_options import ModelOptions, with_options
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import is_stored, stream_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.interface import (
    Confidences,
    Model,
    checked_confidences,
    checked_rankings,
)
from kpcorpus.train.models.prompts import with_prompt_and_shots
from kpcorpus.train.models.registry import find_model


class LoadedModel:
    """A model that `load_model` has loaded."""

    def __init__(self, model: Model, top: int | None) -> None:
        self._model = model
        self._top = top

    def predict(
        self, texts: Iterable[Any], *, language: str | None = None, progress: Progress = SILENT
    ) -> list[list[str]]:
        """Predict keyphrases for each text, best first.

        `texts` is a list of strings, or rows with an `abstract` and perhaps a `title`: mappings,
        a DataFrame or a Dataset. A text that states no language gets `language`, or else its own
        is detected.
        """
        examples = _examples(texts, language)
        return checked_rankings(self._model, examples, progress, self._top) if examples else []

    def candidates(
        self, texts: Iterable[Any], *, language: str | None = None, progress: Progress = SILENT
    ) -> list[Confidences]:
        """Give each text's keyphrases, best first, with the chance that its authors would agree.

        The list goes on past where `predict` stops, and no phrase in it is a variant of another.
        A ranker and a tagger can give it.
        """
        examples = _examples(texts, language)
        return checked_confidences(self._model, examples, progress, self._top, cut=False)


@with_options
def load_model(name_or_path: str | Path, **options: Unpack[ModelOptions]) -> LoadedModel:
    """Load whatever `predict` takes as its model, with the same options."""
    model = find_model(name_or_path).load(with_prompt_and_shots(options))
    return LoadedModel(model, options.get("top"))


def _examples(texts: Iterable[Any], language: str | None) -> Sequence[Example]:
    if is_stored(texts):
        raise UsageError("Give a list of texts. For one, write: predict([text])[0]")
    if isinstance(texts, Sized) and not len(texts):
        return ()
    return list(stream_data(texts, language=language, labelled=False))
