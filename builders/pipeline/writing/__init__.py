"""Write: the chosen candidates become Parquet shards, URL lists and statistics."""
