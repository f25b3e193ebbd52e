"""The commands that make and use a model: `train` and `predict`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import (
    DATA_HELP,
    Config,
    Json,
    Language,
    Limit,
    Split,
    argument,
    option,
    with_flags,
)
from kpcorpus.config.model_options import (
    ModelOptions,
    TrainingOptions,
)
from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_LINE_CHARACTERS
from kpcorpus.wording import counted

if TYPE_CHECKING:
    from kpcorpus.train import MeanScores, Scores
    from kpcorpus.train.scoring.protocols import Metric

MODEL_HELP = "A name such as yake, llm:NAME, or the folder or Hub id of a run or seq2seq model."
_PRESETS = (
    "bart-base, mbart-50, lora, tagger, copyrnn, or the Papyrus paper's bart-f, mbarthez, mbart-f, "
    "bart-e, bart-m, bart-a, bart-k, bart-ke or t5. [default: bart-base, or the model's kind]"
)


@with_flags
def train(
    data: Annotated[list[str], argument("DATA", DATA_HELP)],
    out: Annotated[Path, option("DIR", "The run's folder. The same command resumes in it.")],
    preset: Annotated[str | None, option("NAME", _PRESETS)] = None,
    model: Annotated[
        str | None, option("NAME", "A checkpoint's Hub id or folder, ranker, tagger or a plugin.")
    ] = None,
    config: Config = None,
    split: Annotated[str, option("NAME", "The split to train on.")] = "train",
    language: Language = None,
    limit: Annotated[int | None, option("N", "Sample N rows of each split.", min=1)] = None,
    eval_limit: Annotated[
        int | None, option("N", "Another limit for validation and test; 0 skips them.", min=0)
    ] = None,
    protocol: Annotated[str | None, option("NAME", "standard, papyrus or kptimes.")] = None,
    seed: Annotated[
        list[str] | None, option("N", "Several, as in 42,43,44, give a mean. [default: 42]")
    ] = None,
    json: Json = False,
    **options: Unpack[TrainingOptions],
) -> None:
    """Train a keyphrase model, and score it on the test split. Options override the preset."""
    import kpcorpus.train

    try:
        seeds = [int(each) for text in seed or ["42"] for each in text.split(",")]
    except ValueError:
        raise UsageError("--seed takes whole numbers, as in 42 or 42,43,44.") from None
    with terminal.progress() as progress:
        result = kpcorpus.train.train(
            data,
            out=out,
            preset=preset,
            model=model,
            config=config,
            split=split,
            language=language,
            limit=limit,
            eval_limit=eval_limit,
            protocol=protocol,
            seed=seeds,
            progress=progress,
            **options,
        )
    if os.environ.get("RANK", "0") != "0":  # under `accelerate launch`, one process reports
        return
    if json:
        terminal.print_json(result)
        return
    for test in result.tests:
        _print_test(test)
    terminal.say(f"Saved in {', '.join(map(str, result.folders))}.")
    terminal.say(f"Next: kpcorpus predict {result.folders[0]} DATA --out predictions.jsonl")


def _print_test(test: "MeanScores") -> None:
    from kpcorpus.train.scoring.protocols import explanation, protocol_named

    headline, rows = protocol_named(test.protocol).headline, []
    for metric in headline:
        deviation = f" ± {percent(metric.of(test.deviations))}" if test.deviations else ""
        rows.append((metric.label, percent(metric.of(test.scores)) + deviation))
    terminal.print_table([f"{test.data}, {test.split}", "Score (%)"], rows)
    terminal.say("\n".join(explanation(headline)))
    if seen := test.seen_in_training:
        rows_were = counted(seen, "of these rows was", "of these rows were")
        say_inflated(f"{rows_were} seen in training", test.unseen_scores, headline)
    terminal.say(f"Signature: {test.signature}\n")


def say_inflated(cause: str, others: "Scores[float] | None", shown: "Iterable[Metric]") -> None:
    """Warn that some rows give their answer away, and give the scores on the other rows."""
    figures = (f"{metric.label} {percent(metric.of(others))}" for metric in shown if others)
    terminal.say(f"Inflated: {cause}. On the others: {', '.join(figures) or 'there are none'}.")


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


@with_flags
def predict(
    model: Annotated[str, argument("MODEL", MODEL_HELP)],
    data: Annotated[str, argument("DATA", f"{DATA_HELP} `-` is a text on standard input.")] = "-",
    out: Annotated[Path | None, option("FILE", "JSON lines, or a .csv, .xlsx or the like.")] = None,
    config: Config = None,
    split: Split = "test",
    limit: Limit = None,
    language: Language = None,
    json: Json = False,
    **options: Unpack[ModelOptions],
) -> None:
    """Predict keyphrases with a baseline, a language model or a trained model."""
    from kpcorpus import train
    from kpcorpus.dataset.data_files import json_line
    from kpcorpus.train.scoring.predictions import prediction_rows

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
            progress=progress,
            **options,
        )
    rankings = result.keyphrases
    if json:
        fields = dict(vars(result))
        for name in ("keyphrases", "confidences"):
            if out:
                del fields[name]
            elif text and fields[name]:
                fields[name] = fields[name]["text"]
        terminal.print_json({"out": out, "rows": len(rankings), **fields} if out else fields)
    elif out:
        terminal.say(f"Wrote predictions for {counted(len(rankings), 'row')} to {out}.")
    elif text:
        terminal.say("\n".join(rankings["text"]))
    else:
        for row in prediction_rows(rankings, result.confidences):
            typer.echo(json_line(row).encode(), nl=False)


def _standard_input() -> str:
    from kpcorpus.text.decoding import decode

    if sys.stdin.isatty():
        raise UsageError("Give DATA, or pipe a text in: kpcorpus predict MODEL < abstract.txt")
    try:
        return decode(sys.stdin.buffer.read(MAX_LINE_CHARACTERS))
    except UnicodeDecodeError:
        raise UsageError("The text on standard input is not UTF-8. Save it as UTF-8.") from None
