"""`inspect`: a repository, one document, or a sheet of many."""

from __future__ import annotations

import shlex
import shutil
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import INCOMPLETE, Contact, Json, argument, flag, option
from kpcorpus.errors import UsageError

if TYPE_CHECKING:
    from kpcorpus.builders.cleaning.documents import Change
    from kpcorpus.records import Record, Subject, Text
    from kpcorpus.workflows import InspectedRow, Inspection, Preview, PreviewSample, SitePreview


_LABEL_WIDTH = 26
_SHOWN_WHOLE, _AROUND_EDIT = 240, 30  # characters

Target = Annotated[str, argument("URL|DIR", "A repository or news site, or a corpus folder.")]
Document = Annotated[
    str | None, argument("[DOCUMENT]", "A document's name, key or URL, or a row's id.")
]
Sample = Annotated[
    int | None, option("N", "Records to try from URL, or lines of DIR's sheet.", min=1)
]
Out = Annotated[Path | None, option("FILE", "DIR: write random rows to this CSV or XLSX sheet.")]
Seed = Annotated[int | None, option("N", "DIR: draw another sample.")]
Dropped = Annotated[bool, flag("--dropped", "DIR: sample the dropped records.")]
Disagreements = Annotated[
    bool, flag("--disagreements", "DIR: write the rows on which checkers differ, to settle.")
]
OaiSet = Annotated[str | None, typer.Option("--set", metavar="SPEC", help="URL: one OAI-PMH set.")]
IgnoreRobots = Annotated[
    bool, flag("--ignore-robots", "URL: for a site's owners and those with permission.")
]


def inspect(
    target: Target,
    document: Document = None,
    sample: Sample = None,
    out: Out = None,
    seed: Seed = None,
    dropped: Dropped = False,
    disagreements: Disagreements = False,
    oai_set: OaiSet = None,
    contact: Contact = None,
    ignore_robots: IgnoreRobots = False,
    json: Json = False,
) -> None:
    """Show what a repository or news site would give, or why a document became what it is."""
    for_url = {"--set": oai_set, "--contact": contact, "--ignore-robots": ignore_robots}
    for_sample = {"--seed": seed is not None, "--dropped": dropped}
    for_sheet = {"--out": out, **for_sample, "--disagreements": disagreements}
    if "://" in target:
        _refuse("a URL", {"DOCUMENT": document, **for_sheet})
        inspect_url(
            target,
            oai_set=oai_set,
            sample=sample,
            contact=contact,
            obey_robots=not ignore_robots,
            json=json,
        )
    elif not Path(target).is_dir():
        raise UsageError(f"{target} is neither a folder nor an address that starts with https://.")
    elif document is not None:
        _refuse("DOCUMENT", {"--sample": sample, **for_sheet, **for_url})
        _inspect_document(target, document, json)
    elif disagreements:
        _refuse("--disagreements", {"--sample": sample, **for_sample, **for_url})
        _write_disagreements(target, out, json)
    elif out is not None:
        _refuse("a folder", for_url)
        _write_sheet(target, out, sample, seed or 0, dropped, json)
    else:
        raise UsageError(
            f"Name a document, or ask for a sheet: kpcorpus inspect {target} "
            f"--sample {sample or 100} --out sample.csv"
        )


