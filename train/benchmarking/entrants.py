"""The rows of the table: each a name, and the runs whose scores are averaged."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from kpcorpus import __version__
from kpcorpus.errors import UsageError
from kpcorpus.train.prediction.models import BASELINES, run_folder
from kpcorpus.train.runs.record import read_run, seed_folders

_BASELINE_LIBRARIES = ("keybert", "spacy", "yake")


@dataclass(frozen=True)
class Entrant:
    model: str | Path  # a baseline's name, or a run's folder
    identity: str  # changes whenever its predictions may


def entrants_by_name(models: Sequence[str | Path]) -> dict[str, list[Entrant]]:
    """A folder of runs is one row, and so are the models that are given one `NAME=`."""
    rows: dict[str, list[Entrant]] = {}
    for given in models:
        name, equals, model = str(given).partition("=")
        if not equals or Path(given).exists():
            name = model = str(given)
        for entrant in _entrants(model if isinstance(given, str) else Path(model)):
            if entrant in rows.setdefault(name, []):
                raise UsageError(f"The model {model} is given twice.")
            rows[name].append(entrant)
    return rows


def _entrants(model: str | Path) -> list[Entrant]:
    if isinstance(model, str) and model in BASELINES:
        return [Entrant(model, _digest(model, _baseline_libraries()))]
    folder = run_folder(model)
    first, *others = seed_folders(folder) or [folder]
    for other in others:
        if difference := read_run(other).difference_from(read_run(first), but="seed"):
            raise UsageError(
                f"Beside {first.name}, {other} holds a run {difference}. Only seeds of one "
                "training are averaged. Give these one by one."
            )
    return [_run(path) for path in (first, *others)]


def _run(folder: Path) -> Entrant:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return Entrant(folder.resolve(), _digest(read_run(folder).model_dump_json(), stamps))


def _baseline_libraries() -> list[tuple[str, str]]:
    """With spaCy's models, since installing one ends the fallback for its language."""
    installed = ((each.name.lower().replace("-", "_"), each) for each in distributions())
    return sorted(
        (name, each.version)
        for name, each in installed
        if name in _BASELINE_LIBRARIES or "_core_news_" in name or "_core_web_" in name
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr((__version__, parts)).encode()).hexdigest()[:12]
