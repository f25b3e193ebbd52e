"""A run: the folder that `train` writes, with its record, fingerprints and model card."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

from pydantic import BaseModel, Field, JsonValue

from kpcorpus import __version__
from kpcorpus.config.sources import NO_COLUMNS
from kpcorpus.dataset.data_files import write_rows
from kpcorpus.dataset.examples import Data, Example
from kpcorpus.dataset.run_record import RUN_FILE as RUN_FILE
from kpcorpus.dataset.run_record import USUAL_FILES, RunRecord, corpus_around, record_rights
from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.errors import UsageError
from kpcorpus.exports.layouts import Fields
from kpcorpus.hub import HubRepository
from kpcorpus.outputs import replacing_file
from kpcorpus.progress import Progress
from kpcorpus.text.copies import Fingerprints
from kpcorpus.train.models.interface import SavedModel
from kpcorpus.train.scoring.alignment import Rankings
from kpcorpus.train.scoring.predictions import Predictions, prediction_rows
from kpcorpus.train.scoring.protocols import explanation, protocol_named
from kpcorpus.train.scoring.scores import Scores, score_rankings

FINGERPRINTS_FILE = "fingerprints.npz"
_LIBRARIES = {"seq2seq": "transformers", "tagger": "transformers", "lora": "peft"}


@dataclass(frozen=True)
class TrainingData:
    """The rows that a run learns from, is validated on and is tested on."""

    sources: Sequence[Data]
    validation: Sequence[Example]
    tests: Sequence[Data]
    language: str | None  # chosen for the rows that state none
    seen_before: Fingerprints | None = None  # by the run that this one goes on from

    @cached_property
    def rows(self) -> list[Example]:
        return [row for source in self.sources for row in source.examples]

    @cached_property
    def fingerprints(self) -> Fingerprints:
        own = Fingerprints.of((row.title, row.abstract) for row in self.rows)
        return Fingerprints.joined([self.seen_before, own]) if self.seen_before else own

    def plan(self, kind: str, settings: dict[str, Any], base_model: str | None = None) -> "Run":
        """Begin the record of a run on these rows."""
        return Run(
            kind=kind,
            base_model=base_model,
            languages=sorted({code for row in self.rows for code in row.languages}),
            settings=settings,
            trained_on=list(map(DataUsed.credited, self.sources)),
        )


class DataUsed(BaseModel):
    """What a run records of the DATA that it was trained or tested on."""

    name: str
    config: str | None
    split: str | None
    rows: int
    fingerprint: str
    hub_id: str | None = None
    license: str | None = None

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

    @classmethod
    def credited(cls, data: Data) -> Self:
        """Describe DATA with the Hub id and licence that its corpus's settings or card state."""
        import yaml

        used, card = cls.of(data), Path(data.name, CARD_FILE)
        if corpus := corpus_around(data.name):
            used.hub_id = corpus.settings.publish.repo if corpus.settings.publish else None
            used.license = corpus.settings.dataset.license
            return used
        if not Path(data.name).exists() and (found := HubRepository.named(data.name, "dataset")):
            used.hub_id = found.id
            card = found.download(CARD_FILE) if CARD_FILE in found.files() else card
        with suppress(OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
            stated = yaml.safe_load(card.read_text("utf-8").split("---", 2)[1])["license"]
            used.license = ", ".join(stated if isinstance(stated, list) else [stated])
        return used


class TestScores(BaseModel):
    data: DataUsed
    protocol: str
    signature: str
    scores: Scores[float]
    seen_in_training: int | None = None  # rows; None in format 1
    unseen_scores: Scores[float] | None = None  # on the other rows, if some were seen


class Run(RunRecord):
    """A run's record, as its run.json holds it."""

    kpcorpus: str = __version__
    base_model: str | None = None  # the Hub id that was fine-tuned
    languages: list[str]
    settings: dict[str, JsonValue]
    trained_on: list[DataUsed]
    fingerprints_whole: bool = True  # unless it went on from a run that has none
    measurements: dict[str, JsonValue] = Field(default={})  # such as seconds, or truncated inputs
    tests: list[TestScores] = Field(default=[])

    def add_test(self, test: Data, rankings: Rankings, data: TrainingData) -> Predictions:
        """Record the scores of a test set's rankings, and give the rankings by id."""
        protocol, examples = protocol_named(str(self.settings["protocol"])), test.examples
        table = score_rankings(examples, rankings, protocol)
        seen = [bool(data.fingerprints.original_of(row.title, row.abstract)) for row in examples]
        scores = TestScores(
            data=DataUsed.of(test),
            protocol=protocol.name,
            signature=table.signature(examples, test.subset),
            scores=table.scores(),
            seen_in_training=sum(seen),
            unseen_scores=table.scores_without(seen),
        )
        self.tests.append(scores)
        return {row.id: ranking for row, ranking in zip(examples, rankings, strict=True)}

    def difference_from(self, other: "Run", ignoring: str = "") -> str | None:
        """Say how this run was trained unlike another, in words that can follow "a run"."""
        own = {"kind": self.kind, **self.settings}
        for name, value in {"kind": other.kind, **other.settings}.items():
            if name != ignoring and own.get(name) != value:
                return f"whose {name} is {own.get(name)!r}, not {value!r}"
        rows = [[data.fingerprint for data in run.trained_on] for run in (self, other)]
        return None if rows[0] == rows[1] else "on other rows"


def seed_folders(folder: Path) -> list[Path]:
    """List the runs of a training with several seeds."""
    return sorted(path for path in folder.glob("seed-*") if path.is_dir())


def read_run(folder: Path) -> Run:
    if not (folder / RUN_FILE).is_file():
        if seeds := seed_folders(folder):
            raise UsageError(f"{folder} holds a run for each seed. Give one, such as {seeds[0]}.")
        raise UsageError(f"{folder} is not a finished run: it has no {RUN_FILE}.")
    return Run.read(folder)


def read_fingerprints(folder: Path) -> Fingerprints | None:
    """Read the fingerprints of a run's training rows, if the run keeps them."""
    path = folder / FINGERPRINTS_FILE
    try:
        return Fingerprints.load(path) if path.exists() else None
    except (ValueError, KeyError, EOFError, BadZipFile):
        raise UsageError(f"{path} is damaged. Train the model again.") from None


def finished_run(folder: Path, plan: Run, data: TrainingData, progress: Progress) -> Run | None:
    """Read the finished run in `folder`, if any. Refuse one of another plan or other test rows."""
    if not (folder / RUN_FILE).exists():
        return None
    run = read_run(folder)
    check_same(run, plan, f"{folder} holds a finished run")
    if [test.data.fingerprint for test in run.tests] != [test.fingerprint for test in data.tests]:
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
    data: TrainingData,
    model: SavedModel,
    predictions: Sequence[Predictions],
    save_more: Callable[[Path], None] = lambda folder: None,
) -> None:
    """Write a run's files, and last its run.json, which marks the run as finished.

    The predictions for each test set are kept, so that another protocol needs no second run.
    """
    before = _times_written(folder)  # of whatever was put there during the training
    model.save(folder)
    save_more(folder)
    data.fingerprints.save(folder / FINGERPRINTS_FILE)
    for number, each in enumerate(predictions, start=1):
        write_rows(folder / f"predictions-{number}.jsonl", prediction_rows(each), "train")
    # A file that was there before is a job's log, unless an earlier try at saving left it.
    written = (
        name
        for name, time in _times_written(folder).items()
        if name not in before or (time != before[name] and USUAL_FILES.fullmatch(name))
    )
    run.files = sorted({*written, CARD_FILE, RUN_FILE})
    run.rights = record_rights(folder, [*data.sources, *data.tests], _database_of)
    texts = {
        CARD_FILE: _model_card(run, model.description),
        RUN_FILE: run.model_dump_json(indent=2) + "\n",
    }
    for name, text in texts.items():
        with replacing_file(folder / name) as draft:
            draft.write_text(text, "utf-8")


