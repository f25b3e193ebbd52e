"""A list of keyphrases as one text, and back.

Commas separate keyphrases, as in the Papyrus paper. One inside a keyphrase is doubled, since the
comma is the one mark that every tokenizer has: T5 has no backslash.
"""

import re
from collections.abc import Iterable

_KEYPHRASE = re.compile(r"(?:,,|[^,])+")


def join_keyphrases(keyphrases: Iterable[str]) -> str:
    return ", ".join(" ".join(keyphrase.split()).replace(",", ",,") for keyphrase in keyphrases)


def split_keyphrases(text: str) -> list[str]:
    keyphrases = (found.replace(",,", ",").strip() for found in _KEYPHRASE.findall(text))
    return [keyphrase for keyphrase in keyphrases if keyphrase]
