"""From a built dataset to its readers: the card, the Hub, the report, exports and diffs."""
