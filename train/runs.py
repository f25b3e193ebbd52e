"""A run: the folder that `train` writes, with its record (run.json) and its model card."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Self

import yaml
from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel, JsonValue

from kpcorpus import __version__
from kpcorpus.dataset.examples import Data
from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.errors import UsageError, refuse_newer_format
from kpcorpus.folders import replacing_file
from kpcorpus.progress import Progress
from kpcorpus.train.scoring.evaluation import Scores, score
from kpcorpus.train.scoring.predictions import Predictions, Subset, by_id, write_predictions
from kpcorpus.train.scoring.protocols import protocol_named

RUN_FILE = "run.json"
FORMAT_VERSION = 1


class DataUsed(BaseModel):
    name: str
    config: str | None
    split: str | None
    rows: int
    fingerprint: str

    @classmethod
    def of(cls, data: Data) -> Self:
        # A run gets published, so it keeps a local path's last part only.
        path = Path(data.name)
        return cls(
            name=path.resolve().name if path.exists() else data.name,
            config=data.config,
            split=data.split,
            rows=len(data.examples),
            fingerprint=data.fingerprint,
        )


class TestScores(BaseModel):
    data: DataUsed
    protocol: str
    signature: str
    scores: Scores[float]


class Run(BaseModel):
    format_version: int = FORMAT_VERSION
    kpcorpus: str = __version__
    kind: str  # the model's name in the registry
    base_model: str | None = None  # the Hub id that was fine-tuned
    languages: list[str]
    settings: dict[str, JsonValue]
    trained_on: list[DataUsed]
    measurements: dict[str, JsonValue] = {}  # such as seconds, or the share of truncated inputs
    tests: list[TestScores] = []

    def record_test(self, test: Subset, rankings: list[list[str]]) -> Predictions:
        """Score the rankings of a test set under the run's protocol, and give them by id."""
        protocol = str(self.settings["protocol"])
        result = score(test.data.examples, rankings, protocol, subset=test.name)
        self.tests.append(
            TestScores(
                data=DataUsed.of(test.data),
                protocol=protocol,
                signature=result.signature,
                scores=result.scores,
            )
        )
        return by_id(test.data.examples, rankings)

    def difference_from(self, other: "Run", but: str = "") -> str | None:
        """How it was trained otherwise, as words to follow "a run". `but` is a setting to skip."""
        own = {"kind": self.kind, **self.settings}
        for name, value in {"kind": other.kind, **other.settings}.items():
            if name != but and own.get(name) != value:
                return f"whose {name} is {own.get(name)!r}, not {value!r}"
        rows = [[data.fingerprint for data in run.trained_on] for run in (self, other)]
        return None if rows[0] == rows[1] else "on other rows"


def seed_folders(folder: Path) -> list[Path]:
    """The runs of a training with several seeds."""
    return sorted(path for path in folder.glob("seed-*") if path.is_dir())


def read_run(folder: Path) -> Run:
    path = folder / RUN_FILE
    if not path.is_file():
        if seeds := seed_folders(folder):
            raise UsageError(f"{folder} holds a run for each seed. Give one, such as {seeds[0]}.")
        raise UsageError(f"{folder} is not a finished run: it has no {RUN_FILE}.")
    try:
        fields = json.loads(path.read_bytes())
        refuse_newer_format(path, fields["format_version"], FORMAT_VERSION)
        return Run.model_validate(fields)
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{path} is damaged. Train the model again.") from None


def finished_run(
    folder: Path, plan: Run, tests: Sequence[Subset], progress: Progress
) -> Run | None:
    """The finished run in `folder`, if there is one. It must be `plan`, scored on `tests`."""
    if not (folder / RUN_FILE).exists():
        return None
    run = read_run(folder)
    check_same(run, plan, f"{folder} holds a finished run")
    if [test.data.fingerprint for test in run.tests] != [test.data.fingerprint for test in tests]:
        raise UsageError(
            f"{folder} holds this run, but not its scores on these test rows. "
            "Get them with `kpcorpus predict` and `evaluate`, or choose another --out."
        )
    progress.note(f"{folder} already holds this run.")
    return run


def check_same(found: Run, plan: Run, subject: str) -> None:
    if difference := found.difference_from(plan):
        raise UsageError(f"{subject} {difference}. Choose another --out, or delete the folder.")


def check_empty(folder: Path, but: Path | None = None) -> None:
    if folder.exists() and any(path != but for path in folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and holds no run. Choose another --out.")


def save_run(
    folder: Path,
    run: Run,
    predictions: Sequence[Predictions],
    description: str,
    library: str = "kpcorpus",
) -> None:
    """Call it last: a folder with a run.json is a finished run.

    The predictions for each test set are kept, so that another protocol needs no second run.
    """
    for number, each in enumerate(predictions, start=1):
        write_predictions(folder / f"predictions-{number}.jsonl", each)
    texts = {
        CARD_FILE: _model_card(run, description, library),
        RUN_FILE: run.model_dump_json(indent=2) + "\n",
    }
    for name, text in texts.items():
        with replacing_file(folder / name) as draft:
            draft.write_text(text, "utf-8")


def _model_card(run: Run, description: str, library: str) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["code"] = _code
    template = files("kpcorpus.train").joinpath("model_card.md.j2").read_text("utf-8")
    body = environment.from_string(template).render(
        run=run, description=description, protocol_named=protocol_named
    )
    return f"---\n{yaml.safe_dump(_metadata(run, library), sort_keys=False)}---\n\n{body}"


def _metadata(run: Run, library: str) -> dict[str, object]:
    metadata = {
        "language": [code for code in run.languages if code not in ("und", "mul")],
        "library_name": library,
        "base_model": run.base_model,
        "tags": ["keyphrase-generation", "keyphrase-extraction", "kpcorpus"],
    }
    return {key: value for key, value in metadata.items() if value}


def _code(value: object) -> str:
    """A value as inline code that cannot leave its table cell."""
    text = value if isinstance(value, str) else json.dumps(value)
    return "`" + re.sub(r"[`\s]+", " ", text).replace("|", "\\|") + "`" if text else ""
