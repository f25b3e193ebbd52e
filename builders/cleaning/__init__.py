"""From records' raw fields to candidate rows, in the way that the recipe chooses."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from kpcorpus.builders.cleaning.copyrights import rights_of
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Row
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.cleaning.news import clean_as_kptimes, clean_news
from kpcorpus.builders.cleaning.papyrus import clean_as_papyrus
from kpcorpus.builders.cleaning.theses import clean_theses
from kpcorpus.config.recipes import Recipe
from kpcorpus.records import Record

Cleaner = Callable[[Sequence[Record], str | None, Habits], list[Cleaned]]

_TOGETHER = 500  # records
_FEW_DESCRIPTIONS = 50  # each takes some kilobytes while its language is guessed


def _one_by_one(cleaner: Callable[[Record, str | None, Habits], Cleaned]) -> Cleaner:
    return lambda records, separator, habits: [
        cleaner(record, separator, habits.of(record)) for record in records
    ]


CLEANERS: dict[str, Cleaner] = {
    "theses": clean_theses,
    "papyrus-2022": _one_by_one(clean_as_papyrus),
    "news": _one_by_one(clean_news),
    "kptimes-2019": _one_by_one(clean_as_kptimes),
}


_OVERRULING = {
    "classification_scheme": 'habits.keyword_schemes = { "PREFIX*" = true }',
    "site_label": 'habits.site_labels = { "SUBJECT" = false }',
    "index_term": "habits.index_terms = false",
    "unsure_cut": "habits.index_terms = false",
    "ignored": "ignore_patterns",
    "learned_note": 'habits.notes = { "TEXT" = false }',
    "learned_opening": "habits.openings = false",
    "learned_closing": "habits.closings = false",
    "note": 'habits.notes = { "TEXT" = false }',
}


def overruling_setting(rule: str) -> str:
    """Name the setting of a `[[source]]` that keeps what a rule removes, or "" if none does."""
    is_class = rule.endswith(("_code", "controlled_heading")) or rule in ("classification", "uri")
    return (
        'habits.classifications = { "SUBJECT" = false }' if is_class else _OVERRULING.get(rule, "")
    )


def clean(
    records: Sequence[Record], recipe: Recipe, separator: str | None, habits: Habits
) -> list[Cleaned | Exception]:
    """Clean records of one source or publisher, given its `separator` and all of its habits.

    Each record gets its result or what it raised, and neither depends on the others. The caller
    drops a record that is left with no row or no keyphrase.
    """

    def together(batch: Sequence[Record]) -> Sequence[Cleaned | Exception]:
        try:
            raw = [record for record in batch if not record.is_built]
            results = zip(raw, CLEANERS[recipe.name](raw, separator, habits), strict=True)
            cleaned = (_with_rights(_without_ignored(c, habits), r, recipe) for r, c in results)
            return [_as_built(record) if record.is_built else next(cleaned) for record in batch]
        except Exception as error:
            return [error] if len(batch) == 1 else [together([record])[0] for record in batch]

    results: list[Cleaned | Exception] = []
    for start in range(0, len(records), _TOGETHER):
        batch = records[start : start + _TOGETHER]
        is_light = all(len(record.descriptions) <= _FEW_DESCRIPTIONS for record in batch)
        results += together(batch) if is_light else (together([one])[0] for one in batch)
    return results


def _as_built(record: Record) -> Cleaned:
    """Take a release's rows as they are, since a second cleaning could change them."""
    rows = (
        Row(
            str(text.language),
            title.value,
            text.value,
            tuple(
                Keyphrase(subject.value, subject.variants)
                for subject in record.subjects
                if subject.language == text.language
            ),
            title.language,
        )
        for title, text in zip(record.titles, record.descriptions, strict=True)
    )
    return Cleaned(
        tuple(rows),
        keyphrases=tuple(subject.value for subject in record.subjects),
        categories=record.categories,
        rights=record.rights,
        license=record.license,
    )


def _with_rights(cleaned: Cleaned, record: Record, recipe: Recipe) -> Cleaned:
    rights, license = rights_of(record, () if recipe.follows_paper else cleaned.changes)
    return replace(cleaned, rights=rights, license=license) if rights or license else cleaned


def _without_ignored(cleaned: Cleaned, habits: Habits) -> Cleaned:
    """Remove the keyphrases that `ignore_patterns` match, whatever the recipe."""
    if not habits.ignore_patterns:
        return cleaned
    ignored = list(filter(habits.ignores, cleaned.keyphrases))
    rows = (
        replace(row, keyphrases=tuple(k for k in row.keyphrases if not habits.ignores(k.text)))
        for row in cleaned.rows
    )
    return replace(
        cleaned,
        rows=tuple(rows),
        keyphrases=tuple(text for text in cleaned.keyphrases if text not in ignored),
        changes=(*cleaned.changes, *(Change("keyphrase", "ignored", text) for text in ignored)),
    )
