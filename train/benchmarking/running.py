"""Running every model on every test set, and keeping the predictions so as to resume."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from kpcorpus.dataset.examples import note_language
from kpcorpus.dataset.reader import read_data
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.folders import replacing_file
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.benchmarking.entrants import Entrant, entrants_by_name
from kpcorpus.train.benchmarking.results import BenchmarkCell, BenchmarkResult
from kpcorpus.train.benchmarking.tables import FORMATS
from kpcorpus.train.evaluation.metrics import METRICS
from kpcorpus.train.evaluation.predictions import by_id, read_predictions, write_predictions
from kpcorpus.train.evaluation.protocols import KINDS, protocol_named
from kpcorpus.train.evaluation.results import mean_and_deviation
from kpcorpus.train.evaluation.scoring import score
from kpcorpus.train.evaluation.subsets import Subset
from kpcorpus.train.prediction.options import Options
from kpcorpus.train.prediction.predicting import run_model


@dataclass
class _Noting:
    """Passes progress on, and keeps the notes."""

    progress: Progress
    cell: str
    notes: list[str] = field(default_factory=list)

    def update(self, task: str, done: int, total: int | None) -> None:
        self.progress.update(f"{self.cell}: {task}", done, total)

    def note(self, message: str) -> None:
        self.notes.append(message)


def benchmark(
    models: Sequence[str | Path],
    data: Sequence[str | Path],
    *,
    out: str | Path,
    protocol: str = "standard",
    metrics: Sequence[str] = (),
    configs: Sequence[str] = (),
    splits: Sequence[str] = ("test",),
    limit: int | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
) -> BenchmarkResult:
    """Score each model, at its defaults, on each config and split of each DATA.

    A model is what `predict` takes, or a folder of `seed-N` runs, and may be written `NAME=MODEL`.
    Runs of one folder or name give a mean and a deviation. `metrics` are like `present:f1@10`, by
    default the protocol's headline. `out` gets the table in every format, and the predictions,
    which a later call reuses unless their model or data has changed.
    """
    headline = protocol_named(protocol).headline
    shown = tuple(map(_metric, metrics)) or headline
    folder = Path(out)
    if not (models and data and splits):
        raise UsageError("Give at least one of each: --models, --data and --split.")
    if folder.is_file() or folder.suffix in (suffix for suffix, _ in FORMATS.values()):
        raise UsageError(f"--out must be a folder, not {out}. It gets the table in every format.")
    rows = entrants_by_name(models)
    tests = _test_sets(data, configs, splits, limit, language, progress)
    (folder / "predictions").mkdir(parents=True, exist_ok=True)

    cells, signatures = [], {}
    for model, name in product(rows, tests):
        cell, signatures[name] = _cell(
            model, rows[model], name, tests[name], protocol, folder, progress
        )
        cells.append(cell)
        progress.update("Cells", len(cells), len(rows) * len(tests))
    result = BenchmarkResult(shown, signatures, tuple(cells))
    for suffix, render in FORMATS.values():
        _write(folder / f"table{suffix}", render(result))
    return result


def _metric(written: str) -> tuple[str, str]:
    known = {f"{kind}:{name}".lower(): (kind, name) for kind, name in product(KINDS, METRICS)}
    if written.lower() not in known:
        raise unknown_choice("metric", written, map(":".join, known.values()))
    return known[written.lower()]


def _test_sets(
    data: Sequence[str | Path],
    configs: Sequence[str],
    splits: Sequence[str],
    limit: int | None,
    language: str | None,
    progress: Progress,
) -> dict[str, Subset]:
    """All are read first, so that a wrong name costs no work."""
    short = {str(given): _short_name(Path(given)) for given in data}
    uses = Counter(short.values())
    tests = {}
    for given, config, split in product(short, configs or [""], splits):
        whole = read_data(given, config=config or None, split=split, language=language)
        parts = [short[given] if uses[short[given]] == 1 else given, config and whole.config]
        name = "/".join(filter(None, [*parts, None if split == "test" else whole.split]))
        if name not in tests:  # a file is the same for every config and split
            note_language(whole, language, progress)
            tests[name] = Subset.first_rows(whole, limit)
    return tests


def _short_name(path: Path) -> str:
    return path.name.partition(".")[0] if path.is_file() else path.resolve().name


def _cell(
    model: str,
    entrants: list[Entrant],
    name: str,
    test: Subset,
    protocol: str,
    folder: Path,
    progress: Progress,
) -> tuple[BenchmarkCell, str]:
    ids = dict.fromkeys(example.id for example in test.data.examples)
    readable = re.sub(r"[^\w-]+", "-", f"{model}--{name}").strip("-")[-80:]
    paths, evaluations, notes = [], [], []
    for entrant in entrants:
        key = f"{entrant.identity}-{test.data.fingerprint}"
        path = folder / "predictions" / f"{readable}-{key}.jsonl"
        notes += _predict_once(entrant, test, path, _Noting(progress, f"{model} on {name}"))
        predictions = read_predictions(path, ids)
        if len(predictions) < len(ids):
            raise UsageError(f"{path} has lost lines. Delete it, and run this again.")
        rankings = [predictions[identifier] for identifier in ids]
        evaluations.append(score(test.data.examples, rankings, protocol, subset=test.name))
        paths.append(path)
    means, deviations = mean_and_deviation([each.scores for each in evaluations])
    cell = BenchmarkCell(model, name, means, deviations, tuple(paths), tuple(dict.fromkeys(notes)))
    return cell, evaluations[0].signature


def _predict_once(entrant: Entrant, test: Subset, path: Path, progress: _Noting) -> list[str]:
    """Write the predictions unless they are there, and give the model's notes on them."""
    notes_file = path.with_suffix(".notes.txt")
    if not path.exists():
        rankings = run_model(entrant.model, test.data.examples, Options(), progress)
        if progress.notes:
            _write(notes_file, "\n".join(progress.notes))
        write_predictions(path, by_id(test.data.examples, rankings))
    return notes_file.read_text("utf-8").splitlines() if notes_file.exists() else []


def _write(path: Path, text: str) -> None:
    with replacing_file(path) as draft:
        draft.write_text(text, "utf-8")
