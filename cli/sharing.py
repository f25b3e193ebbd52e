"""The commands that share a dataset: `publish`, `rebuild`, `diff`, `report` and `export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import (
    DATA_HELP,
    INCOMPLETE,
    AllowLocal,
    AllowShrink,
    Config,
    Contact,
    Data,
    Json,
    Language,
    OneSplit,
    Workers,
    argument,
    flag,
    option,
)
from kpcorpus.errors import UsageError
from kpcorpus.wording import counted

if TYPE_CHECKING:
    from kpcorpus.builders import Changes, PublishResult
    from kpcorpus.workflows import RebuildResult


_CONTENTS = {"text": "the dataset", "urls": "the URL lists, without text,", "model": "the model"}
_SIGNS = {"added": "+", "changed": "~", "removed": "-"}


def publish(
    folder: Annotated[Path, argument("DIR", "A corpus folder, or the folder of a trained run.")],
    repo: Annotated[
        str | None, option("OWNER/NAME", "The repository. [default: that of [publish]]")
    ] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="A name to cite this version by.")
    ] = None,
    private: Annotated[
        bool, flag("--private", "Publish only to a private repository, from now on.")
    ] = False,
    urls_only: Annotated[
        bool, flag("--urls-only", "Publish the URL lists and no text, from now on.")
    ] = False,
    with_text: Annotated[
        bool, flag("--with-text", "Your word that all text of today's sources may be published.")
    ] = False,
    open_text: Annotated[
        bool, flag("--open-text", "Go back to the default: the text that its records allow.")
    ] = False,
    allow_shrink: AllowShrink = False,
    dry_run: Annotated[
        bool, flag("--dry-run", "Show what would change, and change nothing.")
    ] = False,
    json: Json = False,
) -> None:
    """Put a dataset or a trained model on the Hugging Face Hub, in one commit."""
    from kpcorpus import builders

    if urls_only + with_text + open_text > 1:
        raise UsageError("Choose one of --urls-only, --with-text and --open-text.")
    with terminal.progress() as progress:
        result = builders.publish(
            folder,
            repo=repo,
            tag=tag,
            private=private,
            with_text="open" if open_text else with_text if with_text or urls_only else None,
            allow_shrink=allow_shrink,
            dry_run=dry_run,
            progress=progress,
        )
    terminal.print_result(result, print_publish, json)


def print_publish(result: "PublishResult") -> None:
    files = {"added": result.added, "changed": result.changed, "deleted": result.deleted}
    counts = ", ".join(f"{len(paths)} {verb}" for verb, paths in files.items() if paths)
    content = _CONTENTS[result.content]
    target = f"{result.url}{', which is private' * result.private}"
    if not counts:
        terminal.say(f"{result.url} is up to date.")
    elif result.dry_run:
        terminal.say(f"A dry run. This would publish {content} to {target}:")
        for verb, paths in files.items():
            for path in paths:
                terminal.say(f"  {verb:8}{path}")
        terminal.say(f"The commit would be: {result.summary}")
    else:
        terminal.say(f"Published {content} to {target}")
        terminal.say(f"Commit {(result.commit or '')[:10]}: {result.summary}. Files: {counts}.")
    _print_withheld(result)
    if result.tag:
        terminal.say(
            f"This version {'would have' if result.dry_run else 'has'} the tag {result.tag}."
        )


def _print_withheld(result: "PublishResult") -> None:
    from kpcorpus.builders.sharing.glossary import describe_withheld
    from kpcorpus.dataset.policy import Cause

    if Cause.URLS_ONLY in result.withheld:
        terminal.say(
            "All text is withheld, as was asked. It stays so until you give --open-text or "
            "--with-text."
        )
    elif withheld := sum(result.withheld.values()):
        listed = counted(result.documents, "document")
        terminal.say(f"The text of {withheld:,} of {listed} is withheld:")
        for cause, documents in result.withheld.items():
            terminal.say(f"  {describe_withheld({cause: documents})} ({cause})")
        terminal.say(
            "They are in the URL lists, from which `kpcorpus rebuild` completes the set. If you "
            "may publish a source's text, set `with_text = true` on it."
        )


def rebuild(
    release: Annotated[str, argument("RELEASE", "A urls/ folder, a dataset folder or a Hub id.")],
    folder: Annotated[Path, argument("DIR", "The folder to rebuild in.")],
    archive: Annotated[
        str | None, option("URL", "The web archive to ask, if not the release's.")
    ] = None,
    files: Annotated[
        Path | None, option("PATH", "Your own copy of the exports or pages it was made from.")
    ] = None,
    delay: Annotated[
        float | None, option("SECONDS", "Between requests to a host. [default: 1]", min=0)
    ] = None,
    contact: Contact = None,
    allow_local: AllowLocal = False,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Fetch, build and verify a dataset that was released as URLs."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.rebuild(
            release,
            folder,
            archive=archive,
            files=files,
            delay=delay,
            contact=contact,
            allow_local=allow_local,
            workers=workers,
            progress=progress,
        )
    for note in result.notes:
        terminal.warn(note)
    terminal.print_result(result, _print_rebuild, json)
    if result.changed or result.missing:
        raise typer.Exit(INCOMPLETE)


def _print_rebuild(result: "RebuildResult") -> None:
    terminal.say(
        f"{result.verified:,} verified, {result.changed:,} changed, {result.missing:,} missing."
    )
    for example in result.examples:
        terminal.say(f"  {example.status}  {example.document}: {example.detail}")
    if result.examples:
        terminal.say(f"They are all listed in {result.report}.")
    if result.missing:
        terminal.say("The same command again asks only for the missing ones.")
    terminal.say(f"The dataset is in {result.dataset}." if result.dataset else "Nothing was built.")


def diff(
    old: Annotated[Path, argument("OLD", "A dataset or corpus folder.")],
    new: Annotated[Path, argument("NEW", "A later one.")],
    json: Json = False,
) -> None:
    """List the documents added (+), changed (~) and removed (-) between two datasets."""
    from kpcorpus import builders

    changes = builders.diff(old, new)
    if json:
        terminal.print_json(changes)
        return
    for kind, documents in changes.documents.items():
        for document in documents:
            terminal.say(f"{_SIGNS[kind]} {document}")
    terminal.say(describe_changes(changes))


def describe_changes(changes: "Changes") -> str:
    counts = (
        f"{counted(changes.added, 'document')} added, {changes.changed:,} changed, "
        f"{changes.removed:,} removed, {changes.unchanged:,} unchanged."
    )
    if changes.versions:
        counts += " Built with kpcorpus {1} in place of {0}.".format(*changes.versions)
    return counts


def report(
    data: Annotated[list[str], argument("DATA...", f"{DATA_HELP} LaTeX can compare several.")],
    out: Annotated[
        Path | None, option("PATH", "The page, or LaTeX's folder. [default: DIR/report.html]")
    ] = None,
    format: Annotated[
        str, typer.Option("--format", metavar="NAME", help="html, or latex for a paper.")
    ] = "html",
    predictions: Annotated[
        list[str] | None, option("NAME=FILE", "A system's predictions, to show its errors.")
    ] = None,
    config: Config = None,
    split: OneSplit = None,
    language: Language = None,
    json: Json = False,
) -> None:
    """Describe a dataset in one web page, or in a paper's tables and figures."""
    from kpcorpus import builders, workflows

    with terminal.progress() as progress:
        result = workflows.report(
            data,
            out=out,
            format=format,
            predictions=_files_by_name(predictions or []),
            config=config,
            split=split,
            language=language,
            progress=progress,
        )
    rows = counted(result.rows, "row")
    if json:
        terminal.print_json(result)
    elif isinstance(result, builders.LatexResult):
        names = ", ".join(file.name for file in result.files)
        terminal.say(f"Wrote to {result.path}, on {rows}: {names}.")
        terminal.say("To see them all, run there: pdflatex report.tex")
    else:
        terminal.say(f"Wrote {result.path}, on {rows}. Open it in a browser.")


