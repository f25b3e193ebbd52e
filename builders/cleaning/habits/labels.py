"""Labels: subjects that a site adds from a closed list, with nothing to mark them.

Authors' keywords are mostly rare, stand anywhere, and often occur in their own text. Labels recur,
keep to the start or the end of the subjects, and seldom occur in the text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, takewhile

from kpcorpus.builders.cleaning.disciplines import (
    is_title_case,
    mentions_field,
    names_discipline,
)
from kpcorpus.builders.cleaning.documents import Change, Phrase
from kpcorpus.builders.cleaning.habits.traits import (
    MIN_RECORDS,
    Finding,
    Habits,
    Kind,
    Tallies,
    Tally,
    Trait,
)
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.config.habits import Habit

MIN_SOURCE_RECORDS = 20  # for a subject's frequency alone to say anything
CLASSIFICATION_RULE, SITE_LABEL_RULE = "classification", "site_label"
_LABELS = Habit.SITE_LABELS, Habit.CLASSIFICATIONS

# The signs of a subject in a record.
_IN_TEXT = 1
_CAPITAL = 2
_FIELD = 4  # it reads as the name of a discipline
_FIRST, _NEXT_TO_LAST, _LAST, _ALONE = 8, 16, 32, 64
_OPENS, _CLOSES = 128, 256  # only what could be labels stands before it, or after it
_KEYWORD = 512  # by the format's word

_PLACES = {"first": _FIRST, "next to last": _NEXT_TO_LAST, "last": _LAST, "alone": _ALONE}
_RUNS = {"first": _OPENS, "next to last": _CLOSES, "last": _CLOSES, "alone": _ALONE}
# Of the subjects at a place, the share of labels that makes it theirs.
_MIN_LABELS = {"first": 0.45, "next to last": 0.6, "last": 0.35, "alone": 0.35}
_MANY_LABELS, _ALLOWANCE = 10, 0.1  # so many are no accident, and need that much less of a share
_USUAL_SHARE = 0.05  # of the records, that must have the place at all
_SELDOM, _NEVER = 1 / 3, 0.1  # in the text
_MOSTLY = 0.8
_OF_TOPIC = 0.75  # the share of their texts that use the keyword of a journal's or a series' topic
_EVERYWHERE = 0.9  # no keyword is chosen by so many authors
_FREQUENT_RECORDS, _FREQUENT_SHARE = 5, 0.05
_KEYWORDS_IN_TEXT = 0.2  # with fewer, to be absent from the text says nothing


def _lists(phrases: Sequence[Phrase]) -> list[list[int]]:
    """Group the subjects' positions by language, since a site may label each language's list."""
    if len({phrase.tag for phrase in phrases}) < 2:
        return [list(range(len(phrases)))]
    by_tag = defaultdict(list)
    for position, phrase in enumerate(phrases):
        by_tag[phrase.tag].append(position)
    is_mixed = sum(a.tag != b.tag for a, b in pairwise(phrases)) >= len(by_tag)
    return [list(range(len(phrases)))] if is_mixed or None in by_tag else list(by_tag.values())


def traits(
    phrases: Sequence[Phrase], own: OwnText, keywords: Collection[str] = (), by_name: bool = True
) -> Iterator[Trait]:
    """Give a record's subjects and their places. `by_name` makes names of disciplines suspect."""
    yield Trait(Kind.PLACE, "anywhere")  # so that the places count every record
    for positions in _lists(phrases):
        texts = [phrases[position].text for position in positions]
        signs = [
            _IN_TEXT * own.uses(text)
            + _CAPITAL * (not text[:1].islower())
            + _FIELD * (by_name and reads_as_discipline(text))
            + _KEYWORD * (text in keywords)
            for text in texts
        ]
        for place, index in _indices(len(texts)).items():
            signs[index] += _PLACES[place]
            yield Trait(Kind.PLACE, place)
        opening, closing = _could_be_labels(signs), _could_be_labels(signs[::-1])
        for index, (text, found) in enumerate(zip(texts, signs, strict=True)):
            runs = _OPENS * (index <= opening) + _CLOSES * (len(texts) - 1 - index <= closing)
            yield Trait(Kind.SUBJECT, text, found + runs)


def reads_as_discipline(text: str) -> bool:
    return (
        text[:1].isupper()
        and mentions_field(text)
        and (is_title_case(text) or names_discipline(text))
    )


