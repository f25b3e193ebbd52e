"""`add`: put a source or a sheet in a corpus's settings, and leave the rest as it is."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from kpcorpus.config.recipes import recipe_named
from kpcorpus.config.settings import Settings
from kpcorpus.config.validation import validated
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset.sheet import read_sheet
from kpcorpus.errors import UsageError
from kpcorpus.outputs import replacing_file
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.decoding import decode
from kpcorpus.workflows.init import encoded, render
from kpcorpus.workflows.new_sources import Draft, Names, Paths, SourceFlags, path_for_settings

_SOURCE_HEADER = re.compile(r"^[ \t]*\[\[\s*source\s*\]\]", re.MULTILINE)
# With the comments right above it, which are about it.
_OTHER_HEADER = re.compile(r"^(?:[ \t]*#.*\n)*[ \t]*\[(?!\[?\s*source\b)\s*\w+", re.MULTILINE)
_NOT_WHAT_IT_LISTS = {"name", "format", "landing_pages", "obey_robots", "delay", "split"}


@dataclass(frozen=True)
class AddResult:
    path: Path  # of corpus.toml
    sources: tuple[str, ...]  # the names of the new ones
    notes: tuple[str, ...]  # what the user must know or do before crawling


def add(
    folder: str | Path,
    *,
    preset: Names = None,
    oai: Paths = None,
    urls: Paths = (),
    files: Paths = None,
    sitemap: Names = None,
    site: Names = None,
    name: str | None = None,
    contact: str | None = None,
    oai_set: Names = None,
    obey_robots: bool = True,
    progress: Progress = SILENT,
) -> AddResult:
    """Add the sources that `init` would start a corpus from. The settings keep their comments.

    `name` opens the names of its documents. `contact` is written if the settings have none.
    """
    corpus, path = Corpus.open(folder), Path(folder, SETTINGS_FILE)
    flags = SourceFlags(preset, oai, urls, files, sitemap, oai_set, obey_robots, site)
    recipe = corpus.settings.recipe
    draft = flags.draft(corpus.folder, recipe, contact or corpus.settings.contact, progress)
    for given, own in flags.preset_recipes().items():
        if recipe_named(own).genre != corpus.settings.steps.genre:
            raise UsageError(f"The preset {given} is for the recipe {own}, not {recipe}.")
    if site and corpus.settings.steps.genre != "news":
        raise UsageError(f"--site adds a news site, and this corpus has the recipe {recipe}.")
    with corpus.lock("add"):
        before = Corpus.open(folder).settings  # another `add` may have ended meanwhile
        repeats = _remove_repeats(draft, before)
        _give_names(draft, before, name)
        text = _with_sources(decode(path.read_bytes()), draft, path)
        if contact and not before.contact:
            text = _in_style_of(text, tomlkit.dumps({"contact": contact})) + text
        after = validated(tomllib.loads(text), Settings)
        extended = Corpus(corpus.folder, after)
        extended.check_own_paths()
        _replace(path.resolve(), encoded(text))
        for part in (path, corpus.raw, corpus.cache):
            if extended.folder_mode != corpus.folder_mode and part.exists():
                part.chmod(part.stat().st_mode & extended.folder_mode)
    notes = [draft.notice, *repeats] if draft.notice else repeats
    if after.lacks_contact:
        notes.append(f"Before crawling, put your e-mail address in {path} as `contact`.")
    return AddResult(path, tuple(source["name"] for source in draft.sources), tuple(notes))


def add_corrections(folder: str | Path, sheets: str | Path | Sequence[str | Path]) -> AddResult:
    """Name sheets of `inspect` at the end of `corrections`, so that every build reads them."""
    corpus, path = Corpus.open(folder), Path(folder, SETTINGS_FILE)
    given = [Path(sheets)] if isinstance(sheets, str | Path) else list(map(Path, sheets))
    for sheet in given:
        if not list(read_sheet(sheet)):
            raise UsageError(f"{sheet} has no line about a row.")
    with corpus.lock("add"):
        named = Corpus.open(folder).settings.build.corrections
        known = {corpus.resolve(name).resolve() for name in named}
        notes = [f"The corpus already reads {one}." for one in given if one.resolve() in known]
        new = [path_for_settings(one, corpus.folder) for one in given if one.resolve() not in known]
        text = decode(path.read_bytes())
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        document.setdefault("build", {})["corrections"] = [*named, *dict.fromkeys(new)]
        text = _in_style_of(text, tomlkit.dumps(document))
        Corpus(corpus.folder, validated(tomllib.loads(text), Settings)).check_own_paths()
        if new:
            _replace(path.resolve(), encoded(text))
    return AddResult(path, (), tuple(notes))


def _remove_repeats(draft: Draft, settings: Settings) -> list[str]:
    """Take out the sources that the corpus has, and say so of each. It must not be all of them."""
    known = [source.model_dump(mode="json", by_alias=True) for source in settings.sources]
    notes = []
    for table in list(draft.sources):
        keys = {*table, "set", "identifiers"} - _NOT_WHAT_IT_LISTS
        if same := [each for each in known if all(each.get(k) == table.get(k) for k in keys)]:
            notes.append(f"The corpus already has this source, as {same[0]['name']!r}.")
            draft.sources.remove(table)
    if not draft.sources:
        raise UsageError(" ".join(notes))
    return notes


def _give_names(draft: Draft, settings: Settings, name: str | None) -> None:
    if name and len(draft.sources) > 1:
        raise UsageError(f"--name names one source, and these are {len(draft.sources)}.")
    if name:
        draft.sources[0]["name"] = name
    else:
        draft.make_names_unique(source.name for source in settings.sources)


def _with_sources(text: str, draft: Draft, path: Path) -> str:
    """After the last source if possible, or else at the end."""
    expected: dict[str, Any] = tomllib.loads(text)
    expected["source"] += draft.sources
    tables = render("new_sources.toml.j2", draft=draft)
    last = max((header.end() for header in _SOURCE_HEADER.finditer(text)), default=0)
    following = _OTHER_HEADER.search(text, last)
    for place in (following.start() if following else len(text), len(text)):
        head, tail = text[:place].rstrip("\r\n"), text[place:]
        edited = head + _in_style_of(text, f"\n{tables}" + "\n" * bool(tail)) + tail
        if _parsed(edited) == expected:
            return edited
    raise UsageError(
        f"{path} does not write its sources as [[source]] tables. Add this one by hand."
    )


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _in_style_of(text: str, lines: str) -> str:
    return lines.replace("\n", "\r\n") if "\r\n" in text else lines


def _replace(path: Path, content: bytes) -> None:
    with replacing_file(path) as draft:
        draft.touch(0o600)  # an address in it may hold a key
        draft.write_bytes(content)
        shutil.copymode(path, draft)
