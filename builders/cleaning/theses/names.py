"""Names, which depositors list once because they need no translation."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.theses.evidence import SEARCHED_CHARACTERS, Evidence
from kpcorpus.builders.cleaning.theses.vocabulary import is_everyday_word

# How much worse, in nats, another language may fit. "Monetary Policy" stays English, though a
# French abstract quotes it as a chapter's title.
_MAX_DOUBT = 9.0
_MAX_OCCURRENCES = 10


def languages_sharing(
    phrase: str, place: int, chosen: Sequence[str], evidence: Evidence, abstracts: Mapping[str, str]
) -> tuple[str, ...]:
    """The language chosen for a phrase, and the others whose abstracts write it as a name too."""
    own = chosen[place]
    is_inside_run = 0 < place < len(chosen) - 1 and chosen[place - 1] == own == chosen[place + 1]
    # Depositors who list "Canada" or "Internet" amid French words tag it as French alone.
    if phrase.islower() or (is_inside_run and is_everyday_word(phrase, abstracts)):
        return (own,)
    scores = dict(zip(evidence.languages, evidence.scores[place], strict=True))
    sharing = [
        language
        for language, text in abstracts.items()
        if scores[own] - scores[language] < _MAX_DOUBT and _is_name_in(text, phrase)
    ]
    return tuple(sharing) if own in sharing else (own,)


def _is_name_in(abstract: str, phrase: str) -> bool:
    """With its capitals, and not only where a sentence starts."""
    start = -1
    for _ in range(_MAX_OCCURRENCES):
        if (start := abstract.find(phrase, start + 1, SEARCHED_CHARACTERS)) < 0:
            break
        if not phrase[1:].islower() or abstract[max(start - 2, 0) : start].strip(" .!?:"):
            return True
    return False