def _indices(count: int) -> dict[str, int]:
    if count < 2:
        return {"alone": 0} if count else {}
    return {"first": 0, "last": -1} | ({"next to last": -2} if count > 2 else {})


def _could_be_labels(signs: list[int]) -> int:
    run = takewhile(
        lambda found: found & _FIELD or found & (_IN_TEXT | _CAPITAL) == _CAPITAL, signs
    )
    return len(list(run))


def learn(subjects: Tallies, places: Tallies) -> Iterator[Finding]:
    records = places.records  # also those whose subjects are all known classifications
    is_large = records >= MIN_SOURCE_RECORDS
    for tally in subjects.recurring:
        is_on_most = is_large and 2 * tally.records > records
        if is_on_most and not is_topic(tally.records / records, tally.share(_IN_TEXT)):
            yield Finding(Habit.SITE_LABELS, tally)
    candidates = [tally for tally in subjects.recurring if tally.share(_KEYWORD) < 0.5]
    if not is_large and subjects.rare.records < subjects.records:
        # A few records on one topic share their keywords, so recurring proves nothing.
        candidates = [tally for tally in candidates if tally.share(_FIELD) >= 0.5]
    usual = (tally.text for tally in places.recurring if tally.records >= _USUAL_SHARE * records)
    theirs = {
        place for place in usual if place in _PLACES and _holds_labels(place, subjects, candidates)
    }
    if "last" not in theirs:
        theirs.discard("next to last")
    yield from (
        Finding(Habit.CLASSIFICATION_PLACES, t) for t in places.recurring if t.text in theirs
    )
    has_contrast = is_large and subjects.rare.share(_IN_TEXT) >= _KEYWORDS_IN_TEXT
    for tally in candidates:
        if _is_label_at(theirs, tally) or (has_contrast and _stands_out(tally, records)):
            yield Finding(Habit.CLASSIFICATIONS, tally)


def is_topic(share_of_records: float, share_in_text: float) -> bool:
    """True if a subject of most records is their authors' own, as "malaria" in a journal on it."""
    return share_of_records < _EVERYWHERE and share_in_text >= _OF_TOPIC


def _holds_labels(place: str, subjects: Tallies, candidates: list[Tally]) -> bool:
    sign, everything = _PLACES[place], [subjects.rare, *subjects.recurring]
    # A record with labels alone does not show on which side of the keywords they stand.
    other_side = {"first": _CLOSES, "last": _OPENS}.get(place, 0)
    if sum(tally.count(sign, without=other_side) for tally in everything) < MIN_RECORDS:
        other_side = 0
    uses = sum(tally.count(sign, without=other_side) for tally in everything)
    suspects = [(subjects.rare, sign | _FIELD, other_side | _KEYWORD)] + [
        (tally, sign if _is_label_at([place], tally) else sign | _FIELD, other_side)
        for tally in candidates
    ]
    labels = [tally.count(signs, without) for tally, signs, without in suspects]
    in_text = sum(tally.count(signs | _IN_TEXT, without) for tally, signs, without in suspects)
    if place != "alone" and in_text >= _OF_TOPIC * sum(labels):
        return False  # authors start or end with their topic, such as "Mental health"
    is_list = labels[0] + sum(map(bool, labels[1:])) > 1  # one subject alone makes no closed list
    share = _MIN_LABELS[place] - _ALLOWANCE * (sum(labels) >= _MANY_LABELS)
    return is_list and sum(labels) >= max(MIN_RECORDS, share * uses)


def _is_label_at(places: Collection[str], tally: Tally) -> bool:
    """True if a subject recurs at the labels' places, or next to the labels there."""
    runs = sum({_RUNS[place] for place in places})
    in_runs = 1 - tally.share(without=runs)
    if tally.share(_FIELD) >= 0.5:
        return in_runs >= 0.5
    in_places = 1 - tally.share(without=sum(map(_PLACES.__getitem__, places)))
    # Alone, the subject of many records is no keyword, whatever their texts say.
    is_collective = "alone" in places and tally.count(_ALONE) >= _FREQUENT_RECORDS
    is_foreign_to_text = is_collective or tally.share(_IN_TEXT) <= _SELDOM
    keeps_place = in_runs >= _MOSTLY and in_places >= 0.5
    return keeps_place and is_foreign_to_text and tally.share(_CAPITAL) >= 0.5


