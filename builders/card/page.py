"""Filling in card.md.j2."""

import re
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from kpcorpus.builders.card.glossary import glossary
from kpcorpus.builders.card.header import yaml_header
from kpcorpus.builders.card.markdown import literal
from kpcorpus.settings import Settings
from kpcorpus.sources import FilesSource, Source, WaybackSource
from kpcorpus.stats import Stats


def dataset_card(stats: Stats, settings: Settings, *, with_text: bool = True) -> str:
    """The text of README.md. Without text it describes the URL lists and quotes no record."""
    repo = settings.publish.repo if settings.publish else None
    name = settings.dataset.name or (repo or f"{', '.join(stats.sources)} keyphrases")
    captures = [source.last_capture for source in stats.sources.values() if source.last_capture]
    template = _environment().get_template("card.md.j2")
    return template.render(
        header=yaml_header(stats, settings, name=name, with_text=with_text),
        name=name,
        repo=repo,
        stats=stats,
        recipe=settings.steps,
        about=settings.dataset,
        origins={source.name: _origin(source) for source in settings.sources},
        last_capture=max(captures, default=None),
        glossary=glossary(),
        with_text=with_text,
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "literal": literal,
        "n": "{:,}".format,
        "tenths": "{:,.1f}".format,
        "share": lambda part, whole: f"{100 * part / whole:.1f}%" if whole else "",
        "day": lambda time: f"{time:%Y-%m-%d}" if time else "",
        "bibtex": lambda text: re.sub(r"[&%#_$]", r"\\\g<0>", re.sub(r"[\s{}\\`]+", " ", text)),
    }
    return environment


def _origin(source: Source) -> str:
    """The host alone: the rest of an address may hold a password or a key."""
    if isinstance(source, FilesSource):
        return "saved files"
    if isinstance(source, WaybackSource):
        return f"the archive at {urlsplit(source.archive).hostname}"
    address = source.url or getattr(source, "sitemap", None)
    return str(urlsplit(address).hostname) if address else "a list of URLs"
