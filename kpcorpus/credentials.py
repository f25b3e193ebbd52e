"""Keeping the passwords and keys in addresses out of logs and of what can be published.

`user:password@` is always a credential. A parameter such as `key` may instead name a page, as in
`view?key=17`. A log masks both kinds, while a dataset loses only what `find_credentials` gives.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

_NAME = (
    r"(?:[\w.-]*[_.-])?(?:access|api|app|auth|client|private|secret|session|user|ws)?"
    r"(?:key|token|secret|pass|passw(?:or)?d|pwd|auth|credential|sig|signature)"
)
MAY_HOLD_CREDENTIAL = rf"(?i)://[^/?#\s]+@|[?&;]{_NAME}="  # in a syntax that DuckDB reads too

_USER = re.compile(r"(?<=://)([^/?#\s]+)@")  # a token can stand there alone, as the user's name
_PARAMETER = re.compile(rf"(?<=[?&;])({_NAME})=([^&#\s\"]*[^&#\s\"'])", re.IGNORECASE)
_NO_WORD = re.compile(r"(?=.*\d)(?=.*[^\W\d]).{12,}")  # so it can be masked wherever it stands


def redacted(text: str) -> str:
    """A message with whatever may be a credential in its addresses masked."""
    return _PARAMETER.sub(r"\1=***", _USER.sub("", text))


@dataclass(frozen=True)
class Credentials:
    users: frozenset[str]  # `user:password`
    parameters: frozenset[tuple[str, str]]  # name and value

    def __bool__(self) -> bool:
        return bool(self.users or self.parameters)

    def removed_from(self, text: str) -> str:
        """An address or any other text without them, however a page has quoted them."""
        for pattern, replacement in self._removals:
            text = pattern.sub(replacement, text)
        return text

    def removed_within(self, value: Any) -> Any:
        """A copy of nested containers and structs, without them in any string."""
        if isinstance(value, str):
            return self.removed_from(value)
        if isinstance(value, tuple | list):
            return type(value)(map(self.removed_within, value))
        if isinstance(value, dict):
            return {key: self.removed_within(part) for key, part in value.items()}
        if names := getattr(value, "__struct_fields__", None):  # spares importing msgspec to log
            return type(value)(*(self.removed_within(getattr(value, name)) for name in names))
        return value

    @cached_property
    def _removals(self) -> list[tuple[re.Pattern[str], str]]:
        removals = [(rf"(?:(?<=//)|(?<=%2F)){_spellings(f'{user}@')}", "") for user in self.users]
        for name, value in sorted(self.parameters):
            pair = rf"{_spellings(f'{name}={value}')}(?![\w-]|[.~+/=][\w-])"
            removals += [
                (rf"(?<=[?&;]){pair}&(?:amp;)?", ""),
                (rf"(?:[?;]|&(?:amp;)?){pair}(?!%)", ""),
                (rf"(?:\b|(?<=%3F)|(?<=%26)){pair}(?!%(?!2[36]))", "***"),
            ]
        passwords = [user.split(":", 1)[-1] for user in self.users]
        secrets = filter(_NO_WORD.match, [*passwords, *(value for _, value in self.parameters)])
        removals += [(_spellings(secret), "***") for secret in sorted(secrets)]
        return [(re.compile(pattern, re.IGNORECASE), by) for pattern, by in removals]


def _spellings(text: str) -> str:
    """A pattern in which each character may be percent-encoded, once or twice."""
    forms = (
        char if char.isascii() and char.isalnum() else _encodings(char) for char in unquote(text)
    )
    return "".join(forms)


def _encodings(char: str) -> str:
    encoded = "".join(f"%{byte:02X}" for byte in char.encode())
    return f"(?:{quote(encoded)}|{encoded}|{re.escape(char)})"


def find_credentials(
    settings: Iterable[str], pages: Iterable[tuple[str, str, object]] = ()
) -> Credentials:
    """Those in the settings, and in pages given as (name, address, text's fingerprint).

    A page's parameter counts if other pages repeat its value or its host knows no other value,
    unless it is all that tells two texts apart.
    """
    typed = " ".join(settings)
    users = set(_USER.findall(typed))
    stated = {pair for pair in _PARAMETER.findall(typed) if "{id}" not in pair[1]}
    numbered = [
        (name, re.escape(value).replace(r"\{id\}", r"\d+"))
        for name, value in set(_PARAMETER.findall(typed)) - stated
    ]
    uses: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    first_seen: dict[tuple[str, str], tuple[str, object]] = {}
    identifying = set()
    for page, address, text in pages:
        users.update(_USER.findall(address))
        address = _USER.sub("", address)
        host = address.partition("?")[0].rpartition("://")[2].partition("/")[0]
        for found in _PARAMETER.finditer(address):
            name, value = found.groups()
            if (name, value) in stated or any(
                name == known and re.fullmatch(pattern, value) for known, pattern in numbered
            ):
                continue
            uses[host, name][value].add(page)
            if text is not None:
                rest = address[: found.start()] + address[found.end() :]
                other_value, other_text = first_seen.setdefault((name, rest), (value, text))
                if other_value != value and other_text != text:
                    identifying.add((host, name))
    learned = {
        (name, value)
        for (host, name), values in uses.items()
        for value, names in values.items()
        if (host, name) not in identifying and (len(names) > 1 or len(values) == 1)
    }
    return Credentials(frozenset(users), frozenset(stated | learned))
