"""The source `files`: saved pages and replies, loose or in archives."""
