"""Plain text from a BibTeX value.

Databases escape some signs and not others, so a value is seldom valid LaTeX: read as such, it would
end at its first `%`. Only its commands are converted, one by one.
"""

import re
from functools import cache, lru_cache
from typing import Any

_COMMAND = re.compile(
    r"""\\[`'^"~=.](?:\{\\?\w?\}|\\[ij]\b|\w)|\\[bcdHkruv](?:\{\\?\w\}| \w)"""
    r"|\\[A-Za-z]+(?:\{\}| (?=[a-z]))?|\\[^A-Za-z{}]"
)
_STYLE = re.compile(
    r"\\(?:(?:text|math)(?:bf|it|rm|sc|sf|tt|cal|bb|su(?:per|b)script)?|emph|mbox|url)\s*(?=\{)"
    r"|(?<=\{)\\(?:bf|it|em|rm|sc|sf|tt)\b\s*"
)
_FORMULA = re.compile(r"(?<!\\)\$+(?!\s)([^$]{1,200})(?<![\s\\])\$+(?!\d)")
_BRACE = re.compile(r"\\([{}])|[{}]")
_GUARDED_ACRONYM = re.compile(r"\\\{([A-Z]\w*[A-Z\d]\w*)\\\}")  # ScienceDirect escaped these braces


def from_latex(value: str) -> str:
    value = _GUARDED_ACRONYM.sub(r"\1", value)
    text = _FORMULA.sub(lambda formula: re.sub(r"[_^]", "", formula[1]), " ".join(value.split()))
    if "\\" in text:
        text = _COMMAND.sub(lambda command: _converted(command[0]), _STYLE.sub("", text))
    return _BRACE.sub(r"\1", text).replace("``", '"').replace("''", '"')


@lru_cache(maxsize=4096)
def _converted(command: str) -> str:
    """One that is unknown stays, without its backslash. A symbol keeps the space after it."""
    text: str = _converter().latex_to_text(command.rstrip() or command)
    is_letter = len(text) == 1 and text.isalpha() and ord(text) < 0x250
    if not text and command[1:2].isalpha():
        return command[1:]
    return text + " " * (command.endswith(" ") and not is_letter and not text.isspace())


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()
