"""What a model reads of a row, and what it is taught to write."""

from collections.abc import Iterable

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.train.presets import Settings


def source_text(row: Example, settings: Settings) -> str:
    title = row.title.strip() if settings.title else ""
    if title and not title.endswith((".", "?", "!")):
        title += "."
    return " ".join(f"{title} {row.abstract}".split())


def target_keyphrases(row: Example, settings: Settings) -> list[str]:
    """In the source's order, within the present and the absent ones if those are set apart."""
    keyphrases = [keyphrase for keyphrase in row.keyphrases if keyphrase.strip()]
    if settings.present_first:
        text = StemmedText(tokens(source_text(row, settings)), row.language)
        keyphrases.sort(key=lambda keyphrase: text.prmu(keyphrase) != "P")
    return keyphrases


def without_repeats(keyphrases: Iterable[str]) -> list[str]:
    """The first of each keyphrase, whatever its case. One with no word in it is left out."""
    first: dict[str, str] = {}
    for keyphrase in keyphrases:
        if tokens(keyphrase):
            first.setdefault(keyphrase.casefold(), keyphrase)
    return list(first.values())
