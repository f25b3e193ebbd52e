"""The report as one web page, with as much of each sample as keeps it under 5 MB."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from itertools import chain, zip_longest
from typing import NamedTuple

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from kpcorpus import __version__
from kpcorpus.builders.sharing import charts
from kpcorpus.builders.sharing.drops import SAMPLED_DROPS, Drops, source_of
from kpcorpus.builders.sharing.glossary import code_meaning, license_meaning, opt_out_meaning
from kpcorpus.builders.sharing.occurrences import prmu_classes
from kpcorpus.builders.sharing.profile import (
    SAMPLED_ROWS,
    Item,
    Profile,
    Sample,
    Sampled,
    Subject,
    statistics_of,
)
from kpcorpus.builders.sharing.source_views import rights_of, source_views
from kpcorpus.config.habits import MEANINGS
from kpcorpus.dataset.error_analysis import ErrorAnalysis, is_best_of
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import stream_data
from kpcorpus.dataset.spans import occurrences
from kpcorpus.progress import Progress
from kpcorpus.text.characters import RIGHT_TO_LEFT

_ROW_BYTES, _DROP_BYTES, _ERROR_BYTES = 3_500_000, 400_000, 1_000_000
_SOURCE_BYTES = 4_000  # about what the view of one of many sources takes
_ROWS_PER_SOURCE = 5
_RIGHT_TO_LEFT = regex.compile(RIGHT_TO_LEFT)
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")


class Page(NamedTuple):
    html: str
    rows: int
    drops: int


def lay_out(
    subject: Subject, profile: Profile, errors: ErrorAnalysis | None, progress: Progress
) -> Page:
    environment = _environment()
    row, drop, judged_row = (
        environment.get_template(f"{name}.html.j2").render for name in ("row", "drop", "judged_row")
    )
    stats, all_drops = subject.stats, Drops.of(subject.corpus)
    judged = _fitting(enumerate(errors.sample if errors else ()), judged_row, _ERROR_BYTES)
    sampled_rows = _merged(profile.sample, _rows_by_source(subject, profile), SAMPLED_ROWS)
    taken = _ERROR_BYTES * bool(errors) + _SOURCE_BYTES * len(stats.sources if stats else ())
    rows = _fitting(sampled_rows, row, max(_ROW_BYTES - taken, _DROP_BYTES))
    sampled_drops = _merged(all_drops.by_reason, all_drops.by_source, SAMPLED_DROPS)
    drops = _fitting(sampled_drops, drop, _DROP_BYTES)
    reasons_by_source = defaultdict(set)
    for item, _ in drops:
        reasons_by_source[source_of(item)].add(item["reason"])
    script = _asset("report.js")
    html = environment.get_template("report.html.j2").render(
        subject=subject,
        stats=stats,
        sources=stats and source_views(stats, subject.corpus, all_drops),
        rights=stats and rights_of(stats, subject.corpus),
        profile=profile,
        statistics=statistics_of(subject, profile, progress),
        errors=errors,
        judged=judged,
        rows=[html for _, html in rows],
        drops=[html for _, html in drops],
        row_sources=dict.fromkeys(sorted({item.example.source or "" for item, _ in rows} - {""})),
        drop_sources=dict(sorted(reasons_by_source.items())),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    return Page(html, len(rows), len(drops))


def _rows_by_source(subject: Subject, profile: Profile) -> Sample[Sampled]:
    """A few rows of each source. They are only read if the profile's sample lacks some."""
    sample: Sample[Sampled] = Sample(SAMPLED_ROWS, _ROWS_PER_SOURCE)
    drawn = [item for _, item in profile.sample.by_priority()]
    counts = Counter(item.example.source for item in drawn)
    sources = subject.stats.sources.items() if subject.stats and len(drawn) < profile.rows else ()
    rows: Iterable[Sampled] = drawn
    if any(counts[name] < min(own.documents, _ROWS_PER_SOURCE) for name, own in sources):
        rows = (
            Sampled(split, example)
            for split in subject.splits
            for example in stream_data(subject.data, config=subject.config, split=split)
        )
    for row in rows:
        sample.offer(row, f"{row.split} {row.example.id}", row.example.source or "")
    return sample


def _merged(one: Sample[Item], other: Sample[Item], size: int) -> list[tuple[bytes, Item]]:
    """The ranks and items of two samples by turns, so that the groups of both come first."""
    turns = chain.from_iterable(zip_longest(one.by_priority(), other.by_priority()))
    return list(dict(filter(None, turns)).items())[:size]


def _fitting(
    ranked: Iterable[tuple[bytes | int, Item]], render: Callable[..., str], budget: int
) -> list[tuple[Item, Markup]]:
    """The first items, as many as fit in a number of bytes, with their HTML and by their ranks."""
    fitting = {}
    for rank, item in ranked:
        html = render(item=item)
        budget -= len(html.encode(errors="replace"))
        if budget < 0:
            break
        fitting[rank] = item, Markup(html)
    return [fitting[rank] for rank in sorted(fitting)]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": charts,
        "code_meaning": code_meaning,
        "license_meaning": license_meaning,
        "opt_out_meaning": opt_out_meaning,
        "habit_meanings": MEANINGS,
        "zip": zip,
    }
    environment.tests |= {"best_of": is_best_of, "web_address": is_web_address}
    environment.filters |= {
        "n": "{:,}".format,
        "tenths": "{:,.1f}".format,
        "percent_of": lambda part, whole: 100 * part / whole if whole else 0,
        "pieces": pieces,
        "direction": direction,
        "prmu": prmu_classes,
        "source_of": source_of,
        "with_code": with_code,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text("utf-8"))


def pieces(text: str, example: Example) -> Iterator[tuple[str, bool]]:
    """The text in order, with whether each piece is one of the example's keyphrases."""
    place = 0
    for start, end in occurrences(text, example):
        yield text[place:start], False
        yield text[start:end], True
        place = end
    yield text[place:], False


def with_code(message: str) -> Markup:
    """A message of ours, with what it has in backticks set as code."""
    return Markup(regex.sub(r"`(.*?)`", r"<code>\1</code>", str(escape(message))))


def direction(text: str) -> str:
    """That of most letters. A browser would go by the first, which may be a Latin name's."""
    right_to_left = len(_RIGHT_TO_LEFT.findall(text))
    return "rtl" if right_to_left and right_to_left > len(_LEFT_TO_RIGHT.findall(text)) else "ltr"


def is_web_address(url: str | None) -> bool:
    """Any other link, such as `javascript:`, could do more than open a page."""
    return bool(url and url.lower().startswith(("http://", "https://")))
