"""Filling in the templates, with as much of the sample as keeps the page small."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files
from operator import itemgetter
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kpcorpus import __version__
from kpcorpus.builders.card.glossary import glossary
from kpcorpus.builders.occurrences import prmu_classes
from kpcorpus.builders.reporting import charts, excerpts
from kpcorpus.builders.reporting.profile import Profile
from kpcorpus.builders.reporting.sample import Item, Sample
from kpcorpus.builders.reporting.subject import Subject

_ROW_BYTES, _DROP_BYTES = 3_500_000, 400_000


class Page(NamedTuple):
    html: str
    rows: int
    drops: int


def lay_out(subject: Subject, profile: Profile) -> Page:
    environment = _environment()
    row, drop = (environment.get_template(f"{name}.html.j2").render for name in ("row", "drop"))
    rows = _fitting(profile.sample, row, _ROW_BYTES)
    drops = _fitting(excerpts.sample_drops(subject.dropped), drop, _DROP_BYTES)
    script = _asset("report.js")
    html = environment.get_template("report.html.j2").render(
        subject=subject,
        stats=subject.stats,
        profile=profile,
        rows=rows,
        drops=drops,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    return Page(html, len(rows), len(drops))


def _fitting(sample: Sample[Item], render: Callable[..., str], budget: int) -> list[Markup]:
    fitting = []
    for rank, item in sample.by_priority():
        html = render(item=item)
        budget -= len(html.encode())
        if budget < 0:
            break
        fitting.append((rank, Markup(html)))
    return [html for _, html in sorted(fitting, key=itemgetter(0))]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"charts": charts, "glossary": glossary(), "zip": zip}
    environment.tests["web_address"] = excerpts.is_web_address
    environment.filters |= {
        "n": "{:,}".format,
        "tenths": "{:,.1f}".format,
        "percent_of": lambda part, whole: 100 * part / whole if whole else 0,
        "pieces": excerpts.pieces,
        "direction": excerpts.direction,
        "prmu": prmu_classes,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text("utf-8"))
