"""The commands that make and use a model: `train` and `predict`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import DATA_HELP, Config, Json, Language, Limit, Split, option
from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_LINE_CHARACTERS

if TYPE_CHECKING:
    from kpcorpus.train import MeanScores


_PRESETS = (
    "bart-base, mbart-50, lora, tagger, copyrnn, or the Papyrus paper's bart-f, mbarthez, mbart-f, "
    "bart-e, bart-m, bart-a, bart-k, bart-ke or t5. [default: bart-base, or the model's kind]"
)

MODEL_HELP = "A name such as yake, llm:NAME, or the folder or Hub id of a run or seq2seq model."


# The options of a model, which `benchmark` shares.
Top = Annotated[int | None, option("N", "Keyphrases for a row. [default: the model's own]", min=1)]
Title = Annotated[
    bool | None, typer.Option(help="Whether a model reads the title. [default: as in its paper]")
]
Embedder = Annotated[str | None, option("MODEL", "KeyBERT's sentence-transformers model.")]
Precision = Annotated[
    Literal["fp16", "bf16", "fp32"] | None,
    typer.Option(help="Of a neural model. [default: its own on an NVIDIA GPU, else fp32]"),
]
Endpoint = Annotated[
    str | None, option("URL", "An OpenAI-compatible server for llm:NAME. Key: OPENAI_API_KEY.")
]
Shots = Annotated[int | None, option("N", "Show llm:NAME the N most similar training rows.", min=0)]
ShotsFrom = Annotated[str | None, option("DATA", "Those rows. [default: DATA's train split]")]
Prompt = Annotated[Path | None, option("FILE", "Your own prompt, with {text} in it.")]
MaxTokens = Annotated[int | None, option("N", "The longest reply. [default: 128]", min=1)]
Separator = Annotated[
    str | None, option("TEXT", "Between the keyphrases of another's model. [default: found]")
]


def train(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help=DATA_HELP)],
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
    epochs: Annotated[int | None, option("N", "Passes over the rows.", min=1)] = None,
    batch_size: Annotated[int | None, option("N", "Rows in a step, over all GPUs.", min=1)] = None,
    learning_rate: Annotated[float | None, option("RATE", "At its peak.")] = None,
    max_input_tokens: Annotated[int | None, option("N", "Truncate texts here.", min=8)] = None,
    max_target_tokens: Annotated[
        int | None, option("N", "Truncate lists of keyphrases here.", min=8)
    ] = None,
    title: Annotated[bool | None, typer.Option(help="Put the title before the text.")] = None,
    present_first: Annotated[
        bool | None, typer.Option(help="Order present keyphrases before absent ones.")
    ] = None,
    precision: Precision = None,
    beams: Annotated[int | None, option("N", "For the test, and for predict.", min=1)] = None,
    protocol: Annotated[str | None, option("NAME", "standard, papyrus or kptimes.")] = None,
    seed: Annotated[
        list[str] | None, option("N", "Several, as in 42,43,44, give a mean. [default: 42]")
    ] = None,
    json: Json = False,
) -> None:
    """Train a keyphrase model, and score it on the test split. Options override the preset."""
    import kpcorpus.train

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
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            max_input_tokens=max_input_tokens,
            max_target_tokens=max_target_tokens,
            title=title,
            present_first=present_first,
            precision=precision,
            beams=beams,
            protocol=protocol,
            seed=_seeds(seed or ["42"]),
            progress=progress,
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


def _seeds(given: list[str]) -> list[int]:
    try:
        return [int(seed) for text in given for seed in text.split(",")]
    except ValueError:
        raise UsageError("--seed takes whole numbers, as in 42 or 42,43,44.") from None


def _print_test(test: "MeanScores") -> None:
    from kpcorpus.train.scoring.metrics import metric_label
    from kpcorpus.train.scoring.protocols import protocol_named

    def cell(kind: str, metric: str) -> str:
        mean = f"{100 * test.scores[kind][metric]:.2f}"
        return f"{mean} ± {100 * test.deviations[kind][metric]:.2f}" if test.deviations else mean

    headline = protocol_named(test.protocol).headline
    terminal.print_table(
        [f"{test.data}, {test.split}", "Score (%)"],
        ((f"{kind} {metric_label(metric)}", cell(kind, metric)) for kind, metric in headline),
    )
    if test.seen_in_training:
        unseen = test.unseen_scores
        figures = (f"{k} {metric_label(m)} {100 * unseen[k][m]:.2f}" for k, m in headline if unseen)
        terminal.say(
            f"Inflated: {test.seen_in_training:,} of these rows were seen in training. "
            f"On the others: {', '.join(figures) or 'there are none'}."
        )
    terminal.say(f"Signature: {test.signature}\n")


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)],
    data: Annotated[
        str, typer.Argument(metavar="DATA", help=f"{DATA_HELP} `-` is a text on standard input.")
    ] = "-",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="JSON lines, or a .csv, .xlsx or the like.")
    ] = None,
    config: Config = None,
    split: Split = "test",
    limit: Limit = None,
    language: Language = None,
    top: Top = None,
    title: Title = None,
    embedder: Embedder = None,
    beams: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Beams of a neural run's search.")
    ] = None,
    merge_beams: Annotated[
        bool, typer.Option("--merge-beams", help="Rank the keyphrases of all beams, not the best.")
    ] = False,
    precision: Precision = None,
    endpoint: Endpoint = None,
    shots: Shots = None,
    shots_from: ShotsFrom = None,
    prompt: Prompt = None,
    max_tokens: MaxTokens = None,
    separator: Separator = None,
    json: Json = False,
) -> None:
    """Predict keyphrases with a baseline, a language model or a trained model."""
    from kpcorpus import train
    from kpcorpus.train.scoring.predictions import prediction_lines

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
            precision=precision,
            endpoint=endpoint,
            shots=shots,
            shots_from=shots_from,
            prompt=prompt,
            max_tokens=max_tokens,
            separator=separator,
            progress=progress,
        )
    rankings = result.keyphrases
    if json:
        fields = dict(vars(result), keyphrases=rankings["text"] if text else rankings)
        if text and result.confidences:
            fields["confidences"] = result.confidences["text"]
        if out:
            del fields["keyphrases"], fields["confidences"]
            fields = {"out": out, "rows": len(rankings), **fields}
        terminal.print_json(fields)
    elif out:
        terminal.say(f"Wrote predictions for {len(rankings):,} rows to {out}.")
    elif text:
        terminal.say("\n".join(rankings["text"]))
    else:
        for line in prediction_lines(rankings, result.confidences):
            typer.echo(line, nl=False)


def _standard_input() -> str:
    from kpcorpus.text.decoding import decode

    if sys.stdin.isatty():
        raise UsageError("Give DATA, or pipe a text in: kpcorpus predict MODEL < abstract.txt")
    try:
        return decode(sys.stdin.buffer.read(MAX_LINE_CHARACTERS))
    except UnicodeDecodeError:
        raise UsageError("The text on standard input is not UTF-8. Save it as UTF-8.") from None
