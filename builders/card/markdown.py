"""Putting crawled text in Markdown so that it stays text."""

import html
import re

import regex

_MARKUP = re.compile(r"[\\`*_\[\]{}|~$#]")
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"


def literal(text: str) -> str:
    """One line that shows as `text` does, in a table cell too."""
    line = _INVISIBLE.sub(" ", text).strip()
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(line, quote=False))
    # Unless it is isolated, right-to-left text draws its neighbours into its own order.
    return f"{_ISOLATE}{escaped}{_END_ISOLATE}" if _RIGHT_TO_LEFT.search(line) else escaped
