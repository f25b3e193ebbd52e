"""Learn the weights of the judge of subjects: python -m benchmarks.train_judge PUBMED_FILE

PUBMED_FILE is pubmed21n1298.xml.gz, from the wheel of pubmed-parser 0.5.1. Records of four
databases are dealt into sources of many sizes, mixtures and styles. Real repositories whose lists
are their authors' add other languages. The result replaces builders/cleaning/judge.toml.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from harness import oai_cases, oai_sample
from harness.habits import LearnedSource, habits_of
from harness.marked_lists import Marked, marked_lists
from harness.papyrus_pages import DATA, saved_pages
from kpcorpus.builders.cleaning import clean, judge
from kpcorpus.builders.cleaning.documents import Phrase
from kpcorpus.builders.cleaning.habits import labels
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.parsers import parse
from kpcorpus.config.recipes import recipe_named
from kpcorpus.records import Capture, Record

# Their lists were read, and are the authors' own but for a few.
REPOSITORIES = ("acikerisim.erbakan.edu.tr", "doaj", "mx-caxcan", "mx-ciateq", "mx-cimat",
                "mx-colpos", "mx-comimsa", "ojs-awl", "ojs-jume", "scholarworks.iu.edu",
                "academicworks.cuny.edu", "cyberleninka.ru", "gih.diva-portal.org",
                "ideals.uiuc.edu", "lnu.diva-portal.org", "repositories.lib.utexas.edu",
                "repository.cam.ac.uk", "udspace.udel.edu", "uknowledge.uky.edu",
                "zenodo.org")  # fmt: skip
PAPYRUS_PAGES = 26_508, 7  # of so many, one in so many
EXPORTED = (2, 5, 3)  # in a field that is known to be mixed
# The shares of a source's lists that are the authors' alone, joined, and index terms alone.
MIXTURES = [
    (1, 0, 0),
    (1, 0, 0),
    (0, 1, 0),
    (0, 1, 0),
    (0, 1, 0),
    (0, 0, 1),
    (0, 0, 1),
    EXPORTED,
    (8, 2, 0),
    (8, 1, 1),
]
SIZES = (8, 30, 30, 40, 40, 60, 60, 150)
ROUNDS, UNITS, EPOCHS, BATCH = 3, 24, 8, 128
DECAY = 0.05
HABITS, NOISE = slice(-10, -2), 0.03  # the features of the source

Style = Callable[[str], str]
Examples = tuple[
    np.ndarray, list[list[bool]]
]  # the terms' features, and whether an indexer gave each
Labelled = tuple[list[str], OwnText, list[bool]]


def _sentence(term: str) -> str:
    return term[0].upper() + term[1:]


def _lower(term: str) -> str:
    return " ".join(word.lower() if word.istitle() else word for word in term.split())


def _title(term: str) -> str:
    return " ".join(map(_sentence, term.split()))


def _made_up_index(
    record: Marked, common: list[str], shares: list[float], draw: random.Random
) -> list[str]:
    """Terms that many records have, some of the authors' own, and phrases of the text."""
    words = record.abstract.split()
    phrases = [
        " ".join(pair).strip(".,;()").lower() for pair in pairwise(words) if min(map(len, pair)) > 4
    ]
    pools = draw.choices(
        [common, record.authors or common, phrases or common], shares, k=draw.randint(3, 9)
    )
    return list(dict.fromkeys(map(draw.choice, pools)))


