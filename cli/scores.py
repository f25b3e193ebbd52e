"""The commands that score models and check test sets: `evaluate`, `benchmark` and `overlap`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.models import MODEL_HELP, percent, say_inflated
from kpcorpus.cli.options import (
    DATA_HELP,
    Command,
    Config,
    Json,
    Language,
    Limit,
    ProtocolName,
    Split,
    argument,
    flag,
    option,
    with_flags,
)
from kpcorpus.config.model_options import BenchmarkOptions
from kpcorpus.wording import counted

if TYPE_CHECKING:
    from kpcorpus.train import Evaluation
    from kpcorpus.train.scoring.protocols import Metric

_LISTS = ("--models", "--data", "--config", "--split", "--metrics", "--predictions")
_CLASSES = {
    "P": "Present: the whole phrase",
    "R": "Reordered: all its words, but apart",
    "M": "Mixed: some of its words",
    "U": "Unseen: none of its words",
}

Semantic = Annotated[bool, flag("--semantic", "Add KPEval's semantic precision, recall and F1.")]
SemanticEmbedder = Annotated[
    str | None, option("MODEL", "The sentence-transformers model of the semantic scores.")
]
By = Annotated[
    list[str] | None,
    option("COLUMN", "Also score each value of a column, such as source, or by date or length."),
]


class WithLists(Command):
    """Lets `--data a b` stand for `--data a --data b`, so that a shell's `*` works."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        last = ""
        for word in args:
            if word.startswith("-"):
                last = word.partition("=")[0]
            elif last in _LISTS and spelt_out[-1] != last:
                spelt_out.append(last)
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


