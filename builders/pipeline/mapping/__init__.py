"""Map: each segment becomes candidate documents and an index of their fingerprints."""
