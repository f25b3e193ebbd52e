"""Compiling with a real LaTeX, where one is installed."""

import shutil
import subprocess

import pytest


def compile_latex(source):
    """Compile a document, of which nothing may be missing or too large, or skip the test."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", source.name]
    done = subprocess.run(command, cwd=source.parent, capture_output=True, timeout=120)
    log = source.with_suffix(".log").read_text("utf-8", "replace")
    assert done.returncode == 0, log
    assert not [fault for fault in ("Overfull", "too large", "Missing char") if fault in log], log
    return source.with_suffix(".pdf")
