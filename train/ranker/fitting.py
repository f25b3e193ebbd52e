"""Learning the trees from the candidates of the training documents."""

from collections.abc import Sequence

import lightgbm
import numpy as np

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.ranker.knowledge import Knowledge, Numbers
from kpcorpus.train.ranker.memory import Memory
from kpcorpus.train.ranker.model import Ranker, as_matrix, examine
from kpcorpus.train.ranker.text import Text

TREES = 300
BOOSTING: dict[str, str | float] = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 63,
    "feature_fraction": 0.4,
    "lambda_l2": 20.0,
    "max_bin": 63,
}
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
_FOLDS = 8
_MAX_DOCUMENTS = 6_000  # that the trees learn from; all documents are remembered
_WRONG_PER_DOCUMENT = 80  # a sample of the wrong candidates, weighted to stand for all


def fit(examples: Sequence[Example], title: bool, seed: int, progress: Progress) -> Ranker:
    memory = Memory.of(examples, title, progress)
    candidates = labelled_candidates(examples, memory, title, seed, progress)
    trees = lightgbm.train(
        BOOSTING | _REPEATABLE | {"seed": seed % 2**31},
        candidates,
        TREES,
        callbacks=[lambda state: progress.update("Trees", state.iteration + 1, TREES)],
    )
    return Ranker(memory, trees, title)


def labelled_candidates(
    examples: Sequence[Example], memory: Memory, title: bool, seed: int, progress: Progress
) -> lightgbm.Dataset:
    """Each document is described from the other folds, as unseen as a test document will be."""
    random = np.random.default_rng(seed)
    folds = _folds(examples, random)
    chosen = random.permutation(len(examples)) < _MAX_DOCUMENTS
    matrices, labels, weights = [], [], []
    for fold in np.unique(folds):
        knowledge = Knowledge(memory, np.flatnonzero(folds != fold))
        for row in np.flatnonzero(chosen & (folds == fold)).tolist():
            candidates, columns = examine(Text.of(examples[row], title), knowledge)
            if not candidates:
                continue
            gold = {tuple(tokens(form)) for forms in examples[row].variants for form in forms}
            right = np.array([phrase in gold for phrase in candidates])
            share = min(1, _WRONG_PER_DOCUMENT / len(right))
            kept = right | (random.random(len(right)) < share)
            matrices.append(as_matrix(columns)[kept])
            labels.append(right[kept])
            weights.append(np.where(right[kept], 1, 1 / share))
            names = list(columns)
            progress.update("Candidates", len(labels), min(len(examples), _MAX_DOCUMENTS))
    if not any(map(np.any, labels)):
        raise UsageError(
            "The ranker has nothing to learn from: no keyphrase is in its own text, "
            "or shared with a similar document."
        )
    return lightgbm.Dataset(
        np.concatenate(matrices),
        np.concatenate(labels),
        weight=np.concatenate(weights),
        feature_name=names,
    )


def _folds(examples: Sequence[Example], random: np.random.Generator) -> Numbers:
    """A document's rows in several languages share keyphrases, so they share a fold."""
    keys = [example.document or example.abstract for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    if len(numbers) < 2:
        raise UsageError("The ranker needs at least two documents to learn from.")
    return random.permutation(len(numbers))[[numbers[key] for key in keys]] % _FOLDS
