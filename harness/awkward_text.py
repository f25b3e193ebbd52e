"""Fields that repeat one awkward piece, on which a careless pattern takes quadratic time."""

from harness.theses import EN, FR, cleaned

PIECES = [
    *'a .,;:(<&\n-"1Q',
    *("a ", "A. ", "a, ", "a;", "a:", "a--", "((a", "<b ", '<b a="', "<b a=1 ", "<!--", "<style>"),
    *("&amp;", "amp;", "\u0301\u0323", "[en] ", "Abstract ", "Abstract: a. ", "/ ", ". ©"),
    *("Keywords: ", "Keywords: a, b\n", "\nkeywords ", "Q25 ", "JEL ", "was ", "河", EN + FR),
]


def clean_repeated(piece, characters):
    """As a title, as a description before and after prose, and as a subject."""
    text = piece * (characters // len(piece))
    return cleaned([f"{text} {EN}", f"{FR} {text}"], [f"{text}x", "dams"], titles=[text, "Dams"])
