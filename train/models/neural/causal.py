"""Causal language models, which a LoRA adapter teaches to continue a text with its keyphrases."""

import json
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import needs_extra
from kpcorpus.train.models.neural.batches import (
    IGNORED,
    Encoded,
    as_ids,
    masked_inputs,
    padded,
    summed_loss,
)
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.loader import (
    ADAPTER_FILE,
    checkpoint_file,
    explaining_failure,
    load_writer,
    max_positions,
    plain_search,
)
from kpcorpus.train.models.neural.model import Writer, token_ids
from kpcorpus.train.presets import Settings

_CUE = "\nKeyphrases:"  # stored adapters have learned it, so it never changes


class Causal(Writer):
    description = "A LoRA adapter with which a causal model continues a text with its keyphrases."

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        super().__init__(network, tokenizer, settings)
        self._opening = [each for each in tokenizer("")["input_ids"] if each != self._end]
        [self._cue] = self._ids([_CUE])
        positions = max_positions(network)
        self.max_output_tokens = min(settings.max_target_tokens, positions // 2)
        room = min(settings.max_input_tokens, positions - self.max_output_tokens)
        self.max_input_tokens = max(room - len(self._opening) - len(self._cue), 1)
        network.get_base_model().generation_config = plain_search([self._end])

    @classmethod
    def _read(cls, checkpoint: str, settings: Settings) -> Self:
        """Load an adapter with its base model, or give a base model a new adapter."""
        with needs_extra("train"):
            from peft import LoraConfig, PeftModel, get_peft_model

        dtype = torch.bfloat16 if Hardware.find(settings).precision == "bf16" else torch.float32
        if adapter := checkpoint_file(checkpoint, ADAPTER_FILE):
            checkpoint_file(checkpoint, "adapter_model.safetensors")
            name = json.loads(adapter.read_bytes())["base_model_name_or_path"]
            with explaining_failure(name, f"The adapter in {checkpoint} needs it."):
                base, tokenizer = load_writer(name, dtype)
                adapted = PeftModel.from_pretrained(base, adapter.parent, is_trainable=True)
            return cls(adapted, tokenizer, settings)
        # The adapter will name its base, which must be found again from any folder.
        name = str(Path(checkpoint).resolve()) if Path(checkpoint).is_dir() else checkpoint
        base, tokenizer = load_writer(name, dtype)
        config = LoraConfig(
            task_type="CAUSAL_LM",
            r=16,
            lora_alpha=32,
            lora_dropout=0.05,
            target_modules="all-linear",
        )
        with warnings.catch_warnings(action="ignore"):  # that it adapts to GPT-2's layers
            return cls(get_peft_model(base, config), tokenizer, settings)

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        targets = self._ids(f" {self.target_text(row)}" for row in rows)
        most = self.max_output_tokens - 1
        return [
            replace(
                prompt, target=as_ids([*ids[:most], self._end]), target_truncated=len(ids) > most
            )
            for prompt, ids in zip(self.prompts(rows), targets, strict=True)
        ]

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        most = self.max_input_tokens
        return [
            Encoded(as_ids(self._opening + ids[:most] + self._cue), as_ids([]), len(ids) > most)
            for ids in self._ids(map(self.source_text, rows))
        ]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        device = self.network.device
        texts = (np.concatenate([each.source, each.target[:-1]]) for each in examples)
        inputs = masked_inputs(texts, 0, device, "left")
        inputs["position_ids"] = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
        labels = padded((each.target for each in examples), IGNORED, device, "left")
        # Only the targets' logits are made, since a vocabulary is wider than any layer.
        output = self.network(**inputs, logits_to_keep=labels.shape[1], use_cache=False)
        return summed_loss(output.logits[:, -labels.shape[1] :], labels)

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        inputs = masked_inputs((each.source for each in prompts), 0, self.network.device, "left")
        start = inputs["input_ids"].shape[1]
        return self._write(start, beams, merge, **inputs, max_new_tokens=self.max_output_tokens)

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder, save_embedding_layers=False)
        self.tokenizer.save_pretrained(folder)

    def _ids(self, texts: Iterable[str]) -> list[list[int]]:
        return list(token_ids(self.tokenizer, list(texts), add_special_tokens=False))
