"""From a capture's bytes to records, with their fields as the source gave them."""
