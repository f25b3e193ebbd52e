"""The lists that say what a source has: files of URLs or OAI identifiers, and sitemaps."""
