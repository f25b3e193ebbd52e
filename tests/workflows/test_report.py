import re

import lxml.html
import pytest

from harness.data_files import write_lines
from harness.latex import compile_latex
from harness.tiny_models import in_process
from kpcorpus import UsageError
from kpcorpus.dataset.reader import read_data
from kpcorpus.train import evaluate
from kpcorpus.workflows import report

TEX = r"\input{/etc/x} 50% $a_b^c$ & #1 [x] 河"
GOLD = {
    "a": ["glacial silt", "beaver dam", "mud"],
    "b": ["Glacial Silt", "river delta", "mud", TEX],
    "c": ["tidal marsh ecology", "héron"],
}
SAID = {
    "a": ["silt", "glacial silts", "dam", "beaver", "study"],
    "b": ["silt", "large river deltas", "Study", "mud", "study"],
    "c": ["marsh", "ecology tidal marsh", "héron", f"not {TEX} at all, nor anything like it here"],
}


@pytest.fixture
def files(tmp_path):
    rows = [
        {"id": id, "title": TEX, "abstract": "Glacial silt" + " and mud" * n, "keyphrases": gold}
        | {"language": "fr" if id == "c" else "en", "source": TEX if n else "plain"}
        for n, (id, gold) in enumerate(GOLD.items())
    ]
    systems = {"mine": SAID, TEX: dict.fromkeys(GOLD, ()), "gold": GOLD}
    return write_lines(tmp_path / "rows.jsonl", rows), {
        name: write_lines(
            tmp_path / f"{n}.jsonl", ({"id": id, "keyphrases": own[id]} for id in own)
        )
        for n, (name, own) in enumerate(systems.items())
    }


def lines_of(node, path):
    return [" ".join(" ".join(one.itertext()).split()) for one in node.xpath(path)]


def test_the_page_lists_the_commonest_errors_and_has_the_scores_of_evaluate(files, tmp_path):
    data, systems = files
    given = (f"--predictions={name}={file}" for name, file in systems.items())
    in_process("report", data, *given, "--out", tmp_path)
    page = lxml.html.parse(tmp_path / "report.html")
    misses, alarms, near = (
        lines_of(one, "p") for one in page.xpath("//*[@id='errors']//figure")[:3]
    )
    assert misses[:3] == ["beaver dam 1 of 1", "mud 1 of 2", "Glacial Silt 1 of 2"]
    assert alarms[:2] == ["silt 2 of 2", "study 2 of 2"]
    # Not a part of a keyphrase that was found or is taken, and not one word of three.
    assert near[:4] == [
        "dam for beaver dam 1",
        "silt for Glacial Silt 1",
        "large river deltas for river delta 1",
        "ecology tidal marsh for tidal marsh ecology 1",
    ]
    assert len(near) == 4

    scored = evaluate(data, systems["mine"], by=["length", "source"])
    scores = [scored.scores[kind][f"f1@{k}"] for kind in ("present", "absent") for k in "5M"]
    assert lines_of(page, "//*[@aria-label='Scores']//tbody/tr[1]/td") == [
        *(f"{100 * score:.1f}" for score in scores),
        *("3", "6", "10", "4"),
    ]
    assert scored.signature in lines_of(page, "//code")
    for name, groups in (scored.by | {"language": scored.languages}).items():
        lines = page.xpath(f"//*[@aria-label='Scores by {name}']//tbody/tr")
        assert [lines_of(line, "*")[:4] for line in lines] == [
            [label, str(one.documents), *(f"{100 * one.scores.all[f'f1@{k}']:.1f}" for k in "5M")]
            for label, one in groups.items()
        ]
    assert lines_of(page, "//*[@aria-label='Scores by PRMU']//tbody/tr/td[2]") == [
        f"{100 * one.recall:.1f}" for one in scored.prmu.values() if one.keyphrases
    ]


def test_latex_has_the_same_errors_and_compiles_whatever_the_text(files, tmp_path):
    data, systems = files
    systems |= {f"seed {n}": systems["mine"] for n in range(4)}
    folder = report(data, format="latex", out=tmp_path / "paper", predictions=systems).path
    errors = (folder / "errors.tex").read_text("utf-8")
    assert re.search(r"\n\(1\) mine & .* & 3 & 6 & 10 & 4 \\\\", errors)
    assert "beaver dam & 1 of 1 & \\raggedright silt & 2 of 2" in errors
    assert r"\input" not in errors
    compile_latex(folder / "report.tex")


def test_predictions_must_cover_the_split_or_its_sample_under_a_limit(built_corpus, tmp_path):
    def reported(rows, **options):
        lines = ({"id": row.id, "keyphrases": row.keyphrases} for row in rows)
        predictions = {"mine": write_lines(tmp_path / "mine.jsonl", lines)}
        return report(built_corpus, out=tmp_path, predictions=predictions, **options).path

    whole, some = (read_data(built_corpus, split="train", limit=n).examples for n in (None, 5))
    with pytest.raises(UsageError, match=r"is unknown.*Check --config and --split"):
        reported(whole)
    for rows in (whole[:5], []):
        with pytest.raises(UsageError, match="is missing the id"):
            reported(rows, split="train")
    assert not (tmp_path / "report.html").exists()
    page = reported(some, split="train").read_text("utf-8")
    assert f"On 5 rows of <code>train</code> (a sample of its {len(whole)})" in page
