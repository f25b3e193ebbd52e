"""A field that holds an abstract and then its translation."""

import re
from itertools import groupby

from kpcorpus.builders.cleaning.language_model import language_model
from kpcorpus.builders.cleaning.languages import language_of, likeliest, samples, scores_in
from kpcorpus.builders.cleaning.theses.sequences import best_path

_SAMPLES, _SAMPLE_CHARACTERS = 3, 90
# A sentence or line. Joined fields often lack the space after the full stop.
_SENTENCE = re.compile(
    r".{1,400}?(?:[.!?][\"”»)]?(?:\s|(?=[^\W\d_]{2}))|[。\n]|$)|.{400}", re.DOTALL
)
_SWITCH_NATS, _SWITCH_NATS_PER_CHARACTER = 30, 0.02
_MIN_PART_BYTES, _MIN_PART_SHARE = 100, 0.25  # of the longest part


def split_by_language(text: str) -> list[tuple[str, str]]:
    """The language and the text of each abstract in a field. Quotations stay where they are."""
    found = set(likeliest(language_model().scores(samples(text, _SAMPLES, _SAMPLE_CHARACTERS))))
    if len(found) == 1 and len(text) > _SAMPLES * _SAMPLE_CHARACTERS:
        return [(found.pop(), text)]
    language = language_of(text)
    parts = _runs(text, sorted(found | {language}))
    sizes = [len(part.encode()) for _, part in parts]
    is_one_each = 1 < len(parts) == len(dict(parts))
    if is_one_each and min(sizes) >= max(_MIN_PART_BYTES, max(sizes) * _MIN_PART_SHARE):
        return parts
    return [(language, text)]


def _runs(text: str, languages: list[str]) -> list[tuple[str, str]]:
    sentences = _SENTENCE.findall(text)
    scores = scores_in(language_model().scores(sentences), languages).tolist()
    switch = _SWITCH_NATS + _SWITCH_NATS_PER_CHARACTER * len(text)
    _, path = best_path(scores, 0, [switch] * len(scores))
    return [
        (languages[state], "".join(sentence for _, sentence in run).strip())
        for state, run in groupby(zip(path, sentences, strict=True), key=lambda pair: pair[0])
    ]
