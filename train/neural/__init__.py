"""Models that generate keyphrases, and their training. Everything here needs the extra `train`."""
