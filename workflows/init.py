"""`init`: start a corpus by writing a commented corpus.toml."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2
import tomlkit

from kpcorpus.config.recipes import all_recipes
from kpcorpus.config.settings import Settings
from kpcorpus.config.validation import validated
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.errors import UsageError
from kpcorpus.hub import repository_name
from kpcorpus.progress import SILENT, Progress
from kpcorpus.workflows.new_sources import Draft, Names, Paths, SourceFlags


@dataclass(frozen=True)
class InitResult:
    path: Path  # of corpus.toml
    recipe: str
    notes: tuple[str, ...]  # what the user must know or do before crawling


def init(
    folder: str | Path,
    *,
    preset: Names = None,
    oai: Paths = None,
    urls: Paths = (),
    files: Paths = None,
    sitemap: Names = None,
    site: Names = None,
    recipe: str | None = None,
    contact: str | None = None,
    oai_set: Names = None,
    obey_robots: bool = True,
    license: str | None = None,
    repo: str | None = None,
    progress: Progress = SILENT,
) -> InitResult:
    """Start a corpus in `folder` from any of `preset`, `oai`, `site`, `urls`, `files`, `sitemap`.

    Each of those, and `oai_set`, is one value or a list. `oai` is an OAI-PMH endpoint, a
    repository's home page or a file of such addresses, and `site` a news site's home page. Each of
    `urls` is a list's path, or `SPLIT=PATH`. `files` is a file, folder or archive of exports,
    tables, saved pages, replies or WARCs. `repo` is the Hub repository that `run` publishes to.
    `obey_robots=False` is for a site's owners and those with permission. An existing corpus.toml is
    never replaced.
    """
    path = Path(folder, SETTINGS_FILE)
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists. To add a source, run: kpcorpus add {folder} …")
    if repo:
        repository_name(repo)
    flags = SourceFlags(preset, oai, urls, files, sitemap, oai_set, obey_robots, site)
    draft = flags.draft(Path(folder), recipe, contact, progress)
    draft.make_names_unique()
    text = render(
        "corpus.toml.j2",
        draft=draft,
        recipe=draft.recipe,
        recipes=all_recipes(),
        contact=contact,
        license=license or draft.license,
        repo=repo,
    )
    settings, content = validated(tomllib.loads(text), Settings), encoded(text)
    corpus = Corpus(Path(folder), settings)
    corpus.check_own_paths()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(corpus.folder_mode & 0o666, exist_ok=False)
    path.write_bytes(content)
    return InitResult(path, settings.recipe, tuple(_notes(draft, settings, path)))


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "toml": lambda value: tomlkit.item(value).as_string(),
        "lines": str.splitlines,
    }
    return environment.get_template(template).render(values)


def encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise UsageError(
            f"A name or path is not UTF-8, so {SETTINGS_FILE} cannot hold it."
        ) from None


def _notes(draft: Draft, settings: Settings, path: Path) -> Iterator[str]:
    if draft.notice:
        yield draft.notice
    if settings.publish and not settings.dataset.license and settings.steps.genre != "news":
        yield f"Before publishing the text, put its licence in {path} as `license`."
    if settings.lacks_contact:
        yield f"Before crawling, put your e-mail address in {path} as `contact`."
