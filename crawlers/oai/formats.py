"""Which of a repository's metadata formats are worth harvesting."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files

_FORMATS = tomllib.loads(files(__package__).joinpath("formats.toml").read_text("utf-8"))
_SIGNS_OF_OJS = {"oai_marc", "rfc1807"}


def richest_first(namespaces: Mapping[str, str]) -> list[str]:
    """The prefixes that can be read, from a repository's namespaces by prefix."""
    ranked: list[str] = []
    for name, known in _FORMATS.items():
        # OJS's MARC has an article in one language, and its oai_dc in all of them.
        if name == "marcxml" and _SIGNS_OF_OJS & namespaces.keys():
            continue
        ranked += [prefix for prefix in namespaces if prefix.lower() in known["prefixes"]]
        ranked += [
            prefix
            for prefix, namespace in namespaces.items()
            if any(part in namespace.lower() for part in known["namespaces"])
        ]
    return list(dict.fromkeys(ranked))
