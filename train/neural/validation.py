"""Trying a model while it trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from transformers import TrainerState

from kpcorpus.dataset.examples import Example
from kpcorpus.progress import Progress
from kpcorpus.train.evaluation.scoring import score
from kpcorpus.train.neural.collapse import check_output
from kpcorpus.train.neural.decoding import decode
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.neural.hardware import Hardware


@dataclass(frozen=True)
class Validator:
    generator: Generator
    rows: Sequence[Example]
    protocol: str
    hardware: Hardware
    progress: Progress

    def measure(self, state: TrainerState) -> dict[str, float]:
        f1 = score(self.rows, self.try_on(self.rows, state), self.protocol).scores.all["f1@10"]
        self.progress.note(f"Epoch {state.epoch:.0f}: validation F1@10 {100 * f1:.1f}")
        return {"f1": f1}

    def try_on(self, rows: Sequence[Example], state: TrainerState) -> list[list[str]]:
        """Predict with the cheapest search, and stop the run if its output has collapsed."""
        prompts, beams = self.generator.prompts(rows), self.generator.validation_beams
        report = partial(self.progress.update, "Validation rows")
        predictions = decode(self.generator, prompts, self.hardware, beams=beams, report=report)
        check_output(predictions, state)
        if not any(predictions):
            self.progress.note("The model writes no keyphrases yet.")
        return predictions
