"""The papers' table of models by test sets."""
