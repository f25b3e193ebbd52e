"""The steps of `suggest`."""
