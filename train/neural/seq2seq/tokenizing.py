"""Texts to token ids and back, each in its own language where the tokenizer has codes for them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from kpcorpus.train.neural.encoded import Ids, as_ids

_FALLBACK = "en"  # as in the Papyrus paper, also for rows that join several languages
_TEXTS_AT_ONCE = 512


class Tokenizer:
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
            by_code[self.codes.get(language) or self.codes.get(_FALLBACK)].append(index)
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