def _files_by_name(predictions: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for given in predictions:
        name, _, file = given.partition("=")
        if not (name and file):
            raise UsageError(f"--predictions takes NAME=FILE, as in mine={file or name}")
        if files.setdefault(name, file) != file:
            raise UsageError(f"--predictions names two files {name}. Give each its own name.")
    return files


def export(
    data: Data,
    format: Annotated[
        str,
        typer.Option(
            "--format", metavar="NAME", help="jsonl, kptimes, papyrus-tsv, kpeval or bio."
        ),
    ],
    out: Annotated[
        Path, option("PATH", "A folder for a file per split or, with an extension, one file.")
    ],
    config: Config = None,
    split: OneSplit = None,
    language: Language = None,
    json: Json = False,
) -> None:
    """Write a dataset in the format of another tool."""
    from kpcorpus import builders

    with terminal.progress() as progress:
        result = builders.export(
            data,
            format=format,
            out=out,
            config=config,
            split=split,
            language=language,
            progress=progress,
        )
    for file in result.files:
        if len(file.splits) > 1:
            terminal.warn(f"{file.path} mixes {', '.join(file.splits)}. For one, give --split.")
        if file.altered_keyphrases:
            terminal.warn(
                f"{file.path}: {counted(file.altered_keyphrases, 'keyphrase')} held this format's "
                "separator, which is written as a plain comma."
            )
    if json:
        terminal.print_json(result)
        return
    for file in result.files:
        of_config = f" of {result.config}" if result.config else ""
        terminal.say(f"Wrote {counted(file.rows, 'row')}{of_config} to {file.path}")
