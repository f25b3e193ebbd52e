"""Expected failures. Each message gives the cause and the remedy in a line or two."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from kpcorpus.credentials import redacted


class KpcorpusError(Exception):
    """The job failed for a reason that the user can act on. The command exits with 1."""

    def __str__(self) -> str:
        return redacted(super().__str__())


class UsageError(KpcorpusError):
    """The call or the settings are wrong. The command exits with 2."""


def unknown_choice(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """Make the error for a misspelt name, with the nearest valid one and the others."""
    valid = list(choices)
    nearest = get_close_matches(name, valid, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UsageError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(valid)}.")


def refuse_newer_format(path: Path | str, version: int, newest_known: int) -> None:
    if version > newest_known:
        raise KpcorpusError(
            f"{path} has format version {version}, and this kpcorpus reads up to {newest_known}. "
            "Upgrade kpcorpus."
        )


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the line that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KpcorpusError(
            f"This needs {error.name}, from the extra `{extra}`. "
            f"Install kpcorpus again with it: add [{extra}] to what you installed, as in "
            f'pip install ".[{extra}]" in a clone, or uv tool install "kpcorpus[{extra}] @ git+URL"'
        ) from error
