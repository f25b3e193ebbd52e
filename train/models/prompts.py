"""Prompts for models that write keyphrases, and the splitting of the lists that they write."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from kpcorpus.dataset.reader import DataSource, list_splits, read_data
from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_FIELD_CHARACTERS
from kpcorpus.text.decoding import decode
from kpcorpus.text.matching import tokens

_PLACEHOLDER = re.compile(r"\{(text|language)\}")
# In the order of trust: a list with semicolons may well have a comma inside a keyphrase.
_SEPARATORS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"[<\[] ?(?:\w*sep|peos) ?[>\]]",
        r"[;；]",
        r"\|",
        r"\n",
        r"[，、]|,(?!\d)|(?<!\d),",
    )
]


def default_prompt() -> str:
    return files(__package__).joinpath("prompt.txt").read_text("utf-8").strip()


def with_prompt_and_shots(
    options: Mapping[str, Any],
    data: DataSource | None = None,
    config: str | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    """Read what a model's options name: a prompt, and the rows for shots, by default DATA's."""
    read = dict(options)
    if "prompt" in options:
        read["prompt"] = _read_prompt(Path(options["prompt"]))
    if options.get("shots"):
        if "shots_from" not in options and (
            data is None or "train" not in list_splits(data, config=config)
        ):
            raise UsageError(
                "--shots needs training rows, and there is no `train` split to take them from. "
                "Give --shots-from DATA."
            )
        source = options.get("shots_from", data)
        read["shots_from"] = read_data(source, config=config, split="train", language=language)
    elif "shots_from" in options:
        raise UsageError("--shots-from needs --shots N.")
    return read


def _read_prompt(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FIELD_CHARACTERS + 1)
        if len(content) > MAX_FIELD_CHARACTERS:
            raise UsageError(f"The prompt {path} is larger than {MAX_FIELD_CHARACTERS:,} bytes.")
        prompt = "\n".join(decode(content).splitlines()).strip()
    except OSError as error:
        raise UsageError(f"--prompt must be a file, and {path} gives: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"The prompt {path} is not UTF-8 text. Save it as UTF-8.") from None
    if "{text}" not in prompt:
        raise UsageError(f"The prompt {path} must say where the document goes, with {{text}}.")
    return prompt


def filled(prompt: str, text: str, language: str) -> str:
    """Put a text and its language into a prompt, in one pass so that the text's braces stay."""
    values = {"text": text, "language": _language_name(language)}
    return _PLACEHOLDER.sub(lambda found: values[found[1]], prompt)


def titled(title: str, abstract: str) -> str:
    title = title.strip()
    if title and not title.endswith((".", "?", "!")):
        title += "."
    return " ".join(f"{title} {abstract}".split())


def split_list(written: str, separator: str | None = None) -> list[str]:
    """Split a written list at `separator`, or else at the likeliest separator that occurs."""
    if separator:
        items = written.split(separator)
    else:
        cuts = (pattern.split(written.strip()) for pattern in _SEPARATORS)
        items = next((items for items in cuts if len(items) > 1), [written])
    return [" ".join(item.split()) for item in items]


def without_repeats(keyphrases: Iterable[str]) -> list[str]:
    """Drop the keyphrases that repeat an earlier one in any letter case, or have no word."""
    first: dict[str, str] = {}
    for keyphrase in keyphrases:
        if tokens(keyphrase):
            first.setdefault(keyphrase.casefold(), keyphrase)
    return list(first.values())


@cache
def _language_name(code: str) -> str:
    """Give a language's English name."""
    from langcodes.registry_parser import parse_registry

    entries = parse_registry()  # type: ignore[no-untyped-call]
    for entry in () if code in ("und", "mul") else entries:
        if (entry.get("Type"), entry.get("Subtag")) == ("language", code):
            return str(entry["Description"][0]).partition(" (")[0]
    return "the language of the text"
