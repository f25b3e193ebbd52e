"""The report as one web page, with as much of each sample as keeps the page under 5 MB."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import regex
from jinja2 import Environment
from markupsafe import Markup, escape

from kpcorpus import __version__
from kpcorpus.builders.sharing import glossary
from kpcorpus.builders.sharing.concerns import DropCauses, count_conflicts, source_views
from kpcorpus.builders.sharing.profile import Item, Profile, Sample, funnel, histogram
from kpcorpus.builders.sharing.statistics import prmu_classes
from kpcorpus.config.habits import MEANINGS
from kpcorpus.dataset.error_analysis import ErrorAnalysis, is_best_of
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import read_drops
from kpcorpus.dataset.spans import occurrences
from kpcorpus.text.characters import RIGHT_TO_LEFT

SAMPLED_DROPS, _DROPS_PER_GROUP = 500, 50
_ROW_BYTES, _DROP_BYTES, _ERROR_BYTES = 3_500_000, 400_000, 1_000_000
_SOURCE_BYTES = 4_000  # about what the view of one of many sources takes


class Page(NamedTuple):
    html: str
    rows: int
    drops: int


def lay_out(profile: Profile, errors: ErrorAnalysis | None) -> Page:
    stats, corpus, environment = profile.stats, profile.corpus, _environment()
    causes, dropped = DropCauses(), Sample[dict[str, Any]](SAMPLED_DROPS, _DROPS_PER_GROUP)
    for number, line in enumerate(read_drops(corpus.dropped) if corpus else ()):
        causes.add(line)
        key = f"{number} {line['document']}"  # a duplicate's name may repeat
        dropped.offer(line, key, line["reason"], f"{line['source']} {line['reason']}")

    row, drop, judged_row = (
        environment.get_template(f"{name}.html.j2").render for name in ("row", "drop", "judged_row")
    )
    taken = _ERROR_BYTES * bool(errors) + _SOURCE_BYTES * len(stats.sources if stats else ())
    rows = _fitting(profile.sample.by_priority(), row, max(_ROW_BYTES - taken, _DROP_BYTES))
    drops = _fitting(dropped.by_priority(), drop, _DROP_BYTES)
    reasons_by_source = defaultdict(set)
    for line, _ in drops:
        reasons_by_source[line["source"]].add(line["reason"])
    script = _asset("report.js")
    html = environment.get_template("report.html.j2").render(
        profile=profile,
        stats=stats,
        sources=stats and source_views(stats, corpus, causes),
        rights=stats and corpus and count_conflicts(stats, corpus),
        errors=errors,
        judged=_fitting(enumerate(errors.sample if errors else ()), judged_row, _ERROR_BYTES),
        rows=[html for _, html in rows],
        drops=[html for _, html in drops],
        row_sources=dict.fromkeys(sorted({one.source for (_, one), _ in rows if one.source})),
        drop_sources=dict(sorted(reasons_by_source.items())),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    return Page(html, len(rows), len(drops))


def _fitting(
    ranked: Iterable[tuple[bytes | int, Item]], render: Callable[..., str], budget: int
) -> list[tuple[Item, Markup]]:
    """Render the first items, as many as fit in `budget` bytes, and sort them by rank."""
    fitting = {}
    for rank, item in ranked:
        html = render(item=item)
        budget -= len(html.encode(errors="replace"))
        if budget < 0:
            break
        fitting[rank] = item, Markup(html)
    return [fitting[rank] for rank in sorted(fitting)]


def _environment() -> Environment:
    environment = glossary.template_environment().overlay(autoescape=True)
    environment.globals |= {
        "funnel": funnel,
        "histogram": histogram,
        "code_meaning": glossary.code_meaning,
        "license_meaning": glossary.license_meaning,
        "opt_out_meaning": glossary.opt_out_meaning,
        "habit_meanings": MEANINGS,
        "zip": zip,
    }
    environment.tests |= {"best_of": is_best_of, "web_address": _is_web_address}
    environment.filters |= {
        "percent_of": lambda part, whole: 100 * part / whole if whole else 0,
        "pieces": _pieces,
        "direction": _direction,
        "prmu": prmu_classes,
        "with_code": _with_code,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text("utf-8"))


def _pieces(text: str, example: Example) -> Iterator[tuple[str, bool]]:
    """Cut a text into pieces, each with whether it is one of the example's keyphrases."""
    place = 0
    for start, end in occurrences(text, example):
        yield text[place:start], False
        yield text[start:end], True
        place = end
    yield text[place:], False


def _with_code(message: str) -> Markup:
    """Escape one of kpcorpus's messages, and set the words in backticks as code."""
    return Markup(regex.sub(r"`(.*?)`", r"<code>\1</code>", str(escape(message))))


def _direction(text: str) -> str:
    """Give the direction of most letters. A browser goes by the first, perhaps a Latin name's."""
    leftward = len(regex.findall(RIGHT_TO_LEFT, text))
    return "rtl" if leftward and leftward > len(regex.findall(r"\p{Bidi_Class=L}", text)) else "ltr"


def _is_web_address(url: str | None) -> bool:
    """Accept only http and https: a link such as `javascript:` could do more than open a page."""
    return bool(url and url.lower().startswith(("http://", "https://")))