def _refuse(beside: str, options: Mapping[str, object]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise UsageError(f"{given[0]} cannot be used with {beside}.")


def _inspect_document(folder: str, document: str, json: bool) -> None:
    from kpcorpus import workflows

    with terminal.progress() as progress:
        inspection = workflows.inspect_document(folder, document, progress=progress)
    terminal.print_result(inspection, print_inspection, json)


def _write_sheet(
    folder: str, out: Path, size: int | None, seed: int, dropped: bool, json: bool
) -> None:
    from kpcorpus import workflows

    result = workflows.inspect_sample(folder, out=out, size=size or 100, seed=seed, dropped=dropped)
    if result.left_out:
        terminal.warn(f"The sample is too small to have any of: {', '.join(result.left_out)}.")
    if json:
        terminal.print_json(result)
    elif dropped:
        terminal.say(f"Wrote {result.rows:,} drops to {result.path}")
    else:
        _print_sheet(folder, result.path, result.rows)


def _write_disagreements(folder: str, out: Path | None, json: bool) -> None:
    from kpcorpus import workflows

    if out is None:
        raise UsageError("--disagreements writes a sheet. Name it, as in: --out settled.xlsx")
    with terminal.progress() as progress:
        result = workflows.inspect_disagreements(folder, out=out, progress=progress)
    if json:
        terminal.print_json(result)
    else:
        _print_sheet(folder, result.path, result.rows)


def _print_sheet(folder: str, sheet: Path, rows: int) -> None:
    terminal.say(f"Wrote {rows:,} rows to {sheet}")
    if rows:
        command = shlex.join(["kpcorpus", "add", folder, "--corrections", str(sheet)])
        terminal.say(f"Write yes or no under `correct`, and correct what is wrong. Then: {command}")


def print_inspection(inspection: Inspection) -> None:
    terminal.say(inspection.document)
    terminal.say(inspection.url or inspection.locator)
    if inspection.dropped:
        terminal.say(f"Dropped as {inspection.dropped.reason}: {inspection.dropped.detail}")
    else:
        terminal.say(f"Kept, in the split {inspection.split}")
    if inspection.record:
        _print_record(inspection.record)
        if inspection.habits:
            terminal.say("\nHabits of its source")
        for found in inspection.habits:
            _print_field(found.habit, f"“{found.value}”, in {found.records:,} records")
        terminal.say("\nChanges" if inspection.changes else "\nNo changes")
    for change in inspection.changes:
        _print_field(change.rule, f"{change.field} {_edit(change)}")
    if inspection.overruled_by:
        terminal.say("\nTo keep what a rule removed, set under its [[source]] in corpus.toml")
    for rule, setting in inspection.overruled_by.items():
        _print_field(rule, setting)
    for row in inspection.rows:
        _print_row(row)


def _print_record(record: Record) -> None:
    terminal.say("\nRaw fields")
    fields: dict[str, tuple[Text | Subject, ...]] = {
        "title": record.titles,
        "description": record.descriptions,
        "subject": record.subjects,
    }
    for name, values in fields.items():
        for value in values:
            marks = ", ".join(filter(None, (value.role, value.language)))
            _print_field(f"{name} ({marks})" if marks else name, value.value)
    for name in ("date", "type", "license", "doi", "publisher"):
        if stated := getattr(record, name):
            _print_field(name, stated)


def _print_row(row: InspectedRow) -> None:
    terminal.say(f"\nRow {row.language}" + (f", removed as {row.removed}" if row.removed else ""))
    _print_field("title", row.title)
    _print_field("abstract", row.abstract)
    _print_field("keyphrases", " | ".join(row.keyphrases) or "none")


def _edit(change: Change) -> str:
    before, after = change.before, change.after
    if len(after) == 1 and len(before) > _SHOWN_WHOLE:
        before, after = _differing_parts(before, after[0])
    result = ", ".join(f"“{_shortened(text)}”" for text in after) or "removed"
    return f"“{_shortened(before)}” → {result}"


def _differing_parts(before: str, after: str) -> tuple[str, tuple[str]]:
    """Both texts without the start and the end that they share."""
    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])
    start, end = max(start - _AROUND_EDIT, 0), max(end - _AROUND_EDIT, 0)
    opening, closing = "…" * bool(start), "…" * bool(end)
    old, new = (f"{opening}{text[start : len(text) - end]}{closing}" for text in (before, after))
    return old, (new,)


def _shared_start(first: str, second: str) -> int:
    return [*map(str.__eq__, first, second), False].index(False)


def _shortened(text: str) -> str:
    half = _SHOWN_WHOLE // 2
    return text if len(text) <= _SHOWN_WHOLE else f"{text[:half]} … {text[-half:]}"


def _print_field(label: str, text: str) -> None:
    terminal.say(
        textwrap.fill(
            text.strip() or "(empty)",
            max(shutil.get_terminal_size((120, 0)).columns, 60),
            initial_indent=f"  {label:<{_LABEL_WIDTH}} ",
            subsequent_indent=" " * (_LABEL_WIDTH + 3),
            break_on_hyphens=False,
        )
    )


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
    from kpcorpus.workflows.inspect_url import SAMPLE_SIZE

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
    elif isinstance(preview, workflows.SitePreview):
        _print_site(preview)
        _print_sample(preview.sample, "news")
        _print_next_step(preview.sample, ["--site", preview.url], contact, obey_robots)
    else:
        _print_repository(preview)
        _print_sample(preview.sample, preview.format)
        source = ["--oai", preview.endpoint, *(["--set", oai_set] if oai_set else [])]
        _print_next_step(preview.sample, source, contact, obey_robots)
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
    if preview.landing_pages:
        terminal.say("Keywords:  on its landing pages, which the sample has fetched")
    if preview.sets:
        terminal.say()
        terminal.print_table(["set", "name"], preview.sets.items())
    if preview.has_more_sets:
        terminal.say("The list of sets is not complete.")


def _print_site(preview: SitePreview) -> None:
    terminal.say(f"A news site at {preview.url}")
    lists = {"Feed:": preview.feeds, "Sitemap:": preview.sitemaps, "Archive:": preview.archives}
    for label, urls in lists.items():
        for url in urls:
            terminal.say(f"{label:<10} {url}")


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
        (["opt-out", "documents"], sample.opt_outs),
    ):
        if counts:
            terminal.say()
            terminal.print_table(header, counts.items())
    if sample.site_labels:
        terminal.say(f"\nSite labels that would be removed: {'; '.join(sample.site_labels)}")


def _print_next_step(
    sample: PreviewSample, source: list[str], contact: str | None, obey_robots: bool
) -> None:
    if sample.documents:
        options = [*source, *(["--contact", contact] if contact else [])]
        options += [] if obey_robots else ["--ignore-robots"]
        terminal.say(f"\nNext: kpcorpus init DIR {shlex.join(options)}")
