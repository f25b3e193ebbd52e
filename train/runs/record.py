"""run.json: which kind of model a run holds, how it was trained and what it scored."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, JsonValue

from kpcorpus import __version__
from kpcorpus.dataset.examples import Data
from kpcorpus.errors import UsageError, refuse_newer_format
from kpcorpus.train.evaluation.results import Scores
from kpcorpus.train.evaluation.scoring import Rankings, score
from kpcorpus.train.evaluation.subsets import Subset

RUN_FILE = "run.json"
FORMAT_VERSION = 1

ModelKind = Literal["ranker", "seq2seq", "copyrnn"]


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


class Scored(BaseModel):
    data: DataUsed
    protocol: str
    signature: str
    scores: Scores[float]

    @classmethod
    def of(cls, test: Subset, rankings: Rankings, protocol: str) -> Self:
        evaluation = score(test.data.examples, rankings, protocol, subset=test.name)
        return cls(
            data=DataUsed.of(test.data),
            protocol=protocol,
            signature=evaluation.signature,
            scores=evaluation.scores,
        )


class Run(BaseModel):
    format_version: int = FORMAT_VERSION
    kpcorpus: str = __version__
    kind: ModelKind
    base_model: str | None = None  # the Hub id that was fine-tuned
    languages: list[str]
    settings: dict[str, JsonValue]
    trained_on: list[DataUsed]
    measurements: dict[str, JsonValue] = {}  # such as seconds, or the share of truncated inputs
    tests: list[Scored] = []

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
