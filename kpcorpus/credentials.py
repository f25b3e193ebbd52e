"""Keeping the passwords and keys in addresses out of logs and of what can be published.

`user:password@` is always a credential. A parameter such as `key` may instead name a page, as in
`view?key=17`. A log masks both kinds, while a dataset loses only what `find_credentials` gives.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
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
_BETWEEN_WORDS = re.compile(r"%(?:25)?[0-9a-f]{2}|[^a-z0-9]")
# A secret that no text has by chance can be masked wherever it stands.
_UNMISTAKABLE = re.compile(r"(?=.*\d)(?=.*[^\W\d]).{12,}")


def redacted(text: str) -> str:
    """Mask whatever may be a credential in a message's addresses."""
    return _PARAMETER.sub(r"\1=***", _USER.sub("", text))


@dataclass(frozen=True)
class Credentials:
    users: frozenset[str]  # `user:password`
    parameters: frozenset[tuple[str, str]]  # name and value

    def __bool__(self) -> bool:
        return bool(self.users or self.parameters)

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            repr((sorted(self.users), sorted(self.parameters))).encode()
        ).hexdigest()

    def removed_from(self, text: str) -> str:
        """Remove the credentials from an address or other text, however a page has quoted them."""
        words = self._removals.keys() & {"", *_BETWEEN_WORDS.split(text.lower())} if self else ()
        for _, pattern, by in sorted(removal for word in words for removal in self._removals[word]):
            text = re.sub(pattern, by, text, flags=re.IGNORECASE)
        return text

    def removed_within(self, value: Any) -> Any:
        """Copy nested containers and dataclasses, with the credentials removed from each string."""
        if isinstance(value, str):
            return self.removed_from(value)
        if isinstance(value, tuple | list):
            return type(value)(map(self.removed_within, value))
        if isinstance(value, dict):
            return {key: self.removed_within(part) for key, part in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return type(value)(
                *(self.removed_within(getattr(value, f.name)) for f in fields(value))
            )
        return value

    @cached_property
    def _removals(self) -> dict[str, list[tuple[int, str, str]]]:
        """Index (order, pattern, replacement) by a word of its secret, so that few are tried."""
        removals: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
        for user in self.users:
            password = user.split(":", 1)[-1]
            own = removals[_longest_word(password)]
            own.append((0, rf"(?:(?<=//)|(?<=%2F)){_spellings(f'{user}@')}", ""))
            own += _masks(password)
        for name, value in self.parameters:
            pair = rf"{_spellings(f'{name}={value}')}(?![\w-]|[.~+/=][\w-])"
            removals[_longest_word(value)] += [
                (1, rf"(?<=[?&;]){pair}&(?:amp;)?", ""),
                (2, rf"(?:[?;]|&(?:amp;)?){pair}(?!%)", ""),
                (3, rf"(?:\b|(?<=%3F)|(?<=%26)){pair}(?!%(?!2[36]))", "***"),
                *_masks(value),
            ]
        return removals


def _longest_word(secret: str) -> str:
    return max(_BETWEEN_WORDS.split(secret.lower()), key=len)


def _masks(secret: str) -> list[tuple[int, str, str]]:
    return [(4, _spellings(secret), "***")] if _UNMISTAKABLE.match(secret) else []


def _spellings(text: str) -> str:
    """Make a pattern for the text as it is, or with any sign percent-encoded once or twice."""
    forms = (c if c.isascii() and c.isalnum() else _encodings(c) for c in unquote(text))
    return f"(?:{re.escape(text)}|{''.join(forms)})"


def _encodings(char: str) -> str:
    encoded = "".join(f"%{byte:02X}" for byte in char.encode())
    return f"(?:{quote(encoded)}|{encoded}|{re.escape(char)})"


def find_credentials(
    settings: Iterable[str], pages: Iterable[tuple[str, str, object]] = ()
) -> Credentials:
    """Find the credentials in the settings, and in pages: (name, address, text's fingerprint).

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