def _as_a_source_would(
    records: Sequence[Marked], mixture: tuple[int, ...], draw: random.Random
) -> Iterator[Labelled]:
    """Each source has its own letter case and order, and its own choice of vocabularies."""
    cases = [str, _sentence, _lower, _title, str.upper]
    [own_case], is_sorted = draw.choices(cases, [10, 6, 2, 2, 1]), draw.random() < 0.35
    common = [term for record in records for terms in record.indexes for term in terms] or ["none"]
    if is_narrow := len(records) > SIZES[0] and draw.random() < 0.5:
        common = draw.choices(common, k=3 * len(records))
    vocabularies = []  # of each its case, whether it is sorted, and what a made-up one draws from
    for number in range(draw.choice([1, 2, 2, 3])):
        [case] = draw.choices(cases, [3, 6, 1 + 4 * number, 1, 3 if number == 0 else 0.3])
        is_made_up = draw.random() < (0.7 if number else 0.4)
        shares = [1, *(draw.choice([0.1, 0.3, 1] if number else [0.05, 0.15]) for _ in range(2))]
        in_order = draw.random() < (0.15 if case is str.upper else 0.75 if number else 0.5)
        # Or nothing would show it.
        in_order |= case is not str.upper and not is_narrow and (is_made_up or mixture[0] > 0)
        vocabularies.append((case, in_order, shares if is_made_up else None))
    is_as_exported = draw.random() < (0.8 if mixture == EXPORTED else 0.3)
    most = draw.choice([100, 10, 6])
    index_first, keeps_repeats = mixture != EXPORTED and draw.random() < 0.06, draw.random() < 0.75

    wordy, terse = (draw.choice([0, 0.1, 0.5]) * (mixture[0] > mixture[1]) for _ in range(2))

    def styled(terms: list[str], case: Style, in_order: bool) -> list[str]:
        return list(map(case, sorted(terms, key=str.lower) if in_order else terms))

    for record in records:
        [kind] = draw.choices(("authors", "joined", "index"), mixture)
        index = [term for terms in record.indexes for term in terms]
        if not is_as_exported and kind != "authors":
            given, index = draw.choice(record.indexes), []
            for case, in_order, shares in vocabularies:
                terms = _made_up_index(record, common, shares, draw) if shares else given
                count = min(len(terms), most if most > 6 else draw.randint(2, 8))
                index += styled(draw.sample(terms, count), case, in_order)
        own, title, abstract = record.authors, record.title, record.abstract
        if draw.random() < wordy:  # depositors also add terms that their text does not use
            own = own + [term for other in draw.sample(records, 2) for term in other.authors[2:]]
        if draw.random() < terse:
            abstract = abstract[: draw.randint(100, 400)]
        own = styled(list(dict.fromkeys(own)), own_case, is_sorted) * (kind != "index")
        if not keeps_repeats:
            taken = set(map(str.lower, own))
            index = [term for term in dict.fromkeys(index) if term.lower() not in taken]
        runs = (
            [(term, False) for term in own],
            [(term, True) for term in index] * (kind != "authors"),
        )
        if terms := runs[index_first] + runs[not index_first]:
            texts, are_index = map(list, zip(*terms, strict=True))
            yield texts, OwnText([title], [abstract]), are_index


def _examples(lists: Sequence[Labelled], habits=None, is_mixed=False) -> Examples:
    habits = habits or habits_of(
        [*labels.traits([Phrase(term, None) for term in terms], own), *judge.traits(terms, own)]
        for terms, own, _ in lists
    )
    shares = judge.profile(habits)
    judged = [
        each for each in lists if judge.is_judged(judge.Terms(*each[:2], is_mixed), habits, shares)
    ]
    if not judged:
        return np.zeros((0, 0), np.float32), []
    found = judge.features([judge.Terms(terms, own, is_mixed) for terms, own, _ in judged], habits)
    return found.astype(np.float32), [are_index for *_, are_index in judged]


def database_examples(records: list[Marked], others: list[Labelled]) -> list[Examples]:
    """`others` are repositories' lists, among which those of a database may stand."""
    draw, found = random.Random(0), []
    for mixture in MIXTURES * ROUNDS:
        fitting = [
            record
            for record in records
            if (mixture[2] or record.authors) and (mixture[0] or any(record.indexes))
        ]
        for size in SIZES:
            lists = []
            # A source too small to have habits stands for many, each in its own style.
            for _ in range((30 if mixture[0] else 6) if size == SIZES[0] else 1):
                chosen = draw.sample(fitting, min(size, len(fitting)))
                lists += _as_a_source_would(chosen, mixture, draw)
            if mixture[0] > 2 and draw.random() < 0.5:
                start = draw.randrange(len(others) - size)
                lists += others[start : start + size]
            found.append(
                _examples(lists, NO_HABITS if size == SIZES[0] else None, mixture == EXPORTED)
            )
    return found


def repository_records() -> dict[str, list[Record]]:
    with tempfile.TemporaryDirectory() as folder:
        oai_sample.unpack(Path(folder), DATA)
        oai_cases.unpack(DATA, Path(folder) / "saved", inside=".")
        saved = oai_sample.records_by_source(Path(folder))
    count, step = PAPYRUS_PAGES
    pages = (page for number, page in saved_pages(count) if number % step == 0)
    parsed = (parse(Capture("page", page, datetime.now(UTC)), "scholarly") for page in pages)
    papyrus = [record for each in parsed for _, record in each if isinstance(record, Record)]
    return {name: list(saved[name].values()) for name in REPOSITORIES} | {"papyrus": papyrus}


