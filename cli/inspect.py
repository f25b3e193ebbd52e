"""The command `inspect`, which shows a repository, one document, or a sheet of many."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import INCOMPLETE, Contact, Json, argument, flag, option
from kpcorpus.cli.stages import print_drops, print_opt_outs
from kpcorpus.errors import UsageError
from kpcorpus.wording import command_line, counted

if TYPE_CHECKING:
    from kpcorpus.builders.cleaning.documents import Change
    from kpcorpus.records import Record
    from kpcorpus.workflows import Inspection, Preview, PreviewSample, SampleResult, SitePreview

_SHOWN_WHOLE, _AROUND_EDIT = 240, 30  # characters


def inspect(
    target: Annotated[str, argument("URL|DIR", "A repository or news site, or a corpus folder.")],
    document: Annotated[
        str | None, argument("[DOCUMENT]", "A document's name, URL, DOI or OAI identifier.")
    ] = None,
    sample: Annotated[
        int | None, option("N", "Records to try from URL (200), or rows for --out (100).", min=1)
    ] = None,
    out: Annotated[
        Path | None, option("FILE", "Write random rows of DIR to this CSV or XLSX sheet, to check.")
    ] = None,
    seed: Annotated[int | None, option("N", "With --out: draw other rows. [default: 0]")] = None,
    dropped: Annotated[bool, flag("--dropped", "With --out: draw dropped records.")] = False,
    disagreements: Annotated[
        bool, flag("--disagreements", "With --out: the rows on which checkers differ, to settle.")
    ] = False,
    oai_set: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="With URL: try this OAI-PMH set.")
    ] = None,
    contact: Contact = None,
    ignore_robots: Annotated[
        bool, flag("--ignore-robots", "With URL: pass over robots.txt, if you have permission.")
    ] = False,
    json: Json = False,
) -> None:
    """Preview a repository or news site, explain a document, or draw a sample to check."""
    from kpcorpus import workflows

    for_url = {"--set": oai_set, "--contact": contact, "--ignore-robots": ignore_robots}
    for_sample = {"--seed": seed is not None, "--dropped": dropped}
    for_sheet = {"--out": out, **for_sample, "--disagreements": disagreements}
    if "://" in target:
        _refuse("a URL", {"DOCUMENT": document, **for_sheet})
        with terminal.progress() as progress:
            preview = workflows.inspect_url(
                target,
                oai_set=oai_set,
                sample=sample or 200,
                contact=contact,
                obey_robots=not ignore_robots,
                progress=progress,
            )
        terminal.print_result(preview, lambda found: _print_preview(found, for_url), json)
        if preview.sample.problem:
            terminal.warn(f"The sample is incomplete: {preview.sample.problem}")
            raise typer.Exit(INCOMPLETE)
    elif not Path(target).is_dir():
        raise UsageError(f"{target} is neither a folder nor an address that starts with https://.")
    elif document is not None:
        _refuse("DOCUMENT", {"--sample": sample, **for_sheet, **for_url})
        with terminal.progress() as progress:
            inspection = workflows.inspect_document(target, document, progress=progress)
        terminal.print_result(inspection, _print_inspection, json)
    elif out is None and disagreements:
        raise UsageError("--disagreements writes a sheet. Name it, as in: --out settled.xlsx")
    elif out is None:
        asked = command_line("inspect", target, "--sample", sample or 100, "--out", "sample.csv")
        raise UsageError(f"Name a document, or ask for a sheet: {asked}")
    elif disagreements:
        _refuse("--disagreements", {"--sample": sample, **for_sample, **for_url})
        with terminal.progress() as progress:
            sheet = workflows.inspect_disagreements(target, out=out, progress=progress)
        _print_sheet(sheet, target, dropped, json)
    else:
        _refuse("a folder", for_url)
        size = sample or 100
        sheet = workflows.inspect_sample(
            target, out=out, size=size, seed=seed or 0, dropped=dropped
        )
        _print_sheet(sheet, target, dropped, json)


def _refuse(beside: str, options: Mapping[str, object]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise UsageError(f"{given[0]} cannot be used with {beside}.")


def _print_sheet(sheet: "SampleResult", folder: str, dropped: bool, json: bool) -> None:
    if sheet.left_out:
        terminal.warn(f"The sample is too small to have any of: {', '.join(sheet.left_out)}.")
    if json:
        terminal.print_json(sheet)
        return
    terminal.say(
        f"Wrote {counted(sheet.rows, 'dropped record' if dropped else 'row')} to {sheet.path}"
    )
    if sheet.rows and not dropped:
        step = command_line("add", folder, "--corrections", sheet.path)
        terminal.say(f"Write yes or no under `correct`, and correct what is wrong. Then: {step}")


def _print_preview(preview: "Preview | SitePreview", options: Mapping[str, object]) -> None:
    """Print what an address offers, and the `init` that takes it with the same `options`."""
    from kpcorpus.workflows import SitePreview

    if isinstance(preview, SitePreview):
        lists = {"feed": preview.feeds, "sitemap": preview.sitemaps, "archive": preview.archives}
        terminal.say(f"A news site at {preview.url}")
        terminal.print_fields((label, url) for label, urls in lists.items() for url in urls)
        flags: list[object] = ["--site", preview.url]
    else:
        _print_repository(preview)
        flags = ["--oai", preview.endpoint]
    _print_sample(preview.sample)
    for name, value in options.items():
        flags += [name] if value is True else [name, value] if value else []
    if preview.sample.documents:
        terminal.say(f"\nNext: {command_line('init', 'DIR', *flags)}")


def _print_repository(preview: "Preview") -> None:
    is_reported = preview.deleted_records in ("transient", "persistent")
    others = ", ".join(name for name in preview.formats if name != preview.format)
    fields = {
        "endpoint": preview.endpoint,
        "format": preview.format + f" (it also offers {others})" * bool(others),
        "records": "not stated" if preview.records is None else f"{preview.records:,}",
        "deletions": "reported, so the next crawl removes a deleted record"
        if is_reported
        else "not reported, so a deleted record stays until the monthly check of all records",
    }
    if preview.landing_pages:
        fields["keywords"] = "on each record's own web page, which takes one more request"
    terminal.say(preview.name or "A repository with no name")
    terminal.print_fields(fields.items())
    if preview.sets:
        terminal.say()
        terminal.print_table(["set", "name"], preview.sets.items())
    if preview.has_more_sets:
        terminal.say("The list of sets is not complete.")


def _print_sample(sample: "PreviewSample") -> None:
    from kpcorpus.builders.sharing.glossary import license_meaning

    if not sample.records:
        terminal.say("\nThere are no records to sample.")
        return
    terminal.say(
        f"\nOf the first {counted(sample.records, 'record')}, "
        f"{sample.documents:,} ({sample.share:.0%}) would become rows."
    )
    print_drops(sample.dropped)
    terminal.print_counts(["language", "rows"], sample.languages)
    terminal.print_counts(["licence", "documents"], sample.licenses, license_meaning)
    print_opt_outs(sample.opt_outs)
    if not sample.documents:  # the subjects may show why
        terminal.print_counts(["subject, as written", "records"], sample.subjects)
        return
    terminal.say("\nKeyphrases, after cleaning")
    commonest = " | ".join(f"{phrase} ({rows:,})" for phrase, rows in sample.keyphrases.items())
    examples = (f"“{row.title}”: {' | '.join(row.keyphrases)}" for row in sample.examples)
    terminal.print_fields([("commonest", commonest), *(("a row", one) for one in examples)])
    if sample.removed:
        terminal.say("\nSubjects that would not become keyphrases")
        terminal.print_fields((rule, " | ".join(own)) for rule, own in sample.removed.items())
        _print_meanings(list(sample.removed))


def _print_inspection(found: "Inspection") -> None:
    terminal.say(found.document, found.url or found.locator)
    if found.dropped:
        terminal.say(f"Dropped as {found.dropped.reason}: {found.dropped.detail}")
    else:
        terminal.say(f"Kept, in the split {found.split}")
    if found.record:
        _print_record(found.record)
        if found.habits:
            terminal.say("\nWhat it shares with other records of its source")
        terminal.print_fields(
            (one.habit, f"“{one.value}”, in {counted(one.records, 'record')}")
            for one in found.habits
        )
        terminal.say("\nWhat cleaning changed" if found.changes else "\nCleaning changed nothing.")
    terminal.print_fields((one.rule, f"{one.field} {_edit(one)}") for one in found.changes)
    _print_meanings([change.rule for change in found.changes])
    if found.overruled_by:
        terminal.say("\nTo keep what a rule removed, set under its [[source]] in corpus.toml")
    terminal.print_fields(found.overruled_by.items())
    for row in found.rows:
        terminal.say(f"\nRow {row.language}" + f", removed as {row.removed}" * bool(row.removed))
        keyphrases = " | ".join(row.keyphrases) or "none"
        fields = {"title": row.title, "abstract": row.abstract, "keyphrases": keyphrases}
        terminal.print_fields(fields.items())


def _print_meanings(rules: list[str]) -> None:
    from kpcorpus.builders.sharing.glossary import code_meaning

    if meanings := {rule: meaning for rule in rules if (meaning := code_meaning(rule))}:
        terminal.say("\nWhat these rules remove")
        terminal.print_fields(meanings.items())


def _print_record(record: "Record") -> None:
    fields = []
    for name in ("title", "description", "subject"):
        for text in getattr(record, f"{name}s"):
            marks = ", ".join(filter(None, (text.role, text.language)))
            fields.append((f"{name} ({marks})" if marks else name, text.value))
    stated = ("date", "type", "license", "doi", "publisher")
    fields += ((name, value) for name in stated if (value := getattr(record, name)))
    terminal.say("\nThe record, as its source gives it")
    terminal.print_fields(fields)


def _edit(change: "Change") -> str:
    """Show a change as “before” → “after”, and of a long text only the part that differs."""
    before, after = change.before, change.after
    if len(after) == 1 and len(before) > _SHOWN_WHOLE:
        start = _shared_start(before, after[0])
        end = _shared_start(before[start:][::-1], after[0][start:][::-1])
        start, end = max(start - _AROUND_EDIT, 0), max(end - _AROUND_EDIT, 0)
        opening, closing = "…" * bool(start), "…" * bool(end)
        old, new = (opening + text[start : len(text) - end] + closing for text in (before, *after))
        before, after = old, (new,)
    return f"{_quoted(before)} → {', '.join(map(_quoted, after)) or 'removed'}"


def _shared_start(first: str, second: str) -> int:
    return [*map(str.__eq__, first, second), False].index(False)


def _quoted(text: str) -> str:
    half = _SHOWN_WHOLE // 2
    return f"“{text}”" if len(text) <= _SHOWN_WHOLE else f"“{text[:half]} … {text[-half:]}”"
