"""A regular package, because waybackpy installs a `tests` that would otherwise be found first."""
