"""The explanations in glossary.toml, and the environment in which the templates are rendered."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kpcorpus.text.licenses import terms_of
from kpcorpus.wording import counted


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


def likely_cause(reason: str, kind: str) -> str:
    """Suggest why a source of a certain `kind` loses most of its records for `reason`."""
    causes: dict[str, str] = glossary()["causes"]
    return causes.get(f"{reason} {kind}") or causes.get(reason, "")


def describe_withheld(causes: Mapping[str, int]) -> str:
    """Put counts by cause into words, as in "2 with all rights reserved, 1 of news"."""
    words = glossary()["withheld"]
    return ", ".join(f"{count:,} {words[cause]}" for cause, count in causes.items())


def template_environment() -> Environment:
    """Make a Jinja environment for templates/, with the filters that every format uses."""
    loader = PackageLoader(__package__)
    environment = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "n": "{:,}".format,
        "counted": counted,
        "tenths": lambda value: "–" if value is None else f"{value:,.1f}",
    }
    return environment
