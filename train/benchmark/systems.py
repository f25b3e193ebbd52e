"""A benchmark's test sets and systems: models, whose predictions are kept, and users' files."""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import distributions
from itertools import product
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import numpy as np

from kpcorpus import __version__
from kpcorpus.dataset.examples import Data, Example, note_language
from kpcorpus.dataset.reader import is_stored, list_splits, read_data
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.logs import get_logger
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.progress import Progress
from kpcorpus.train.leakage import UNKNOWN, Seen, seen_in_training
from kpcorpus.train.models.registry import MODELS, FoundModel, find_model
from kpcorpus.train.predict import run_model, write_result
from kpcorpus.train.runs import read_run, seed_folders
from kpcorpus.train.scoring.alignment import Aligner
from kpcorpus.train.scoring.predictions import Predictions, check_complete, read_predictions
from kpcorpus.train.scoring.protocols import Protocol
from kpcorpus.train.scoring.scores import ScoreTable

_BASELINE_LIBRARIES = re.compile(r"keybert|spacy|yake|.*_core_(news|web)_.*")  # and spaCy's models
_VALIDATION_ROWS = 200
_LENGTHS = range(20, 0, -1)  # of equals the longest, so that a model with no match is not cut

_log = get_logger(__name__)


@dataclass(frozen=True)
class TestSet:
    name: str  # its column's heading
    data: Data
    validation: "TestSet | None" = None  # a few other rows of the same DATA


@dataclass(frozen=True)
class Output:
    """What one run or file predicts for one test set. A cell is the mean of its outputs."""

    predictions: Predictions
    file: Path
    seen: Seen
    notes: Sequence[str] = ()
    lengths: Sequence[int] | None = None  # for each row, the keyphrases that count at M


def read_tests(
    data: Sequence[str | Path],
    configs: Sequence[str],
    splits: Sequence[str],
    limit: int | None,
    language: str | None,
    progress: Progress,
) -> dict[str, TestSet]:
    """Read each config and split of each DATA, under the shortest name that tells it apart."""
    if is_stored(data) or not all(map(is_stored, data)):
        raise UsageError("`data` is a list of paths or Hub ids, which name the table's columns.")
    short = {str(given): _short_name(Path(given)) for given in data}
    uses, tests = Counter(short.values()), {}
    for given, config, split in product(short, configs or [""], splits):
        read = partial(read_data, given, config=config or None, language=language)
        rows = read(split=split, limit=limit)
        stem = short[given] if uses[short[given]] == 1 else given
        parts = [stem, config and rows.config, None if split == "test" else rows.split]
        name = "/".join(filter(None, parts))
        if name in tests:  # a file is the same for every config and split
            continue
        note_language(rows, language, progress)
        others, validation = set(list_splits(given, config=config or None)) - {split}, None
        if other := next((own for own in ("validation", "train") if own in others), None):
            most = min(_VALIDATION_ROWS, limit or _VALIDATION_ROWS)
            validation = TestSet(f"{stem}/{other}", read(split=other, limit=most))
        tests[name] = TestSet(name, rows, validation)
    return tests


def _short_name(path: Path) -> str:
    return path.name.partition(".")[0] if path.is_file() else path.resolve().name


def models_by_row(models: Sequence[str | Path]) -> dict[str, list[FoundModel]]:
    """Find the models of each row: a folder of runs is one row, and so is one `NAME=`."""
    rows: dict[str, list[FoundModel]] = {}
    for given in models:
        name, equals, model = str(given).partition("=")
        if not equals or Path(given).exists():
            name = model = str(given)
        for each in _seeds_in(Path(model)) or [model if isinstance(given, str) else Path(model)]:
            if (found := find_model(each)) in rows.setdefault(name, []):
                raise UsageError(f"The model {model} is given twice.")
            rows[name].append(found)
    return rows


def _seeds_in(folder: Path) -> Sequence[str | Path]:
    seeds = seed_folders(folder)
    for other in seeds[1:]:
        if difference := read_run(other).difference_from(read_run(seeds[0]), ignoring="seed"):
            raise UsageError(
                f"Beside {seeds[0].name}, {other} holds a run {difference}. Only seeds of one "
                "training are averaged. Give these one by one."
            )
    return seeds


def files_by_cell(
    files: Mapping[str, str | Path] | Sequence[str],
    tests: Mapping[str, TestSet],
    taken_names: Container[str],
    top: int | None,
) -> dict[tuple[str, str], list[Output]]:
    """Read each `NAME=FILE` for the test set whose ids it has, and `NAME@TEST=FILE` for TEST."""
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
        among = [tests[chosen]] if at else list(tests.values())
        predictions = read_predictions(file, frozenset().union(*(test.data.ids for test in among)))
        cut = {identifier: ranking[:top] for identifier, ranking in predictions.items()}
        cell = name, _test_set_of(predictions, file, among).name
        cells.setdefault(cell, []).append(Output(cut, Path(file), Seen(None, UNKNOWN)))
    return cells


