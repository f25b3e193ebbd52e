"""The runs of format 3 in tests/released. Never edit them: add one.

Their rows are made up. The ranker has two stages and a network, on a stand-in for the embeddings.
The other two are a tiny mBART-50 and a tiny BERT. test_ranker.py opens the earlier formats.
"""

import json
from pathlib import Path

import pytest

from kpcorpus.train import evaluate, predict
from kpcorpus.train.runs import read_run

RELEASED = Path(__file__).parents[1] / "released" / "run-3"


@pytest.mark.parametrize(
    ("kind", "rows", "seen"), [("ranker", "test", 1), ("seq2seq", "rows", 6), ("tagger", "rows", 6)]
)
def test_a_stored_run_predicts_and_scores_as_it_did(kind, rows, seen):
    run, data = RELEASED / kind, RELEASED / f"{rows}.jsonl"
    stored = map(json.loads, (run / "predictions-1.jsonl").read_text("utf-8").splitlines())
    result = predict(run, data)
    assert result.keyphrases == {line["id"]: line["keyphrases"] for line in stored}
    assert result.seen_in_training == seen
    assert evaluate(data, result).scores == read_run(run).tests[0].scores
    if kind != "seq2seq":
        confidences = json.loads((RELEASED / f"{kind}-confidences.json").read_bytes())
        for row, expected in confidences.items():
            assert result.confidences[row] == pytest.approx(expected, abs=2e-4)
