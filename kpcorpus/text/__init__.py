"""Text: decoding it, cutting it into words, and finding keyphrases and copies in it."""
