"""A supervised baseline for any language and no GPU: boosted trees that rank candidates."""

from kpcorpus.errors import needs_extra

with needs_extra("baselines"):
    import lightgbm  # noqa: F401
