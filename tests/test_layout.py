"""Which folder may import which, and what the public surface is."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STAGES = {"crawlers", "builders", "train"}
MAY_IMPORT = {
    "cli": {"workflows", *STAGES},
    "workflows": STAGES,
    **{stage: set() for stage in sorted(STAGES)},
    "kpcorpus": set(),
}


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("kpcorpus."))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    forbidden = MAY_IMPORT.keys() - MAY_IMPORT[folder] - {folder}
    paths = [path for path in (ROOT / folder).rglob("*.py") if path.name != "__main__.py"]
    assert paths
    assert [path for path in paths if forbidden & set(imported_folders(path))] == []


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
