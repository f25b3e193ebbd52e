"""Index terms: whether a source adds an indexer's terms, to how many lists, and in what style.

The findings are the judge's `Profile` of the source.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from statistics import fmean

import msgspec
import numpy as np

from kpcorpus.builders.cleaning import judge
from kpcorpus.builders.cleaning.documents import Phrase
from kpcorpus.builders.cleaning.habits.labels import MIN_SOURCE_RECORDS, reads_as_discipline
from kpcorpus.builders.cleaning.habits.traits import (
    MIN_RECORDS,
    Finding,
    Kind,
    Tallies,
    Tally,
    Trait,
    trait_fingerprint,
)
from kpcorpus.builders.cleaning.judge import Profile, Use
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.config.habits import Habit
from kpcorpus.dataset.languages import language_of

_MIN_SUSPECT, _MIN_COMMON = 0.25, 0.5  # of a source's lists or terms, for it to be suspected
_SELDOM_INDEXED = 85  # percent of authors' lists, from which only a suspect list is judged
_EARLY = 4  # terms, which is about as many as authors give
_NOISE = 0.04  # added to each kind, since the network is too sure of styles that it has not met
_ROUNDS = 50
_OPENING_CHARACTERS = 200  # of a description, which tell its language
_LIST = msgspec.json.Decoder(tuple[tuple[Use, ...], list[str]])  # with those openings
_AUTHORS = 0  # among the judge's `KINDS`
_key = partial(trait_fingerprint, Kind.SUBJECT)


def traits(terms: Sequence[str], own: OwnText) -> Iterator[Trait]:
    """Give a whole list as one trait. Its signs say whether it has a suspect run."""
    if terms:
        openings = [text[:_OPENING_CHARACTERS] for text in own.descriptions]
        text = msgspec.json.encode((judge.uses(terms, own), openings)).decode()
        yield Trait(Kind.LIST, text, int(judge.has_suspect_run(terms, own)))


def learn(tallies: Tallies, labels: Collection[str]) -> Iterator[Finding]:
    """Find the common terms and the percentages of a source that indexes, its labels aside."""
    openings: dict[tuple[Use, ...], list[str]] = {}
    suspect: dict[tuple[Use, ...], float] = {}
    for tally in tallies.recurring:
        terms, texts = _LIST.decode(tally.text)
        openings[terms], suspect[terms] = texts, tally.share(1)
    if len(openings) < MIN_SOURCE_RECORDS:
        return
    in_common = sum(tally.records for tally in profile_of(openings)[0]) / sum(map(len, openings))
    if fmean(suspect.values()) < _MIN_SUSPECT and in_common < _MIN_COMMON:
        return
    lists = _in_languages_of_texts(openings)
    if not (rest := _without_labels(lists, set(map(_key, labels)))):
        return
    common, profile = profile_of(lists)
    # A style that all its lists share must not be what makes a source an indexer.
    shares = _shares(rest, profile if rest == lists else profile_of(rest)[1], by_style=False)
    if shares[judge.KINDS[_AUTHORS]] >= _SELDOM_INDEXED:
        return
    for name, n in (profile.percentages | _shares(lists, profile, by_style=True)).items():
        yield Finding(Habit.SUBJECT_LISTS, Tally(f"{n}% {name}", Counter({0: len(lists)})))
    yield from (Finding(Habit.INDEX_TERMS, tally) for tally in common)


def _in_languages_of_texts(openings: Mapping[tuple[Use, ...], list[str]]) -> list[list[Use]]:
    """Leave out of each list the terms in a language without an abstract, which no row can have."""
    texts = [{language_of(text): text for text in own} for own in openings.values()]
    phrases = [[Phrase(use.term, None) for use in terms] for terms in openings]
    found = zip(
        openings, texts, keyphrase_languages(phrases, texts, [[]] * len(texts)), strict=True
    )
    return [
        kept
        for terms, own, languages in found
        if (kept := list(compress(terms, (own.keys() & codes for codes in languages))))
    ]


def _without_labels(lists: Sequence[Sequence[Use]], labels: Collection[int]) -> list[list[Use]]:
    def is_kept(use: Use) -> bool:
        return _key(use.term) not in labels and not reads_as_discipline(use.term)

    return [kept for terms in lists if (kept := list(filter(is_kept, terms)))]


def profile_of(lists: Collection[Sequence[Use]]) -> tuple[list[Tally], Profile]:
    """Find which terms, and which letter cases, come later in the lists than authors' do."""
    by_term, by_case = defaultdict(list), defaultdict(list)
    for terms in lists:
        firsts = {_key(use.term): (at, use) for at, use in reversed([*enumerate(terms)])}
        for fingerprint, (at, use) in firsts.items():
            by_term[fingerprint].append((use.term, use.is_in_text, at >= _EARLY))
            by_case[judge.case_of(use.term)].append(at >= _EARLY)
    usual = fmean(is_late for own in by_case.values() for is_late in own)
    common = {}
    for fingerprint, found in by_term.items():
        texts, in_text, late = zip(*found, strict=True)
        is_foreign = fmean(in_text) < 0.5 and len(found) >= len(lists) / 100
        is_foreign &= fmean(late) >= usual / 2
        if len(found) >= MIN_RECORDS and (is_foreign or fmean(late) > 0.7):
            common[fingerprint] = Tally(min(texts), Counter({0: len(found)}))
    # A rare case is drawn towards the usual share.
    shares = {name: fmean(by_case[n] + [usual] * 5) for n, name in enumerate(judge.CASES)}
    shares[judge.ANY_CASE] = usual
    percentages = {name: _percent(share) for name, share in shares.items()}
    return list(common.values()), Profile(percentages, lambda term: _key(term) in common)


def _shares(lists: Sequence[Sequence[Use]], profile: Profile, *, by_style: bool) -> dict[str, int]:
    """Estimate the kinds' shares by expectation-maximisation (Saerens et al., 2002).

    With `by_style`, the styles of the indexed lists are estimated too. Authors' lists stand out
    against those, however few they are.
    """
    odds = np.array([[1, x[0, 0], *x[1:].sum(axis=0)] for x in judge.likelihoods(lists, profile)])
    likelihoods = odds / odds.sum(axis=1, keepdims=True) + _NOISE
    styles, in_style = judge.styles_of(lists, profile), dict[str, int]()
    shares = np.ones(len(judge.KINDS))
    for _ in range(_ROUNDS):
        chances = likelihoods * shares
        chances[:, _AUTHORS] /= judge.style_odds(styles, in_style)
        chances /= chances.sum(axis=1, keepdims=True)
        shares = chances.mean(axis=0)
        if by_style:
            indexed = 1 - chances[:, [_AUTHORS]]
            having = ((styles * indexed).sum(axis=0) + 0.5) / (indexed.sum() + 1)
            in_style = dict(zip(judge.STYLES, map(_percent, having), strict=True))
    return dict(zip(judge.KINDS, map(_percent, shares), strict=True)) | in_style


def _percent(share: float) -> int:
    return judge.STEP * round(100 * share / judge.STEP)
