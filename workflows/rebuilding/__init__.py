"""`rebuild`: making a dataset again from a URL-only release, and verifying it."""
