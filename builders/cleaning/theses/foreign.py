"""Keyphrases in a language that has no abstract. They are removed, so that must be sure."""

from collections import defaultdict
from collections.abc import Sequence

from kpcorpus.builders.cleaning.theses.evidence import Evidence
from kpcorpus.builders.cleaning.theses.fields import Phrase

# Leads over the best of the abstracts' languages, in nats.
_ENGLISH_TOTAL, _OTHER_TOTAL = 5.0, 10.0  # over all the phrases that a language takes
_MIN_LEAD = -3.0  # over any one of them
_MORE_THAN_A_NAME = 12.0


def keep_unless_clearly_foreign(
    phrases: Sequence[Phrase], evidence: Evidence, path: list[int]
) -> list[int]:
    """The path, with each doubtful phrase given back to the abstract that suits it best."""
    abstracts = len(evidence.present[0])
    leads = {
        place: evidence.scores[place][state] - max(evidence.scores[place][:abstracts])
        for place, state in enumerate(path)
        if state >= abstracts
    }
    totals: defaultdict[str, float] = defaultdict(float)
    for place, lead in leads.items():
        language = evidence.languages[path[place]]
        if language == "en" or lead >= _MORE_THAN_A_NAME or not _may_be_name(phrases[place].text):
            totals[language] += lead
    kept = list(path)
    for place, lead in leads.items():
        language = evidence.languages[path[place]]
        is_sure = totals[language] >= (_ENGLISH_TOTAL if language == "en" else _OTHER_TOTAL)
        is_loanword = any(evidence.present[place])
        if not is_sure or is_loanword or lead < _MIN_LEAD:
            kept[place] = max(range(abstracts), key=evidence.scores[place].__getitem__)
    return kept


def _may_be_name(phrase: str) -> bool:
    """An acronym, or "Dario Argento", which any language may borrow as it is."""
    words = phrase.split()
    if phrase.isupper():
        return len(phrase) <= 5
    return len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()
