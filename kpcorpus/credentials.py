"""Keeping the passwords and keys in addresses out of logs and of what can be published."""

import re

_USER = re.compile(r"(?<=://)[^/?#\s]+@")  # a token can stand there alone, as the user's name
_KEY = re.compile(
    r"(?<=[?&;])((?:[\w.-]*[_.-])?(?:api)?(?:key|token|secret|passw(?:or)?d|auth|signature)=)"
    r"[^&#\s'\"]+",
    re.IGNORECASE,
)


def redacted(text: str) -> str:
    """A message with whatever may be a credential in its addresses masked."""
    return _KEY.sub(r"\1***", _USER.sub("", text))
