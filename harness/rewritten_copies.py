"""A row as public sets preprocess it, in every combination of their habits."""

import re
from itertools import product


def lower_case(title, text):
    return title.lower(), text.lower()


def tokenised(title, text):
    return tuple(" ".join(re.findall(r"<digit>|\w+|[^\w\s]", part)) for part in (title, text))


def masked_numbers(title, text):
    return tuple(re.sub(r"\d+", "<digit>", part) for part in (title, text))


def cut_end(title, text):
    words = text.split()
    return title, " ".join(words[: max(len(words) // 2, 40)])


def joined_title(title, text):
    return "", f"{title} . {text}"


HABITS = (lower_case, masked_numbers, tokenised, cut_end, joined_title)
COMBINATIONS = [
    [habit for habit, used in zip(HABITS, uses, strict=True) if used]
    for uses in product((True, False), repeat=len(HABITS))
]


def rewritten(title, text, number=0):
    """A title and an abstract. `number` picks the combination, and 0 has every habit."""
    for habit in COMBINATIONS[number % len(COMBINATIONS)]:
        title, text = habit(title, text)
    return title, text
