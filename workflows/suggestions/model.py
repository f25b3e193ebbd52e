"""The model that suggests: the one given, or a ranker that is trained once for a corpus's rows."""

import random
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kpcorpus import __version__
from kpcorpus.builders.cleaning.documents import Row
from kpcorpus.builders.pipeline.cache import digest_of
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.dataset.schema import STATS_FILE
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.store.suggested import MODEL_CACHE
from kpcorpus.train import LoadedModel, load_model, train
from kpcorpus.train.leakage import seen_in_training
from kpcorpus.train.models.registry import find_model

_OTHER_MODEL = "Or give a ranker that was trained on other rows, with --model."
_BATCH_ROWS = 50
_MOST_HELD_OUT = 400  # rows of a split, since each takes as long as a suggestion


def own_ranker(corpus: Corpus, progress: Progress) -> tuple[Path, LoadedModel]:
    """The run in the corpus's cache for its training rows as they are, trained now if need be."""
    if "train" not in _splits(corpus):
        raise UsageError(
            "There are no rows with keyphrases to learn from. If a corpus has some, first do: "
            f"kpcorpus build DIR\n{_OTHER_MODEL}"
        )
    rows = read_data(corpus.folder, split="train")
    run = corpus.cache / MODEL_CACHE / digest_of(__version__, rows.fingerprint)
    with suppress(UsageError):  # it is missing or damaged
        if run.is_dir():
            return run, load_model(run)
    with TemporaryDirectory(prefix="kpcorpus-") as folder:  # `train` writes into no corpus
        try:
            train(corpus.folder, model="ranker", out=folder, eval_limit=0, progress=progress)
        except UsageError as error:
            raise UsageError(f"{error}\n{_OTHER_MODEL}") from None
        shutil.rmtree(run.parent, ignore_errors=True)
        shutil.copytree(folder, run)
    return run, load_model(run)


def given_model(name: str | Path) -> LoadedModel:
    model = load_model(name)
    model.candidates([])  # refuses a model that has no confidences
    return model


def candidates(
    model: LoadedModel, rows: Sequence[Row | Example], task: str, progress: Progress
) -> Iterator[dict[str, float]]:
    """For each row, all that the model can stand behind. They are too many to hold at once."""
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS]
        yield from model.candidates(
            [{"title": r.title, "abstract": r.abstract, "language": r.language} for r in batch]
        )
        progress.update(task, start + len(batch), len(rows))


def held_out(corpus: Corpus, split: str, model: str | Path) -> Sequence[Example]:
    """A seeded sample of a split's rows, without any that the model has seen."""
    if split not in _splits(corpus):
        return ()
    rows = read_data(corpus.folder, split=split).examples
    sample = random.Random(0).sample(rows, min(len(rows), _MOST_HELD_OUT))
    seen = set(seen_in_training(find_model(model), sample).ids or ())
    return [row for row in sample if row.id not in seen]


def _splits(corpus: Corpus) -> tuple[str, ...]:
    return list_splits(corpus.folder) if (corpus.dataset / STATS_FILE).exists() else ()
