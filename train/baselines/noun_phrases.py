"""FirstPhrases, TF-IDF, SingleRank and MultipartiteRank, which differ only in their weights."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kpcorpus.progress import Progress
from kpcorpus.train.baselines.baseline import Extract, Languages
from kpcorpus.train.baselines.candidates import (
    ADJECTIVES_ANYWHERE,
    ADJECTIVES_FIRST,
    UNTAGGED,
    Document,
    find_candidates,
)
from kpcorpus.train.baselines.tagging import (
    Word,
    installed_tagger,
    stop_words,
    tag_with_spacy,
    tag_with_stop_words,
)
from kpcorpus.train.baselines.weighting import Weights

_TIES = 9  # decimals past which weights are equal, so that the earlier phrase wins everywhere


def noun_phrases(top: int, weigh: Callable[[Sequence[Document]], Iterator[Weights]]) -> Extract:
    def extract(texts: list[str], languages: Languages, progress: Progress) -> Iterator[list[str]]:
        documents = []
        tagged, pattern = _tag(texts, languages, progress)
        for text, words in zip(texts, tagged, strict=True):
            documents.append(find_candidates(text, words, pattern))
            progress.update(f"Tagging {'+'.join(languages)}", len(documents), len(texts))
        for document, weights in zip(documents, weigh(documents), strict=True):
            best = np.argsort(-weights.round(_TIES), kind="stable")[:top]
            yield [document.candidates[index].text for index in best]

    return extract


def _tag(
    texts: list[str], languages: Languages, progress: Progress
) -> tuple[Iterator[list[Word]], re.Pattern[str]]:
    """Each text's words, and the pattern of tags that makes a candidate."""
    name = "+".join(languages)
    if len(languages) == 1 and (model := installed_tagger(name)):
        pattern = ADJECTIVES_FIRST if name == "en" else ADJECTIVES_ANYWHERE
        return tag_with_spacy(texts, model, name), pattern
    between = "stop words" if any(map(stop_words, languages)) else "punctuation marks"
    model = f"{name}_core_{'web' if name in ('en', 'zh') else 'news'}_sm"
    remedy = f" If spaCy has one: python -m spacy download {model}" if len(languages) == 1 else ""
    progress.note(
        f"No tagger for {name}: the fallback takes the words between {between} as candidates."
        + remedy
    )
    return (tag_with_stop_words(text, languages) for text in texts), UNTAGGED
