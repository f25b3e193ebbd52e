"""The lists that say which pages a source has: files of URLs, and sitemaps."""
