"""The sources that a preset, an address, lists or files stand for, and their recipe."""

import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kpcorpus.config.recipes import recipe_named
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError, UsageError, unknown_choice
from kpcorpus.progress import Progress

KPTIMES_TIME = "20190701"  # when its authors fetched it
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
    """What `init` or `add` is about to write."""

    sources: list[dict[str, Any]]  # `[[source]]` tables
    recipe: str | None = None  # none if the sources suit any
    license: str | None = None
    notice: str = ""  # what the user must know; it also heads the file

    def make_names_unique(self, taken: Iterable[str] = ()) -> None:
        names = set(taken)
        for table in self.sources:
            numbered = (f"{table['name']}-{number}" for number in count(2))
            table["name"] = next(n for n in chain([table["name"]], numbered) if n not in names)
            names.add(table["name"])


@dataclass(frozen=True)
class SourceFlags:
    """How the user names sources, to `init` or to `add`. Any may be repeated, and all mixed."""

    preset: Names
    oai: Paths
    urls: Paths
    files: Paths
    sitemap: Names
    oai_set: Names
    obey_robots: bool
    site: Names

    def draft(
        self, corpus: Path, recipe: str | None, contact: str | None, progress: Progress
    ) -> Draft:
        # What is on disk comes first, so that a mistake there costs no request.
        drafts = list(map(_from_preset, _each(self.preset)))
        drafts += (_from_files(Path(path), corpus) for path in _each(self.files))
        drafts += map(_from_sitemap, _each(self.sitemap))
        if urls := _each(self.urls):
            drafts.append(_from_urls(urls, corpus, recipe or self._implied_recipe(drafts)))
        addresses = _oai_addresses(_each(self.oai))
        asking = _Asking(contact, self.obey_robots, progress)
        drafts += (_from_site(url, asking) for url in _each(self.site))
        first_set = next(iter(_each(self.oai_set)), None)
        drafts += (_from_oai(url, first_set, asking, addresses[url]) for url in addresses)
        if not drafts:
            raise UsageError(
                "Give at least one of --preset, --oai, --site, --urls, --files and --sitemap."
            )
        licenses = {draft.license for draft in drafts}
        return Draft(
            self._with_options([source for draft in drafts for source in draft.sources]),
            recipe or _shared_recipe(drafts),
            licenses.pop() if len(licenses) == 1 else None,  # a preset's covers no other source
            " ".join(dict.fromkeys(draft.notice for draft in drafts if draft.notice)),
        )

    def preset_recipes(self) -> dict[str, str]:
        return {name: _shared_recipe([_from_preset(name)]) for name in _each(self.preset)}

    def _implied_recipe(self, drafts: list[Draft]) -> str | None:
        """Lists of URLs follow the sources beside them."""
        if self.site:
            return "news"
        return _shared_recipe(drafts) if drafts or self.oai else None

    def _with_options(self, sources: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Each source once. Each set of a repository is one."""
        kinds, sets = {source["kind"] for source in sources}, _each(self.oai_set)
        if sets and "oai" not in kinds:
            raise UsageError(
                "--set names an OAI-PMH set, so it needs --oai or a preset that uses it."
            )
        if not self.obey_robots and kinds == {"files"}:
            raise UsageError("--ignore-robots has no use with files.")
        tables: list[dict[str, Any]] = []
        for source in sources:
            if not self.obey_robots and source["kind"] != "files":
                source["obey_robots"] = False
            in_sets = [source | {"set": name} for name in sets if source["kind"] == "oai"]
            tables += (table for table in in_sets or [source] if table not in tables)
        return tables


@dataclass(frozen=True)
class _Asking:
    """How a site is asked what it offers."""

    contact: str | None
    obey_robots: bool
    progress: Progress


def _each(given: Paths) -> list[str]:
    values = [given] if isinstance(given, str | Path) else given or ()
    return list(dict.fromkeys(str(value) for value in values if value))


def _shared_recipe(drafts: list[Draft]) -> str:
    recipes = sorted({draft.recipe for draft in drafts if draft.recipe})
    if len(recipes) > 1:
        raise UsageError(
            f"These sources are for different recipes ({', '.join(recipes)}), and a corpus has "
            "one. Choose it with --recipe, or start a corpus for each."
        )
    return recipes[0] if recipes else "theses"


def _oai_addresses(arguments: list[str]) -> dict[str, bool]:
    """Each address, and whether it is from a file."""
    addresses: dict[str, bool] = {}
    for argument in arguments:
        if "://" not in argument and Path(argument).is_file():
            addresses = addresses | dict.fromkeys(read_url_list(Path(argument)), True) | addresses
        elif "://" not in argument and argument.lower().endswith((".txt", ".csv", ".tsv")):
            raise UsageError(f"{argument} does not exist.")
        else:
            addresses[argument] = False
    return addresses


@dataclass(frozen=True)
class _UrlList:
    path: Path
    split: str | None
    keys: dict[str, str | None]  # by URL


def _from_preset(name: str) -> Draft:
    folder = files(__package__) / "presets"
    presets = {path.name.removesuffix(".toml"): path for path in folder.iterdir()}
    if name not in presets:
        raise unknown_choice("preset", name, sorted(presets))
    preset = tomllib.loads(presets[name].read_text("utf-8"))
    return Draft(sources=preset.pop("source"), **{"recipe": "theses"} | preset)


def _from_files(path: Path, corpus: Path) -> Draft:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    # The name opens every `document` and so decides the splits: it must not depend on the path.
    return Draft([{"name": "saved", "kind": "files", "path": path_for_settings(path, corpus)}])


def _from_oai(url: str, oai_set: str | None, asking: _Asking, is_listed: bool) -> Draft:
    from kpcorpus.crawlers.oai.probe import probe  # Scrapy takes a second to load

    try:
        found = probe(url, oai_set=oai_set, list_sets=False, **vars(asking))
    except KpcorpusError as error:
        if not is_listed or isinstance(error, UsageError):
            raise
        # Of many repositories one is always down. Every crawl names it until it answers.
        notice = f"{url} could not be examined, so it is added as it is, with oai_dc: {error}"
        source: dict[str, Any] = {"name": _name_of_host(url), "kind": "oai", "url": url}
        return Draft([source], "theses", notice=_as_comment(notice))
    source = {"name": _name_of_host(found.endpoint), "kind": "oai"}
    source |= {"url": found.endpoint, "format": found.format}
    notice = f"Harvesting {found.name or 'the repository'} at {found.endpoint}, as {found.format}."
    if found.records == 0:
        notice += " It lists no records: check with `kpcorpus inspect URL --contact ADDRESS`."
    if found.landing_pages:
        source["landing_pages"] = True
        notice += (
            " Its authors' keywords are only on its pages, so `landing_pages` is on. That takes "
            "one more request for each record."
        )
    return Draft([source], "theses", notice=_as_comment(notice))


def _as_comment(notice: str) -> str:
    """A site's own words become a comment, where TOML allows no control character."""
    return "".join(filter(str.isprintable, redacted(notice)))


def _from_site(url: str, asking: _Asking) -> Draft:
    from kpcorpus.crawlers.lists.discovery import find_news_site  # Scrapy takes a second to load

    site = find_news_site(url, **vars(asking))
    notice = f"Following {', '.join(site.feeds + site.sitemaps)}."
    if site.feeds or site.archives:
        notice += " Feeds and news sitemaps list only the latest articles, so run daily."
    if site.archives:
        notice += f" For older ones, add to `sitemap`: {', '.join(site.archives)}."
    notice += " The articles belong to their publisher: check its terms."
    source = {"name": _name_of_host(url), "kind": "pages", **site.lists}
    return Draft([source], "news", notice=_as_comment(notice))


def _from_sitemap(url: str) -> Draft:
    return Draft([{"name": _name_of_host(url), "kind": "pages", "sitemap": url}])


def _from_urls(arguments: Sequence[str], corpus: Path, recipe: str | None) -> Draft:
    """A source for each list: from the archive for news, and from the live site otherwise."""
    lists, notes = _without_repeats([_read(argument) for argument in arguments])
    notes += (f"All of {each.path} goes into `{each.split}`." for each in lists if each.split)
    if recipe is None:
        keys = (key for each in lists for key in each.keys.values())
        recipe = "kptimes-2019" if any(_KPTIMES_ID.fullmatch(key or "") for key in keys) else "news"
    is_news = recipe_named(recipe).genre == "news"
    sources: list[dict[str, Any]] = []
    for each in lists:
        table = {
            "name": _source_name(each.path.name.partition(".")[0]),
            "kind": "wayback" if is_news else "pages",
            "urls": path_for_settings(each.path, corpus),
            "at": KPTIMES_TIME if is_news else None,
            "split": each.split,
        }
        sources.append({key: value for key, value in table.items() if value})
    return Draft(sources, recipe, notice=" ".join([*notes, _TERMS] if is_news else notes))


def _read(argument: str) -> _UrlList:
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
    for each in reversed(lists):
        for other in kept:
            adds_no_split = each.split in (None, other.split)
            if other is not each and adds_no_split and each.keys.items() <= other.keys.items():
                notes.append(f"{each.path} is left out, since {other.path} has all its lines.")
                kept = [remaining for remaining in kept if remaining is not each]
                break
    return kept, notes


def path_for_settings(path: Path, corpus: Path) -> str:
    """Relative if it lies in or beside the corpus, so that both can move together."""
    path, corpus = path.resolve(), corpus.resolve()
    if path.is_relative_to(corpus.parent):
        return Path(os.path.relpath(path, corpus)).as_posix()
    return path.as_posix()


def _name_of_host(url: str) -> str:
    try:
        return _source_name((urlsplit(url).hostname or "").removeprefix("www."))
    except ValueError:
        raise UsageError(f"{url!r} is not a web address.") from None


def _source_name(text: str) -> str:
    """A valid source name made from a host or file name."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-") or "source"
