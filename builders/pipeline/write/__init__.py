"""Write: the shards that have changed, and the files beside them. dataset.py lists the steps."""
