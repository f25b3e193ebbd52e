"""The models by name, and what MODEL stands for: a name, a run's folder or a run's Hub id."""

from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

from kpcorpus.errors import KpcorpusError, UsageError, unknown_choice
from kpcorpus.hub import HubRepository
from kpcorpus.logs import get_logger
from kpcorpus.plugins import Registry
from kpcorpus.train.models.interface import Model, ResumableModel, TrainableModel
from kpcorpus.train.runs import RUN_FILE, read_run

MODELS: Registry[type[Model]] = Registry(
    "kpcorpus.models",
    "model",
    {
        "firstphrases": "kpcorpus.train.models.baselines.weights:FirstPhrases",
        "tfidf": "kpcorpus.train.models.baselines.weights:TfIdf",
        "singlerank": "kpcorpus.train.models.baselines.weights:SingleRank",
        "multipartiterank": "kpcorpus.train.models.baselines.weights:MultipartiteRank",
        "yake": "kpcorpus.train.models.baselines.extractors:Yake",
        "keybert": "kpcorpus.train.models.baselines.extractors:KeyBert",
        "ranker": "kpcorpus.train.models.ranker.trees:Ranker",
        "seq2seq": "kpcorpus.train.models.neural.model:NeuralModel",
        "copyrnn": "kpcorpus.train.models.neural.model:NeuralModel",
    },
)

_log = get_logger(__name__)


def model_class(name: str) -> type[Model]:
    found: object = MODELS.named(name)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise KpcorpusError(f"The model {name!r} must be a subclass of kpcorpus.train.Model.")
    if lacking := sorted(found.__abstractmethods__):
        raise KpcorpusError(f"The model {name!r} must define: {', '.join(lacking)}.")
    return found


def find_model(model: str | Path) -> str | Path:
    """The name of a model that needs no training, or else the local folder of a run."""
    name = model if isinstance(model, str) and model in MODELS else None
    if name and not issubclass(model_class(name), TrainableModel | ResumableModel):
        return name
    if Path(model).is_dir():
        return Path(model)
    if name:
        raise UsageError(
            f"{name} must be trained first, with `kpcorpus train`. Give its run's folder."
        )
    repository = HubRepository.named(str(model), "model")
    if repository is None:
        error = unknown_choice("model", str(model), MODELS)
        raise UsageError(f"{error} Or give the folder or Hub id of a run of `kpcorpus train`.")
    if RUN_FILE not in repository.files():
        raise UsageError(f"{model} has no {RUN_FILE}: it was not trained with `kpcorpus train`.")
    return repository.download_all()


def open_model(model: str | Path, options: Mapping[str, Any]) -> Model:
    """MODEL, ready to predict. `options` holds those of `predict` that the user gave."""
    found = find_model(model)
    name = found if isinstance(found, str) else run_kind(found)
    family = model_class(name)
    subject = name if isinstance(found, str) else f"a {name} run"
    refuse_options(options, ("top", *family.options), subject)
    taken = {option: value for option, value in options.items() if option in family.options}
    _log.info("Loading %s as %s, with the options %s", model, subject, taken)
    if isinstance(found, str):
        return family(**taken)
    if not issubclass(family, TrainableModel | ResumableModel):
        raise UsageError(f"{found} holds {subject}, but {name} cannot load one.")
    return family.load(found, **taken)


def run_kind(folder: Path) -> str:
    kind = read_run(folder).kind
    if kind not in MODELS:
        raise KpcorpusError(
            f"{folder} holds a run of the model {kind!r}, which is not installed. "
            "Install the package that has it, or upgrade kpcorpus."
        )
    return kind


def refuse_options(given: Iterable[str], taken: Container[str], model: str) -> None:
    """An option that would have no effect is an error."""
    for name in given:
        if name not in taken:
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {model}.")
