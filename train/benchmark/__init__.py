"""The papers' table of models by test sets, with the predictions kept so as to resume."""

from collections.abc import Mapping, Sequence
from itertools import product, starmap
from pathlib import Path
from typing import Unpack

from kpcorpus.config.model_options import BenchmarkOptions, with_options
from kpcorpus.corpus import check_output, check_place
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.benchmark.cells import BenchmarkResult, Scoreboard
from kpcorpus.train.benchmark.systems import Predictor, files_by_cell, models_by_row, read_tests
from kpcorpus.train.benchmark.tables import FORMATS
from kpcorpus.train.models.prompts import with_prompt_and_shots
from kpcorpus.train.models.registry import refuse_options
from kpcorpus.train.scoring.groups import checked_columns
from kpcorpus.train.scoring.metrics import ALL_METRICS, SEMANTIC_METRICS, PhraseVectors
from kpcorpus.train.scoring.protocols import KINDS, Metric, Protocol, protocol_named


@with_options
def benchmark(
    models: Sequence[str | Path],
    data: Sequence[str | Path],
    *,
    out: str | Path,
    predictions: Mapping[str, str | Path] | Sequence[str] = (),
    protocol: str = "standard",
    metrics: Sequence[str] = (),
    semantic: bool = False,
    semantic_embedder: str | None = None,
    configs: Sequence[str] = (),
    splits: Sequence[str] = ("test",),
    limit: int | None = None,
    language: str | None = None,
    by: str | Sequence[str] = (),
    progress: Progress = SILENT,
    **options: Unpack[BenchmarkOptions],
) -> BenchmarkResult:
    """Score each model, and each file of `predictions`, on each config and split of each DATA.

    A model is what `predict` takes, or a folder of `seed-N` runs, and may be written `NAME=MODEL`.
    Files are given by name, or as `NAME=FILE`. Those of one folder or name give a mean and a
    deviation. `metrics` are like `present:f1@10`, by default the protocol's headline. `by` names
    columns, or `length`, whose values or ranges are also scored apart. The options from `top` on
    are those of `predict`, and go to each model that takes them. Without `top`, the scores at M
    cut an extractor's ranking at the length that is best on validation rows. `out` gets the table
    in every format, and the predictions, which a later call reuses unless their model, its options
    or the data have changed.
    """
    choices, folder = protocol_named(protocol), Path(out)
    shown = _shown_metrics(metrics, choices, semantic or semantic_embedder is not None)
    if not ((models or predictions) and data and splits):
        raise UsageError("Give at least one of each: --models or --predictions, --data, --split.")
    if folder.is_file() or folder.suffix in (suffix for suffix, _ in FORMATS.values()):
        raise UsageError(f"--out must be a folder, not {out}. It gets the table in every format.")

    # Everything is found and read first, so that a mistake costs no work.
    rows = models_by_row(models)
    taken = {option for row in rows.values() for model in row for option in model.options}
    refuse_options(options, {"top", *taken}, "any of these models")
    tests = read_tests(data, configs, splits, limit, language, progress)
    files = files_by_cell(predictions, tests, taken_names=rows, top=options.get("top"))
    columns = checked_columns([row for test in tests.values() for row in test.data.examples], by)
    options_by_test = {
        name: with_prompt_and_shots(options, test.data.name, test.data.config, language)
        for name, test in tests.items()
    }
    is_semantic = any(metric.name in SEMANTIC_METRICS for metric in shown)
    vectors = PhraseVectors(semantic_embedder, progress) if is_semantic else None
    check_place(folder / "predictions", data)
    tables = {folder / f"table{suffix}": render for suffix, render in FORMATS.values()}
    for path in tables:
        check_output(path, "benchmark", [*data, options.get("shots_from"), options.get("prompt")])

    board, cells = Scoreboard(choices, vectors, columns), [*product(rows, tests), *files]
    for done, (row, test) in enumerate(cells, start=1):
        predictor = Predictor(row, options_by_test[test], choices, folder / "predictions", progress)
        outputs = files.get((row, test)) or [predictor.output(m, tests[test]) for m in rows[row]]
        board.add(row, tests[test], outputs)
        progress.update("Cells", done, len(cells))
    result = board.result(tests, shown)
    for path, render in tables.items():
        with replacing_output(path, "benchmark") as draft:
            draft.write_text(render(result), "utf-8")
    return result


def _shown_metrics(metrics: Sequence[str], protocol: Protocol, semantic: bool) -> list[Metric]:
    known = {str(each).lower(): each for each in starmap(Metric, product(KINDS, ALL_METRICS))}
    for written in metrics:
        if written.lower() not in known:
            raise unknown_choice("metric", written, map(str, known.values()))
    shown = [known[written.lower()] for written in metrics] or list(protocol.headline)
    if semantic and not any(metric.name in SEMANTIC_METRICS for metric in shown):
        shown += (Metric("all", name) for name in SEMANTIC_METRICS)
    return shown