def _test_set_of(predictions: Predictions, file: str, tests: Sequence[TestSet]) -> TestSet:
    def missing(test: TestSet) -> int:
        return sum(row.id not in predictions for row in test.data.examples)

    fitting = sorted((test for test in tests if test.data.ids.issuperset(predictions)), key=missing)
    if not fitting:
        raise UsageError(f"{file} has ids of several test sets. Give a file for each.")
    if len(complete := [test.name for test in fitting if not missing(test)]) > 1:
        raise UsageError(
            f"The ids of {file} fit {' and '.join(complete)}. Say which: NAME@{complete[0]}={file}"
        )
    remedy = f" The nearest test set is {fitting[0].name}. For a sample of it, give --limit."
    check_complete(predictions, fitting[0].data.examples, file, remedy)
    return fitting[0]


@dataclass(frozen=True)
class Predictor:
    """Runs the models of one row of the table, and keeps their predictions in `folder`."""

    row: str
    options: Mapping[str, Any]
    protocol: Protocol
    folder: Path
    progress: Progress

    def output(self, model: FoundModel, test: TestSet) -> Output:
        """Predict, and for a model that never stops by itself choose how many count at M.

        An extractor gives 20 keyphrases for any text, so its F1@M would measure that number.
        """
        output, examples = self._predict_once(model, test), test.data.examples
        if "top" in self.options or not getattr(model.family, "never_stops", False):
            return output
        if test.validation:
            validated = self._predict_once(model, test.validation)
            lengths = [self._best_length(validated, test.validation.data.examples)]
            rows = f"rows of {test.validation.name}"
        elif len(examples) > 1:
            halves = (examples[start::2][:_VALIDATION_ROWS] for start in (1, 0))
            lengths = [self._best_length(output, half) for half in halves]
            rows = f"the other half of {test.name}, which has no validation rows"
        else:
            return output
        first = " or ".join(map(str, sorted(set(lengths))))
        notes = [*output.notes, f"@M takes its first {first}, as is best on {rows}."]
        return replace(output, lengths=np.resize(lengths, len(examples)).tolist(), notes=notes)

    def _best_length(self, output: Output, examples: Sequence[Example]) -> int:
        rows = [(Aligner(row, self.protocol), output.predictions[row.id]) for row in examples]

        def f1(length: int) -> float:
            documents = [aligner.align(ranking[:length]) for aligner, ranking in rows]
            return ScoreTable.of(documents, self.protocol).scores().all["f1@M"]

        return max(_LENGTHS, key=f1)

    def _predict_once(self, model: FoundModel, test: TestSet) -> Output:
        """Predict, unless the folder has this model's predictions for these options and rows."""
        data, progress = test.data, _CellProgress(self.progress, f"{self.row} on {test.name}")
        options = {name: value for name, value in self.options.items() if name in model.options}
        readable = re.sub(r"[^\w-]+", "-", f"{self.row}--{test.name}").strip("-")[-80:]
        path = self.folder / f"{readable}-{_digest(model, options)}-{data.fingerprint}.jsonl"
        notes = path.with_suffix(".notes.txt")
        # A server may have swapped its model, which only the cache of its replies finds out.
        if path.exists() and "endpoint" not in options:
            _log.info("%s: reusing %s, since model and rows are unchanged", progress.cell, path)
        else:
            _log.info("%s: predicting, into %s", progress.cell, path)
            result = run_model(model, data.examples, options, progress)
            remove_output(notes, "benchmark")
            if progress.notes:
                with replacing_output(notes, "benchmark") as draft:
                    draft.write_text("\n".join(progress.notes), "utf-8")
            write_result(path, result, data.examples)
        predictions = read_predictions(path, data.ids)
        if len(predictions) < len(data.examples):
            raise UsageError(f"{path} has lost lines. Delete it, and run this again.")
        kept = notes.read_text("utf-8").splitlines() if notes.exists() else []
        return Output(predictions, path, seen_in_training(model, data.examples), kept)


@dataclass
class _CellProgress:
    """Reports progress under a cell's name, and keeps the notes for the table."""

    progress: Progress
    cell: str
    notes: list[str] = field(default_factory=list)

    def update(self, task: str, done: int, total: int | None) -> None:
        self.progress.update(f"{self.cell}: {task}", done, total)

    def note(self, message: str) -> None:
        self.notes.append(message)
        self.progress.note(f"{self.cell}: {message}")


def _digest(model: FoundModel, options: Mapping[str, Any]) -> str:
    """Hash all that a model's predictions depend on, apart from the rows."""
    folder = model.run or (model.checkpoint and Path(model.checkpoint))
    files = sorted(filter(Path.is_file, folder.iterdir())) if folder and folder.is_dir() else []
    plugin = MODELS.installed.get(model.kind)
    parts = (
        model.kind,
        model.checkpoint,
        read_run(model.run).model_dump_json() if model.run else _baseline_versions(),
        [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files] or None,
        {name: v.fingerprint if isinstance(v, Data) else v for name, v in sorted(options.items())},
        __version__,
        plugin and plugin.dist and plugin.dist.version,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _baseline_versions() -> list[tuple[str, str]]:
    """List the baselines' libraries. Installing a spaCy model changes its language's candidates."""
    names = sorted(filter(_BASELINE_LIBRARIES.fullmatch, (each.name for each in iter_modules())))
    return [(name, each.version) for name in names for each in distributions(name=name)]
