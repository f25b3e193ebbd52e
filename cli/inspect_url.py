"""`kpcorpus inspect URL`"""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import INCOMPLETE

if TYPE_CHECKING:
    from kpcorpus.workflows import Preview, PreviewSample


def inspect_url(
    url: str,
    *,
    oai_set: str | None,
    sample: int | None,
    contact: str | None,
    obey_robots: bool,
    json: bool,
) -> None:
    from kpcorpus import workflows
    from kpcorpus.workflows.preview import SAMPLE_SIZE

    with terminal.progress() as progress:
        preview = workflows.inspect_url(
            url,
            oai_set=oai_set,
            sample=sample or SAMPLE_SIZE,
            contact=contact,
            obey_robots=obey_robots,
            progress=progress,
        )
    if json:
        terminal.print_json(preview)
    else:
        _print_repository(preview)
        _print_sample(preview.sample, preview.format)
        _print_next_step(preview, oai_set, contact)
    if preview.sample.problem:
        terminal.warn(f"The sample is incomplete: {preview.sample.problem}")
        raise typer.Exit(INCOMPLETE)


def _print_repository(preview: Preview) -> None:
    terminal.say(preview.name or "A repository with no name")
    terminal.say(f"Endpoint:  {preview.endpoint}")
    terminal.say(f"Formats:   {', '.join(preview.formats) or 'not stated'}")
    records = "not stated" if preview.records is None else f"{preview.records:,}"
    terminal.say(f"Records:   {records}")
    reported = preview.deleted_records in ("transient", "persistent")
    terminal.say(f"Deletions: {'reported' if reported else 'not reported, so found at sweeps'}")
    if preview.sets:
        terminal.say()
        terminal.print_table(["set", "name"], preview.sets.items())
    if preview.has_more_sets:
        terminal.say("The list of sets is not complete.")


def _print_sample(sample: PreviewSample, metadata_format: str) -> None:
    terminal.say()
    if not sample.records:
        terminal.say("There are no records to sample.")
        return
    terminal.say(
        f"Of the first {sample.records:,} records, as {metadata_format}, "
        f"{sample.documents:,} ({sample.share:.0%}) would become rows."
    )
    for header, counts in (
        (["dropped as", "records"], sample.dropped),
        (["language", "rows"], sample.languages),
        (["subject", "records"], sample.subjects),
    ):
        if counts:
            terminal.say()
            terminal.print_table(header, counts.items())
    if sample.site_labels:
        terminal.say(f"\nSite labels that would be removed: {'; '.join(sample.site_labels)}")


def _print_next_step(preview: Preview, oai_set: str | None, contact: str | None) -> None:
    if preview.sample.documents:
        options = ["--oai", preview.endpoint, *(["--set", oai_set] if oai_set else [])]
        options += ["--contact", contact] if contact else []
        terminal.say(f"\nNext: kpcorpus init DIR {shlex.join(options)}")
