"""Reduce: deciding from fingerprints, in DuckDB, which records stay and in which split."""
