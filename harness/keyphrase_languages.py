"""Scoring keyphrases' languages against the tags that depositors gave them."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

from harness.papyrus_pages import DATA, saved_pages
from harness.theses import clean_one
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.builders.parsers import parse
from kpcorpus.records import Capture, Record

TARGET = 0.975
_TAG = re.compile(rb' xml:lang="[^"]*"')

Pairs = set[tuple[str, str]]


def tagged_records(data: Path = DATA) -> list[tuple[Record, Pairs]]:
    """Each record without its tags, and the (keyphrase, language) pairs that they gave."""
    lines = (data / "papyrus" / "keyphrase-languages.jsonl").read_text("utf-8").splitlines()
    gold = {
        int(line["handle"].rpartition("/")[2]): {
            (_compared(keyphrase), language)
            for keyphrase, language in zip(line["keyphrases"], line["languages"], strict=True)
        }
        for line in map(json.loads, lines)
    }
    return [
        (record, gold[number])
        for number, page in saved_pages(data=data)
        if number in gold
        for _, record in parse(Capture("page", _TAG.sub(b"", page), datetime.now(UTC)), "scholarly")
        if isinstance(record, Record)
    ]


def f1(recipe: str, records: list[tuple[Record, Pairs]]) -> float:
    right = total = 0
    for record, gold in records:
        rows = clean_one(record, recipe).rows
        found = {(_compared(each.text), row.language) for row in rows for each in row.keyphrases}
        right += 2 * len(found & gold)
        total += len(found) + len(gold)
    return right / total


def _compared(keyphrase: str) -> str:
    return normalise(keyphrase).casefold()
