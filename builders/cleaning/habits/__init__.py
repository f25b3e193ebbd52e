"""A source's habits: what is a label, a separator or boilerplate there, by all of its records.

A module holds one kind of habit: the traits that a record shows of it, what their tallies must be
for a finding, and the edit that follows from one. learning.py calls them, and the pipeline counts.
"""
