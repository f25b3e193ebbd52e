"""The sources that a preset, an address, lists or files stand for, and their recipe."""

import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kpcorpus.config.recipes import recipe_named
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.credentials import redacted
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.progress import Progress

KPTIMES_TIME = "20190701"  # when its authors fetched it
_KPTIMES_ID = re.compile(r"(ny|jp)\d{7}")
# By the start of a file's name, in lower case. The first match counts.
_SPLITS = {"train": "train", "valid": "validation", "test_jptimes": "test_jptimes", "test": "test"}
_TERMS = (
    "The articles belong to their publishers. Check each one's terms before you fetch, use or "
    "share them: the New York Times forbids scraping and machine learning without permission."
)


@dataclass(frozen=True)
class Draft:
    """What `init` or `add` is about to write."""

    sources: list[dict[str, Any]]  # `[[source]]` tables
    recipe: str = "theses"
    license: str | None = None
    notice: str = ""  # what the user must know; it also heads the file


@dataclass(frozen=True)
class SourceFlags:
    """How the user names a source, to `init` or to `add`."""

    preset: str | None
    oai: str | None
    urls: Sequence[str | Path]
    files: str | Path | None
    sitemap: str | None
    oai_set: str | None
    obey_robots: bool
    site: str | None

    def draft(
        self, corpus: Path, recipe: str | None, contact: str | None, progress: Progress
    ) -> Draft:
        flags = (self.preset, self.oai, self.site, self.urls, self.files, self.sitemap)
        if sum(map(bool, flags)) != 1:
            raise UsageError(
                "Give exactly one of --preset, --oai, --site, --urls, --files and --sitemap."
            )
        if self.preset:
            draft = _from_preset(self.preset)
        elif self.urls:
            draft = _from_urls(self.urls, corpus, recipe)
        elif self.oai:
            draft = _from_oai(self.oai, self.oai_set, contact, self.obey_robots, progress)
        elif self.site:
            draft = _from_site(self.site, contact, self.obey_robots, progress)
        elif self.files:
            draft = _from_files(Path(self.files), corpus)
        elif self.sitemap:
            draft = _from_sitemap(self.sitemap)
        for source in draft.sources:
            source.update(self._options_for(source["kind"]))
        return draft

    def _options_for(self, kind: str) -> dict[str, Any]:
        if self.oai_set and kind != "oai":
            raise UsageError(
                "--set names an OAI-PMH set, so it needs --oai or a preset that uses it."
            )
        if not self.obey_robots and kind == "files":
            raise UsageError("--ignore-robots has no use with files.")
        in_set = {"set": self.oai_set} if self.oai_set else {}
        return in_set if self.obey_robots else {**in_set, "obey_robots": False}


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
    return Draft(sources=preset.pop("source"), **preset)


def _from_files(path: Path, corpus: Path) -> Draft:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    # The name opens every `document` and so decides the splits: it must not depend on the path.
    return Draft([{"name": "saved", "kind": "files", "path": _path_for_settings(path, corpus)}])


def _from_oai(
    url: str, oai_set: str | None, contact: str | None, obey_robots: bool, progress: Progress
) -> Draft:
    from kpcorpus.crawlers.oai.probe import probe  # Scrapy takes a second to load

    found = probe(
        url,
        oai_set=oai_set,
        contact=contact,
        list_sets=False,
        obey_robots=obey_robots,
        progress=progress,
    )
    source: dict[str, Any] = {"name": _name_of_host(found.endpoint), "kind": "oai"}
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
    # The repository's own words become a comment, where TOML allows no control character.
    return Draft([source], notice="".join(filter(str.isprintable, redacted(notice))))


def _from_site(url: str, contact: str | None, obey_robots: bool, progress: Progress) -> Draft:
    from kpcorpus.crawlers.lists.discovery import find_news_site  # Scrapy takes a second to load

    site = find_news_site(url, contact=contact, obey_robots=obey_robots, progress=progress)
    notice = f"Following {', '.join(site.feeds + site.sitemaps)}."
    if site.feeds or site.archives:
        notice += " Feeds and news sitemaps list only the latest articles, so run daily."
    if site.archives:
        notice += f" For older ones, add to `sitemap`: {', '.join(site.archives)}."
    notice += " The articles belong to their publisher: check its terms."
    source = {"name": _name_of_host(url), "kind": "pages", **site.lists}
    return Draft([source], "news", notice="".join(filter(str.isprintable, redacted(notice))))


def _from_sitemap(url: str) -> Draft:
    return Draft([{"name": _name_of_host(url), "kind": "pages", "sitemap": url}])


def _from_urls(arguments: Sequence[str | Path], corpus: Path, recipe: str | None) -> Draft:
    """A source for each list: from the archive for news, and from the live site otherwise."""
    lists, notes = _without_repeats([_read(str(argument)) for argument in arguments])
    notes += (f"All of {each.path} goes into `{each.split}`." for each in lists if each.split)
    if recipe is None:
        keys = (key for each in lists for key in each.keys.values())
        recipe = "kptimes-2019" if any(_KPTIMES_ID.fullmatch(key or "") for key in keys) else "news"
    is_news = recipe_named(recipe).genre == "news"
    sources: list[dict[str, Any]] = []
    for each in lists:
        name = _source_name(each.path.name.partition(".")[0])
        table = {
            "name": unused_name(name, {source["name"] for source in sources}),
            "kind": "wayback" if is_news else "pages",
            "urls": _path_for_settings(each.path, corpus),
            "at": KPTIMES_TIME if is_news else None,
            "split": each.split,
        }
        sources.append({key: value for key, value in table.items() if value})
    return Draft(sources, recipe, notice=" ".join([*notes, _TERMS] if is_news else notes))


def _read(argument: str) -> _UrlList:
    split, _, file = argument.partition("=")
    if file and re.fullmatch(r"[\w-]+", split) and not Path(argument).exists():
        path = Path(file).expanduser()  # no shell expands a "~" after "="
        return _UrlList(path, "validation" if split == "valid" else split, read_url_list(path))
    path = Path(argument)
    named = (split for start, split in _SPLITS.items() if path.name.lower().startswith(start))
    return _UrlList(path, next(named, None), read_url_list(path))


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


def unused_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(choice for choice in (name, *numbered) if choice not in taken)


def _path_for_settings(path: Path, corpus: Path) -> str:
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
