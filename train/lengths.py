"""Where to stop the ranking of a model that never stops by itself, for the scores at M.

An extractor gives 20 keyphrases for any text, so its F1@M would measure that number.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kpcorpus.dataset.examples import Example
from kpcorpus.train.models.baselines.extractors import Baseline
from kpcorpus.train.models.registry import FoundModel
from kpcorpus.train.presets import COPYRNN
from kpcorpus.train.scoring.alignment import Aligner
from kpcorpus.train.scoring.evaluation import scores_of
from kpcorpus.train.scoring.metrics import document_scores
from kpcorpus.train.scoring.protocols import Protocol
from kpcorpus.train.systems import Output, TestSet

VALIDATION_ROWS = 200
_LENGTHS = range(20, 0, -1)  # of equals the longest, so that a model with no match is not cut


def never_stops(model: FoundModel) -> bool:
    return model.kind == COPYRNN or issubclass(model.family, Baseline)


def with_lengths(
    output: Output, test: TestSet, validated: Output | None, protocol: Protocol
) -> Output:
    """With the length of the best F1 on validation rows, or else on the test set's other half."""
    count = len(examples := test.rows.data.examples)
    if test.validation and validated:
        chosen = [_best_length(validated, test.validation.rows.data.examples, protocol)]
        rows = f"rows of {test.validation.name}"
    elif count > 1:
        halves = (examples[start::2][:VALIDATION_ROWS] for start in (1, 0))
        chosen = [_best_length(output, half, protocol) for half in halves]
        rows = f"the other half of {test.name}, which has no validation rows"
    else:
        return output
    note = f"@M takes its first {' or '.join(map(str, sorted(set(chosen))))}, as is best on {rows}."
    return replace(output, lengths=np.resize(chosen, count).tolist(), notes=[*output.notes, note])


def _best_length(output: Output, examples: Sequence[Example], protocol: Protocol) -> int:
    rows = [(Aligner(row, protocol), output.predictions[row.id]) for row in examples]

    def f1(length: int) -> float:
        alignments = [aligner.align(ranking[:length]) for aligner, ranking in rows]
        return scores_of(document_scores(alignments, protocol), protocol).all["f1@M"]

    return max(_LENGTHS, key=f1)
