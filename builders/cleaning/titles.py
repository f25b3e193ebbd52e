"""Titles: which of them a row gets, and what language it is in."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.documents import Change, Phrase
from kpcorpus.builders.cleaning.evidence import spellings_of, weigh
from kpcorpus.builders.cleaning.plain_text import cut_language_prefix, plain_text
from kpcorpus.dataset.languages import (
    COMMON_LANGUAGES,
    Scores,
    column_languages,
    language_model,
    language_priors,
    scores_in,
)
from kpcorpus.records import Text

_FOREIGN_NATS = 25  # the lead that a title needs to be in a language in which there is no text


def clean_titles(titles: Sequence[Text], changes: list[Change]) -> list[Phrase]:
    cleaned = []
    for title in titles:
        text = plain_text("title", title.value, changes).replace("\n", " ")
        text, prefix = cut_language_prefix("title", text, changes)
        if text:
            cleaned.append(Phrase(text, prefix or title.language))
    return cleaned


def titles_by_row(
    titles: Sequence[Phrase], first_scores: Scores, abstracts: Mapping[str, str]
) -> dict[str, tuple[str, str | None]]:
    """For each abstract the title in its language, or else the first, with that title's language.

    Several are weighed as keyphrases are, since tags are often wrong.
    """
    found: dict[str, tuple[str, str | None]] = {}
    if len(titles) > 1:
        evidence = weigh(titles, spellings_of([titles])[0], abstracts)
        for title, scores in zip(titles, evidence.scores, strict=True):
            language = evidence.languages[scores.index(max(scores))]
            found.setdefault(language, (title.text, language))
        first = next(iter(found.values()))
    else:
        text = titles[0].text if titles else ""
        first = text, title_language(text, *abstracts, scores=first_scores)
    return {code: found.get(code, first) for code in abstracts}


def title_language(title: str, *expected: str, scores: Scores | None = None) -> str | None:
    """One of the languages of the document's texts, unless it is clearly in another common one."""
    known = [code for code in expected if code in column_languages()]
    if not any(map(str.isalpha, title)) or not known:
        return None
    if scores is None:
        [scores] = language_model().scores([title])
    own, others = scores_in(scores[None], known)[0], scores + language_priors()
    if others.max() - own.max() > _FOREIGN_NATS:
        foreign = column_languages()[int(others.argmax())]
        return foreign if foreign in COMMON_LANGUAGES else None
    return known[int(own.argmax())]
