"""`kpcorpus publish`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import Json
from kpcorpus.errors import UsageError

if TYPE_CHECKING:
    from kpcorpus.builders import PublishResult

_CONTENTS = {"text": "the dataset", "urls": "the URL lists, without text,", "model": "the model"}


def publish(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A corpus folder, or the folder of a trained run.")
    ],
    repo: Annotated[
        str | None,
        typer.Option(metavar="OWNER/NAME", help="The repository. [default: that of [publish]]"),
    ] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="A name to cite this version by.")
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Publish only to a private repository.")
    ] = False,
    urls_only: Annotated[
        bool, typer.Option("--urls-only", help="Publish the URL lists and no text, as for news.")
    ] = False,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Publish the text, even of news.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    json: Json = False,
) -> None:
    """Put a dataset or a trained model on the Hugging Face Hub, in one commit."""
    from kpcorpus import builders

    if urls_only and with_text:
        raise UsageError("Choose --urls-only or --with-text, not both.")
    with terminal.progress() as progress:
        result = builders.publish(
            folder,
            repo=repo,
            tag=tag,
            private=private,
            with_text=with_text if with_text or urls_only else None,
            dry_run=dry_run,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
    else:
        print_publish(result)


def print_publish(result: "PublishResult") -> None:
    files = {"added": result.added, "changed": result.changed, "deleted": result.deleted}
    counts = ", ".join(f"{len(paths)} {verb}" for verb, paths in files.items() if paths)
    content = _CONTENTS[result.content]
    if not counts:
        terminal.say(f"{result.url} is up to date.")
    elif result.dry_run:
        terminal.say(f"A dry run. This would publish {content} to {result.url}:")
        for verb, paths in files.items():
            for path in paths:
                terminal.say(f"  {verb:8}{path}")
    else:
        terminal.say(f"Published {content} to {result.url}")
        terminal.say(f"Commit {(result.commit or '')[:10]}, files: {counts}.")
    if result.tag:
        terminal.say(
            f"This version {'would have' if result.dry_run else 'has'} the tag {result.tag}."
        )
