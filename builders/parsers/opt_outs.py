"""The opt-outs that a page states for itself, in its headers and its meta tags."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from kpcorpus import opt_outs
from kpcorpus.records import Capture, Record

OPT_OUT_TAGS = ("robots", "tdm-reservation")

_RULES = {"noai": opt_outs.NO_AI, "noarchive": opt_outs.NO_ARCHIVE}
# "googlebot: noarchive" speaks to that crawler alone, but "max-snippet: 20" is a rule.
_ADDRESSEE = re.compile(r"(?:^|,)\s*(?!max-|unavailable_after)([a-z*][\w-]*)\s*:")


def with_opt_outs(
    record: Record, capture: Capture, metas: Callable[[str], Iterable[str]]
) -> Record:
    """`metas` gives the contents of the page's meta tags of one name."""

    def headers(name: str) -> list[str]:
        return [value for key, value in capture.headers if key.lower() == name]

    lines = (*headers("x-robots-tag"), *metas("robots"))
    signals = {_RULES[rule] for line in lines for rule in _rules_for_us(line) if rule in _RULES}
    if any(map(opt_outs.refuses_training, headers("content-signal"))):
        signals.add(opt_outs.NO_TRAINING)
    stated = map(str.strip, (*headers("tdm-reservation"), *metas("tdm-reservation")))
    reservation = [value for value in stated if value in ("0", "1")][-1:]  # the last overrides
    if reservation == ["1"]:
        signals.add(opt_outs.TDM_RESERVATION)
    if not signals and not reservation:
        return record
    opt_out = tuple(sorted({*signals, *record.opt_out}))
    return replace(record, opt_out=opt_out, waives_tdm=reservation == ["0"])


def _rules_for_us(line: str) -> Iterator[str]:
    parts = ["*", *_ADDRESSEE.split(line.lower())]
    for addressee, rules in zip(parts[::2], parts[1::2], strict=True):
        if addressee in ("*", "robots", "kpcorpus"):
            yield from re.split(r"[\s,;]+", rules)
