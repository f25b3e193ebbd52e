"""The papers' table of models by test sets, with the predictions kept so as to resume."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from kpcorpus.corpus import check_output, check_place
from kpcorpus.dataset.examples import note_language
from kpcorpus.dataset.memory import is_stored
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.cells import Shown, ceiling, score_cell, tabulate
from kpcorpus.train.lengths import VALIDATION_ROWS, never_stops, with_lengths
from kpcorpus.train.models.options import given_options, with_shots
from kpcorpus.train.models.registry import FoundModel, refuse_options
from kpcorpus.train.presets import Precision
from kpcorpus.train.scoring.evaluation import signature
from kpcorpus.train.scoring.groups import check_column, groups_of
from kpcorpus.train.scoring.metrics import ALL_METRICS, SEMANTIC_METRICS
from kpcorpus.train.scoring.protocols import KINDS, Protocol, protocol_named
from kpcorpus.train.scoring.semantic import PhraseVectors
from kpcorpus.train.systems import Output, TestSet, files_by_cell, models_by_row, predict_once
from kpcorpus.train.tables import FORMATS, BenchmarkResult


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
    top: int | None = None,
    title: bool | None = None,
    embedder: str | None = None,
    precision: Precision | None = None,
    endpoint: str | None = None,
    shots: int | None = None,
    shots_from: str | Path | None = None,
    prompt: str | Path | None = None,
    max_tokens: int | None = None,
    separator: str | None = None,
    progress: Progress = SILENT,
) -> BenchmarkResult:
    """Score each model, and each file of `predictions`, on each config and split of each DATA.

    A model is what `predict` takes, or a folder of `seed-N` runs, and may be written `NAME=MODEL`.
    Files are given by name, or as `NAME=FILE`. Those of one folder or name give a mean and a
    deviation. `metrics` are like `present:f1@10`, by default the protocol's headline. `by` names
    columns, or `length`, for each value or range of which the scores are also given. The options
    from `top` on are those of `predict`, and go to each model that takes them. Without `top`, the
    scores at M cut an extractor's ranking at the length that is best on validation rows. `out` gets
    the table in every format, and the predictions, which a later call reuses unless their model,
    its options or the data have changed.
    """
    choices, folder = protocol_named(protocol), Path(out)
    semantic = semantic or semantic_embedder is not None
    shown = _shown(metrics, choices, semantic)
    if not ((models or predictions) and data and splits):
        raise UsageError("Give at least one of each: --models or --predictions, --data, --split.")
    if folder.is_file() or folder.suffix in (suffix for suffix, _ in FORMATS.values()):
        raise UsageError(f"--out must be a folder, not {out}. It gets the table in every format.")
    options = given_options(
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
    )

    # All is found and read first, so that a mistake costs no work.
    rows = models_by_row(models)
    taken = {option for row in rows.values() for model in row for option in model.options}
    refuse_options(options, {"top", *taken}, "any of these models")
    tests = _test_sets(data, configs, splits, limit, language, progress)
    files = files_by_cell(predictions, tests, taken_names=rows, top=top)
    examples = [example for test in tests.values() for example in test.rows.data.examples]
    columns = [by] if isinstance(by, str) else by
    for column in columns:
        check_column(examples, column)
    groups = {
        name: {column: groups_of(test.rows.data.examples, column) for column in columns}
        for name, test in tests.items()
    }
    is_semantic = any(metric in SEMANTIC_METRICS for _, metric in shown)
    options_by_test = {
        name: with_shots(options, test.source, test.rows.data.config, language)
        for name, test in tests.items()
    }
    vectors = PhraseVectors(semantic_embedder, progress) if is_semantic else None

    kept = folder / "predictions"
    check_place(kept, data)
    tables = {folder / f"table{suffix}": render for suffix, render in FORMATS.values()}
    for path in tables:
        check_output(path, "benchmark", [*data, shots_from, prompt])
    kept.mkdir(parents=True, exist_ok=True)

    def output_of(model: FoundModel, row: str, test: TestSet) -> Output:
        run = partial(predict_once, model, row, options_by_test[test.name], kept, progress)
        if top or not never_stops(model):
            return run(test)
        return with_lengths(
            run(test), test, run(test.validation) if test.validation else None, choices
        )

    scored = []
    cells = [*product(rows, tests), *files]
    for row, name in cells:
        outputs = files.get((row, name)) or [output_of(m, row, tests[name]) for m in rows[row]]
        scored.append(score_cell(row, tests[name], outputs, groups[name], choices, vectors))
        progress.update("Cells", len(scored), len(cells))

    signatures = {
        name: signature(test.rows.data.examples, choices, test.rows.name, vectors=vectors)
        for name, test in tests.items()
    }
    ceilings = {name: ceiling(test, choices, vectors) for name, test in tests.items()}
    result = replace(tabulate(scored, signatures, shown, choices), ceilings=ceilings)
    for path, render in tables.items():
        with replacing_output(path, "benchmark") as draft:
            draft.write_text(render(result), "utf-8")
    return result


def _shown(metrics: Sequence[str], protocol: Protocol, semantic: bool) -> Shown:
    known = {f"{kind}:{name}".lower(): (kind, name) for kind, name in product(KINDS, ALL_METRICS)}
    for written in metrics:
        if written.lower() not in known:
            raise unknown_choice("metric", written, map(":".join, known.values()))
    shown: Shown = tuple(known[written.lower()] for written in metrics) or protocol.headline
    if semantic and not any(metric in SEMANTIC_METRICS for _, metric in shown):
        shown += tuple(("all", metric) for metric in SEMANTIC_METRICS)
    return shown


def _test_sets(
    data: Sequence[str | Path],
    configs: Sequence[str],
    splits: Sequence[str],
    limit: int | None,
    language: str | None,
    progress: Progress,
) -> dict[str, TestSet]:
    if is_stored(data) or not all(map(is_stored, data)):
        raise UsageError("`data` is a list of paths or Hub ids, which name the table's columns.")
    short = {str(given): _short_name(Path(given)) for given in data}
    uses = Counter(short.values())
    tests = {}
    for given, config, split in product(short, configs or [""], splits):
        read = partial(read_data, given, config=config or None, language=language)
        whole = read(split=split)
        parts = [short[given] if uses[short[given]] == 1 else given, config and whole.config]
        name = "/".join(filter(None, [*parts, None if split == "test" else whole.split]))
        if name not in tests:  # a file is the same for every config and split
            note_language(whole, language, progress)
            others = [own for own in list_splits(given, config=config or None) if own != split]
            validation = None
            if other := next((own for own in ("validation", "train") if own in others), None):
                rows = read(split=other, limit=min(VALIDATION_ROWS, limit or VALIDATION_ROWS))
                validation = TestSet.of(f"{parts[0]}/{other}", rows, None, given)
            tests[name] = replace(TestSet.of(name, whole, limit, given), validation=validation)
    return tests


def _short_name(path: Path) -> str:
    return path.name.partition(".")[0] if path.is_file() else path.resolve().name
