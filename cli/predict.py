"""`kpcorpus predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.data_options import DATA_HELP, Config, Language, Limit, Split
from kpcorpus.cli.options import Json
from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_LINE_CHARACTERS

MODEL_HELP = (
    "firstphrases, tfidf, singlerank, multipartiterank, yake, keybert, "
    "or the folder or Hub id of a run."
)


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)],
    data: Annotated[
        str, typer.Argument(metavar="DATA", help=f"{DATA_HELP} `-` is a text on standard input.")
    ] = "-",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write JSON lines here, not to the screen.")
    ] = None,
    config: Config = None,
    split: Split = "test",
    limit: Limit = None,
    language: Language = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Keyphrases for a row. [default: the model's own]"),
    ] = None,
    title: Annotated[
        bool | None,
        typer.Option(help="Whether a baseline reads the title. [default: as in its paper]"),
    ] = None,
    embedder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="KeyBERT's sentence-transformers model.")
    ] = None,
    beams: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Beams of a neural run's search.")
    ] = None,
    merge_beams: Annotated[
        bool, typer.Option("--merge-beams", help="Rank the keyphrases of all beams, not the best.")
    ] = False,
    json: Json = False,
) -> None:
    """Predict keyphrases with a baseline or a trained model."""
    from kpcorpus import train
    from kpcorpus.train.evaluation.predictions import prediction_line

    text = _standard_input() if data == "-" else None
    with terminal.progress() as progress:
        result = train.predict(
            model,
            None if data == "-" else data,
            text=text,
            out=out,
            config=config,
            split=split,
            limit=limit,
            language=language,
            top=top,
            title=title,
            embedder=embedder,
            beams=beams,
            merge_beams=merge_beams,
            progress=progress,
        )
    rankings = result.keyphrases
    if json and out:
        terminal.print_json({"out": out, "rows": len(rankings)})
    elif json:
        terminal.print_json({"keyphrases": rankings["text"]} if text else result)
    elif out:
        terminal.say(f"Wrote predictions for {len(rankings):,} rows to {out}.")
    elif text:
        terminal.say("\n".join(rankings["text"]))
    else:
        for identifier, keyphrases in rankings.items():
            typer.echo(prediction_line(identifier, keyphrases), nl=False)


def _standard_input() -> str:
    from w3lib.encoding import read_bom

    if sys.stdin.isatty():
        raise UsageError("Give DATA, or pipe a text in: kpcorpus predict MODEL < abstract.txt")
    content = sys.stdin.buffer.read(MAX_LINE_CHARACTERS)
    try:
        return content.decode(read_bom(content)[0] or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise UsageError("The text on standard input is not UTF-8. Save it as UTF-8.") from None
