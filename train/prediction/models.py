"""From MODEL, which is a baseline's name, a run folder or a run's Hub id, to its predictor."""

from pathlib import Path

from kpcorpus.errors import UsageError, needs_extra, unknown_choice
from kpcorpus.hub import HubRepository
from kpcorpus.train.baselines.baseline import Baseline
from kpcorpus.train.baselines.libraries import PAPER_EMBEDDER, keybert, yake
from kpcorpus.train.prediction.options import Options
from kpcorpus.train.prediction.predictor import Predictor
from kpcorpus.train.runs.record import RUN_FILE, read_run

BASELINES = ("firstphrases", "tfidf", "singlerank", "multipartiterank", "yake", "keybert")
_BASELINE_TOP = 20


def load_model(model: str | Path, options: Options) -> Predictor:
    if isinstance(model, str) and model in BASELINES:
        with needs_extra("baselines"):
            return _load_baseline(model, options)
    return _load_run(run_folder(model), options)


def run_folder(model: str | Path) -> Path:
    if Path(model).is_dir():
        return Path(model)
    repository = HubRepository.named(str(model), "model")
    if repository is None:
        error = unknown_choice("model", str(model), BASELINES)
        raise UsageError(f"{error} Or give the folder or Hub id of a run of `kpcorpus train`.")
    if RUN_FILE not in repository.files():
        raise UsageError(f"{model} has no {RUN_FILE}: it was not trained with `kpcorpus train`.")
    return repository.download_all()


def _load_baseline(name: str, options: Options) -> Predictor:
    """By default each reads the title if it did in the figures that it is compared with."""
    options.allow_only(name, "title", *(["embedder"] if name == "keybert" else []))
    top = options.top or _BASELINE_TOP
    if name == "yake":
        return Baseline(yake(top), title=bool(options.title))
    if name == "keybert":
        return Baseline(keybert(top, options.embedder or PAPER_EMBEDDER), title=bool(options.title))
    from kpcorpus.train.baselines.noun_phrases import noun_phrases
    from kpcorpus.train.baselines.weighting import WEIGHTINGS

    return Baseline(noun_phrases(top, WEIGHTINGS[name]), title=options.title is not False)


def _load_run(folder: Path, options: Options) -> Predictor:
    run = read_run(folder)
    if run.kind == "ranker":
        options.allow_only("a ranker")
        with needs_extra("baselines"):
            from kpcorpus.train.ranker.model import Ranker

            return Ranker.load(folder, bool(run.settings.get("title")), options.top)
    options.allow_only("a neural run", "beams", "merge_beams")
    with needs_extra("train"):
        from kpcorpus.train.neural.predictor import NeuralPredictor

    return NeuralPredictor(folder, run, options.beams, options.merge_beams)
