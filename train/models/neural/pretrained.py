"""A sequence-to-sequence keyphrase model that someone else trained, with its own habits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.train.models.neural.generator import Encoded, as_ids
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.loader import explaining_failure, load_pretrained
from kpcorpus.train.models.neural.model import NeuralModel
from kpcorpus.train.models.neural.seq2seq import Seq2Seq
from kpcorpus.train.models.prompts import filled, split_list
from kpcorpus.train.models.torch_setup import quiet_transformers
from kpcorpus.train.presets import Precision, Settings

_REMEDY = "It was not trained with `kpcorpus train`, so it must be a seq2seq keyphrase model."


class PretrainedModel(NeuralModel):
    options = (*NeuralModel.options, "title", "prompt", "separator", "max_tokens")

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
        hardware = Hardware.find(settings)
        with quiet_transformers(), explaining_failure(checkpoint, _REMEDY, UsageError):
            network, tokenizer = load_pretrained(checkpoint)
            if not network.config.is_encoder_decoder:
                raise ValueError("it is a causal model, which `llm:` before its name would prompt")
            network.to(hardware.device)
        generator = _AsTrained(network, tokenizer, settings, prompt, separator)
        own_beams = network.generation_config.num_beams or 1
        super().__init__(generator, hardware, beams or own_beams, merge_beams)


class _AsTrained(Seq2Seq):
    def __init__(
        self, network: Any, tokenizer: Any, settings: Settings, prompt: str, separator: str | None
    ) -> None:
        super().__init__(network, tokenizer, settings)
        self._prompt = prompt
        self._separator = separator
        # Any other special token may be its separator.
        frame = (tokenizer.bos_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id)
        codes = getattr(tokenizer, "lang_code_to_id", {}).values()
        self._frame = {self._tokenizer.end, *frame, *codes}

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """Whether it opens with `<s>` is left to it, and only a language's code is given."""
        prompts = super().prompts(rows)
        return prompts if self.languages else [replace(p, target=as_ids([])) for p in prompts]

    def _set_search(self, beams: int) -> None:
        """Its own rules stay, but for sampling and the length, which is seldom set for lists."""
        own, opening = self.network.generation_config, self.tokenizer.bos_token_id
        own.update(do_sample=False, max_new_tokens=self.max_output_tokens)
        if opening not in (None, self._tokenizer.end):
            own.bad_words_ids = [*(own.bad_words_ids or ()), [opening, opening]]

    def _banned(self) -> None:
        return None

    def _source(self, row: Example) -> str:
        return filled(self._prompt, super()._source(row), row.language)

    def _keyphrases(self, ids: list[int]) -> list[str]:
        text = self.tokenizer.decode(
            [each for each in ids if each not in self._frame], clean_up_tokenization_spaces=False
        )
        keyphrases = split_list(text, self._separator)
        return keyphrases if self._tokenizer.end in ids else keyphrases[:-1] or keyphrases
