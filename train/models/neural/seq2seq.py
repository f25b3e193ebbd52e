"""Encoder-decoders such as BART, which write all the keyphrases as one sequence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import torch
from transformers import EncoderDecoderCache, GenerationConfig

from kpcorpus.config.model_options import Precision
from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.train.models.neural.batches import Encoded, Ids, as_ids, masked_inputs, seq2seq_loss
from kpcorpus.train.models.neural.loader import explaining_failure, load_writer, max_positions
from kpcorpus.train.models.neural.model import Writer, token_ids
from kpcorpus.train.models.prompts import filled, split_list
from kpcorpus.train.presets import Settings

_FALLBACK_LANGUAGE = "en"  # as in the Papyrus paper, also for rows that join several languages


class Seq2Seq(Writer):
    description = "A sequence-to-sequence model that writes a text's keyphrases."

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        if not network.config.is_encoder_decoder:
            raise ValueError("it is a causal model, which `llm:` before its name would prompt")
        super().__init__(network, tokenizer, settings)
        # Looked up here, because the tokenizer silently turns a code that it lacks into `<unk>`.
        codes = getattr(tokenizer, "lang_code_to_id", ())
        self.languages = self._codes = {code.partition("_")[0]: code for code in codes}
        self.max_input_tokens = min(settings.max_input_tokens, max_positions(network))
        self.max_output_tokens = min(settings.max_target_tokens, max_positions(network) - 1)
        start = getattr(network.config, "decoder_start_token_id", None)
        self._start: int = self._end if start is None else start
        self._banned = self._set_search(sorted({tokenizer.bos_token_id} - {None, self._end}))
        if not hasattr(network, "_reorder_cache"):
            network._reorder_cache = _follow_beams

    @classmethod
    def _read(cls, checkpoint: str, settings: Settings) -> Self:
        return cls(*load_writer(checkpoint), settings)

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        return self._encode(rows, list(map(self.target_text, rows)))

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """Encode rows with the start of any target: BART's `<s>`, or mBART-50's language code."""
        return [
            replace(empty, target=empty.target[: list(empty.target).index(self._end)])
            for empty in self._encode(rows, [""] * len(rows))
        ]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        return seq2seq_loss(self.network, examples, self._start, self.tokenizer.pad_token_id)

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        device, padding = self.network.device, self.tokenizer.pad_token_id
        starts = torch.tensor([[self._start, *p.target.tolist()] for p in prompts], device=device)
        inputs = masked_inputs((prompt.source for prompt in prompts), padding, device)
        search = {"decoder_input_ids": starts, "suppress_tokens": self._banned or None}
        return self._write(starts.shape[1], beams, merge, **inputs, **search)

    def _set_search(self, opening: list[int]) -> list[int]:
        """Set the rules of the search, and give the tokens that it must never choose.

        The checkpoint's own rules, such as BART's ban on repeated trigrams, are for summaries.
        bart-large can learn to repeat its `opening` token `<s>` in place of any output.
        """
        self.network.generation_config = GenerationConfig(  # type: ignore[no-untyped-call]
            decoder_start_token_id=self._start,
            eos_token_id=self._end,
            pad_token_id=self.tokenizer.pad_token_id,
            max_length=1 + self.max_output_tokens,
            num_beams=self.settings.beams,
            use_cache=True,
        )
        return opening

    def _encode(self, rows: Sequence[Example], targets: Sequence[str]) -> list[Encoded]:
        """Tokenize each row and its target under the row's language code, if there are codes."""
        by_code, encoded = defaultdict(list), {}
        for place, row in enumerate(rows):
            by_code[self._codes.get(row.language, self._codes.get(_FALLBACK_LANGUAGE))].append(
                place
            )
        for code, places in by_code.items():
            if code:  # the target's code would keep its first value if only the source's changed
                self.tokenizer.src_lang = self.tokenizer.tgt_lang = code
            sources = token_ids(self.tokenizer, [self.source_text(rows[at]) for at in places])
            labels = token_ids(self.tokenizer, [targets[at] for at in places], "text_target")
            for place, source, label in zip(places, sources, labels, strict=True):
                encoded[place] = Encoded(
                    self._cut(source, self.max_input_tokens),
                    self._cut(label, self.max_output_tokens),
                    source_truncated=len(source) > self.max_input_tokens,
                    target_truncated=len(label) > self.max_output_tokens,
                )
        return [encoded[place] for place in range(len(rows))]

    def _cut(self, ids: list[int], limit: int) -> Ids:
        """Shorten a text to `limit` tokens, keeping its end token and anything after that."""
        closing = ids[-1 - ids[::-1].index(self._end) :]
        return as_ids(ids[: min(limit, len(ids)) - len(closing)] + closing)


class PretrainedModel(Seq2Seq):
    """A keyphrase model that someone else trained, with its own prompt, search and separator."""

    options = (*Seq2Seq.options, "title", "prompt", "separator", "max_tokens")

    def __init__(
        self,
        checkpoint: str,
        beams: int | None = None,
        merge_beams: bool = False,
        precision: Precision | None = None,
        title: bool = True,
        prompt: str = "{text}",
        separator: str | None = None,
        max_tokens: int = 128,
    ) -> None:
        # Which half precision it bears is unknown.
        settings = Settings(preset="", model=checkpoint, gpu_precision="fp32").overridden(
            title=title, precision=precision, max_target_tokens=max_tokens
        )
        remedy = (
            "It was not trained with `kpcorpus train`, so it must be a seq2seq keyphrase model."
        )
        with explaining_failure(checkpoint, remedy, UsageError):
            network, tokenizer = load_writer(checkpoint)
            beams = beams or network.generation_config.num_beams or 1
            super().__init__(network, tokenizer, settings.overridden(beams=beams))
        self.merge_beams, self._prompt, self._separator = merge_beams, prompt, separator
        # Only these special tokens are left out of its text, since any other may be its separator.
        frame = (self._end, tokenizer.bos_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id)
        self._frame = {*frame, *getattr(tokenizer, "lang_code_to_id", {}).values()}

    def source_text(self, row: Example) -> str:
        return filled(self._prompt, super().source_text(row), row.language)

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """Start the output with a language's code at most, and leave `<s>` to the model."""
        prompts = super().prompts(rows)
        return prompts if self.languages else [replace(p, target=as_ids([])) for p in prompts]

    def _set_search(self, opening: list[int]) -> list[int]:
        """Keep the model's own rules, but for sampling and a length, seldom set for lists."""
        own = self.network.generation_config
        own.update(do_sample=False, max_new_tokens=self.max_output_tokens)
        if opening:
            own.bad_words_ids = [*(own.bad_words_ids or ()), 2 * opening]
        return []

    def _listed(self, ids: list[int]) -> list[str]:
        kept = [each for each in ids if each not in self._frame]
        text = self.tokenizer.decode(kept, clean_up_tokenization_spaces=False)
        return split_list(text, self._separator)


def _follow_beams(cache: Any, beams: torch.Tensor) -> Any:
    """Reorder only the decoder's own cache: a row's beams share the keys and values of its text."""
    moving = cache.self_attention_cache if isinstance(cache, EncoderDecoderCache) else cache
    moving.reorder_cache(cast(torch.LongTensor, beams))
    return cache
