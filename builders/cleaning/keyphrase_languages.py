"""The languages of each keyphrase, decided for the list as a whole. Costs are in nats."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kpcorpus.builders.cleaning.documents import UNKNOWN_LANGUAGE, Phrase
from kpcorpus.builders.cleaning.evidence import Evidence, weigh
from kpcorpus.builders.cleaning.own_text import SEARCHED_CHARACTERS
from kpcorpus.dataset.languages import best_path, language_of
from kpcorpus.dataset.word_lists import is_at_home, is_everyday_word
from kpcorpus.text.characters import caseless

# Most depositors list one language and then the next, and leave out what needs no translation.
_SWITCH_EARLY, _SWITCH_HALFWAY, _SWITCH_LATE = 5.5, 2.5, 4.3
_NOT_FIRST_ABSTRACTS = 1.0  # for a list to open in another language
_LEAVING_LIST = 16.0  # for a phrase not to be in the language of the list that it was packed in
# The others put each phrase beside its translation.
_ALTERNATING, _ALTERNATING_STAY, _ALTERNATING_SWITCH = 2.0, 3.0, 0.1

_MAX_DOUBT_OF_REPEAT = 5.0  # beyond it, a phrase listed twice is a slip and not a translation
_MAX_SLIPS = 1  # with more, a whole list was entered twice

# The lead over the abstracts' languages that another language needs to take phrases from them.
_ENGLISH_TOTAL, _OTHER_TOTAL = 5.0, 10.0  # over all the phrases that it takes
_MIN_LEAD = -3.0  # over any one of them
_MORE_THAN_A_NAME = 12.0
_MIN_LIST = 3  # phrases

# How much worse a language may fit a name that it shares. "Monetary Policy" stays English, though
# a French abstract quotes it as a chapter's title.
_MAX_DOUBT = 9.0
_MAX_OCCURRENCES = 10


def keyphrase_languages(
    lists: Sequence[Sequence[Phrase]],
    abstracts: Sequence[Mapping[str, str]],
    packed: Sequence[list[int]],
) -> Iterator[list[tuple[str, ...]]]:
    """Give each phrase of each list one language, or several if it is a name that is listed once.

    `packed` has, for each record, the size of each list that one of its subjects held.
    """
    known = list(map(_as_the_model_knows_them, abstracts))
    for at, evidence in enumerate(weigh(lists, known)):
        found = _decode(lists[at], evidence, known[at], packed[at])
        if known[at] is not abstracts[at]:
            own = dict(zip(known[at], abstracts[at], strict=True))
            found = [tuple(own.get(code, code) for code in codes) for codes in found]
        yield found


def _as_the_model_knows_them(abstracts: Mapping[str, str]) -> Mapping[str, str]:
    """Name an abstract of unknown language after the language that the model takes it for."""
    unknown = abstracts.get(UNKNOWN_LANGUAGE)
    if not unknown or (taken_for := language_of(unknown)) in abstracts:
        return abstracts
    return {taken_for if at == UNKNOWN_LANGUAGE else at: text for at, text in abstracts.items()}


def _decode(
    phrases: Sequence[Phrase], evidence: Evidence, abstracts: Mapping[str, str], packed: list[int]
) -> list[tuple[str, ...]]:
    if len(evidence.languages) == 1 or not phrases:
        return [tuple(abstracts)] * len(phrases)
    if len(packed) >= max(len(abstracts), 2) and sum(packed) == len(phrases):  # each in a language
        switches = [_LEAVING_LIST * bool(place) for size in packed for place in range(size)]
        path = best_path(evidence.scores, 0, switches)[1]
    else:
        path = _likeliest_path(evidence.scores)
    path = _keep_unless_clearly_foreign(phrases, evidence, path)
    folded = [caseless(phrase.text) for phrase in phrases]
    listed = Counter(folded)
    if len(listed) < len(folded):
        path = _spread_repeats(folded, evidence, path)

    chosen = [evidence.languages[state] for state in path]
    # An abstract for which no keyphrase was written gets no row of names alone.
    indexed = {code: text for code, text in abstracts.items() if code in chosen}
    return [
        _languages_sharing(phrase.text, index, chosen, evidence, indexed)
        if listed[folded[index]] == 1 and sum(evidence.present[index]) > 1
        else (chosen[index],)
        for index, phrase in enumerate(phrases)
    ]


def _likeliest_path(scores: list[list[float]]) -> list[int]:
    """Choose the phrases' languages by the better of two readings: in runs, or alternating."""
    count = len(scores)
    scores = [[scores[0][0] + _NOT_FIRST_ABSTRACTS, *scores[0][1:]], *scores[1:]]
    switches = [_SWITCH_EARLY if 2 * index < count else _SWITCH_LATE for index in range(count)]
    if count % 2 == 0:
        switches[count // 2] = _SWITCH_HALFWAY
    total, path = best_path(scores, 0, switches)
    if _may_alternate(scores, path):
        other_total, other = best_path(scores, _ALTERNATING_STAY, [_ALTERNATING_SWITCH] * count)
        if other_total - _ALTERNATING > total:
            return other
    return path


def _may_alternate(scores: list[list[float]], runs: list[int]) -> bool:
    """False if one or two runs of a language suit every phrase, so that one reading is enough."""
    doubt = sum(max(row) - row[state] for row, state in zip(scores, runs, strict=True))
    return doubt > _ALTERNATING or sum(map(int.__ne__, runs, runs[1:])) > 1


def _spread_repeats(folded: list[str], evidence: Evidence, path: list[int]) -> list[int]:
    """Give a phrase that is listed again, as "Canada" may be, to the list's other language."""
    spread, used, slips = list(path), sorted(set(path)), 0
    taken: defaultdict[str, set[int]] = defaultdict(set)
    for index, phrase in enumerate(folded):
        if path[index] in taken[phrase] and (free := [s for s in used if s not in taken[phrase]]):
            scores = evidence.scores[index]
            other = max(free, key=scores.__getitem__)
            is_present = any(evidence.present[index][other : other + 1])
            if is_present or scores[path[index]] - scores[other] < _MAX_DOUBT_OF_REPEAT:
                spread[index] = other
            else:
                slips += 1
        taken[phrase].add(spread[index])
    return spread if slips <= _MAX_SLIPS else path


def _keep_unless_clearly_foreign(
    phrases: Sequence[Phrase], evidence: Evidence, path: list[int]
) -> list[int]:
    """Give each phrase that is not clearly foreign back to the abstract that suits it best."""
    abstracts = len(evidence.present[0])
    leads = {
        index: evidence.scores[index][state] - max(evidence.scores[index][:abstracts])
        for index, state in enumerate(path)
        if state >= abstracts
    }
    if not leads:
        return path
    totals: defaultdict[str, float] = defaultdict(float)
    sizes = Counter(path)
    for index, lead in leads.items():
        language, text = evidence.languages[path[index]], phrases[index].text
        # Outside a list in that language, it takes more than a foreign name to be foreign.
        is_stray = sizes[path[index]] < min(_MIN_LIST, len(path))
        if is_stray and _may_be_borrowed(text, language, evidence.languages[:abstracts]):
            continue
        if language == "en" or lead >= _MORE_THAN_A_NAME or not _may_be_name(text):
            totals[language] += lead
    kept = list(path)
    for index, lead in leads.items():
        language = evidence.languages[path[index]]
        is_sure = totals[language] >= (_ENGLISH_TOTAL if language == "en" else _OTHER_TOTAL)
        is_loanword = any(evidence.present[index])
        if not is_sure or is_loanword or lead < _MIN_LEAD:
            kept[index] = max(range(abstracts), key=evidence.scores[index].__getitem__)
    return kept


def _may_be_borrowed(phrase: str, language: str, borrowers: Sequence[str]) -> bool:
    """True if a foreign phrase may be a loan, as "Tai Chi Chuan" is in English."""
    if _is_acronym(phrase) or any(is_at_home(phrase, own, language) for own in borrowers):
        return True
    is_plain_name = language != "en" and phrase.isascii() and _may_be_name(phrase)
    return is_plain_name and not all(is_everyday_word(word, [language]) for word in phrase.split())


def _is_acronym(phrase: str) -> bool:
    return phrase.isupper() and phrase.isascii() and len(phrase) <= 5


def _may_be_name(phrase: str) -> bool:
    """True for an acronym or a name such as "Dario Argento", which any language may borrow."""
    words = [word for word in phrase.split() if not word.isdigit()]
    if phrase.isupper():
        return _is_acronym(phrase)
    return len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()


def _languages_sharing(
    phrase: str, index: int, chosen: Sequence[str], evidence: Evidence, abstracts: Mapping[str, str]
) -> tuple[str, ...]:
    """List a phrase's chosen language, and the others whose abstracts write it as a name too."""
    own = chosen[index]
    is_inside_run = 0 < index < len(chosen) - 1 and chosen[index - 1] == own == chosen[index + 1]
    # Depositors who list "Canada" or "Internet" amid French words tag it as French alone.
    if phrase.islower() or (is_inside_run and is_everyday_word(phrase, abstracts)):
        return (own,)
    scores = dict(zip(evidence.languages, evidence.scores[index], strict=True))
    sharing = [
        language
        for language, text in abstracts.items()
        if scores[own] - scores[language] < _MAX_DOUBT and _is_name_in(text, phrase)
    ]
    return tuple(sharing) if own in sharing else (own,)


def _is_name_in(abstract: str, phrase: str) -> bool:
    """True if an abstract has a phrase with its capitals, and not only where a sentence starts."""
    start = -1
    for _ in range(_MAX_OCCURRENCES):
        if (start := abstract.find(phrase, start + 1, SEARCHED_CHARACTERS)) < 0:
            break
        if not phrase[1:].islower() or abstract[max(start - 2, 0) : start].strip(" .!?:"):
            return True
    return False
