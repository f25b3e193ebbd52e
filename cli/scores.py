"""The commands that score models: `evaluate` and `benchmark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.models import (
    MODEL_HELP,
    Embedder,
    Endpoint,
    MaxTokens,
    Precision,
    Prompt,
    Separator,
    Shots,
    ShotsFrom,
    Title,
    Top,
)
from kpcorpus.cli.options import (
    DATA_HELP,
    Command,
    Config,
    Json,
    Language,
    Limit,
    ProtocolName,
    Split,
    flag,
    option,
)

if TYPE_CHECKING:
    from kpcorpus.train import Evaluation
    from kpcorpus.train.scoring.evaluation import GroupScores


Headline = tuple[tuple[str, str], ...]  # kinds of keyphrase, each with a metric

_LISTS = ("--models", "--data", "--config", "--split", "--metrics", "--predictions")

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
        for argument in args:
            if argument.startswith("-"):
                last = argument.partition("=")[0]
            elif last in _LISTS and spelt_out[-1] != last:
                spelt_out.append(last)
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


def evaluate(
    data: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)],
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="JSON lines of `id` and `keyphrases`.")
    ],
    protocol: ProtocolName = "standard",
    config: Config = None,
    split: Split = "test",
    limit: Limit = None,
    language: Language = None,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Score only the rows that have a prediction.")
    ] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="OTHER", help="Other predictions, for a paired test.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The bootstrap's seed.")] = 0,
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
    from kpcorpus.train.scoring.protocols import protocol_named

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
    headline: Headline = protocol_named(protocol).headline
    if semantic:
        headline += (("all", "semantic_f1"),)
    _print_headline(result, headline)
    _print_all_scores(result)
    if len(result.languages) > 1:
        _print_groups("Language", result.languages, headline)
    for column, groups in result.by.items():
        _print_groups(column, groups, headline)
    _print_summary(result, headline)


def _print_headline(result: "Evaluation", headline: Headline) -> None:
    header = ["Headline (%)", "Score", "95% interval"]
    if result.against:
        header += ["Other", "Difference", "95% interval", "p"]
    rows = []
    for kind, metric in headline:
        row = [_label(kind, metric), _percent(result.scores[kind][metric])]
        row.append(_range(result.intervals[kind][metric]))
        if other := result.against:
            row.append(_percent(other.scores[kind][metric]))
            row.append(f"{100 * other.differences[kind][metric]:+.2f}")
            row += [_range(other.intervals[kind][metric]), f"{other.p_values[kind][metric]:.3f}"]
        rows.append(row)
    terminal.print_table(header, rows)


def _print_all_scores(result: "Evaluation") -> None:
    kinds = ("all", "present", "absent")
    terminal.say()
    terminal.print_table(
        ["Metric (%)", *kinds],
        (
            [_label(metric), *(_percent(result.scores[kind][metric]) for kind in kinds)]
            for metric in result.scores.all
        ),
    )


def _print_groups(column: str, groups: "dict[str, GroupScores]", headline: Headline) -> None:
    terminal.say()
    terminal.print_table(
        [column, "Rows", *(_label(*figure) for figure in headline)],
        (
            [code, part.documents, *(_percent(part.scores[kind][name]) for kind, name in headline)]
            for code, part in groups.items()
        ),
    )


def _print_summary(result: "Evaluation", headline: Headline) -> None:
    recalls = (
        f"{name} {part.recall:.1%} of {part.keyphrases:,}"
        for name, part in result.prmu.items()
        if part.recall is not None
    )
    terminal.say(f"\nRecall by class: {'; '.join(recalls) or 'there are no gold keyphrases'}.")
    terminal.say(
        f"{result.documents:,} rows, with {result.predictions_per_document:.1f} distinct "
        f"predictions each, of which {result.absent_share:.1%} are absent. "
        f"{result.repetition:.1%} of a row's predicted words repeat another."
    )
    if result.with_keyword_list:
        others = result.scores_without_lists
        figures = (f"{_label(k, m)} {_percent(others[k][m])}" for k, m in headline if others)
        terminal.say(
            f"Inflated: {result.with_keyword_list:,} of these rows hold their own keyword list. "
            f"On the others: {', '.join(figures) or 'there are none'}."
        )
    terminal.say(f"Signature: {result.signature}")


def _label(*parts: str) -> str:
    """`present F1@10` from `present` and `f1@10`."""
    from kpcorpus.train.scoring.metrics import metric_label

    return " ".join((*parts[:-1], metric_label(parts[-1])))


def _percent(value: float) -> str:
    return f"{100 * value:.2f}"


def _range(ends: tuple[float, float]) -> str:
    return " to ".join(map(_percent, ends))


def benchmark(
    data: Annotated[list[str], typer.Option(metavar="DATA...", help=DATA_HELP)],
    models: Annotated[
        list[str] | None,
        option("MODEL...", f"{MODEL_HELP} A folder of seeds, or one NAME= twice, gives a mean."),
    ] = None,
    predictions: Annotated[
        list[str] | None, option("NAME=FILE...", "Your own system's predictions, as a row.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the tables, and predictions to resume from.")
    ] = Path("benchmark-results"),
    table_format: Annotated[
        Literal["text", "markdown", "latex", "csv"], typer.Option("--format", help="To print.")
    ] = "text",
    protocol: ProtocolName = "standard",
    metrics: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="As in present:f1@10. [default: the protocol's]"),
    ] = None,
    config: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Configs. [default: multilingual]")
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Splits. [default: test]")
    ] = None,
    limit: Limit = None,
    language: Language = None,
    by: By = None,
    semantic: Semantic = False,
    semantic_embedder: SemanticEmbedder = None,
    top: Top = None,
    title: Title = None,
    embedder: Embedder = None,
    precision: Precision = None,
    endpoint: Endpoint = None,
    shots: Shots = None,
    shots_from: ShotsFrom = None,
    prompt: Prompt = None,
    max_tokens: MaxTokens = None,
    separator: Separator = None,
    json: Json = False,
) -> None:
    """Score several models on several test sets, and print the table. It resumes."""
    from kpcorpus import train
    from kpcorpus.train.tables import FORMATS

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
            top=top,
            title=title,
            embedder=embedder,
            precision=precision,
            endpoint=endpoint,
            shots=shots,
            shots_from=shots_from,
            prompt=prompt,
            max_tokens=max_tokens,
            separator=separator,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
    else:
        _, render = FORMATS[table_format]
        terminal.say(render(result).rstrip("\n"))


def _items(values: list[str] | None) -> list[str]:
    """Commas separate too, except in the name of a file that exists."""
    groups = ([value] if _is_file(value) else value.split(",") for value in values or ())
    return [item.strip() for group in groups for item in group if item.strip()]


def _is_file(value: str) -> bool:
    """Alone, or after `NAME=`."""
    return Path(value).exists() or Path(value.split("=", 1)[-1]).exists()
