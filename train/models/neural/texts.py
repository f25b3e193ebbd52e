"""What the neural models read and write: texts, lists of keyphrases, and their tokens."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.train.models.neural.generator import Generator
from kpcorpus.train.models.prompts import titled
from kpcorpus.train.presets import Settings

_TEXTS_AT_ONCE = 512
_KEYPHRASE = re.compile(r"(?:,,|[^,])+")
_MAX_UNSPELT = 0.05  # of a language's keyphrases; any corpus has a few with rare symbols
_MAIN_LANGUAGE = 0.05  # of the keyphrases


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


def check_spelling(tokenizer: Any, rows: Sequence[Example], settings: Settings) -> float:
    """Refuse a tokenizer that lacks the rows' letters. Give the share of keyphrases it spoils."""
    by_language: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        for keyphrase, language in zip(row.keyphrases, row.keyphrase_languages, strict=True):
            by_language[language].append(keyphrase)
    unspelt = {
        language: [
            keyphrase
            for keyphrase, ids in zip(own, token_ids(tokenizer, own, "text", False), strict=True)
            if tokenizer.unk_token_id in ids and tokenizer.unk_token not in keyphrase
        ]
        for language, own in by_language.items()
    }
    total, everyones = sum(map(len, by_language.values())), sum(unspelt.values(), list[str]())
    groups = [(f" in {code!r}", unspelt[code], len(own)) for code, own in by_language.items()]
    for where, spoilt, count in (*groups, ("", everyones, total)):
        if count >= _MAIN_LANGUAGE * total and len(spoilt) > _MAX_UNSPELT * count:
            raise UsageError(
                f"{settings.model} cannot spell {len(spoilt) / count:.0%} of the keyphrases"
                f"{where}, such as {spoilt[0]!r}: its vocabulary lacks their letters. Choose a "
                "multilingual model, such as facebook/mbart-large-50 (--preset mbart-50) or "
                "google/mt5-small, or for a tagger FacebookAI/xlm-roberta-base."
            )
    return len(everyones) / total
