"""Turning the source flags of `init` and `add` into `[[source]]` tables and a recipe."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jinja2
import tomlkit

from kpcorpus.config.recipes import recipe_named
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError, UsageError, unknown_choice
from kpcorpus.progress import Progress

_KPTIMES_TIME = "20190701"  # when its authors fetched it
_KPTIMES_ID = re.compile(r"(ny|jp)\d{7}")
# A file's first word, so that `testimonies.txt` names no split.
_SPLIT_FIRST = re.compile(r"(test_jptimes|test|train|valid)(?:ing|ation)?(?:set)?(?![a-z])")
_TERMS = (
    "The articles belong to their publishers. Check each one's terms before you fetch, use or "
    "share them: the New York Times forbids scraping and machine learning without permission."
)

Names = str | Sequence[str] | None
Paths = str | Path | Sequence[str | Path] | None


@dataclass(frozen=True)
class Draft:
    """The sources that `init` or `add` is about to write."""

    sources: list[dict[str, Any]]  # `[[source]]` tables
    recipe: str | None = None  # none if the sources suit any
    license: str | None = None
    notice: str = ""  # what the user must know; it is also written as a comment

    def give_names(self, name: str | None, taken: Iterable[str] = ()) -> tuple[str, ...]:
        """Give the only source `name`, or else number the names that are taken."""
        if name and len(self.sources) > 1:
            raise UsageError(f"--name names one source, and these are {len(self.sources)}.")
        names = set(taken)
        for table in self.sources:
            choices = chain([table["name"]], (f"{table['name']}-{n}" for n in count(2)))
            table["name"] = name or next(choice for choice in choices if choice not in names)
            names.add(table["name"])
        return tuple(table["name"] for table in self.sources)

    def as_toml(self, template: str, **values: object) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True
        )
        environment.filters["toml"] = lambda value: tomlkit.item(value).as_string()
        return environment.get_template(template).render(vars(self) | values)


def draft_sources(
    corpus: Path,
    preset: Names,
    oai: Paths,
    urls: Paths,
    files: Paths,
    sitemap: Names,
    site: Names,
    oai_set: Names,
    obey_robots: bool,
    recipe: str | None,
    contact: str | None,
    progress: Progress,
) -> Draft:
    """Draft the sources of all flags. Those on disk come first, so a mistake costs no request."""
    drafts = list(map(read_preset, each(preset)))
    drafts += (_from_files(Path(path), corpus) for path in each(files))
    drafts += (Draft([_web_source("pages", url, sitemap=url)]) for url in each(sitemap))
    if lists := each(urls):  # which follow the sources beside them
        implied = "news" if site else _shared_recipe(drafts) if drafts or oai else None
        drafts.append(_from_urls(lists, corpus, recipe or implied))
    addresses, sets = _oai_addresses(each(oai)), each(oai_set)
    asking = {"contact": contact, "obey_robots": obey_robots, "progress": progress}
    drafts += (_from_site(url, **asking) for url in each(site))
    first_set = sets[0] if sets else None
    drafts += (_from_oai(url, addresses[url], oai_set=first_set, **asking) for url in addresses)
    if not drafts:
        raise UsageError(
            "Give at least one of --preset, --oai, --site, --urls, --files and --sitemap."
        )
    licenses = {draft.license for draft in drafts}
    return Draft(
        _with_options([table for draft in drafts for table in draft.sources], sets, obey_robots),
        recipe or _shared_recipe(drafts),
        licenses.pop() if len(licenses) == 1 else None,  # a preset's covers no other source
        " ".join(dict.fromkeys(draft.notice for draft in drafts if draft.notice)),
    )


def each(given: Paths) -> list[str]:
    """List the distinct values of an argument that takes one or several."""
    values = [given] if isinstance(given, str | Path) else given or ()
    return list(dict.fromkeys(str(value) for value in values if value))


def _with_options(
    sources: list[dict[str, Any]], sets: list[str], obey_robots: bool
) -> list[dict[str, Any]]:
    """Apply --ignore-robots, make a source of each --set of each repository, and drop repeats."""
    kinds = {source["kind"] for source in sources}
    if sets and "oai" not in kinds:
        raise UsageError("--set names an OAI-PMH set, so it needs --oai or a preset that uses it.")
    if not obey_robots and kinds == {"files"}:
        raise UsageError("--ignore-robots has no use with files.")
    tables: list[dict[str, Any]] = []
    for source in sources:
        if not obey_robots and source["kind"] != "files":
            source["obey_robots"] = False
        in_sets = [source | {"set": name} for name in sets if source["kind"] == "oai"]
        tables += (table for table in in_sets or [source] if table not in tables)
    return tables


def _shared_recipe(drafts: list[Draft]) -> str:
    recipes = sorted({draft.recipe for draft in drafts if draft.recipe})
    if len(recipes) > 1:
        raise UsageError(
            f"These sources are for different recipes ({', '.join(recipes)}), and a corpus has "
            "one. Choose it with --recipe, or start a corpus for each."
        )
    return recipes[0] if recipes else "theses"


def read_preset(name: str) -> Draft:
    folder = files(__package__) / "presets"
    presets = {path.name.removesuffix(".toml"): path for path in folder.iterdir()}
    if name not in presets:
        raise unknown_choice("preset", name, sorted(presets))
    preset = tomllib.loads(presets[name].read_text("utf-8"))
    return Draft(sources=preset.pop("source"), **preset)


def _from_files(path: Path, corpus: Path) -> Draft:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    name = _source_name(path.resolve().name if path.is_dir() else path.name.partition(".")[0])
    return Draft([{"name": name, "kind": "files", "path": path_for_settings(path, corpus)}])


def _oai_addresses(arguments: list[str]) -> dict[str, bool]:
    """Map each address of --oai to whether it comes from a file of addresses."""
    addresses: dict[str, bool] = {}
    for argument in arguments:
        if "://" not in argument and Path(argument).is_file():
            addresses |= {url: addresses.get(url, True) for url in read_url_list(Path(argument))}
        elif "://" not in argument and argument.lower().endswith((".txt", ".csv", ".tsv")):
            raise UsageError(f"{argument} does not exist.")
        else:
            addresses[argument] = False
    return addresses


def _from_oai(url: str, is_from_file: bool, **asking: Any) -> Draft:
    from kpcorpus.crawlers.oai.repository import (
        describe_repository,  # Scrapy takes a second to load
    )

    try:
        found = describe_repository(url, list_sets=False, **asking)
    except KpcorpusError as error:
        if not is_from_file or isinstance(error, UsageError):
            raise
        # Of many repositories one is always down. Every crawl names it until it answers.
        notice = f"{url} could not be examined, so it is added as it is, with oai_dc: {error}"
        return Draft([_web_source("oai", url, url=url)], "theses", notice=_as_comment(notice))
    source = _web_source("oai", found.endpoint, url=found.endpoint, format=found.format)
    notice = f"Records come from {found.name or 'the repository'} at {found.endpoint}."
    if found.records == 0:
        notice += " It lists no records: check with `kpcorpus inspect URL --contact ADDRESS`."
    if found.landing_pages:
        source["landing_pages"] = True
        notice += (
            " Its authors' keywords are only on its pages, so `landing_pages` is on. That takes "
            "one more request for each record."
        )
    return Draft([source], "theses", notice=_as_comment(notice))


def _from_site(url: str, **asking: Any) -> Draft:
    from kpcorpus.crawlers.lists.discovery import find_news_site  # Scrapy takes a second to load

    site = find_news_site(url, **asking)
    notice = f"Articles come from {', '.join(site.feeds + site.sitemaps)}."
    if site.feeds or site.archives:
        notice += " Feeds and news sitemaps list only the latest articles, so run daily."
    if site.archives:
        notice += f" For older ones, add to `sitemap`: {', '.join(site.archives)}."
    notice += " The articles belong to their publisher: check its terms."
    return Draft([_web_source("pages", url, **site.lists)], "news", notice=_as_comment(notice))


def _as_comment(notice: str) -> str:
    """Make a site's own words fit for a comment, where TOML allows no control character."""
    return "".join(filter(str.isprintable, redacted(notice)))


