"""A page's opt-outs: from its own headers and meta tags, and from its site's files."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from protego import Protego

from kpcorpus import opt_outs
from kpcorpus.records import Capture, Record
from kpcorpus.store.site_files import SiteFiles, site_of

OPT_OUT_TAGS = ("robots", "tdm-reservation")

_RULES = {"noai": opt_outs.NO_AI, "noarchive": opt_outs.NO_ARCHIVE}
# "googlebot: noarchive" speaks to that crawler alone, but "max-snippet: 20" is a rule.
_ADDRESSEE = re.compile(r"(?:^|,)\s*(?!max-|unavailable_after)([a-z*][\w-]*)\s*:")

Sites = dict[str, SiteFiles]


def with_opt_outs(
    record: Record, capture: Capture, metas: Callable[[str], Iterable[str]]
) -> Record:
    """Add a page's own opt-outs to its record. `metas` gives the meta tags' contents by name."""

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


def with_site_opt_outs(record: Record, url: str | None, sites: Sites) -> Record:
    if not (sites and url and (files := sites.get(site_of(url)))):
        return record
    signals = {*record.opt_out, *_robots_signals(files.robots, url)}
    rules = (rule for rule in files.reservations if _covers(rule.location, url))
    if (first := next(rules, None)) and first.is_reserved and not record.waives_tdm:
        signals.add(opt_outs.TDM_RESERVATION)
    return replace(record, opt_out=tuple(sorted(signals)))


@dataclass(frozen=True)
class _Robots:
    rules: Protego
    named: list[str]  # of the training crawlers
    content_signals: list[tuple[str, str]]  # each with the pattern of its paths


def _robots_signals(text: str, url: str) -> Iterator[str]:
    robots = _parsed(text)
    for crawler in robots.named:
        if not robots.rules.can_fetch(url, crawler):
            yield opt_outs.BARRED_CRAWLER + crawler
    covering = (signal for signal in robots.content_signals if _covers(signal[0], url))
    if opt_outs.refuses_training(max(covering, key=lambda one: len(one[0]), default=("", ""))[1]):
        yield opt_outs.NO_TRAINING


@lru_cache(256)
def _parsed(text: str) -> _Robots:
    named, signals = set(), []
    group: set[str] = set()
    previous = ""
    for line in text.splitlines():
        name, _, value = map(str.strip, line.partition(":"))
        field = name.lower()
        if field == "user-agent":
            group = {value.lower(), *(group if previous == field else ())}
            named |= group
        elif field == "content-signal" and "ai-train" in value.lower() and _is_for_us(group):
            signals.append((re.sub(r"\s.*|^[^/].*", "", value), value))
        previous = field
    crawlers = [crawler for crawler in opt_outs.TRAINING_CRAWLERS if crawler.lower() in named]
    return _Robots(Protego.parse(text), crawlers, signals)


def _is_for_us(group: set[str]) -> bool:
    return not group or bool(group & {"*", "kpcorpus"})


def _covers(pattern: str, url: str) -> bool:
    """True if a robots.txt pattern covers a URL: a path's start, with `*` and `$` as wildcards."""
    parts = urlsplit(url)
    path = unquote(parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    whole = pattern.removesuffix("$") if pattern.endswith("$") else f"{pattern}*"
    escaped = "*".join(map(glob.escape, unquote(whole).split("*")))
    return fnmatchcase(path, escaped if escaped.startswith(("/", "*")) else f"/{escaped}")
