"""Lists of OAI identifiers, one on each line."""

import re
from pathlib import Path

from kpcorpus.crawlers.lists.lines import NOT_UTF8, is_comment, lines_of
from kpcorpus.errors import UsageError

_HEADERS = ("identifier", "identifiers", "id")
# The protocol forbids spaces, but a few servers have them after "oai:host:".
_WORDS_OR_COLUMNS = re.compile(r'[^:]*[ ,;|]|.*"')


def read_identifiers(path: Path) -> list[str]:
    """Each identifier once, in order."""
    identifiers: dict[str, None] = {}
    for number, line in lines_of(path):
        if is_comment(line):
            continue
        identifier = line.strip(' \t\xa0\u200b",;')
        if "\ufffd" in identifier:
            raise UsageError(f"{path}, line {number}: {NOT_UTF8}")
        if _WORDS_OR_COLUMNS.match(identifier) or not identifier.isprintable():
            raise UsageError(
                f"{path}, line {number}: {identifier[:100]!r} is not an OAI identifier. "
                "Put one on each line, and nothing else."
            )
        if identifier.lower() not in _HEADERS:
            identifiers[identifier] = None
    if not identifiers:
        raise UsageError(f"{path} lists no identifiers. Put one on each line.")
    return list(identifiers)
