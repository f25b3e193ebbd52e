"""The command that proposes keyphrases for the records that have none: `suggest`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from kpcorpus.cli import terminal
from kpcorpus.cli.options import Json, argument, option
from kpcorpus.wording import counted

if TYPE_CHECKING:
    from kpcorpus.workflows import SuggestResult


def suggest(
    data: Annotated[Path, argument("DATA", "A corpus, or a table, an export or a folder of them.")],
    out: Annotated[Path, option("FILE", "A sheet as .xlsx or .csv, or JSON lines as .jsonl.")],
    model: Annotated[
        str | None, option("RUN", "A ranker's run. [default: one trained on DATA's own rows]")
    ] = None,
    min_confidence: Annotated[
        float | None, option("P", "Leave out what is less likely. [default: 0.2]")
    ] = None,
    vocabulary: Annotated[
        Path | None, option("FILE", "Suggest only the terms of this list or SKOS file.")
    ] = None,
    top: Annotated[int | None, option("N", "The most for a text. [default: 10]", min=1)] = None,
    accepted: Annotated[
        Path | None, option("SHEET", "Write what this sheet accepts, for the repository.")
    ] = None,
    format: Annotated[
        str | None, option("NAME", "With --accepted: dspace, for its batch edit, or table.")
    ] = None,
    items: Annotated[
        list[Path] | None, option("FILE", "With --accepted: DSpace's metadata export, for UUIDs.")
    ] = None,
    json: Json = False,
) -> None:
    """Suggest keyphrases for the records that have none, and send the accepted ones to DSpace."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.suggest(
            data,
            out=out,
            model=model,
            min_confidence=min_confidence,
            vocabulary=vocabulary,
            top=top,
            accepted=accepted,
            format=format,
            items=items or (),
            progress=progress,
        )
    summary = partial(_print_accepted, format) if accepted else partial(_print_suggestions, data)
    terminal.print_result(result, summary, json)


def _print_suggestions(data: Path, result: "SuggestResult") -> None:
    [out] = result.files
    if not result.records:
        terminal.say(f"No record with a text lacks keyphrases, so {out} is empty.")
        return
    if not (test := result.quality):
        terminal.say("There are no test rows, so the model and its confidences are unchecked here.")
    elif not test.suggestions:
        terminal.say(f"On {counted(test.rows, 'test row')}, no keyphrase reached --min-confidence.")
    else:
        terminal.say(
            f"On {counted(test.rows, 'test row')}, the authors gave {test.precision:.0%} of the "
            f"{counted(test.suggestions, 'suggestion')} (precision), and the mean confidence was "
            f"{test.mean_confidence:.0%}.\nThose were {test.recall:.0%} of their keyphrases "
            f"(recall). A confidence was off by {100 * test.calibration_error:.1f} points on "
            "average (calibration error)."
        )
    records = counted(result.records, "record that has", "records that have")
    terminal.say(
        f"Wrote {counted(result.keyphrases, 'suggestion')} to {out}, for "
        f"{result.records_with_keyphrases:,} of the {records} a text and no keyphrases."
    )
    if out.suffix.lower() != ".jsonl":
        terminal.say(
            "Next: write yes in its column `accept`, and run: "
            f"kpcorpus suggest {data} --accepted {out} --format table --out accepted.xlsx\n"
            "For DSpace's batch edit, use: --format dspace --items EXPORT --out dspace.csv"
        )


def _print_accepted(format: str | None, result: "SuggestResult") -> None:
    if not result.files:
        terminal.say("The items have every accepted keyphrase already, so nothing is written.")
        return
    files = ", ".join(map(str, result.files))
    added, items = counted(result.keyphrases, "keyphrase"), counted(result.records, "item")
    terminal.say(f"Wrote {added} for {items} to {files}.")
    if format != "table":
        terminal.say(
            "Next: in DSpace, choose Import > Metadata. Keep the columns' language tags, "
            "which make sure that no subject is replaced."
        )
