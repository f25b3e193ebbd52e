"""Models that write a row's keyphrases as one list: the list's format, and texts as tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.train.models.neural.model import NeuralModel
from kpcorpus.train.models.prompts import without_repeats
from kpcorpus.train.presets import Settings

_TEXTS_AT_ONCE = 512


class Writer(NeuralModel):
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
