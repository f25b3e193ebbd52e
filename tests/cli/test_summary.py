from typer.testing import CliRunner

from harness.items import crawled, item_page
from kpcorpus.builders import BuildResult, diff
from kpcorpus.cli.app import app
from kpcorpus.cli.stages import print_build
from kpcorpus.dataset.schema import Dataset


def test_of_200_sources_those_that_yield_least_are_shown(built_corpus, capsys):
    stats = Dataset.open(built_corpus).stats
    sources = {
        f"site-{n}": stats.sources["site"].model_copy(
            update={"records": 200, "documents": 200 - n, "dropped": {"no_text": n}}
        )
        for n in range(200)
    }
    many = stats.model_copy(update={"sources": sources})
    print_build(BuildResult(built_corpus, many, diff(built_corpus, built_corpus), ()))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    first = lines.index("site-199 200 1 0.5% no_text (199)")
    assert lines[first + 20] == "180 others 36,000 19,890 55.2% no_text (16,110)"
    assert len(lines) < 50


def test_a_run_that_publishes_warns_of_a_licence_conflict_once(tmp_path, hub):
    page = item_page(0).replace("</head>", '<meta name="DC.rights" content="CC BY-ND 4.0"></head>')
    crawled(tmp_path, {0: page}, dataset={"license": "cc-by-4.0"}, publish={"repo": "lab/theses"})
    output = CliRunner().invoke(app, ["run", str(tmp_path), "--workers", "1"]).output
    assert "Published" in output
    assert output.count("warning: The dataset's licence") == 1
