"""An instruction model from the Hub or a folder, run on this machine."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from kpcorpus.config.model_options import Precision
from kpcorpus.errors import UsageError, needs_extra
from kpcorpus.progress import Progress
from kpcorpus.train.models.llm.replies import Conversation, Reply
from kpcorpus.train.models.neural.batches import (
    Encoded,
    TokenBudget,
    as_ids,
    longest_first,
    masked_inputs,
)
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.loader import (
    checkpoint_file,
    explaining_failure,
    load_writer,
    max_positions,
    plain_search,
)
from kpcorpus.train.models.neural.model import text_of
from kpcorpus.train.models.torch_setup import DTYPES, note_slowness, quiet_transformers
from kpcorpus.train.presets import Settings

with needs_extra("train"):
    import torch

_REMEDY = "Give an instruction model's Hub id or folder, or its server with --endpoint."


class LocalChat:
    def __init__(self, name: str, max_tokens: int, precision: Precision | None) -> None:
        settings = Settings(preset="", model=name, gpu_precision="bf16", precision=precision)
        self._hardware = hardware = Hardware.find(settings)
        with explaining_failure(name, _REMEDY):
            self._network, self._tokenizer = load_writer(name, DTYPES[hardware.precision])
            self._network.to(hardware.device).eval()
        self._max_tokens = max_tokens
        self._is_causal = not self._network.config.is_encoder_decoder
        own_ends = np.ravel(self._network.generation_config.eos_token_id or []).tolist()
        self._ends: list[int] = [self._tokenizer.eos_token_id, *own_ends]
        if self._is_causal:
            self._network.generation_config = plain_search(self._ends)
        marks = (
            each.content for each in self._tokenizer.added_tokens_decoder.values() if each.special
        )
        self._special = re.compile("|".join(map(re.escape, marks)) or "(?!)")
        self.identity: dict[str, Any] = {
            "model": Path(name).resolve().name if Path(name).is_dir() else name,
            "revision": _revision(name),
            "precision": hardware.precision,
            "max_tokens": max_tokens,
        }
        self.parameters: dict[str, Any] = {"temperature": 0}

    def still_gives(self, replies: Iterable[tuple[Conversation, Reply]]) -> bool:
        return True  # its revision is in its identity

    def answer(
        self, conversations: Sequence[Conversation], progress: Progress
    ) -> Iterator[tuple[Conversation, Reply]]:
        note_slowness(progress, self._hardware.precision)
        by_prompt = {self._prompt(each): each for each in conversations}
        waiting = longest_first(by_prompt)
        budget = TokenBudget.for_decoding(self._hardware.efficient_tokens, 1, self._max_tokens)
        while waiting:
            replies = budget.fit(lambda: self._generate(next(budget.split(waiting))))
            yield from ((by_prompt[waiting.pop(0)], reply) for reply in replies)

    def _prompt(self, conversation: Conversation) -> Encoded:
        """Encode a conversation in the model's chat template, refusing one that is too long."""
        turns = [turn | {"content": self._as_text(turn["content"])} for turn in conversation]
        if has_template := bool(self._tokenizer.chat_template):
            text = self._tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        else:
            text = "".join(f"{turn['content']}\n\n" for turn in turns)
        ids = self._tokenizer(text, add_special_tokens=not has_template, verbose=False)["input_ids"]
        if len(ids) + self._max_tokens * self._is_causal > (room := max_positions(self._network)):
            raise UsageError(
                f"A prompt has {len(ids):,} tokens and its reply up to {self._max_tokens:,}, but "
                f"the model takes {room:,}. Choose fewer --shots or --max-tokens, or another model."
            )
        return Encoded(as_ids(ids), as_ids([]))

    def _as_text(self, content: str) -> str:
        """Put a space into a text's special tokens, such as `<|im_end|>`, which ends a turn."""
        return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", content)

    def _generate(self, prompts: list[Encoded]) -> list[Reply]:
        side = "left" if self._is_causal else "right"
        inputs = masked_inputs((each.source for each in prompts), 0, self._hardware.device, side)
        with quiet_transformers(), torch.no_grad():
            sequences = self._network.generate(
                **inputs, max_new_tokens=self._max_tokens, do_sample=False, num_beams=1
            )
        start = inputs["input_ids"].shape[1] if self._is_causal else 1
        return [self._reply(ids) for ids in sequences[:, start:].tolist()]

    def _reply(self, ids: list[int]) -> Reply:
        written = list(takewhile(lambda each: each not in self._ends, ids))
        return Reply(text_of(self._tokenizer, written), cut=len(written) == len(ids))


def _revision(name: str) -> str:
    """Give a checkpoint's commit on the Hub, or for a folder the time of its last change."""
    if Path(name).is_dir():
        return str(max(path.stat().st_mtime_ns for path in Path(name).iterdir()))
    config = checkpoint_file(name, "config.json")
    return config.parent.name if config else ""
