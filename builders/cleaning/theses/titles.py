"""A title for each row: in the row's language where the source has one, else the first."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.theses.evidence import weigh
from kpcorpus.builders.cleaning.theses.fields import Phrase, cut_language_prefix, plain_text
from kpcorpus.builders.documents import Change
from kpcorpus.records import Text


def clean_titles(titles: Sequence[Text], changes: list[Change]) -> list[Phrase]:
    cleaned = []
    for title in titles:
        text = plain_text("title", title.value, changes).replace("\n", " ")
        text, prefix = cut_language_prefix("title", text, changes)
        if text:
            cleaned.append(Phrase(text, prefix or title.language))
    return cleaned


def titles_by_language(titles: Sequence[Phrase], abstracts: Mapping[str, str]) -> dict[str, str]:
    """A title's language is weighed as a keyphrase's is, since tags are often wrong."""
    found: dict[str, str] = {}
    if len(titles) > 1:
        evidence = weigh(titles, abstracts)
        for title, scores in zip(titles, evidence.scores, strict=True):
            found.setdefault(evidence.languages[scores.index(max(scores))], title.text)
    return {code: found.get(code, titles[0].text if titles else "") for code in abstracts}
