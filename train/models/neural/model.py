"""What neural models share: loading a run, predicting in batches, and writing lists as tokens."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from accelerate.utils import gather_object

from kpcorpus.config.model_options import Precision
from kpcorpus.config.validation import validated
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.train.models.interface import SavedModel
from kpcorpus.train.models.neural.batches import Encoded, Footprint, TokenBudget, longest_first
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.loader import explaining_failure, in_own_precision
from kpcorpus.train.models.prompts import titled, without_repeats
from kpcorpus.train.models.torch_setup import note_slowness, quiet_transformers
from kpcorpus.train.presets import Settings
from kpcorpus.train.runs import read_run
from kpcorpus.wording import counted

_TEXTS_AT_ONCE = 512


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
        most = hardware.efficient_tokens * self.footprint.tokens_per_transformer_token
        budget = TokenBudget.for_decoding(most, beams, self.max_output_tokens)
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
            progress.note(f"The model wrote no keyphrase for {counted(empty, 'row')}.")
        return rankings


class Writer(NeuralModel):
    """A model that writes all of a row's keyphrases as one list, token by token."""

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        super().__init__(network, tokenizer, settings)
        self._end: int = tokenizer.eos_token_id

    def target_text(self, row: Example) -> str:
        """List a row's keyphrases in their own order, or with the present ones first."""
        keyphrases = list(row.keyphrases)
        if self.settings.present_first:
            text = StemmedText(tokens(self.source_text(row)), row.language)
            keyphrases.sort(key=lambda keyphrase: text.prmu(keyphrase) != "P")
        return join_keyphrases(filter(str.strip, keyphrases))

    def _write(self, start: int, beams: int, merge: bool, **inputs: Any) -> list[list[str]]:
        """Search, and read each prompt's keyphrases in the tokens from the place `start` on."""
        kept = beams if merge else 1
        sequences = self.network.generate(**inputs, num_beams=beams, num_return_sequences=kept)
        return [
            without_repeats(keyphrase for beam in ranked for keyphrase in self._keyphrases(beam))
            for ranked in sequences[:, start:].unflatten(0, (-1, kept)).tolist()
        ]

    def _keyphrases(self, ids: list[int]) -> list[str]:
        """Read a beam's keyphrases, without the last if the limit on length has cut that one."""
        listed = self._listed(ids)
        return listed if self._end in ids else listed[:-1] or listed

    def _listed(self, ids: list[int]) -> list[str]:
        return split_keyphrases(text_of(self.tokenizer, ids))


def join_keyphrases(keyphrases: Iterable[str]) -> str:
    """Join by commas, as the Papyrus paper does. An inner comma is doubled, as T5 has no `\\`."""
    return ", ".join(" ".join(keyphrase.split()).replace(",", ",,") for keyphrase in keyphrases)


def split_keyphrases(text: str) -> list[str]:
    items = (found.replace(",,", ",").strip() for found in re.findall("(?:,,|[^,])+", text))
    return list(filter(None, items))


def token_ids(
    tokenizer: Any, texts: Sequence[str], side: str = "text", add_special_tokens: bool = True
) -> Iterator[list[int]]:
    """Tokenize texts so that a `</s>` or a language's code within one stays plain text."""
    # Splitting is not enough where such tokens are also pieces of the vocabulary, as in mBART-50.
    spelt_out = {
        tokenizer.convert_tokens_to_ids(token): tokenizer.convert_tokens_to_ids(list(token))
        for token in tokenizer.all_special_tokens
        if token != tokenizer.unk_token
    }
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        batch = tokenizer(
            **{side: texts[start : start + _TEXTS_AT_ONCE]},
            add_special_tokens=add_special_tokens,
            split_special_tokens=True,
            return_special_tokens_mask=True,
            verbose=False,
        )
        for ids, added in zip(batch["input_ids"], batch["special_tokens_mask"], strict=True):
            yield [
                piece
                for each, is_added in zip(ids, added, strict=True)
                for piece in ([each] if is_added else spelt_out.get(each, [each]))
            ]


def text_of(tokenizer: Any, ids: Sequence[int]) -> str:
    text: str = tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return text
