"""`init`: start a corpus by writing a commented corpus.toml."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.config.recipes import all_recipes
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.errors import UsageError
from kpcorpus.hub import repository_name
from kpcorpus.progress import SILENT, Progress
from kpcorpus.wording import command_line
from kpcorpus.workflows.new_sources import Names, Paths, draft_sources


@dataclass(frozen=True)
class InitResult:
    path: Path  # of corpus.toml
    recipe: str
    notes: tuple[str, ...]  # what the user must know or do before crawling
    sources: tuple[str, ...]  # their names


def init(
    folder: str | Path,
    *,
    preset: Names = None,
    oai: Paths = None,
    urls: Paths = (),
    files: Paths = None,
    sitemap: Names = None,
    site: Names = None,
    name: str | None = None,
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
    tables, saved pages, replies or WARCs. A source is named after its host or file, or else `name`.
    `repo` is the Hub repository that `run` publishes to. `obey_robots=False` is for a site's owners
    and those with permission. An existing corpus.toml is never replaced.
    """
    path = Path(folder, SETTINGS_FILE)
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists. To add a source: {command_line('add', folder)} …")
    if repo:
        repository_name(repo)
    flags = preset, oai, urls, files, sitemap, site, oai_set, obey_robots
    draft = draft_sources(path.parent, *flags, recipe, contact, progress)
    names = draft.give_names(name)
    values = {"contact": contact, "license": license or draft.license, "repo": repo}
    text = draft.as_toml("corpus.toml.j2", recipes=all_recipes().values(), **values)
    corpus = Corpus.with_settings(path.parent, text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(corpus.folder_mode & 0o666, exist_ok=False)
    path.write_bytes(text.encode())
    settings, notes = corpus.settings, [draft.notice] if draft.notice else []
    if settings.publish and not settings.dataset.license and settings.steps.genre != "news":
        notes.append(f"Before publishing the text, put its licence in {path} as `license`.")
    if settings.lacks_contact:
        notes.append(f"Before crawling, put your e-mail address in {path} as `contact`.")
    return InitResult(path, settings.recipe, tuple(notes), names)
