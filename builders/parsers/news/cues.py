"""The words by which pages name their parts, from cues.toml."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files

from lxml.html import HtmlElement

_CUES = tomllib.loads(files(__package__).joinpath("cues.toml").read_text("utf-8"))

TAG_FOLDER, SECTION_FOLDER, AUTHOR_FOLDER = (
    re.compile(rf"[/?&](?:{'|'.join(_CUES[kind])})[/=][^/?]", re.IGNORECASE)
    for kind in ("tag_folders", "section_folders", "author_folders")
)
TAGS, SITE_WIDE, CLOUD, FURNITURE, INSERTS, BYLINE, PAYWALL_NOTICE = (
    re.compile("|".join(_CUES[kind]))
    for kind in (
        "tags",
        "site_wide",
        "clouds",
        "furniture",
        "inserts",
        "bylines",
        "paywall_notices",
    )
)
_VARIANT = re.compile(r"--(?:first|second|last|top|bottom|start|end)\b")
_BETWEEN_WORDS = re.compile(r"[-_:.\s\d]+|(?<=[a-z])(?=[A-Z])")


@lru_cache(4096)  # a site uses the same few names on all its pages
def words_in(name: str) -> str:
    """Split a label, or class names such as "postTags list--inline", into lower-case words."""
    return _BETWEEN_WORDS.sub(" ", name).lower()


def words_naming(element: HtmlElement) -> set[str]:
    """Give the words of an element's class or id, without the "first" of "text--first"."""
    return set(words_in(_VARIANT.sub("", element.get("class") or element.get("id") or "")).split())
