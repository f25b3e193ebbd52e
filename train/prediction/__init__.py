"""Predicting keyphrases with any model: a baseline, or what `train` saved."""
