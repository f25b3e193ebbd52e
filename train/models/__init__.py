"""The models: each has the methods of interface.py, and a line in registry.py."""
