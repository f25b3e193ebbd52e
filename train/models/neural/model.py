"""What all neural models share: loading a run, and predicting in batches that fit the memory."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from accelerate.utils import gather_object

from kpcorpus.config.model_options import Precision
from kpcorpus.config.validation import validated
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.interface import SavedModel
from kpcorpus.train.models.neural.batches import Encoded, Footprint, TokenBudget, longest_first
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.loader import explaining_failure, in_own_precision
from kpcorpus.train.models.prompts import titled
from kpcorpus.train.models.torch_setup import note_slowness, quiet_transformers
from kpcorpus.train.presets import Settings
from kpcorpus.train.runs import read_run


class NeuralModel(SavedModel):
    """A network, with the way in which it reads rows and gives keyphrases.

    A subclass defines the abstract methods and sets the two limits. training.py trains any.
    """

    options: ClassVar[tuple[str, ...]] = ("beams", "merge_beams", "precision")
    max_input_tokens: int
    max_output_tokens: int
    validation_beams = 1  # the narrowest search that gives a list of keyphrases
    languages: Collection[str] = ()  # those that its tokenizer has a code for, if it takes codes
    merge_beams = False

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        self.network, self.tokenizer, self.settings = network, tokenizer, settings
        self.hardware = Hardware.find(settings)
        network.to(self.hardware.device)

    @classmethod
    @abstractmethod
    def _read(cls, checkpoint: str, settings: Settings) -> Self: ...

    @abstractmethod
    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        """Encode rows to learn from, with their keyphrases as targets."""

    @abstractmethod
    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """Encode rows to predict for, without their keyphrases."""

    @abstractmethod
    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        """Sum the negative log-likelihood of all the examples' target tokens."""

    @abstractmethod
    def generate(
        self, prompts: Sequence[Any], beams: int, merge: bool
    ) -> Sequence[Collection[str]]:
        """Rank keyphrases for a batch of prompts: the best beam's, or with `merge` all beams'."""

    @classmethod
    def open(cls, checkpoint: str | Path, settings: Settings) -> Self:
        """Load a model from a Hub id or a folder, onto the best device."""
        remedy = "Give the Hub id or the folder of a seq2seq model, a causal one or an encoder."
        with explaining_failure(checkpoint, remedy):
            return cls._read(str(checkpoint), settings)

    @classmethod
    def untrained(cls, rows: Sequence[Example], settings: Settings) -> Self:
        """Make the model from which training on these rows starts."""
        return cls.open(settings.model, settings)

    @classmethod
    def load(
        cls,
        folder: Path,
        beams: int | None = None,
        merge_beams: bool = False,
        precision: Precision | None = None,
    ) -> Self:
        stored = read_run(folder).settings
        known = {name: value for name, value in stored.items() if name in Settings.model_fields}
        # A precision chosen for training holds on a GPU, but this machine may have none.
        trained_in = known.pop("precision", None)
        settings = in_own_precision(validated(known, Settings), str(folder))
        choices = {"beams": beams, "gpu_precision": trained_in, "precision": precision}
        model = cls.open(folder, settings.overridden(**choices))
        model.merge_beams = merge_beams
        return model

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @property
    def footprint(self) -> Footprint:
        return Footprint.of(self.network.config)

    def source_text(self, row: Example) -> str:
        return titled(row.title if self.settings.title else "", row.abstract)

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        return list(map(list, self._rankings(examples, progress, self.merge_beams)))

    def decode(
        self,
        prompts: Sequence[Encoded],
        beams: int,
        merge: bool = False,
        progress: Progress = SILENT,
        task: str = "Predicting",
    ) -> list[Collection[str]]:
        """Rank keyphrases for any number of prompts, in order. The processes share the work."""
        hardware, ordered = self.hardware, longest_first(prompts)
        shares = [ordered[rank :: hardware.processes] for rank in range(hardware.processes)]
        share = shares[hardware.rank]
        tokens = hardware.efficient_tokens * self.footprint.tokens_per_transformer_token
        budget = TokenBudget.for_decoding(tokens, beams, self.max_output_tokens)
        found: list[Collection[str]] = []

        def decode_the_rest() -> None:
            for batch in budget.split(share[len(found) :]):
                found.extend(self.generate(batch, beams, merge))
                progress.update(task, len(found), len(share))

        self.network.eval()
        with quiet_transformers(), torch.no_grad(), hardware.autocast():
            budget.fit(decode_the_rest)
        rankings = gather_object(found) if hardware.processes > 1 else found
        by_prompt = dict(zip((prompt for part in shares for prompt in part), rankings, strict=True))
        return [by_prompt[prompt] for prompt in prompts]

    def note_unknown_languages(self, rows: Sequence[Example], progress: Progress) -> None:
        known = {*self.languages, SEVERAL_LANGUAGES}
        lacking = Counter(row.language for row in rows if row.language not in known)
        if self.languages and lacking:
            counts = ", ".join(f"{code} ({count:,})" for code, count in lacking.most_common())
            progress.note(f"Rows in a language unknown to the model get English's code: {counts}.")

    def _rankings(
        self, examples: Sequence[Example], progress: Progress, merge: bool
    ) -> list[Collection[str]]:
        note_slowness(progress, self.hardware.precision)
        self.note_unknown_languages(examples, progress)
        prompts = self.prompts(examples)
        if cut := sum(prompt.source_truncated for prompt in prompts):
            progress.note(
                f"{cut / len(prompts):.1%} of the texts are too long for the model, and are cut."
            )
        rankings = self.decode(prompts, self.settings.beams, merge, progress)
        if empty := sum(not ranking for ranking in rankings):
            progress.note(f"The model wrote no keyphrase for {empty:,} of {len(rankings):,} rows.")
        return rankings
