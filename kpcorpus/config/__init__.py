"""corpus.toml: its settings, its sources and the recipes that it can name."""
