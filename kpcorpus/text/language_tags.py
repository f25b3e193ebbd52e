"""Language tags as people write them."""

import re

UNKNOWN_LANGUAGE = "und"

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})([-_][a-z0-9]+)*")


def language_code(tag: str) -> str:
    """Give a tag's ISO 639 code: `fr` for `fr`, `FR`, `fr-CA` or `fre`."""
    match = _LANGUAGE_TAG.fullmatch(tag.strip().lower())
    if not match:
        raise ValueError(f"the language {tag!r} is not an ISO 639 code such as 'en'")
    if len(match[1]) == 2:
        return match[1]
    from langcodes import Language

    return Language.get(match[1]).language or match[1]
