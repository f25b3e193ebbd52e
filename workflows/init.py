"""`init`: start a corpus by writing a commented corpus.toml."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path

import jinja2
import tomlkit

from kpcorpus.config.recipes import all_recipes
from kpcorpus.config.settings import Settings
from kpcorpus.config.validation import validated
from kpcorpus.corpus import SETTINGS_FILE
from kpcorpus.errors import UsageError
from kpcorpus.hub import repository_name
from kpcorpus.progress import SILENT, Progress
from kpcorpus.workflows.new_sources import Draft, from_files, from_oai, from_preset, from_urls


@dataclass(frozen=True)
class InitResult:
    path: Path  # of corpus.toml
    recipe: str
    notes: tuple[str, ...]  # what the user must know or do before crawling


def init(
    folder: str | Path,
    *,
    preset: str | None = None,
    oai: str | None = None,
    urls: Sequence[str | Path] = (),
    files: str | Path | None = None,
    recipe: str | None = None,
    contact: str | None = None,
    oai_set: str | None = None,
    license: str | None = None,
    repo: str | None = None,
    progress: Progress = SILENT,
) -> InitResult:
    """Start a corpus in `folder` from exactly one of `preset`, `oai`, `urls` and `files`.

    `oai` is an OAI-PMH endpoint or a repository's home page. Each of `urls` is a list's path, or
    `SPLIT=PATH`. `files` is a file, folder or tar of saved pages, replies or WARCs. `repo` is the
    Hub repository that `run` publishes to. An existing corpus.toml is never replaced.
    """
    path = Path(folder, SETTINGS_FILE)
    if path.exists():
        raise UsageError(f"{path} already exists. Edit it, or choose another folder.")
    if sum(map(bool, (preset, oai, urls, files))) != 1:
        raise UsageError("Give exactly one of --preset, --oai, --urls and --files.")
    if repo:
        repository_name(repo)
    if preset:
        draft = from_preset(preset)
    elif urls:
        draft = from_urls(urls, Path(folder), recipe)
    elif oai:
        draft = from_oai(oai, oai_set, contact, progress)
    elif files:
        draft = from_files(Path(files), Path(folder))
    if oai_set:
        _choose_set(draft, oai_set)
    text = _render(draft, recipe or draft.recipe, contact, license or draft.license, repo)
    settings = validated(tomllib.loads(text), Settings)
    _write(path, text)
    return InitResult(path, settings.recipe, tuple(_notes(draft, settings, path)))


def _write(path: Path, text: str) -> None:
    try:
        content = text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"A name or path is not UTF-8, so {path.name} cannot hold it.") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _notes(draft: Draft, settings: Settings, path: Path) -> Iterator[str]:
    if draft.notice:
        yield draft.notice
    if settings.publish and not settings.dataset.license and settings.steps.genre != "news":
        yield f"Before publishing the text, put its licence in {path} as `license`."
    if settings.lacks_contact:
        yield f"Before crawling, put your e-mail address in {path} as `contact`."


def _choose_set(draft: Draft, oai_set: str) -> None:
    for source in draft.sources:
        if source["kind"] != "oai":
            raise UsageError(
                "--set names an OAI-PMH set, so it needs --oai or a preset that uses it."
            )
        source["set"] = oai_set


def _render(
    draft: Draft, recipe: str, contact: str | None, license: str | None, repo: str | None
) -> str:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {
        "toml": lambda value: tomlkit.item(value).as_string(),
        "lines": str.splitlines,
    }
    template = package_files(__package__).joinpath("templates", "corpus.toml.j2").read_text("utf-8")
    return environment.from_string(template).render(
        draft=draft,
        recipe=recipe,
        recipes=all_recipes(),
        contact=contact,
        license=license,
        repo=repo,
    )
