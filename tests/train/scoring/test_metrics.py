from statistics import fmean

import pytest

from harness.data_files import write_lines
from kpcorpus.train import benchmark, evaluate

GOLD = [["glacial silt", "river deltas", "Québec"], ["beaver"], ["dams"], []]
RANKINGS = [["sediment", "river deltas", "tax law", "estuary"], ["beavers", "rodents"], [], ["ice"]]
ROWS = [{"abstract": "Sediment and glacial silt.", "keyphrases": gold} for gold in GOLD]


def plain_kpeval(model, gold, predicted):
    """As its paper defines them, with the threshold at 0."""

    def mean_of_best(these, those):
        best = (
            max(float(model.similarity(model.encode(a), model.encode(b))) for b in those)
            for a in these
        )
        return fmean(value if value > 0 else 0 for value in best)

    if not (gold and predicted):
        return 0, 0, 0
    precision, recall = mean_of_best(predicted, gold), mean_of_best(gold, predicted)
    return precision, recall, 2 * precision * recall / (precision + recall)


def test_the_scores_are_kpevals_in_evaluate_and_benchmark(embedder, tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(embedder)
    each = [plain_kpeval(model, *pair) for pair in zip(GOLD, RANKINGS, strict=True)]
    result = evaluate(ROWS, RANKINGS, semantic=True, embedder=embedder)
    found = [result.scores.all[f"semantic_{name}"] for name in ("precision", "recall", "f1")]
    assert found == pytest.approx(list(map(fmean, zip(*each, strict=True))), abs=1e-5)
    present = plain_kpeval(model, ["glacial silt"], ["sediment"])[2] / len(ROWS)
    assert result.scores.present["semantic_f1"] == pytest.approx(present, abs=1e-5)
    assert "|embedder:" in result.signature
    assert "embedder" not in evaluate(ROWS, RANKINGS).signature

    lines = ({"id": number, "keyphrases": each} for number, each in enumerate(RANKINGS))
    table = benchmark(
        [],
        [write_lines(tmp_path / "data.jsonl", ROWS)],
        predictions={"mine": write_lines(tmp_path / "mine.jsonl", lines)},
        semantic_embedder=embedder,
        out=tmp_path / "out",
    )
    assert (table.cells[0].scores, table.signatures["data"]) == (result.scores, result.signature)
    assert "all SemF1" in (tmp_path / "out/table.md").read_text("utf-8")
