"""The source `ccnews`: Common Crawl's news set."""
