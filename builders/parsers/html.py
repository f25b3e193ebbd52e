"""From a capture's bytes to HTML text."""

from w3lib.encoding import html_to_unicode

from kpcorpus.records import Capture


def page_text(capture: Capture) -> str:
    """Decode as a browser does: a declared encoding wins, and otherwise it is detected."""
    return html_to_unicode(capture.header("Content-Type"), capture.body)[1]
