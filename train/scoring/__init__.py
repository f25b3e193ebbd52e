"""Scoring predictions against gold keyphrases, under a named protocol."""
