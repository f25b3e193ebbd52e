"""A supervised baseline for any language and no GPU: boosted trees that rank candidates."""
