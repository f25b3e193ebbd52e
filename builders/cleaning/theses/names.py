"""Names and technical terms, which depositors list once because they need no translation."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.theses.evidence import SEARCHED_CHARACTERS, Evidence
from kpcorpus.builders.cleaning.theses.vocabulary import is_everyday_word

# How much worse, in nats, another language may fit. "Monetary Policy" stays English, though a
# French abstract quotes it as a chapter's title.
_MAX_DOUBT_OF_NAME, _MAX_DOUBT_OF_TERM = 9.0, 2.0
_MAX_OCCURRENCES = 10


def languages_sharing(
    phrase: str, place: int, chosen: Sequence[str], evidence: Evidence, abstracts: Mapping[str, str]
) -> tuple[str, ...]:
    """The language chosen for a phrase, and the others whose abstracts use it as their own."""
    own = chosen[place]
    is_everyday = is_everyday_word(phrase, abstracts)
    is_inside_run = 0 < place < len(chosen) - 1 and chosen[place - 1] == own == chosen[place + 1]
    if is_everyday and is_inside_run:  # depositors who tag "Canada" there tag it as its neighbours
        return (own,)
    scores = evidence.scores[place]
    sharing = []
    for column, language in enumerate(evidence.languages[: len(evidence.present[place])]):
        if language in abstracts and evidence.present[place][column]:
            doubt = scores[evidence.languages.index(own)] - scores[column]
            is_term = not is_everyday and doubt < _MAX_DOUBT_OF_TERM
            if is_term or (doubt < _MAX_DOUBT_OF_NAME and _is_name_in(abstracts[language], phrase)):
                sharing.append(language)
    return tuple(sharing) if own in sharing else (own,)


def _is_name_in(abstract: str, phrase: str) -> bool:
    """With its capitals, and not only where a sentence starts."""
    start = -1
    for _ in range(0 if phrase.islower() else _MAX_OCCURRENCES):
        if (start := abstract.find(phrase, start + 1, SEARCHED_CHARACTERS)) < 0:
            break
        if not phrase[1:].islower() or abstract[max(start - 2, 0) : start].strip(" .!?:"):
            return True
    return False
