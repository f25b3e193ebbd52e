"""The demo: a made-up repository, and the whole pipeline run on it."""
