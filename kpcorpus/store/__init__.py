"""The raw store: append-only WARC segments, and a ledger of which capture is current."""
