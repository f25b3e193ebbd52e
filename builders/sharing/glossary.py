"""The words of glossary.toml, which the card, the report and the warnings share."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from kpcorpus.text.licenses import terms_of


@cache
def glossary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("glossary.toml").read_text("utf-8"))


def code_meaning(code: str) -> str:
    """Explain a reason for a drop, or a rule of cleaning. A plugin's own has no explanation."""
    return str(glossary()["reasons"].get(code) or glossary()["rules"].get(code, ""))


def license_meaning(license: str) -> str:
    words: dict[str, str] = glossary()["licenses"]
    if (terms := terms_of(license)) is None:
        meaning = words.get(license, words["unstated"])
    else:
        meaning = ", ".join(words[term] for term in words if term in terms) or words["free"]
    return f"{meaning.capitalize()}."


def opt_out_meaning(signal: str) -> str:
    words: dict[str, str] = glossary()["opt_outs"]
    return words.get(signal) or words.get(re.split("[:=]", signal)[0], "")
