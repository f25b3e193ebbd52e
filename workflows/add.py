"""`add`: put a source or a sheet in a corpus's settings, and leave the rest as it is."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from kpcorpus.config.recipes import recipe_named
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset.sheet import read_sheet
from kpcorpus.errors import UsageError
from kpcorpus.outputs import replacing_file
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.decoding import decode
from kpcorpus.workflows.new_sources import (
    Draft,
    Names,
    Paths,
    draft_sources,
    each,
    path_for_settings,
    read_preset,
)

_SOURCE_HEADER = re.compile(r"^[ \t]*\[\[\s*source\s*\]\]", re.MULTILINE)
# With the comments right above it, which are about it.
_OTHER_HEADER = re.compile(r"^(?:[ \t]*#.*\n)*[ \t]*\[(?!\[?\s*source\b)\s*\w+", re.MULTILINE)
# Two sources that differ only in these give the same records.
_HOW_TO_FETCH = {"name", "format", "landing_pages", "obey_robots", "delay", "split"}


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
    flags = preset, oai, urls, files, sitemap, site, oai_set, obey_robots
    recipe, known_contact = corpus.settings.recipe, contact or corpus.settings.contact
    draft = draft_sources(corpus.folder, *flags, recipe, known_contact, progress)
    for given in each(preset):
        if (
            recipe_named(own := read_preset(given).recipe or "").genre
            != corpus.settings.steps.genre
        ):
            raise UsageError(f"The preset {given} is for the recipe {own}, not {recipe}.")
    if site and corpus.settings.steps.genre != "news":
        raise UsageError(f"--site adds a news site, and this corpus has the recipe {recipe}.")
    with corpus.lock("add"):
        before = Corpus.open(folder).settings  # another `add` may have ended meanwhile
        repeats = _remove_repeats(draft, before)
        names = draft.give_names(name, (source.name for source in before.sources))
        text = _with_sources(decode(path.read_bytes()), draft, path)
        if contact and not before.contact:
            text = _in_style_of(text, tomlkit.dumps({"contact": contact})) + text
        extended = _save(path, text)
        for part in (path, corpus.raw, corpus.cache):
            if extended.folder_mode != corpus.folder_mode and part.exists():
                part.chmod(part.stat().st_mode & extended.folder_mode)
    notes = [draft.notice, *repeats] if draft.notice else repeats
    if extended.settings.lacks_contact:
        notes.append(f"Before crawling, put your e-mail address in {path} as `contact`.")
    return AddResult(path, names, tuple(notes))


def add_corrections(folder: str | Path, sheets: str | Path | Sequence[str | Path]) -> AddResult:
    """Name sheets of `inspect` at the end of `corrections`, so that every build reads them."""
    corpus, path = Corpus.open(folder), Path(folder, SETTINGS_FILE)
    given = list(map(Path, each(sheets)))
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
        if new:
            _save(path, _in_style_of(text, tomlkit.dumps(document)))
    return AddResult(path, (), tuple(notes))


def _remove_repeats(draft: Draft, settings: Settings) -> list[str]:
    """Take the sources that the corpus has out of the draft, with a note for each."""
    known = [source.model_dump(mode="json", by_alias=True) for source in settings.sources]
    notes = []
    for table in list(draft.sources):
        keys = {*table, "set", "identifiers"} - _HOW_TO_FETCH
        if same := [one for one in known if all(one.get(k) == table.get(k) for k in keys)]:
            notes.append(f"The corpus already has this source, as {same[0]['name']!r}.")
            draft.sources.remove(table)
    if not draft.sources:
        raise UsageError(" ".join(notes))
    return notes


def _with_sources(text: str, draft: Draft, path: Path) -> str:
    """Insert the draft into the settings: after the last source, or else at the end."""
    expected: dict[str, Any] = tomllib.loads(text)
    expected["source"] += draft.sources
    tables = draft.as_toml("sources.toml.j2")
    last = max((header.end() for header in _SOURCE_HEADER.finditer(text)), default=0)
    following = _OTHER_HEADER.search(text, last)
    for place in (following.start() if following else len(text), len(text)):
        head, tail = text[:place].rstrip("\r\n"), text[place:]
        edited = head + _in_style_of(text, f"\n{tables}" + "\n" * bool(tail)) + tail
        with suppress(tomllib.TOMLDecodeError):  # what looked like a header was in a string
            if tomllib.loads(edited) == expected:
                return edited
    raise UsageError(
        f"{path} does not write its sources as [[source]] tables. Add this one by hand."
    )


def _in_style_of(text: str, lines: str) -> str:
    return lines.replace("\n", "\r\n") if "\r\n" in text else lines


def _save(path: Path, text: str) -> Corpus:
    """Replace the settings if `text` is valid, and keep their permissions."""
    corpus = Corpus.with_settings(path.parent, text)
    with replacing_file(path.resolve()) as draft:
        draft.touch(0o600)  # an address in it may hold a key
        draft.write_bytes(text.encode())
        shutil.copymode(path, draft)
    return corpus
