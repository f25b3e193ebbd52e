"""The models: one folder for each family, behind interface.py and named in registry.py."""
