"""The language of each keyphrase, from the whole list."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.language_model import language_model
from kpcorpus.builders.cleaning.languages import scores_in
from kpcorpus.builders.cleaning.theses.fields import Phrase
from kpcorpus.builders.cleaning.theses.sequences import best_path, uniform_moves


def keyphrase_languages(
    phrases: Sequence[Phrase], abstracts: Mapping[str, str]
) -> list[tuple[str, ...]]:
    if not phrases:
        return []
    languages = list(dict.fromkeys([*abstracts, "en"]))
    scores = scores_in(language_model().scores([phrase.text for phrase in phrases]), languages)
    _, path = best_path(scores.tolist(), uniform_moves(len(languages), 0, -8))
    return [(languages[state],) for state in path]
