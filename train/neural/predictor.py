"""A finished neural run as a model for `predict`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kpcorpus.config.validation import validated
from kpcorpus.dataset.examples import Example
from kpcorpus.progress import Progress
from kpcorpus.train.neural.decoding import decode
from kpcorpus.train.neural.hardware import Hardware
from kpcorpus.train.neural.languages import note_unknown_languages
from kpcorpus.train.neural.loading import load_generator, quiet_transformers
from kpcorpus.train.presets import Settings
from kpcorpus.train.runs.record import Run


class NeuralPredictor:
    def __init__(self, folder: Path, run: Run, beams: int | None, merge_beams: bool) -> None:
        recorded = {
            name: value for name, value in run.settings.items() if name in Settings.model_fields
        }
        # A precision chosen for training holds on a GPU, but this machine may have none.
        precision = recorded.pop("precision", None)
        settings = validated(recorded, Settings).overridden(beams=beams, gpu_precision=precision)
        self._beams = settings.beams
        self._merge = merge_beams
        self._hardware = Hardware.find(settings)
        with quiet_transformers():
            self._generator = load_generator(folder, settings, self._hardware)

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        note_unknown_languages(self._generator, examples, progress)
        prompts = self._generator.prompts(examples)
        if truncated := sum(prompt.source_truncated for prompt in prompts):
            progress.note(f"Truncated: {truncated / len(prompts):.1%} of inputs.")
        with quiet_transformers():
            return decode(
                self._generator,
                prompts,
                self._hardware,
                beams=self._beams,
                merge=self._merge,
                report=partial(progress.update, "Predicting"),
            )
