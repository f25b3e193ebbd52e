"""Looking into a corpus: why one document became what it is, and a sheet of many."""
