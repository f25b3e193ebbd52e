"""The languages of each keyphrase, decided for the list as a whole. Costs are in nats."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.theses.evidence import Evidence, weigh
from kpcorpus.builders.cleaning.theses.fields import Phrase
from kpcorpus.builders.cleaning.theses.foreign import keep_unless_clearly_foreign
from kpcorpus.builders.cleaning.theses.names import languages_sharing
from kpcorpus.builders.cleaning.theses.repeats import spelling
from kpcorpus.builders.cleaning.theses.sequences import best_path

# Most depositors list one language and then the next, and leave out what needs no translation.
_SWITCH_EARLY, _SWITCH_HALFWAY, _SWITCH_LATE = 5.5, 2.5, 4.3
_NOT_FIRST_ABSTRACTS = 1.0  # for a list to open in another language
# The others put each phrase beside its translation.
_ALTERNATING, _ALTERNATING_STAY, _ALTERNATING_SWITCH = 2.0, 3.0, 0.1
_MAX_DOUBT_OF_REPEAT = 5.0  # beyond it, a phrase listed twice is a slip and not a translation
_MAX_SLIPS = 1  # with more, a whole list was entered twice


def keyphrase_languages(
    phrases: Sequence[Phrase], abstracts: Mapping[str, str]
) -> list[tuple[str, ...]]:
    """One language for each phrase, or several for a name that is listed once."""
    if not phrases:
        return []
    evidence = weigh(phrases, abstracts)
    path = keep_unless_clearly_foreign(phrases, evidence, _likeliest_path(evidence.scores))
    spellings = [spelling(phrase.text) for phrase in phrases]
    path = _spread_repeats(spellings, evidence, path)

    chosen = [evidence.languages[state] for state in path]
    listed = Counter(spellings)
    # An abstract for which no keyphrase was written gets no row of names alone.
    indexed = {code: text for code, text in abstracts.items() if code in chosen}
    return [
        languages_sharing(phrase.text, place, chosen, evidence, indexed)
        if listed[spellings[place]] == 1 and sum(evidence.present[place]) > 1
        else (chosen[place],)
        for place, phrase in enumerate(phrases)
    ]


def _likeliest_path(scores: list[list[float]]) -> list[int]:
    """The better of two ways to read the list: in runs, and with languages alternating."""
    count = len(scores)
    scores = [[scores[0][0] + _NOT_FIRST_ABSTRACTS, *scores[0][1:]], *scores[1:]]
    switches = [_SWITCH_EARLY if 2 * place < count else _SWITCH_LATE for place in range(count)]
    if count % 2 == 0:
        switches[count // 2] = _SWITCH_HALFWAY
    total, path = best_path(scores, 0, switches)
    if _may_alternate(scores, path):
        other_total, other = best_path(scores, _ALTERNATING_STAY, [_ALTERNATING_SWITCH] * count)
        if other_total - _ALTERNATING > total:
            return other
    return path


def _may_alternate(scores: list[list[float]], runs: list[int]) -> bool:
    """Not if one or two runs suit every phrase, which saves decoding most lists twice."""
    doubt = sum(max(row) - row[state] for row, state in zip(scores, runs, strict=True))
    return doubt > _ALTERNATING or sum(map(int.__ne__, runs, runs[1:])) > 1


def _spread_repeats(spellings: list[str], evidence: Evidence, path: list[int]) -> list[int]:
    """A phrase that is listed again, as "Canada" is, stands for the list's other language."""
    spread, used, slips = list(path), sorted(set(path)), 0
    taken: defaultdict[str, set[int]] = defaultdict(set)
    for place, phrase in enumerate(spellings):
        if path[place] in taken[phrase] and (free := [s for s in used if s not in taken[phrase]]):
            scores = evidence.scores[place]
            other = max(free, key=scores.__getitem__)
            is_present = any(evidence.present[place][other : other + 1])
            if is_present or scores[path[place]] - scores[other] < _MAX_DOUBT_OF_REPEAT:
                spread[place] = other
            else:
                slips += 1
        taken[phrase].add(spread[place])
    return spread if slips <= _MAX_SLIPS else path
