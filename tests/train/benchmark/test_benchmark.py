import csv
import json
import re
import shutil
import statistics
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from harness.data_files import write_lines
from harness.latex import compile_latex
from harness.rewritten_copies import rewritten
from harness.tiny_models import in_process
from kpcorpus import UsageError
from kpcorpus.dataset.reader import read_data
from kpcorpus.train import BenchmarkResult, Scores, benchmark, evaluate, predict, train
from kpcorpus.train.benchmark import tables
from kpcorpus.train.benchmark.cells import BenchmarkCell
from kpcorpus.train.scoring.metrics import METRICS
from kpcorpus.train.scoring.protocols import KINDS


class Stopped(Exception):  # noqa: N818
    pass


class StopAfterOneCell:
    def update(self, task, done, total):
        if task == "Cells":
            raise Stopped

    def note(self, message):
        pass


def test_runs_give_a_mean_and_a_deviation(rankers, theses, tmp_path):
    runs = [rankers / "seed-1", rankers / "seed-2"]
    result = benchmark([rankers, *(f"pair={run}" for run in runs), "yake"], [theses], out=tmp_path)
    alone = [evaluate(theses, predict(run, theses).keyphrases) for run in runs]
    folder, pair, yake = result.cells
    for metric, mean in folder.scores.all.items():
        figures = [each.scores.all[metric] for each in alone]
        assert mean == pair.scores.all[metric] == statistics.fmean(figures)
        assert folder.deviations.all[metric] == statistics.stdev(figures)
    assert yake.deviations is None
    assert result.signatures == {"theses": alone[0].signature}


def test_runs_that_differ_in_more_than_their_seed_are_not_averaged(rankers, theses, tmp_path):
    folder = shutil.copytree(rankers, tmp_path / "rankers")
    train(theses, model="ranker", out=folder / "seed-3", seed=3, limit=20)
    with pytest.raises(UsageError, match="seed-3 holds a run on other rows"):
        benchmark([folder], [theses], out=tmp_path / "out")


def test_it_resumes_with_the_notes_and_notices_changed_data(theses, tmp_path):
    rows = [{"abstract": "Omi odò.", "keyphrases": ["omi odò"], "language": "yo"}]
    data, out = [write_lines(tmp_path / "yoruba.jsonl", rows), theses], tmp_path / "out"
    with pytest.raises(Stopped):
        benchmark(["yake"], data, out=out, progress=StopAfterOneCell())
    (done,) = out.glob("predictions/*.jsonl")
    write_lines(done, [{"id": "0", "keyphrases": []}])  # shows whether it is read again

    resumed = benchmark(["yake"], data, out=out).cells[0]
    assert (resumed.scores.all["recall@M"], "fallback" in resumed.notes[0]) == (0, True)
    write_lines(data[0], [rows[0] | {"title": "Omi"}])
    assert benchmark(["yake"], data, out=out).cells[0].scores.all["recall@M"] == 1


