"""A run is the folder that `train` writes: a model, its record and its card."""
