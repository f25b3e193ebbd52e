"""Pretrained encoder-decoders, such as BART, that write all the keyphrases as one sequence."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

import torch
from transformers import EncoderDecoderCache, GenerationConfig

from kpcorpus.dataset.examples import Example
from kpcorpus.train.models.neural.generator import (
    Encoded,
    Footprint,
    Ids,
    as_ids,
    masked_inputs,
    max_positions,
    seq2seq_loss,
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

_FALLBACK_LANGUAGE = "en"  # as in the Papyrus paper, also for rows that join several languages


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
            found = token_ids(self.pretrained, [texts[index] for index in indices], side)
            for index, ids in zip(indices, found, strict=True):
                encoded[index] = as_ids(self._truncate(ids, limit)), len(ids) > limit
        return [encoded[index] for index in range(len(texts))]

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
        self.tokenizer = tokenizer
        self.footprint = Footprint.of(network.config)
        self._tokenizer = Tokenizer(tokenizer)
        self.languages = frozenset(self._tokenizer.codes)
        self._settings = settings
        positions = max_positions(network)
        self.max_input_tokens = min(settings.max_input_tokens, positions)
        self.max_output_tokens = min(settings.max_target_tokens, positions - 1)
        start = getattr(network.config, "decoder_start_token_id", None)
        self._start: int = self._tokenizer.end if start is None else start
        self._set_search(settings.beams)
        if not hasattr(network, "_reorder_cache"):
            network._reorder_cache = _follow_beams

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        targets = [join_keyphrases(target_keyphrases(row, self._settings)) for row in rows]
        return self._encode(rows, targets)

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """Each target is what precedes any text: BART's `<s>`, or mBART-50's language code."""
        return [
            replace(empty, target=empty.target[: list(empty.target).index(self._tokenizer.end)])
            for empty in self._encode(rows, [""] * len(rows))
        ]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        return seq2seq_loss(self.network, examples, self._start, self._tokenizer.padding)

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        starts = [[self._start, *prompt.target.tolist()] for prompt in prompts]
        sources = (prompt.source for prompt in prompts)
        kept = beams if merge else 1
        sequences = self.network.generate(
            **masked_inputs(sources, self._tokenizer.padding, self.network.device),
            decoder_input_ids=torch.tensor(starts, device=self.network.device),
            num_beams=beams,
            num_return_sequences=kept,
            suppress_tokens=self._banned(),
        )
        return [
            without_repeats(keyphrase for beam in ranked for keyphrase in self._keyphrases(beam))
            for ranked in sequences[:, len(starts[0]) :].unflatten(0, (-1, kept)).tolist()
        ]

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _set_search(self, beams: int) -> None:
        """The checkpoint's rules, such as BART's ban on repeated trigrams, are for summaries."""
        self.network.generation_config = GenerationConfig(  # type: ignore[no-untyped-call]
            decoder_start_token_id=self._start,
            eos_token_id=self._tokenizer.end,
            pad_token_id=self._tokenizer.padding,
            max_length=1 + self.max_output_tokens,
            num_beams=beams,
            use_cache=True,
        )

    def _banned(self) -> list[int] | None:
        """bart-large can learn to repeat `<s>` for ever, though only the prompt may have one."""
        opening = self.tokenizer.bos_token_id
        return None if opening in (None, self._tokenizer.end) else [opening]

    def _source(self, row: Example) -> str:
        return source_text(row, self._settings)

    def _encode(self, rows: Sequence[Example], targets: Sequence[str]) -> list[Encoded]:
        texts = list(map(self._source, rows))
        languages = [row.language for row in rows]
        sources = self._tokenizer.encode(texts, languages, "text", self.max_input_tokens)
        labels = self._tokenizer.encode(targets, languages, "text_target", self.max_output_tokens)
        return [
            Encoded(source, label, source_truncated, label_truncated)
            for (source, source_truncated), (label, label_truncated) in zip(
                sources, labels, strict=True
            )
        ]

    def _keyphrases(self, ids: list[int]) -> list[str]:
        text = text_of(self.tokenizer, ids)
        return written_keyphrases(text, cut=self._tokenizer.end not in ids)


def _follow_beams(cache: Any, beams: torch.Tensor) -> Any:
    """A row's beams share the keys and values of its text, so those need no reordering."""
    moving = cache.self_attention_cache if isinstance(cache, EncoderDecoderCache) else cache
    moving.reorder_cache(cast(torch.LongTensor, beams))
    return cache