def test_a_column_for_each_config_and_split(built_corpus, theses, tmp_path):
    data = [built_corpus, theses / "test.jsonl"]
    result = benchmark(
        ["yake"], data, out=tmp_path, configs=["en", "fr"], splits=["test", "train"], limit=2
    )
    names = [name.removeprefix(built_corpus.name) for name in result.signatures]
    assert names == ["/en", "/en/train", "/fr", "/fr/train", "test"]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["yake", "yak"], {}, "Did you mean 'yake'"),
        (["yake", "yake"], {}, "given twice"),
        (["yake"], {"metrics": ["present:f1@11"]}, "Unknown metric"),
        (["yake"], {"by": "sorce"}, "Did you mean 'source'"),
        (["yake"], {"splits": ["test", "dev"]}, "Unknown split"),
        (["yake"], {"embedder": "some/model"}, "--embedder does not apply to any"),
        (["yake"], {"predictions": ["mine.jsonl"]}, "takes NAME=FILE"),
        (["yake"], {"predictions": {"yake": "mine.jsonl"}}, "both a model and a file"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(theses, tmp_path, models, options, message):
    with pytest.raises(UsageError, match=message):
        benchmark(models, [theses], out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_score_on_seen_rows_is_marked_and_given_without_them(rankers, theses, tmp_path):
    seen, unseen = (read_data(theses, split=split).examples for split in ("train", "test"))
    rows = [{"abstract": rewritten(row.title, row.abstract)[1]} for row in seen[:3]]
    rows += [{"title": row.title, "abstract": row.abstract} for row in unseen[:4]]
    rows = [
        row | {"keyphrases": gold.keyphrases}
        for row, gold in zip(rows, seen[:3] + unseen[:4], strict=True)
    ]
    data, run = write_lines(tmp_path / "mixed.jsonl", rows), rankers / "seed-1"
    old = Path(__file__).parents[2] / "released/run-1/ranker"
    result = benchmark([f"new={run}", f"old={old}", "yake"], [data], out=tmp_path / "out")

    assert [cell.seen_in_training for cell in (result, *result.cells)] == [3, 3, None, 0]
    assert result.cells[0].unseen_scores == evaluate(rows[3:], predict(run, rows[3:])).scores
    text = tables.as_text(result)
    assert re.search(r"\nnew +[\d.]+†.*\nnew, unseen rows +[\d.]+ \(", text)
    assert "† new has seen 3 of the 7 rows of mixed" in text
    assert re.search("old: .*cannot be checked", text)
    done = in_process("predict", run, data, "--json", "--out", tmp_path / "out.jsonl")
    assert (json.loads(done.stdout)["seen_in_training"], "3 of 7 rows" in done.stderr) == (3, True)


@pytest.fixture
def silt(tmp_path):
    """Test sets of 40 and of 30 rows, and a way to write a system that is right on the first."""

    def system(right, rows=40):
        lines = ({"id": n, "keyphrases": ["silt"] * (n < right)} for n in range(rows))
        return write_lines(tmp_path / f"{right}-of-{rows}.jsonl", lines)

    row = {"abstract": "Silt.", "keyphrases": ["silt"]}
    return [write_lines(tmp_path / f"set{n}.jsonl", [row] * n) for n in (40, 30)], system


def test_users_files_get_rows_with_intervals_and_marks(silt, tmp_path):
    data, system = silt
    files = [f"best={system(30)}", f"near={system(28)}", f"far={system(10)}"]
    done = in_process(
        *("benchmark", "--data", *data, "--metrics", "all:recall@M", "--out", tmp_path / "out"),
        *("--predictions", *files, f"best={system(30, rows=30)}"),
    )
    lines = [line.split() for line in done.stdout.splitlines()[2:5]]
    assert [line[:2] for line in lines] == [["best", "75.0"], ["near", "70.0"], ["far", "25.0↓"]]
    assert [line[3] for line in lines] == ["100.0", "–", "–"]
    low, high = evaluate(data[0], system(30)).intervals.all["recall@M"]
    assert lines[0][2] == f"({100 * low:.1f}–{100 * high:.1f})"


def test_a_file_must_fit_one_test_set(silt, tmp_path):
    data, system = silt
    options = {"out": tmp_path / "out", "limit": 1}
    with pytest.raises(UsageError, match="missing the id"):
        benchmark([], data, predictions={"mine": system(1, rows=1)}, **options)
    with pytest.raises(UsageError, match="fit set40 and set30"):
        benchmark([], data, predictions={"mine": system(5, rows=30)}, **options)
    (cell,) = benchmark([], data, predictions={"mine@set30": system(30, rows=30)}, **options).cells
    assert (cell.data, cell.scores.all["recall@M"], cell.seen_in_training) == ("set30", 1, None)


def test_an_option_goes_to_the_models_that_take_it(rankers, theses, tmp_path):
    models = ["yake", rankers / "seed-1"]
    plain, titled = (
        benchmark(models, [theses], out=tmp_path, title=t, limit=2) for t in (None, True)
    )
    reused = [
        a.predictions == b.predictions for a, b in zip(plain.cells, titled.cells, strict=True)
    ]
    assert reused == [False, True]


def test_an_extractors_length_at_m_is_chosen_on_other_rows(theses, tmp_path):
    result = benchmark(["yake"], [theses], out=tmp_path)
    [cell], whole = result.cells, evaluate(theses, predict("yake", theses)).scores
    length = int(
        re.search(r"@M takes its first (\d+), as is best on rows of theses/train", cell.notes[-1])[
            1
        ]
    )
    [cut] = benchmark(["yake"], [theses], out=tmp_path, top=length).cells
    assert cell.scores.all["f1@M"] == cut.scores.all["f1@M"] > whole.all["f1@M"]
    assert (cell.scores.all["map"], cut.notes) == (whole.all["map"], ())
    # Three of four keyphrases are present, and one is absent.
    assert re.search(r"gold \(ceiling\) +75.0 +100.0 +33.3 +100.0", tables.as_text(result))

    [cell] = benchmark(["yake"], [theses / "test.jsonl"], out=tmp_path).cells
    assert "the other half" in cell.notes[-1]
    assert cell.scores.all["f1@M"] > whole.all["f1@M"]


def test_every_format_keeps_names_as_text():
    mean, deviation = (Scores({}, {"f1@10": value}, {}) for value in (0.3456, 0.004))
    cell = BenchmarkCell("=a|b_c", "50%", mean, deviation, ("one", "two"), ())
    result = BenchmarkResult((("present", "f1@10"),), {"50%": "signature"}, (cell,))
    assert "=a|b_c     34.6 ± 0.4\n" in tables.as_text(result)
    assert r"| =a\|b\_c | 34.6 ± 0.4 |" in tables.as_markdown(result)
    assert r"=a\textbar{}b\_c & 34.6 $\pm$ 0.4 \\" in tables.as_latex(result)
    starred = replace(result, cells=(replace(cell, model="*[1]"),))
    assert "\n{*}{[}1{]} & " in tables.as_latex(starred)
    assert r"\multicolumn{1}{c}{50\%}" in tables.as_latex(result)
    assert "'=a|b_c,50%,present,f1@10,34.56,0.40,2,signature,,,,,,\n" in tables.as_csv(result)


def test_the_command_takes_lists_with_spaces_or_commas(theses, tmp_path):
    done = in_process(
        *("benchmark", "--models", "a=yake,b=yake", "--data", *sorted(theses.iterdir())),
        *("--metrics", "all:MAP", "--limit", 3, "--format", "csv", "--out", tmp_path),
    )
    rows = [(row["model"], row["data"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert rows == [("a", "test"), ("a", "train"), ("b", "test"), ("b", "train")]
    assert done.stdout == (tmp_path / "table.csv").read_text("utf-8")


def test_a_list_may_be_longer_than_a_files_name(silt, tmp_path):
    data, system = silt
    metrics = [f"{kind}:{name}" for kind in KINDS for name in METRICS]
    done = in_process(
        *("benchmark", "--data", data[0], "--predictions", f"mine={system(30)}", "--json"),
        *("--metrics", ",".join(metrics), "--out", tmp_path / "out"),
    )
    assert list(map(":".join, json.loads(done.stdout)["metrics"])) == metrics


def test_the_terms_of_a_table_are_explained_under_it(silt, tmp_path):
    data, system = silt
    options = {"predictions": {"mine": system(30)}, "out": tmp_path / "out"}
    usual = tables.as_text(benchmark([], data[:1], **options))
    ranked = tables.as_text(benchmark([], data[:1], metrics=["all:map"], **options))
    terms = ("is present if", "@M scores", "MAP and NDCG", "gold (ceiling):")
    assert [term in usual for term in terms] == [True, True, False, True]
    assert [term in ranked for term in terms] == [False, False, True, True]


def test_the_best_figure_is_bold_and_test_sets_are_averaged(silt, tmp_path):
    data, system = silt
    right = {"a": (30, 6), "b": (10, 24), "tie": (30, 24)}
    files = [
        f"{name}={system(n, rows)}"
        for name in right
        for n, rows in zip(right[name], (40, 30), strict=True)
    ]
    options = {"out": tmp_path / "out", "metrics": ["all:recall@M"]}
    result = benchmark([], data, predictions=[*files, f"half={system(4)}"], **options)
    assert {name: own.all["recall@M"] for name, own in result.averages.items()} == pytest.approx(
        {"a": 0.475, "b": 0.525, "tie": 0.775}
    )
    lines = [re.sub(r" \(\S+\)|↓", "", line) for line in tables.as_markdown(result).splitlines()]
    assert lines[0].endswith("| Average all R@M |")
    assert lines[2:6] == [
        "| a | **75.0** | 20.0 | 47.5 |",
        "| b | 25.0 | **80.0** | 52.5 |",
        "| tie | **75.0** | **80.0** | **77.5** |",
        "| half | 10.0 | – | – |",
    ]
    assert re.findall(r"textbf{(.*?)}", tables.as_latex(result)) == re.findall(
        r"\*\*(.*?)\*\*", "".join(lines)
    )


def test_a_figure_that_training_rows_inflate_is_bold_only_if_it_wins_on_the_others():
    def cell(model, data, score, **more):
        return BenchmarkCell(model, data, Scores({"map": score}, {}, {}), None, (), (), **more)

    cells = [
        cell("seen", data, 0.9, seen_in_training=5, p_values={"all:map": 0.5}) for data in "xy"
    ]
    cells += [cell("fair", data, 0.4, seen_in_training=0) for data in "xy"]
    averages = {one.model: one.scores for one in cells}
    result = BenchmarkResult((("all", "map"),), dict.fromkeys("xy", ""), cells, averages=averages)
    assert tables.as_markdown(result).splitlines()[2:4] == [
        "| seen | 90.0† | 90.0† | 90.0† |",
        "| fair | **40.0** | **40.0** | 40.0 |",
    ]


def test_groups_have_the_scores_of_evaluate_and_every_table_fits_a_page(tmp_path):
    data, files = [], []
    for language in ("en", "fr", "es"):
        rows = [
            {"id": f"{language}{n}", "abstract": "Silt" + " x" * n, "keyphrases": ["silt", "mud"]}
            | {"language": language, "date": f"{1950 + n}-01-02", "source": f"=\\{n}_%"}
            for n in range(60 if language == "en" else 6)
        ]
        data.append(write_lines(tmp_path / f"{language}.jsonl", rows))
        for step in range(1, 6):
            lines = (
                {"id": row["id"], "keyphrases": ["silt", "mud"] if n % step else ["sand"]}
                for n, row in enumerate(rows)
            )
            files.append(f"system-{step}={write_lines(tmp_path / f'{language}-{step}', lines)}")
    out, by = tmp_path / "out", ["source", "date", "length"]
    done = in_process(
        *("benchmark", "--data", *data, "--predictions", *files, "--out", out, "--json"),
        *("--by", "source,date", "--by", "length"),
    )
    alone = evaluate(data[0], tmp_path / "en-2", by=by).by
    assert json.loads(done.stdout)["cells"][1]["by"] == {
        column: {label: asdict(group) for label, group in alone[column].items()} for column in by
    }
    text = (out / "table.txt").read_text("utf-8")
    assert max(map(len, text.partition("In brackets")[0].splitlines())) <= 100
    assert re.search(r"\n1950–1961 \(12\) +0\.0 +16\.7 ", text)
    listed = csv.DictReader((out / "table.csv").read_text("utf-8").splitlines())
    line = next(one for one in listed if one["group"] == "'=\\1_%" and one["model"] == "system-2")
    assert (line["by"], line["rows"], line["mean"]) == ("source", "1", "33.33")
    (out / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\noindent\input{table}"
        r"\end{document}"
    )
    compile_latex(out / "paper.tex")