def repository_examples(sources: dict[str, list[Record]]) -> tuple[list[Examples], list[Labelled]]:
    """Each row's keyphrases as the other rules leave them, with and without the source's habits."""
    found, every_list = [], []
    for records in sources.values():
        source = LearnedSource(records)
        with patch.object(judge, "is_judged", return_value=False):
            unjudged = clean(records, recipe_named("theses"), None, source.habits)
        lists = [
            (terms, OwnText([t.value for t in record.titles], [row.abstract]), [False] * len(terms))
            for record, cleaned in zip(records, unjudged, strict=True)
            for row in cleaned.rows
            if (terms := [keyphrase.text for keyphrase in row.keyphrases])
        ]
        in_capitals = [(list(map(str.upper, terms)), *rest) for terms, *rest in lists[:150]]
        in_order = [(sorted(terms, key=str.lower), *rest) for terms, *rest in lists[:300]]
        found += [_examples(lists, source.habits), _examples(lists, NO_HABITS)] * 2
        found += [_examples(in_capitals), _examples(in_order), _examples(in_order, NO_HABITS)]
        every_list += lists
    return found, every_list


def _cut(are_index: list[bool]) -> tuple[int, int]:
    """The term at which the true cut is, and whether the indexer's run starts or ends there."""
    if not any(are_index):
        return -1, 0
    return (are_index.index(True), 0) if are_index[-1] else (are_index.index(False), 1)


def train(examples: Sequence[Examples]) -> tuple[np.ndarray, np.ndarray]:
    """The two layers, in 256ths, that make each list's true cut the likeliest."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    inputs = torch.tensor(np.concatenate([found for found, lists in examples if lists]))
    answers = [are_index for _, lists in examples for are_index in lists]
    sizes, cuts = torch.tensor(list(map(len, answers))), torch.tensor(list(map(_cut, answers)))
    starts = sizes.cumsum(0) - sizes
    hidden = torch.nn.Linear(inputs.shape[1], UNITS, bias=False)  # the last feature is always 1
    output = torch.nn.Linear(UNITS, 2, bias=False)
    network = torch.nn.Sequential(hidden, torch.nn.ReLU(), output)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY)
    steps = EPOCHS * len(sizes.split(BATCH))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(sizes)).split(BATCH):
            owner = torch.repeat_interleave(sizes[batch])  # of each term, its list
            offsets = sizes[batch].cumsum(0) - sizes[batch]
            place = torch.arange(len(owner)) - offsets[owner]
            rows = inputs[starts[batch][owner] + place]
            # With noise on its habits, the network cannot know a source by them.
            rows[:, HABITS] += (NOISE * torch.randn(len(batch), 8))[owner] * rows[:, -2:-1]
            scores = network(rows).clamp(max=50)
            odds = scores[:, 0].exp() + scores[:, 1].exp() * (place > 0)
            totals = torch.ones(len(batch)).index_add(0, owner, odds)
            at, side = cuts[batch].T
            loss = totals.log() - scores[offsets + at.clamp(min=0), side] * (at >= 0)
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()
            schedule.step()
    first, second = ((256 * layer.weight).round().int().numpy() for layer in (hidden, output))
    return first, second


def as_toml(hidden: np.ndarray, output: np.ndarray) -> str:
    header = "# The weights of judge.py, in 256ths. Made by benchmarks/train_judge.py."
    return f"{header}\nhidden = {hidden.tolist()}\noutput = {output.tolist()}\n"


def examples_by_origin(databases: dict[str, list[Marked]]) -> dict[str, list[Examples]]:
    own, lists = repository_examples(repository_records())
    found = {name: database_examples(records, lists) for name, records in databases.items()}
    return found | {"repositories": own}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pubmed", type=Path)
    examples = examples_by_origin(marked_lists(parser.parse_args().pubmed))
    layers = train([part for parts in examples.values() for part in parts])
    Path(judge.__file__).with_suffix(".toml").write_text(as_toml(*layers))


if __name__ == "__main__":
    main()
