"""Unsupervised baselines, which extract phrases from the text."""
