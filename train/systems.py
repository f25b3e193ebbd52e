"""What gives a benchmark its rankings: models, whose predictions are kept, and users' files."""

import hashlib
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from kpcorpus import __version__
from kpcorpus.dataset.examples import Data
from kpcorpus.dataset.memory import DataSource
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.logs import get_logger
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.progress import Progress
from kpcorpus.train.leakage import UNKNOWN, Seen, seen_in_training
from kpcorpus.train.models.registry import MODELS, FoundModel, find_model
from kpcorpus.train.predict import run_model, write_result
from kpcorpus.train.runs import read_run, seed_folders
from kpcorpus.train.scoring.predictions import Predictions, Subset, read_predictions

_BASELINE_LIBRARIES = ("keybert", "spacy", "yake")

_log = get_logger(__name__)


@dataclass(frozen=True)
class TestSet:
    name: str
    rows: Subset
    ids: frozenset[str]  # of all rows, also those past the limit
    source: DataSource
    validation: "TestSet | None" = None  # a few other rows of the same DATA

    @classmethod
    def of(cls, name: str, data: Data, limit: int | None, source: DataSource) -> "TestSet":
        ids = frozenset(example.id for example in data.examples)
        return cls(name, Subset.sampled(data, limit), ids, source)


@dataclass(frozen=True)
class Output:
    """That of one system on one test set. A cell of the table is the mean of its systems."""

    predictions: Predictions
    file: Path
    seen: Seen
    notes: Sequence[str] = ()
    lengths: Sequence[int] | None = None  # for each row, the keyphrases that count at M


@dataclass
class _CellProgress:
    """Passes all on, and keeps the notes for the table."""

    progress: Progress
    cell: str
    notes: list[str] = field(default_factory=list)

    def update(self, task: str, done: int, total: int | None) -> None:
        self.progress.update(f"{self.cell}: {task}", done, total)

    def note(self, message: str) -> None:
        self.notes.append(message)
        self.progress.note(f"{self.cell}: {message}")


def models_by_row(models: Sequence[str | Path]) -> dict[str, list[FoundModel]]:
    """A folder of runs is one row, and so are the models that are given one `NAME=`."""
    rows: dict[str, list[FoundModel]] = {}
    for given in models:
        name, equals, model = str(given).partition("=")
        if not equals or Path(given).exists():
            name = model = str(given)
        for found in _models(model if isinstance(given, str) else Path(model)):
            if found in rows.setdefault(name, []):
                raise UsageError(f"The model {model} is given twice.")
            rows[name].append(found)
    return rows


def files_by_cell(
    files: Mapping[str, str | Path] | Sequence[str],
    tests: Mapping[str, TestSet],
    taken_names: Container[str],
    top: int | None,
) -> dict[tuple[str, str], list[Output]]:
    """Each `NAME=FILE` goes to the test set whose ids it has, and `NAME@TEST=FILE` to that one."""
    cells: dict[tuple[str, str], list[Output]] = {}
    for given in [f"{n}={files[n]}" for n in files] if isinstance(files, Mapping) else files:
        label, _, file = given.partition("=")
        if not (label and file):
            raise UsageError(f"--predictions takes NAME=FILE, as in mine={given}")
        name, at, chosen = label.partition("@")
        if name in taken_names:
            raise UsageError(f"{name} names both a model and a file. Give each its own row.")
        if at and chosen not in tests:
            raise unknown_choice("test set", chosen, tests)
        test, predictions = _covered(Path(file), [tests[chosen]] if at else list(tests.values()))
        cut = {identifier: ranking[:top] for identifier, ranking in predictions.items()}
        output = Output(cut, Path(file), Seen(None, UNKNOWN))
        cells.setdefault((name, test), []).append(output)
    return cells


