"""The models by name, and what MODEL stands for: a name, a run, a checkpoint or `llm:NAME`."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kpcorpus.config.model_options import flag_of
from kpcorpus.errors import KpcorpusError, UsageError, unknown_choice
from kpcorpus.hub import HubRepository
from kpcorpus.logs import get_logger
from kpcorpus.plugins import Registry
from kpcorpus.train.models.interface import Model, SavedModel
from kpcorpus.train.runs import RUN_FILE, read_run

MODELS: Registry[type[Model]] = Registry(
    "kpcorpus.models",
    "model",
    {
        "firstphrases": "kpcorpus.train.models.noun_phrases:FirstPhrases",
        "tfidf": "kpcorpus.train.models.noun_phrases:TfIdf",
        "singlerank": "kpcorpus.train.models.graphs:SingleRank",
        "multipartiterank": "kpcorpus.train.models.graphs:MultipartiteRank",
        "yake": "kpcorpus.train.models.extractors:Yake",
        "keybert": "kpcorpus.train.models.extractors:KeyBert",
        "ranker": "kpcorpus.train.models.ranker.model:Ranker",
        "seq2seq": "kpcorpus.train.models.neural.seq2seq:Seq2Seq",
        "copyrnn": "kpcorpus.train.models.neural.copyrnn:CopyRnn",
        "tagger": "kpcorpus.train.models.neural.tagger:Tagger",
        "lora": "kpcorpus.train.models.neural.causal:Causal",
    },
)

# Models that others trained. Their classes take the checkpoint's name first.
_LLM, _PRETRAINED = "llm", "pretrained"
_OUTSIDE = {
    _LLM: "kpcorpus.train.models.llm:LanguageModel",
    _PRETRAINED: "kpcorpus.train.models.neural.seq2seq:PretrainedModel",
}
_CHECKPOINT_FILE = "config.json"

_log = get_logger(__name__)


@dataclass(frozen=True)
class FoundModel:
    """What MODEL stands for, before it is loaded."""

    kind: str
    run: Path | None = None
    checkpoint: str | None = None  # of a model that others trained

    @property
    def family(self) -> type[Model]:
        return resolve_name(_OUTSIDE[self.kind]) if self.checkpoint else model_class(self.kind)

    @property
    def options(self) -> set[str]:
        return {"top", *self.family.options}

    def __str__(self) -> str:
        return f"a {self.kind} run" if self.run else self.checkpoint or self.kind

    def load(self, options: Mapping[str, Any]) -> Model:
        """Load the model, with the options of `predict` that the user gave."""
        refuse_options(options, self.options, str(self))
        family = self.family
        taken = {option: value for option, value in options.items() if option in family.options}
        _log.info("Loading %s, with the options %s", self.run or self, ", ".join(taken) or "unset")
        if self.run is None:
            return family(*filter(None, [self.checkpoint]), **taken)
        if not issubclass(family, SavedModel):
            raise UsageError(f"{self.run} holds {self}, but {self.kind} cannot load one.")
        return family.load(self.run, **taken)


def model_class(name: str) -> type[Model]:
    found: object = MODELS.named(name)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise KpcorpusError(f"The model {name!r} must be a subclass of kpcorpus.train.Model.")
    if lacking := sorted(found.__abstractmethods__):
        raise KpcorpusError(f"The model {name!r} must define: {', '.join(lacking)}.")
    return found


def find_model(model: str | Path) -> FoundModel:
    """Find what MODEL names: `llm:NAME`, a baseline, a folder or else a Hub id."""
    if isinstance(model, str) and model.partition(":")[0] == _LLM and not Path(model).is_dir():
        if not (checkpoint := model.partition(":")[2].strip()):
            raise UsageError("Name the language model, as in llm:Qwen/Qwen2.5-7B-Instruct.")
        return FoundModel(_LLM, checkpoint=checkpoint)
    name = model if isinstance(model, str) and model in MODELS else None
    if name and not issubclass(model_class(name), SavedModel):
        return FoundModel(name)
    if Path(model).is_dir():
        return _in_folder(Path(model))
    if name:
        raise UsageError(
            f"{name} must be trained first, with `kpcorpus train`. Give its run's folder."
        )
    return _on_hub(str(model))


def _in_folder(folder: Path) -> FoundModel:
    if (folder / _CHECKPOINT_FILE).is_file() and not (folder / RUN_FILE).exists():
        return FoundModel(_PRETRAINED, checkpoint=str(folder))
    kind = read_run(folder).kind
    if kind not in MODELS:
        raise KpcorpusError(
            f"{folder} holds a run of the model {kind!r}, which is not installed. "
            "Install the package that has it, or upgrade kpcorpus."
        )
    return FoundModel(kind, run=folder.resolve())


def _on_hub(name: str) -> FoundModel:
    repository = HubRepository.named(name, "model")
    if repository is None:
        error = unknown_choice("model", name, MODELS)
        raise UsageError(f"{error} Or give llm:NAME, or the folder or Hub id of a trained model.")
    files = repository.files()
    if RUN_FILE in files:
        return _in_folder(repository.download_all())
    if _CHECKPOINT_FILE in files:
        return FoundModel(_PRETRAINED, checkpoint=f"{repository.id}@{repository.commit}")
    raise UsageError(
        f"{name} was not trained with `kpcorpus train`, and is no transformers checkpoint: "
        f"it has neither {RUN_FILE} nor {_CHECKPOINT_FILE}."
    )


def refuse_options(given: Iterable[str], taken: Container[str], model: str) -> None:
    """Refuse each given option that would have no effect on a model."""
    for name in given:
        if name not in taken:
            raise UsageError(f"{flag_of(name)} does not apply to {model}.")