class _UrlList(NamedTuple):
    path: Path
    split: str | None
    keys: dict[str, str | None]  # by URL


def _from_urls(arguments: Sequence[str], corpus: Path, recipe: str | None) -> Draft:
    """Draft a source for each list: from the archive for news, and else from the live site."""
    lists, notes = _without_repeats(list(map(_read_list, arguments)))
    notes += (f"All of {one.path} goes into `{one.split}`." for one in lists if one.split)
    if recipe is None:
        keys = (key for one in lists for key in one.keys.values())
        recipe = "kptimes-2019" if any(_KPTIMES_ID.fullmatch(key or "") for key in keys) else "news"
    is_news = recipe_named(recipe).genre == "news"
    sources: list[dict[str, Any]] = []
    for one in lists:
        table = {
            "name": _source_name(one.path.name.partition(".")[0]),
            "kind": "wayback" if is_news else "pages",
            "urls": path_for_settings(one.path, corpus),
            "at": _KPTIMES_TIME if is_news else None,
            "split": one.split,
        }
        sources.append({key: value for key, value in table.items() if value})
    return Draft(sources, recipe, notice=" ".join([*notes, _TERMS] if is_news else notes))


def _read_list(argument: str) -> _UrlList:
    split, _, file = argument.partition("=")
    if file and re.fullmatch(r"[\w-]+", split) and not Path(argument).exists():
        path = Path(file).expanduser()  # no shell expands a "~" after "="
    else:
        path = Path(argument)
        split = named[1] if (named := _SPLIT_FIRST.match(path.name.lower())) else ""
    return _UrlList(path, "validation" if split == "valid" else split or None, read_url_list(path))


def _without_repeats(lists: list[_UrlList]) -> tuple[list[_UrlList], list[str]]:
    """Leave out a list whose lines are all in another, unless it gives them a split of its own."""
    kept, notes = list(lists), []
    for one in reversed(lists):
        for other in kept:
            adds_no_split = one.split in (None, other.split)
            if other is not one and adds_no_split and one.keys.items() <= other.keys.items():
                notes.append(f"{one.path} is left out, since {other.path} has all its lines.")
                kept = [remaining for remaining in kept if remaining is not one]
                break
    return kept, notes


def path_for_settings(path: Path, corpus: Path) -> str:
    """Write a path in or beside the corpus as relative, so that both can move together."""
    path, corpus = path.resolve(), corpus.resolve()
    is_near = path.is_relative_to(corpus.parent)
    return Path(os.path.relpath(path, corpus) if is_near else path).as_posix()


def _web_source(kind: str, address: str, **keys: object) -> dict[str, Any]:
    try:
        host = urlsplit(address).hostname or ""
    except ValueError:
        raise UsageError(f"{address!r} is not a web address.") from None
    return {"name": _source_name(host.removeprefix("www.")), "kind": kind, **keys}


def _source_name(text: str) -> str:
    """Make a valid name from that of a host or a file, whose accents macOS writes apart."""
    return re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", text)).strip(".-") or "source"
