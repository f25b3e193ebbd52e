"""Causal language models, which continue a text with its keyphrases, and their LoRA adapters."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from transformers import GenerationConfig

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import needs_extra
from kpcorpus.train.models.neural.generator import (
    IGNORED,
    Encoded,
    Footprint,
    as_ids,
    masked_inputs,
    max_positions,
    padded,
    summed_loss,
)
from kpcorpus.train.models.neural.texts import (
    join_keyphrases,
    source_text,
    target_keyphrases,
    text_of,
    token_ids,
    written_keyphrases,
)
from kpcorpus.train.models.prompts import without_repeats
from kpcorpus.train.presets import Settings

ADAPTER_FILE = "adapter_config.json"

_CUE = "\nKeyphrases:"  # stored adapters have learned it, so it never changes
_LORA: dict[str, Any] = {
    "r": 16,
    "lora_alpha": 32,
    "lora_dropout": 0.05,
    "target_modules": "all-linear",
}


class Causal:
    validation_beams = 1
    languages: frozenset[str] = frozenset()

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        self.network = network
        self.tokenizer = tokenizer
        self.footprint = Footprint.of(network.config)
        self._settings = settings
        self._end: int = tokenizer.eos_token_id
        self._opening = [each for each in tokenizer("")["input_ids"] if each != self._end]
        [self._cue] = self._ids([_CUE])
        positions = max_positions(network)
        self.max_output_tokens = min(settings.max_target_tokens, positions // 2)
        room = min(settings.max_input_tokens, positions - self.max_output_tokens)
        self.max_input_tokens = max(room - len(self._opening) - len(self._cue), 1)
        network.get_base_model().generation_config = plain_search([self._end])

    @classmethod
    def untrained(cls, base: Any, tokenizer: Any, settings: Settings) -> Self:
        with needs_extra("train"):
            from peft import LoraConfig, get_peft_model

        with warnings.catch_warnings(action="ignore"):  # that it adapts to GPT-2's layers
            network = get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", **_LORA))
        return cls(network, tokenizer, settings)

    @classmethod
    def adapted(cls, base: Any, tokenizer: Any, folder: Path, settings: Settings) -> Self:
        with needs_extra("train"):
            from peft import PeftModel

        return cls(PeftModel.from_pretrained(base, folder, is_trainable=True), tokenizer, settings)

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        lists = (join_keyphrases(target_keyphrases(row, self._settings)) for row in rows)
        limit = self.max_output_tokens - 1
        return [
            replace(
                prompt, target=as_ids([*ids[:limit], self._end]), target_truncated=len(ids) > limit
            )
            for prompt, ids in zip(
                self.prompts(rows), self._ids(f" {each}" for each in lists), strict=True
            )
        ]

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        limit = self.max_input_tokens
        return [
            Encoded(as_ids(self._opening + ids[:limit] + self._cue), as_ids([]), len(ids) > limit)
            for ids in self._ids(source_text(row, self._settings) for row in rows)
        ]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        """Only the targets' logits are made, since a vocabulary is wider than any layer."""
        device = self.network.device
        texts = (np.concatenate([each.source, each.target[:-1]]) for each in examples)
        inputs = masked_inputs(texts, 0, device, "left")
        positions = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
        labels = padded((each.target for each in examples), IGNORED, device, "left")
        width = labels.shape[1]
        output = self.network(
            **inputs, position_ids=positions, logits_to_keep=width, use_cache=False
        )
        return summed_loss(output.logits[:, -width:], labels)

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        inputs = masked_inputs((each.source for each in prompts), 0, self.network.device, "left")
        kept = beams if merge else 1
        sequences = self.network.generate(
            **inputs,
            max_new_tokens=self.max_output_tokens,
            num_beams=beams,
            num_return_sequences=kept,
        )
        written = sequences[:, inputs["input_ids"].shape[1] :]
        return [
            without_repeats(keyphrase for beam in ranked for keyphrase in self._keyphrases(beam))
            for ranked in written.unflatten(0, (-1, kept)).tolist()
        ]

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder, save_embedding_layers=False)
        self.tokenizer.save_pretrained(folder)

    def _ids(self, texts: Iterable[str]) -> list[list[int]]:
        return list(token_ids(self.tokenizer, list(texts), add_special_tokens=False))

    def _keyphrases(self, ids: list[int]) -> list[str]:
        return written_keyphrases(text_of(self.tokenizer, ids), cut=self._end not in ids)


def plain_search(ends: list[int]) -> GenerationConfig:
    """In place of the checkpoint's own settings, which are for sampling a chat."""
    return GenerationConfig(eos_token_id=ends, pad_token_id=ends[0], use_cache=True)  # type: ignore[no-untyped-call]
