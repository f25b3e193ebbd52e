"""What import-linter cannot see: the folders beside the package, and what an import costs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [("tests", "benchmarks"), ("benchmarks", "tests"), ("harness", "tests|benchmarks")],
)
def test_tests_and_benchmarks_meet_only_in_the_harness(folder, forbidden):
    paths = list((ROOT / folder).rglob("*.py"))
    statement = re.compile(rf"^\s*(from|import) ({forbidden})\b", re.MULTILINE)
    assert paths
    assert [path for path in paths if statement.search(path.read_text("utf-8"))] == []


def test_python_in_a_clones_root_finds_the_subpackages():
    """Without `site`, there is no editable install to find them."""
    script = "import importlib.util as util; print(util.find_spec('kpcorpus.train').origin)"
    found = subprocess.check_output([sys.executable, "-E", "-S", "-c", script], cwd=ROOT, text=True)
    assert Path(found.strip()) == ROOT / "train" / "__init__.py"


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        ("kpcorpus.cli", "pydantic pyarrow rich.console numpy"),
        ("kpcorpus.workflows, kpcorpus.train", "scrapy torch spacy matplotlib nltk trafilatura"),
    ],
)
def test_heavy_libraries_wait_for_the_command_that_needs_them(modules, heavy):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(heavy.split()) & set(loaded) == set()
