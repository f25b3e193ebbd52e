"""A title for each row: in the row's language where the source has one, else the first."""

from collections.abc import Sequence

from kpcorpus.builders.cleaning.languages import language_of
from kpcorpus.builders.cleaning.theses.fields import cut_language_prefix, plain_text
from kpcorpus.builders.documents import Change
from kpcorpus.records import Text

_TAG_WEIGHT = 8.0  # nats: a tag decides only where the words say little


def titles_by_language(
    titles: Sequence[Text], languages: Sequence[str], changes: list[Change]
) -> dict[str, str]:
    tags: dict[str, str | None] = {}
    for title in titles:
        text = plain_text("title", title.value, changes).replace("\n", " ")
        text, prefix = cut_language_prefix("title", text, changes)
        if text:
            tags.setdefault(text, prefix or title.language)
    in_language = _first_in_each_language(tags, languages) if len(tags) > 1 else {}
    return {language: in_language.get(language, next(iter(tags), "")) for language in languages}


def _first_in_each_language(tags: dict[str, str | None], wanted: Sequence[str]) -> dict[str, str]:
    return {language_of(title): title for title in reversed(tags)}
