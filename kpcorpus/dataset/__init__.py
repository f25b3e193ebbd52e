"""Datasets: the files that a build writes, and reading rows from them or from any DATA."""
