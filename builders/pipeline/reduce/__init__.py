"""Reduce, on fingerprints alone: each record gets a split or a drop. records.py lists the steps."""
