"""`kpcorpus init`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import Contact, CorpusFolder, Json


def init(
    folder: CorpusFolder,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="papyrus, papyrus-2022, kptimes or jptimes."),
    ] = None,
    oai: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An OAI-PMH endpoint, or a repository's home page."),
    ] = None,
    urls: Annotated[
        list[str] | None,
        typer.Option(metavar="[SPLIT=]FILE", help="A list of URLs. Repeat it for several."),
    ] = None,
    files: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="A file, folder or tar of saved pages, replies or WARCs."
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="theses, news, papyrus-2022 or kptimes-2019."),
    ] = None,
    contact: Contact = None,
    oai_set: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="Harvest only this OAI-PMH set.")
    ] = None,
    license: Annotated[
        str | None, typer.Option(metavar="ID", help="The dataset's licence, such as cc-by-4.0.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="The Hub repository to publish to.")
    ] = None,
    json: Json = False,
) -> None:
    """Start a corpus: write DIR/corpus.toml."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.init(
            folder,
            preset=preset,
            oai=oai,
            urls=urls or (),
            files=files,
            recipe=recipe,
            contact=contact,
            oai_set=oai_set,
            license=license,
            repo=repo,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
        return
    terminal.say(f"Wrote {result.path}, with the recipe {result.recipe}.")
    for note in result.notes:
        terminal.say(note)
    terminal.say(f"Next: kpcorpus run {shlex.quote(str(folder))}")
