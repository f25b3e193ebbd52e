"""Finding a phrase in a text as whole words, without the cost of cutting the text into words."""

_MAX_OCCURRENCES = 20


def has_words(text: str, phrase: str) -> bool:
    """Both are lower-cased. The word "bengal" is not in "le bengale"."""
    start = text.find(phrase)
    for _ in range(_MAX_OCCURRENCES):
        if start < 0:
            break
        end = start + len(phrase)
        neighbours = text[start - 1 : start] + text[end : end + 1]
        # Scripts without spaces have no case either, and there any place may end a word.
        if not neighbours.islower():
            return True
        start = text.find(phrase, start + 1)
    return False
