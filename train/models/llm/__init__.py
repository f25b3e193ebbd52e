"""Instruction models that are asked for keyphrases, on this machine or behind an endpoint."""
