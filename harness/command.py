"""Running the installed command as a user would."""

import json
import logging
import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "kpcorpus"]


def kpcorpus(*arguments, status=0, stdin=None, env=None):
    """Run a command, and check its exit status and that it showed no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def kpcorpus_json(*arguments, **options):
    return json.loads(kpcorpus(*arguments, "--json", **options).stdout)


def invoke(*arguments):
    """Run a command in this process, which is quick. Its errors are raised."""
    from typer.testing import CliRunner

    from kpcorpus.cli.app import app

    logger = logging.getLogger("kpcorpus")
    before = logger.level, logger.propagate, list(logger.handlers)
    try:
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    finally:
        level, logger.propagate, logger.handlers = before
        logger.setLevel(level)
