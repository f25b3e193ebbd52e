"""The papers' table of models by test sets, with the predictions kept so as to resume."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import distributions
from itertools import product
from pathlib import Path

from kpcorpus import __version__
from kpcorpus.dataset.examples import note_language
from kpcorpus.dataset.reader import read_data
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.folders import replacing_file
from kpcorpus.logs import get_logger
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.registry import MODELS, find_model, run_kind
from kpcorpus.train.predict import run_model
from kpcorpus.train.runs import read_run, seed_folders
from kpcorpus.train.scoring.evaluation import mean_and_deviation, score
from kpcorpus.train.scoring.metrics import METRICS
from kpcorpus.train.scoring.predictions import Subset, by_id, read_predictions, write_predictions
from kpcorpus.train.scoring.protocols import KINDS, protocol_named
from kpcorpus.train.tables import FORMATS, BenchmarkCell, BenchmarkResult

_BASELINE_LIBRARIES = ("keybert", "spacy", "yake")

_log = get_logger(__name__)


@dataclass(frozen=True)
class _System:
    """One model or run. A row of the table is the mean of its systems."""

    model: str | Path  # a model's name, or a run's folder
    identity: str  # changes whenever its predictions may


@dataclass
class _CellProgress:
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
    rows = _systems_by_row(models)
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


def _systems_by_row(models: Sequence[str | Path]) -> dict[str, list[_System]]:
    """A folder of runs is one row, and so are the models that are given one `NAME=`."""
    rows: dict[str, list[_System]] = {}
    for given in models:
        name, equals, model = str(given).partition("=")
        if not equals or Path(given).exists():
            name = model = str(given)
        for system in _systems(model if isinstance(given, str) else Path(model)):
            if system in rows.setdefault(name, []):
                raise UsageError(f"The model {model} is given twice.")
            rows[name].append(system)
    return rows


def _systems(model: str | Path) -> list[_System]:
    found = find_model(model)
    if isinstance(found, str):
        return [_System(found, _digest(found, _baseline_libraries()))]
    first, *others = seed_folders(found) or [found]
    for other in others:
        if difference := read_run(other).difference_from(read_run(first), but="seed"):
            raise UsageError(
                f"Beside {first.name}, {other} holds a run {difference}. Only seeds of one "
                "training are averaged. Give these one by one."
            )
    return [_trained_system(path) for path in (first, *others)]


def _trained_system(folder: Path) -> _System:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return _System(
        folder.resolve(), _digest(run_kind(folder), read_run(folder).model_dump_json(), stamps)
    )


def _baseline_libraries() -> list[tuple[str, str]]:
    """With spaCy's models, since installing one ends the fallback for its language."""
    installed = ((each.name.lower().replace("-", "_"), each) for each in distributions())
    return sorted(
        (name, each.version)
        for name, each in installed
        if name in _BASELINE_LIBRARIES or "_core_news_" in name or "_core_web_" in name
    )


def _digest(name: str, *parts: object) -> str:
    plugin = MODELS.installed.get(name)
    versions = (__version__, plugin and plugin.dist and plugin.dist.version)
    return hashlib.sha256(repr((name, versions, parts)).encode()).hexdigest()[:12]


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
    systems: list[_System],
    name: str,
    test: Subset,
    protocol: str,
    folder: Path,
    progress: Progress,
) -> tuple[BenchmarkCell, str]:
    ids = dict.fromkeys(example.id for example in test.data.examples)
    readable = re.sub(r"[^\w-]+", "-", f"{model}--{name}").strip("-")[-80:]
    paths, evaluations, notes = [], [], []
    for system in systems:
        key = f"{system.identity}-{test.data.fingerprint}"
        path = folder / "predictions" / f"{readable}-{key}.jsonl"
        notes += _predict_once(system, test, path, _CellProgress(progress, f"{model} on {name}"))
        predictions = read_predictions(path, ids)
        if len(predictions) < len(ids):
            raise UsageError(f"{path} has lost lines. Delete it, and run this again.")
        rankings = [predictions[identifier] for identifier in ids]
        evaluations.append(score(test.data.examples, rankings, protocol, subset=test.name))
        paths.append(path)
    means, deviations = mean_and_deviation([each.scores for each in evaluations])
    cell = BenchmarkCell(model, name, means, deviations, tuple(paths), tuple(dict.fromkeys(notes)))
    return cell, evaluations[0].signature


def _predict_once(system: _System, test: Subset, path: Path, progress: _CellProgress) -> list[str]:
    """Write the predictions unless they are there, and give the model's notes on them."""
    notes_file = path.with_suffix(".notes.txt")
    if path.exists():
        _log.info("%s: reusing %s, since model and rows are unchanged", progress.cell, path)
    else:
        _log.info("%s: predicting, since there is no %s", progress.cell, path)
        rankings = run_model(system.model, test.data.examples, {}, progress)
        if progress.notes:
            _write(notes_file, "\n".join(progress.notes))
        write_predictions(path, by_id(test.data.examples, rankings))
    return notes_file.read_text("utf-8").splitlines() if notes_file.exists() else []


def _write(path: Path, text: str) -> None:
    with replacing_file(path) as draft:
        draft.write_text(text, "utf-8")