def evaluate(
    data: Annotated[str, argument("DATA", DATA_HELP)],
    predictions: Annotated[Path, argument("PREDICTIONS", "JSON lines of `id` and `keyphrases`.")],
    protocol: ProtocolName = "standard",
    config: Config = None,
    split: Split = "test",
    limit: Limit = None,
    language: Language = None,
    allow_missing: Annotated[
        bool, flag("--allow-missing", "Score only the rows that have a prediction.")
    ] = False,
    against: Annotated[Path | None, option("OTHER", "Other predictions to compare with.")] = None,
    seed: Annotated[int, option("N", "The seed of the resampling that gives the intervals.")] = 0,
    semantic: Semantic = False,
    embedder: SemanticEmbedder = None,
    by: By = None,
    per_document: Annotated[
        Path | None, option("FILE", "Write each row's scores and errors: JSON lines or a table.")
    ] = None,
    json: Json = False,
) -> None:
    """Score predicted keyphrases, with a signature that names every choice."""
    from kpcorpus import train
    from kpcorpus.train.scoring.protocols import Metric, protocol_named

    with terminal.progress() as progress:
        result = train.evaluate(
            data,
            predictions,
            protocol=protocol,
            config=config,
            split=split,
            limit=limit,
            language=language,
            allow_missing=allow_missing,
            against=against,
            seed=seed,
            semantic=semantic,
            embedder=embedder,
            by=_items(by),
            per_document=per_document,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
        return
    headline = [*protocol_named(protocol).headline, *[Metric("all", "semantic_f1")] * semantic]
    _print_main_scores(result, headline)
    _print_details(result, headline)


def _print_main_scores(result: "Evaluation", headline: "list[Metric]") -> None:
    def span(ends: tuple[float, float]) -> str:
        return " to ".join(map(percent, ends))

    header, rows = ["Main scores (%)", "Score", "95% interval"], []
    for metric in headline:
        row = [metric.label, percent(metric.of(result.scores)), span(metric.of(result.intervals))]
        if other := result.against:
            row += [percent(metric.of(other.scores)), f"{100 * metric.of(other.differences):+.2f}"]
            row += [span(metric.of(other.intervals)), f"{metric.of(other.p_values):.3f}"]
        rows.append(row)
    if result.against:
        header += ["Other", "Difference", "95% interval", "p-value"]
    terminal.print_table(header, rows)


def _print_details(result: "Evaluation", headline: "list[Metric]") -> None:
    """Print every metric, the main ones by group, recall by PRMU class, and the signature."""
    from kpcorpus.train.scoring.protocols import Metric, explanation

    def print_table(header: list[str], rows: Iterable[Sequence[object]]) -> None:
        terminal.say()
        terminal.print_table(header, rows)

    kinds, every = vars(result.scores), [Metric("", name) for name in result.scores.all]
    print_table(
        ["Metric (%)", *kinds],
        (
            [metric.label, *(percent(own[metric.name]) for own in kinds.values())]
            for metric in every
        ),
    )
    terminal.say("\n".join(["", *explanation([Metric("present", ""), *every])]))
    languages = [("Language", result.languages)] * (len(result.languages) > 1)
    for column, groups in [*languages, *result.by.items()]:
        print_table(
            [column, "Rows", *(metric.label for metric in headline)],
            (
                [name, group.documents, *(percent(metric.of(group.scores)) for metric in headline)]
                for name, group in groups.items()
            ),
        )
    print_table(
        ["Gold keyphrases, by what the text has of them", "Count", "Found (%)"],
        (
            [_CLASSES[name], part.keyphrases, percent(part.recall)]
            for name, part in result.prmu.items()
            if part.recall is not None
        ),
    )
    terminal.say(
        f"\n{counted(result.documents, 'row')}, with {result.predictions_per_document:.1f} "
        f"distinct predictions each, of which {result.absent_share:.1%} are absent. "
        f"{result.repetition:.1%} of a row's predicted words repeat another."
    )
    if result.with_keyword_list:
        hold = "holds its" if result.with_keyword_list == 1 else "hold their"
        cause = f"{result.with_keyword_list:,} of these rows {hold} own keyword list"
        say_inflated(cause, result.scores_without_lists, headline)
    terminal.say(f"Signature: {result.signature}")


@with_flags
def benchmark(
    data: Annotated[list[str], option("DATA...", DATA_HELP)],
    models: Annotated[
        list[str] | None,
        option("MODEL...", f"{MODEL_HELP} A folder of seeds, or one NAME= twice, gives a mean."),
    ] = None,
    predictions: Annotated[
        list[str] | None, option("NAME=FILE...", "Your own system's predictions, as a row.")
    ] = None,
    out: Annotated[
        Path, option("DIR", "The folder for the tables, and for predictions to resume from.")
    ] = Path("benchmark-results"),
    format: Annotated[
        Literal["text", "markdown", "latex", "csv"], typer.Option(help="The table to print.")
    ] = "text",
    protocol: ProtocolName = "standard",
    metrics: Annotated[
        list[str] | None, option("NAME...", "As in present:f1@10. [default: the protocol's]")
    ] = None,
    config: Annotated[
        list[str] | None, option("NAME...", "Configs. [default: multilingual]")
    ] = None,
    split: Annotated[list[str] | None, option("NAME...", "Splits. [default: test]")] = None,
    limit: Limit = None,
    language: Language = None,
    by: By = None,
    semantic: Semantic = False,
    semantic_embedder: SemanticEmbedder = None,
    json: Json = False,
    **options: Unpack[BenchmarkOptions],
) -> None:
    """Score several models on several test sets, and print the table. A stopped run resumes."""
    from kpcorpus import train
    from kpcorpus.train.benchmark.tables import FORMATS

    with terminal.progress() as progress:
        result = train.benchmark(
            _items(models),
            _items(data),
            out=out,
            predictions=_items(predictions),
            protocol=protocol,
            metrics=_items(metrics),
            configs=_items(config),
            splits=_items(split) or ["test"],
            limit=limit,
            language=language,
            by=_items(by),
            semantic=semantic,
            semantic_embedder=semantic_embedder,
            progress=progress,
            **options,
        )
    if json:
        terminal.print_json(result)
    else:
        _, render = FORMATS[format]
        terminal.say(render(result).rstrip("\n"))


def _items(values: list[str] | None) -> list[str]:
    """Split values at commas, unless they name a file that exists, alone or after `NAME=`."""
    items = []
    for value in values or ():
        # `Path.exists` would raise an error for a list that is longer than a file's name can be.
        is_file = any(map(os.path.exists, (value, value.split("=", 1)[-1])))
        items += [value] if is_file else value.split(",")
    return [item.strip() for item in items if item.strip()]


def overlap(
    a: Annotated[str, argument("A", DATA_HELP)],
    b: Annotated[str, argument("B", "The DATA to look for in A.")],
    config: Config = None,
    split_a: Annotated[str | None, option("NAME", "One split of A. [default: all]")] = None,
    split_b: Annotated[str | None, option("NAME", "One split of B. [default: all]")] = None,
    json: Json = False,
) -> None:
    """List the documents of B that are also in A, however either was preprocessed."""
    from kpcorpus import train

    with terminal.progress() as progress:
        result = train.overlap(
            a, b, config=config, split_a=split_a, split_b=split_b, progress=progress
        )
    if json:
        terminal.print_json(result)
        return
    if result.pairs:
        terminal.print_table(
            ["In B", "Split", "In A", "Split", "Text in common"],
            (
                [pair.b, pair.split_b, pair.a, pair.split_a, f"{pair.similarity:.0%}"]
                for pair in result.pairs
            ),
        )
    documents = counted(result.documents, "document")
    terminal.say(f"{a} also has {result.shared:,} of the {documents} of {b}.")
