import csv
import shutil
import statistics
from dataclasses import replace

import pytest

from harness.data_files import write_lines
from harness.tiny_models import in_process
from kpcorpus import UsageError
from kpcorpus.train import BenchmarkResult, Scores, benchmark, evaluate, predict, tables, train
from kpcorpus.train.tables import BenchmarkCell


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
        (["yake"], {"splits": ["test", "dev"]}, "Unknown split"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(theses, tmp_path, models, options, message):
    with pytest.raises(UsageError, match=message):
        benchmark(models, [theses], out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_every_format_keeps_names_as_text():
    mean, deviation = (Scores({}, {"f1@10": value}, {}) for value in (0.3456, 0.004))
    cell = BenchmarkCell("=a|b_c", "50%", mean, deviation, ("one", "two"), ())
    result = BenchmarkResult((("present", "f1@10"),), {"50%": "signature"}, (cell,))
    assert "=a|b_c     34.6 ± 0.4\n" in tables.as_text(result)
    assert r"| =a\|b\_c | 34.6 ± 0.4 |" in tables.as_markdown(result)
    assert r"=a\textbar{}b\_c & 34.6 $\pm$ 0.4 \\" in tables.as_latex(result)
    starred = replace(result, cells=(replace(cell, model="*[1]"),))
    assert "\n{*}{[}1] & " in tables.as_latex(starred)
    assert r"\multicolumn{1}{c}{50\%}" in tables.as_latex(result)
    assert "'=a|b_c,50%,present,f1@10,34.56,0.40,2,signature\n" in tables.as_csv(result)


def test_the_command_takes_lists_with_spaces_or_commas(theses, tmp_path):
    done = in_process(
        *("benchmark", "--models", "a=yake,b=yake", "--data", *sorted(theses.iterdir())),
        *("--metrics", "all:MAP", "--limit", 3, "--format", "csv", "--out", tmp_path),
    )
    rows = [(row["model"], row["data"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert rows == [("a", "test"), ("a", "train"), ("b", "test"), ("b", "train")]
    assert done.stdout == (tmp_path / "table.csv").read_text("utf-8")