def predict_once(
    model: FoundModel,
    row: str,
    options: Mapping[str, Any],
    folder: Path,
    progress: Progress,
    test: TestSet,
) -> Output:
    """Predict, unless `folder` has the predictions of this model and these options and rows."""
    data, own = test.rows.data, _CellProgress(progress, f"{row} on {test.name}")
    options = {name: value for name, value in options.items() if name in model.options}
    readable = re.sub(r"[^\w-]+", "-", f"{row}--{test.name}").strip("-")[-80:]
    path = folder / f"{readable}-{_identity(model, options)}-{data.fingerprint}.jsonl"
    notes = path.with_suffix(".notes.txt")
    # A server may have swapped its model, which only the cache of its replies finds out.
    if path.exists() and "endpoint" not in options:
        _log.info("%s: reusing %s, since model and rows are unchanged", own.cell, path)
    else:
        _log.info("%s: predicting, into %s", own.cell, path)
        result = run_model(model, data.examples, options, own)
        remove_output(notes, "benchmark")
        if own.notes:
            with replacing_output(notes, "benchmark") as draft:
                draft.write_text("\n".join(own.notes), "utf-8")
        write_result(path, result, data.examples)
    predictions = read_predictions(path, test.ids)
    if len(predictions) < len(data.examples):
        raise UsageError(f"{path} has lost lines. Delete it, and run this again.")
    kept = notes.read_text("utf-8").splitlines() if notes.exists() else []
    return Output(predictions, path, seen_in_training(model, data.examples), kept)


def _models(model: str | Path) -> list[FoundModel]:
    if not (seeds := seed_folders(Path(model))):
        return [find_model(model)]
    for other in seeds[1:]:
        if difference := read_run(other).difference_from(read_run(seeds[0]), but="seed"):
            raise UsageError(
                f"Beside {seeds[0].name}, {other} holds a run {difference}. Only seeds of one "
                "training are averaged. Give these one by one."
            )
    return list(map(find_model, seeds))


def _covered(file: Path, tests: Sequence[TestSet]) -> tuple[str, Predictions]:
    """The one test set that the file has predictions for, and those."""
    predictions = read_predictions(file, frozenset().union(*(test.ids for test in tests)))
    lacking = {
        test.name: [row.id for row in test.rows.data.examples if row.id not in predictions]
        for test in tests
        if test.ids.issuperset(predictions)
    }
    covered = [name for name, ids in lacking.items() if not ids]
    if len(covered) == 1:
        return covered[0], predictions
    if covered:
        raise UsageError(
            f"The ids of {file} fit {' and '.join(covered)}. Say which: NAME@{covered[0]}={file}"
        )
    if not lacking:
        raise UsageError(f"{file} has ids of several test sets. Give a file for each.")
    name = min(lacking, key=lambda name: len(lacking[name]))
    raise UsageError(
        f"{file} is missing the id {lacking[name][0]!r} ({len(lacking[name]):,} rows of {name} "
        "have no prediction). Check --config, --split and --limit."
    )


def _identity(model: FoundModel, options: Mapping[str, Any]) -> str:
    """Changes whenever its predictions may."""
    folder = model.run or Path(model.checkpoint or "")
    is_stored = bool(model.run or model.checkpoint) and folder.is_dir()
    plugin = MODELS.installed.get(model.kind)
    parts = (
        model.kind,
        model.checkpoint,
        read_run(model.run).model_dump_json() if model.run else _baseline_libraries(),
        _stamps(folder) if is_stored else None,
        {name: v.fingerprint if isinstance(v, Data) else v for name, v in options.items()},
        __version__,
        plugin and plugin.dist and plugin.dist.version,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _stamps(folder: Path) -> list[tuple[str, int, int]]:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _baseline_libraries() -> list[tuple[str, str]]:
    """With spaCy's models, since installing one ends the fallback for its language."""
    names = sorted(
        module.name
        for module in iter_modules()
        if module.name in _BASELINE_LIBRARIES or re.search("_core_(news|web)_", module.name)
    )
    return [(name, each.version) for name in names for each in distributions(name=name)]
