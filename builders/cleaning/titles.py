"""Titles: which of them a row gets, and what language it is in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

from kpcorpus.builders.cleaning.documents import Change, Phrase
from kpcorpus.builders.cleaning.evidence import weigh
from kpcorpus.builders.cleaning.plain_text import cut_language_prefix, plain_text
from kpcorpus.dataset.languages import (
    COMMON_LANGUAGES,
    columns_of,
    language_model,
    language_priors,
    likeliest,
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
    titles: Sequence[Sequence[Phrase]], abstracts: Sequence[Mapping[str, str]]
) -> Iterator[dict[str, tuple[str, str | None]]]:
    """Give each abstract of each record the title in its language, or else the first one.

    A title comes with its language. Several are weighed as keyphrases are, as tags are often wrong.
    """
    has_several = [len(own) > 1 for own in titles]
    weighed = iter(weigh([*compress(titles, has_several)], [*compress(abstracts, has_several)]))
    firsts = [own[0].text if own else "" for own in titles]
    for at, first_language in enumerate(title_languages(firsts, abstracts)):
        found: dict[str, tuple[str, str | None]] = {}
        if has_several[at]:
            languages, scores, _ = next(weighed)
            for title, row in zip(titles[at], scores, strict=True):
                language = languages[row.index(max(row))]
                found.setdefault(language, (title.text, language))
        first = next(iter(found.values()), (firsts[at], first_language))
        yield {code: found.get(code, first) for code in abstracts[at]}


def title_languages(titles: list[str], expected: Sequence[Iterable[str]]) -> Iterator[str | None]:
    """Give each title one of its texts' languages, unless it is clearly in another common one."""
    scores = language_model().scores(titles)
    best = (scores + language_priors()).max(axis=1).tolist()
    for at, other in enumerate(likeliest(scores)):
        known = filter(columns_of, expected[at])
        own = {code: max(scores.item(at, n) for n in columns_of(code)) for code in known}
        if not own or not any(map(str.isalpha, titles[at])):
            yield None
        elif best[at] - max(own.values()) > _FOREIGN_NATS:
            yield other if other in COMMON_LANGUAGES else None
        else:
            yield max(own, key=own.__getitem__)
