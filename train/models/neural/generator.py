"""What the neural models share: their interface, and what they read and write."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.progress import Progress
from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.train.models.prompts import titled
from kpcorpus.train.presets import Settings

Ids = NDArray[np.int32]  # as lists of Python integers, KPTimes would take several gigabytes

IGNORED = -100  # the label of padding

_TEXTS_AT_ONCE = 512
_KEYPHRASE = re.compile(r"(?:,,|[^,])+")


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    source: Ids
    target: Ids  # to learn from, or to continue when predicting
    source_truncated: bool = False
    target_truncated: bool = False
    unknown_words: tuple[str, ...] = ()  # what the ids past the vocabulary's end stand for


class Generator(Protocol):
    validation_beams: int  # the narrowest search that gives a list of keyphrases
    max_output_tokens: int
    languages: frozenset[str]  # those that it has a code for, if it takes one

    @property
    def network(self) -> torch.nn.Module: ...

    def efficient_tokens(self, device: torch.device) -> int:
        """The size past which a micro-batch gains more padding than speed."""

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        """The rows with their keyphrases as targets."""

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """The rows without their keyphrases."""

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        """The negative log-likelihood, summed over the target tokens."""

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        """Ranked keyphrases for each prompt."""

    def save(self, folder: Path) -> None: ...


def as_ids(values: Sequence[int]) -> Ids:
    return np.array(values, dtype=np.int32)


def efficient_tokens(device: torch.device) -> int:
    """For a transformer."""
    return {"cpu": 1024, "mps": 2048}.get(device.type, 8192)


def max_positions(network: Any) -> int:
    return getattr(network.config, "max_position_embeddings", None) or 2**31


def padded(
    sequences: Iterable[Ids], padding: int, device: torch.device, side: str = "right"
) -> torch.Tensor:
    """One tensor, as wide as the longest of the sequences."""
    rows = [torch.from_numpy(sequence) for sequence in sequences]
    return pad_sequence(rows, True, padding, side).to(device, torch.long)


def masked_inputs(
    sequences: Iterable[Ids], padding: int, device: torch.device, side: str = "right"
) -> dict[str, torch.Tensor]:
    """A causal model is padded on the left, so that all rows continue at one place."""
    ids = padded(sequences, IGNORED, device, side)
    real = ids != IGNORED
    return {"input_ids": ids.masked_fill(~real, padding), "attention_mask": real.long()}


def token_ids(
    tokenizer: Any, texts: Sequence[str], side: str = "text", add_special_tokens: bool = True
) -> Iterator[list[int]]:
    """A `</s>` or a language's code within a text stays text, and neither ends nor steers it."""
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


def source_text(row: Example, settings: Settings) -> str:
    return titled(row.title if settings.title else "", row.abstract)


def target_keyphrases(row: Example, settings: Settings) -> list[str]:
    """In the source's order, within the present and the absent ones if those are set apart."""
    keyphrases = [keyphrase for keyphrase in row.keyphrases if keyphrase.strip()]
    if settings.present_first:
        text = StemmedText(tokens(source_text(row, settings)), row.language)
        keyphrases.sort(key=lambda keyphrase: text.prmu(keyphrase) != "P")
    return keyphrases


def join_keyphrases(keyphrases: Iterable[str]) -> str:
    """By commas, as in the Papyrus paper. One within a keyphrase is doubled, as T5 has no `\\`."""
    return ", ".join(" ".join(keyphrase.split()).replace(",", ",,") for keyphrase in keyphrases)


def written_keyphrases(text: str, cut: bool = False) -> list[str]:
    """The reverse. Where the length limit has `cut` the text, its last keyphrase is not whole."""
    items = (found.replace(",,", ",").strip() for found in _KEYPHRASE.findall(text))
    keyphrases = list(filter(None, items))
    return keyphrases[:-1] or keyphrases if cut else keyphrases


def note_unknown_languages(
    generator: Generator, rows: Sequence[Example], progress: Progress
) -> None:
    known = generator.languages | {SEVERAL_LANGUAGES}
    lacking = Counter(row.language for row in rows if row.language not in known)
    if generator.languages and lacking:
        counts = ", ".join(f"{language} ({count:,})" for language, count in lacking.most_common())
        progress.note(f"Rows in a language unknown to the model get English's code: {counts}.")