def _stands_out(tally: Tally, records: int) -> bool:
    """True if a subject is frequent and keeps its place, but is hardly ever in the text."""
    is_frequent = tally.records >= max(_FREQUENT_RECORDS, _FREQUENT_SHARE * records)
    keeps_place = max(tally.share(_OPENS), tally.share(_CLOSES)) >= 0.9
    is_capital = tally.share(_CAPITAL) >= 0.5
    return is_frequent and keeps_place and is_capital and tally.share(_IN_TEXT) <= _NEVER


def apply(
    phrases: Sequence[Phrase],
    own: OwnText,
    habits: Habits,
    changes: list[Change],
    keywords: Collection[str] = (),
) -> list[Phrase]:
    """Remove the source's labels from a record's phrases."""
    rules, knows_labels = {}, not habits.sorts.isdisjoint(_LABELS)
    for positions in _lists(phrases):
        texts = [phrases[position].text for position in positions]
        places = {at for at in _indices(len(texts)) if habits.has(Habit.CLASSIFICATION_PLACES, at)}
        placed = _at_their_places(texts, places, own, habits)
        for index, text in enumerate(texts) if placed or knows_labels else ():
            if any(habits.has(Habit.SITE_LABELS, case) for case in (text, text.swapcase())):
                rules[positions[index]] = SITE_LABEL_RULE
            elif text not in keywords and (
                index in placed or _is_stray(texts, index, places, own, habits)
            ):
                rules[positions[index]] = CLASSIFICATION_RULE
    changes += (Change("keyphrase", rules[at], phrases[at].text) for at in sorted(rules))
    return [phrase for position, phrase in enumerate(phrases) if position not in rules]


def _is_stray(texts: list[str], index: int, places: set[str], own: OwnText, habits: Habits) -> bool:
    """True if a known label is one here too. Amid the keywords and in the text, it is a keyword."""
    text = texts[index]
    if not habits.has(Habit.CLASSIFICATIONS, text):
        return False
    is_at_edge = index in (0, len(texts) - 1) and not places
    return is_at_edge or not (own.uses(text) or texts.count(text) > 1)


def _at_their_places(texts: list[str], places: set[str], own: OwnText, habits: Habits) -> set[int]:
    """Find the labels by their places, since many of a closed list are too rare to be learned."""
    if len(texts) == 1:
        return {0} if places and _is_department(texts[0], own, habits) else set()
    if not places:
        return _closing_disciplines(texts, own, habits)
    opening = _run(texts, own, habits, sure=1, is_closing=False) if "first" in places else 0
    closing = (
        _run(texts[::-1], own, habits, sure=1 + ("next to last" in places), is_closing=True)
        if "last" in places
        else 0
    )
    return {*range(opening), *range(len(texts) - closing, len(texts))}


def _is_department(text: str, own: OwnText, habits: Habits) -> bool:
    is_heading = " " in text and is_title_case(text) and not text.isupper() and not own.uses(text)
    is_named = is_heading or reads_as_discipline(text) or names_discipline(text)
    return _is_known(text, habits) or (is_named and not habits.refuses(Kind.SUBJECT, text))


def _closing_disciplines(texts: list[str], own: OwnText, habits: Habits) -> set[int]:
    """Find disciplines after keywords in lower case: "dams", "silt", "Civil Engineering"."""
    start = len(texts)
    while start and is_title_case(last := texts[start - 1]) and names_discipline(last):
        if own.uses(last) or habits.refuses(Kind.SUBJECT, last):
            break
        start -= 1
    if not any(" " in text for text in texts[start:]):
        return set()
    in_lower_case = sum(text[:1].islower() for text in texts[:start])
    return set(range(start, len(texts))) if in_lower_case >= max(2, 2 * start / 3) else set()


def _is_known(text: str, habits: Habits) -> bool:
    return habits.has(Habit.CLASSIFICATIONS, text) or habits.has(Habit.SITE_LABELS, text)


def _run(texts: list[str], own: OwnText, habits: Habits, sure: int, is_closing: bool) -> int:
    """Count the labels that the texts start with. The first `sure` places are the labels' own."""
    length = 0
    for index, text in enumerate(texts):
        if text in texts[:index] or habits.refuses(Kind.SUBJECT, text):
            break
        if index < sure:
            is_label = reads_as_discipline(text)
        else:  # a site that gives several sorts them
            is_named = reads_as_discipline(text) and (names_discipline(text) or not own.uses(text))
            is_label = is_named and (text < texts[index - 1]) == is_closing
        if _is_known(text, habits) or (is_label and length == index):
            length = index + 1
        elif not is_title_case(text) or own.uses(text):  # else a known label may lie beyond it
            break
    return length
