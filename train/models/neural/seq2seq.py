"""Pretrained encoder-decoders, such as BART, that write all the keyphrases as one sequence.

Commas separate keyphrases, as in the Papyrus paper. One inside a keyphrase is doubled, since the
comma is the one mark that every tokenizer has: T5 has no backslash.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

import torch
from torch.nn.functional import cross_entropy, pad
from transformers import EncoderDecoderCache, GenerationConfig

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.train.models.neural.generator import (
    Encoded,
    Ids,
    as_ids,
    padded,
    source_text,
    without_repeats,
)
from kpcorpus.train.presets import Settings

_FALLBACK_LANGUAGE = "en"  # as in the Papyrus paper, also for rows that join several languages
_TEXTS_AT_ONCE = 512
_KEYPHRASE = re.compile(r"(?:,,|[^,])+")
_IGNORED = -100  # the label of padding


class Tokenizer:
    """Texts to ids and back, each in its own language where the tokenizer has codes for them."""

    def __init__(self, pretrained: Any) -> None:
        self.pretrained = pretrained
        self.end: int = pretrained.eos_token_id
        self.padding: int = pretrained.pad_token_id
        # Looked up here, because the tokenizer silently turns a code that it lacks into `<unk>`.
        codes: Iterable[str] = getattr(pretrained, "lang_code_to_id", ())
        self.codes = {code.partition("_")[0]: code for code in codes}

    def encode(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        side: Literal["text", "text_target"],
        limit: int,
    ) -> list[tuple[Ids, bool]]:
        """For each text, at most `limit` ids and whether it was truncated."""
        by_code = defaultdict(list)
        for index, language in enumerate(languages):
            by_code[self.codes.get(language) or self.codes.get(_FALLBACK_LANGUAGE)].append(index)
        encoded = {}
        for code, indices in by_code.items():
            if code:  # the target's code would keep its first value if only the source's changed
                self.pretrained.src_lang = self.pretrained.tgt_lang = code
            for start in range(0, len(indices), _TEXTS_AT_ONCE):
                chunk = indices[start : start + _TEXTS_AT_ONCE]
                # Splitting special tokens keeps a `</s>` in a text from ending it.
                batch = self.pretrained(
                    **{side: [texts[index] for index in chunk]},
                    split_special_tokens=True,
                    verbose=False,
                )
                for index, ids in zip(chunk, batch["input_ids"], strict=True):
                    encoded[index] = as_ids(self._truncate(ids, limit)), len(ids) > limit
        return [encoded[index] for index in range(len(texts))]

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self.pretrained.decode(
            ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text

    def _truncate(self, ids: list[int], limit: int) -> list[int]:
        """Cut the text, and keep the end token and anything after it."""
        if len(ids) <= limit:
            return ids
        closing = ids[-1 - ids[::-1].index(self.end) :]
        return ids[: limit - len(closing)] + closing


class Seq2Seq:
    validation_beams = 1

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        self.network = network
        self._tokenizer = Tokenizer(tokenizer)
        self.languages = frozenset(self._tokenizer.codes)
        self._settings = settings
        positions = getattr(network.config, "max_position_embeddings", None) or 2**31
        self._max_input_tokens = min(settings.max_input_tokens, positions)
        self.max_output_tokens = min(settings.max_target_tokens, positions - 1)
        start = getattr(network.config, "decoder_start_token_id", None)
        self._start: int = self._tokenizer.end if start is None else start
        # The checkpoint's own rules, such as BART's ban on repeated trigrams, are for summaries.
        network.generation_config = GenerationConfig(  # type: ignore[no-untyped-call]
            decoder_start_token_id=self._start,
            eos_token_id=self._tokenizer.end,
            pad_token_id=self._tokenizer.padding,
            max_length=1 + self.max_output_tokens,
            num_beams=settings.beams,
            use_cache=True,
        )
        if not hasattr(network, "_reorder_cache"):
            network._reorder_cache = _follow_beams

    def efficient_tokens(self, device: torch.device) -> int:
        return {"cpu": 1024, "mps": 2048}.get(device.type, 8192)

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        targets = [join_keyphrases(_target_keyphrases(row, self._settings)) for row in rows]
        return self._encode(rows, targets)

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """Each target is what precedes any text: BART's `<s>`, or mBART-50's language code."""
        return [
            replace(empty, target=empty.target[: list(empty.target).index(self._tokenizer.end)])
            for empty in self._encode(rows, [""] * len(rows))
        ]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        # The network's own loss is a mean, which cannot be added up over micro-batches.
        labels = padded((example.target for example in examples), _IGNORED, self.network.device)
        previous = pad(labels[:, :-1], (1, 0), value=self._start)
        previous = previous.masked_fill(previous == _IGNORED, self._tokenizer.padding)
        output = self.network(**self._inputs(examples), decoder_input_ids=previous, use_cache=False)
        logits = output.logits.flatten(0, 1).float()
        return cross_entropy(logits, labels.flatten(), ignore_index=_IGNORED, reduction="sum")

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        starts = [[self._start, *prompt.target.tolist()] for prompt in prompts]
        kept = beams if merge else 1
        sequences = self.network.generate(
            **self._inputs(prompts),
            decoder_input_ids=torch.tensor(starts, device=self.network.device),
            num_beams=beams,
            num_return_sequences=kept,
        )
        return [
            without_repeats(keyphrase for beam in ranked for keyphrase in self._keyphrases(beam))
            for ranked in sequences[:, len(starts[0]) :].unflatten(0, (-1, kept)).tolist()
        ]

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self._tokenizer.pretrained.save_pretrained(folder)

    def _encode(self, rows: Sequence[Example], targets: Sequence[str]) -> list[Encoded]:
        texts = [source_text(row, self._settings) for row in rows]
        languages = [row.language for row in rows]
        sources = self._tokenizer.encode(texts, languages, "text", self._max_input_tokens)
        labels = self._tokenizer.encode(targets, languages, "text_target", self.max_output_tokens)
        return [
            Encoded(source, label, source_truncated, label_truncated)
            for (source, source_truncated), (label, label_truncated) in zip(
                sources, labels, strict=True
            )
        ]

    def _inputs(self, examples: Sequence[Encoded]) -> dict[str, torch.Tensor]:
        ids = padded((example.source for example in examples), _IGNORED, self.network.device)
        real = ids != _IGNORED
        return {
            "input_ids": ids.masked_fill(~real, self._tokenizer.padding),
            "attention_mask": real.long(),
        }

    def _keyphrases(self, ids: list[int]) -> list[str]:
        keyphrases = split_keyphrases(self._tokenizer.decode(ids))
        # Without an end token, the length limit has cut the last keyphrase short.
        return keyphrases if self._tokenizer.end in ids else keyphrases[:-1] or keyphrases


def join_keyphrases(keyphrases: Iterable[str]) -> str:
    return ", ".join(" ".join(keyphrase.split()).replace(",", ",,") for keyphrase in keyphrases)


def split_keyphrases(text: str) -> list[str]:
    keyphrases = (found.replace(",,", ",").strip() for found in _KEYPHRASE.findall(text))
    return [keyphrase for keyphrase in keyphrases if keyphrase]


def _follow_beams(cache: Any, beams: torch.Tensor) -> Any:
    """A row's beams share the keys and values of its text, so those need no reordering."""
    moving = cache.self_attention_cache if isinstance(cache, EncoderDecoderCache) else cache
    moving.reorder_cache(cast(torch.LongTensor, beams))
    return cache


def _target_keyphrases(row: Example, settings: Settings) -> list[str]:
    """In the source's order, within the present and the absent ones if those are set apart."""
    keyphrases = [keyphrase for keyphrase in row.keyphrases if keyphrase.strip()]
    if settings.present_first:
        text = StemmedText(tokens(source_text(row, settings)), row.language)
        keyphrases.sort(key=lambda keyphrase: text.prmu(keyphrase) != "P")
    return keyphrases
