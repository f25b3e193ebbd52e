"""Telling the user which rows a multilingual model has no language code for."""

from collections import Counter
from collections.abc import Sequence

from kpcorpus.dataset.examples import Example, language_option
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.errors import unknown_choice
from kpcorpus.progress import Progress
from kpcorpus.train.neural.generator import Generator


def check_chosen_language(generator: Generator, language: str | None) -> None:
    """Rows that a corpus puts in a rare language train on, but a mistyped option must not."""
    code = language_option(language)
    if generator.languages and code and code not in generator.languages:
        raise unknown_choice("language", code, sorted(generator.languages))


def note_unknown_languages(
    generator: Generator, rows: Sequence[Example], progress: Progress
) -> None:
    known = generator.languages | {SEVERAL_LANGUAGES}
    lacking = Counter(row.language for row in rows if row.language not in known)
    if generator.languages and lacking:
        counts = ", ".join(f"{language} ({count:,})" for language, count in lacking.most_common())
        progress.note(f"Rows in a language unknown to the model get English's code: {counts}.")
