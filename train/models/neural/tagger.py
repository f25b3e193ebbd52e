"""An encoder that marks where keyphrases begin and go on in the text, as in naming entities."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForTokenClassification

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.spans import occurrences, word_spans
from kpcorpus.progress import Progress
from kpcorpus.text.matching import spellings, stems, tokens
from kpcorpus.train.models.interface import Confidences
from kpcorpus.train.models.neural.batches import (
    IGNORED,
    Encoded,
    Footprint,
    Ids,
    as_ids,
    masked_inputs,
    padded,
    summed_loss,
)
from kpcorpus.train.models.neural.loader import (
    load_config,
    load_network,
    load_tokenizer,
    max_positions,
)
from kpcorpus.train.models.neural.model import NeuralModel
from kpcorpus.train.presets import Settings

TAGS = {0: "O", 1: "B-KEY", 2: "I-KEY"}
_OUTSIDE, _BEGINS, _INSIDE = TAGS
_MAX_WORDS, _MAX_CANDIDATES = 12, 50
_LEAST_CHANCE = 1e-3
_BREAK = re.compile(r"[.,;:!?]\s|[()\[\]，。；：、]")  # which no keyphrase runs across


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class _Tagged(Encoded):
    """A row whose target has a tag for each token of its source."""

    text: str
    language: str
    ends: Ids  # for each token, the characters that have been read


class Tagger(NeuralModel):
    options = ("top", "precision")
    description = "An encoder that marks the keyphrases in a text, so it finds only present ones."
    has_confidences = True  # they run high: on Inspec 0.47 on average, where 37% were right
    max_output_tokens = 0

    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        super().__init__(network, tokenizer, settings)
        positions = max_positions(network) - 2  # RoBERTa counts from 2
        self.max_input_tokens = min(settings.max_input_tokens, positions)

    @classmethod
    def _read(cls, checkpoint: str, settings: Settings) -> Self:
        config = load_config(checkpoint)
        is_new = config.id2label != TAGS
        config.update({"id2label": TAGS, "label2id": {tag: n for n, tag in TAGS.items()}})
        options = {"config": config, "dtype": torch.float32}
        network = load_network(AutoModelForTokenClassification, checkpoint, is_new, **options)
        return cls(network, load_tokenizer(checkpoint), settings)

    @classmethod
    def load(cls, folder: Path, *_: Any, top: int | None = None, **options: Any) -> Self:
        """Load a run. With `top` it gives its likeliest phrases, also past where it would stop."""
        return super().load(folder, beams=1, merge_beams=top is not None, **options)

    @property
    def footprint(self) -> Footprint:
        return super().footprint._replace(target=0)

    def confidences(
        self, examples: Sequence[Example], progress: Progress, cut: bool = True
    ) -> list[Confidences]:
        rankings = self._rankings(examples, progress, merge=self.merge_beams or not cut)
        return cast(list[Confidences], rankings)

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        return [self._encode(row, tagged=True) for row in rows]

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        return [self._encode(row, tagged=False) for row in rows]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        tags = padded((example.target for example in examples), IGNORED, self.network.device)
        return summed_loss(self._logits(examples), tags)

    def generate(self, prompts: Sequence[Any], beams: int, merge: bool) -> list[Confidences]:
        """Give as many phrases as have the best expected F1, or with `merge` all candidates."""
        chances = self._logits(prompts).float().softmax(-1).cpu().numpy()
        rankings = map(_ranked, prompts, chances)
        return list(rankings if merge else map(_cut_at_best_f1, rankings))

    def _encode(self, row: Example, tagged: bool) -> _Tagged:
        text = self.source_text(row)
        encoding = self.tokenizer(
            text,
            truncation=True,
            max_length=self.max_input_tokens,
            split_special_tokens=True,
            return_offsets_mapping=True,
        )
        ends = np.maximum.accumulate(as_ids([end for _, end in encoding["offset_mapping"]]))
        tags = np.full(len(ends) * tagged, _OUTSIDE, np.int32)
        for start, end in occurrences(text, row) if tagged else ():
            if end <= ends[-1]:
                first, last = ends.searchsorted([start, end - 1], "right")
                tags[first : last + 1] = _INSIDE
                tags[first] = _BEGINS
        source, is_cut = as_ids(encoding["input_ids"]), bool(tokens(text[ends[-1] :]))
        return _Tagged(source, tags, is_cut, text=text, language=row.language, ends=ends)

    def _logits(self, examples: Sequence[Encoded]) -> torch.Tensor:
        sources = (example.source for example in examples)
        inputs = masked_inputs(sources, self.tokenizer.pad_token_id, self.network.device)
        logits: torch.Tensor = self.network(**inputs).logits
        return logits


def _ranked(prompt: _Tagged, chances: NDArray[np.float32]) -> Confidences:
    """Rank a text's phrases. Those with equal stems get their mean chance and best spelling."""
    found: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
    for chance, phrase in _candidates(prompt, chances.tolist()):
        words = tokens(spellings([phrase], prompt.language)[0])
        found[" ".join(stems(words, prompt.language))].append((chance, phrase))
    means = [(fmean(chance for chance, _ in each), max(each)[1]) for each in found.values()]
    best = sorted(means, reverse=True)[:_MAX_CANDIDATES]
    return {phrase: round(chance, 4) for chance, phrase in best}


def _candidates(prompt: _Tagged, chances: list[list[float]]) -> Iterator[tuple[float, str]]:
    """Give each run of words with the chance that a keyphrase begins, goes on and ends with it."""
    words = [word for word in word_spans(prompt.text) if word.end <= prompt.ends[-1]]
    places = prompt.ends.searchsorted([word.start for word in words], "right").tolist()
    goes_on = [0.0] * len(words)  # for each word, the chance that a keyphrase goes on past it
    for at in range(len(words) - 1):
        if not _BREAK.search(prompt.text, words[at].end, words[at + 1].start):
            is_same_token = places[at] == places[at + 1]  # as with several characters of Chinese
            goes_on[at] = 1 if is_same_token else chances[places[at + 1]][_INSIDE]
    for first, word in enumerate(words):
        if first and places[first] == places[first - 1]:
            continue
        chance = chances[places[first]][_BEGINS]
        for last in range(first, min(first + _MAX_WORDS, len(words))):
            yield chance * (1 - goes_on[last]), prompt.text[word.start : words[last].end]
            if (chance := chance * goes_on[last]) < _LEAST_CHANCE:
                break


def _cut_at_best_f1(ranking: Confidences) -> Confidences:
    hits = np.cumsum([0, *ranking.values()])
    expected_f1 = hits[1:] / (np.arange(1, len(hits)) + hits[-1])
    return dict(list(ranking.items())[: 1 + expected_f1.argmax()]) if ranking else {}
