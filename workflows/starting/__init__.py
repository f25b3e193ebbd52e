"""`init`: writing a new corpus.toml."""
