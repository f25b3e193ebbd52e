"""The command line: argument parsing and terminal output, and nothing else."""

from kpcorpus.cli.app import main

__all__ = ["main"]