def _times_written(folder: Path) -> dict[str, int]:
    paths = (path for path in folder.rglob("[!.]*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in paths}


def _database_of(row: Example) -> str | None:
    """Name the database, such as Scopus, that a built row states or an export's row is from."""
    if stated := row.other_columns.get("database"):
        return str(stated)
    if row.document and row.captured_at:
        return None
    own = {"id": row.id, "document": row.document, "url": row.url, "source": row.source}
    return Fields("table", {**row.other_columns, **own}, NO_COLUMNS).database


def _model_card(run: Run, description: str) -> str:
    import yaml  # here, so that `predict` and `evaluate` start without these two
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["code"] = _code
    template = files("kpcorpus.train").joinpath("model_card.md.j2").read_text("utf-8")
    body = environment.from_string(template).render(
        run=run, description=description, protocol_named=protocol_named, explanation=explanation
    )
    return f"---\n{yaml.safe_dump(_metadata(run), sort_keys=False)}---\n\n{body}"


def _metadata(run: Run) -> dict[str, object]:
    """Make the header of a model card."""
    # The Hub takes one licence's id. Several licences, or one in words, are `other`.
    license, *others = {(data.license or "").lower() for data in run.trained_on} or {""}
    metadata = {
        "license": license if re.fullmatch(r"[a-z0-9.+-]*", license) and not others else "other",
        "datasets": sorted({data.hub_id for data in run.trained_on if data.hub_id}),
        "language": [code for code in run.languages if code not in ("und", "mul")],
        "library_name": _LIBRARIES.get(run.kind, "kpcorpus"),
        "base_model": run.base_model,
        "tags": ["keyphrase-generation", "keyphrase-extraction", "kpcorpus"],
    }
    return {key: value for key, value in metadata.items() if value}


def _code(value: object) -> str:
    """Write a value as inline code that cannot leave its table cell."""
    text = value if isinstance(value, str) else json.dumps(value)
    return "`" + re.sub(r"[`\s]+", " ", text).replace("|", "\\|") + "`" if text else ""
