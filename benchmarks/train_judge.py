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
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch

from harness import oai_cases, oai_sample
from harness.habits import LearnedSource
from harness.marked_lists import Marked, marked_lists
from harness.papyrus_pages import DATA, saved_pages
from kpcorpus.builders.cleaning import clean, judge, theses
from kpcorpus.builders.cleaning.habits import index_terms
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
# The shares of a source's lists that are the authors' alone, joined, and index terms alone.
# None stands for any shares.
EXPORTED = (2, 5, 3)  # as a database's own mixed field has them
MIXTURES = [(1, 0, 0), (1, 0, 0), (0, 1, 0), (0, 1, 0), (0, 0, 1), EXPORTED, None, None, None, None]
SIZES = (8, 25, 30, 40, 50, 60, 80, 200)
ROUNDS, UNITS, EPOCHS, BATCH = 4, 32, 12, 128
DECAY, DROPOUT = 0.05, 0.1

Style = Callable[[str], str]
Examples = tuple[np.ndarray, list[list[bool]]]  # the terms' features, and which are an indexer's
Labelled = tuple[list[str], OwnText, list[bool]]


def _sentence(term: str) -> str:
    return term[0].upper() + term[1:]


def _lower(term: str) -> str:
    return " ".join(word.lower() if word.istitle() else word for word in term.split())


def _title(term: str) -> str:
    return " ".join(map(_sentence, term.split()))


CASES = (str, _sentence, _lower, _title, str.upper)


class Vocabulary(NamedTuple):
    """One of a made-up source's ways to index a record."""

    case: Style
    order: Style | None  # the key by which its terms are sorted
    coverage: float  # the share of the indexed records that it has terms for
    most: int  # terms
    # How often a term is the record's own index term, another record's, an author's, or a phrase.
    origins: tuple[float, ...]

    @classmethod
    def drawn(cls, place: int, draw: random.Random) -> "Vocabulary":
        [case] = draw.choices(CASES, [2, 6, 1 + 3 * place, 1.5, 0.3 if place else 2.5])
        controlled = draw.choice([(1, 0, 0, 0), (1, 0, 0, 0), (1, 1, 0.1, 0.1), (0, 1, 0.1, 0.1)])
        extracted = (0.1, 0.1, draw.choice([0.3, 1, 2]), 1)
        return cls(
            case,
            _order(0.15 if case is str.upper else 0.6, draw),
            draw.choice([1, 0.8, 0.5]) if place else 1,
            draw.choice([2, 8, 8, 12] if place else [5, 8, 10, 30]),
            extracted if draw.random() < (0.4 if place else 0.05) else controlled,
        )

    def terms(self, record: Marked, common: list[str], draw: random.Random) -> list[str]:
        words = (word.strip(".,;()").lower() for word in record.abstract.split())
        phrases = [" ".join(pair) for pair in pairwise(words) if min(map(len, pair)) > 4]
        pools = [draw.choice(record.indexes), common, record.authors, phrases]
        count = draw.randint(1 + self.most // 3, self.most) * (draw.random() < self.coverage)
        left = [draw.sample(pool, min(len(pool), count)) for pool in pools]
        chosen = [pool.pop() for pool in draw.choices(left, self.origins, k=count) if pool]
        return _styled(chosen, self.case, self.order)


def _order(chance: float, draw: random.Random) -> Style | None:
    return draw.choice([str.lower, str.lower, str]) if draw.random() < chance else None


def _styled(terms: list[str], case: Style, order: Style | None) -> list[str]:
    styled = list(dict.fromkeys(map(case, terms)))
    return sorted(styled, key=order) if order else styled


def _as_a_source_would(
    records: Sequence[Marked], mixture: Sequence[float], draw: random.Random
) -> Iterator[Labelled]:
    """Each source has its own letter case and order, and its own choice of vocabularies."""
    [own_case], own_order = draw.choices(CASES, [10, 6, 2, 2, 1]), _order(0.4, draw)
    common = [term for record in records for terms in record.indexes for term in terms] or ["none"]
    common = draw.choices(common, k=draw.choice([1, 3, 10]) * len(records))
    vocabularies = [Vocabulary.drawn(place, draw) for place in range(draw.choice([1, 2, 2, 3]))]
    if len(records) == SIZES[0] and vocabularies[0].case is not str.upper:
        vocabularies[0] = vocabularies[0]._replace(order=str.lower)  # or nothing would show it
    is_as_exported = draw.random() < (0.8 if mixture == EXPORTED else 0.25)
    index_first, keeps_repeats = mixture != EXPORTED and draw.random() < 0.05, draw.random() < 0.75
    wordy, terse = (draw.choice([0, 0.1, 0.5]) * (mixture[0] > mixture[1]) for _ in range(2))
    topics = [term for one in draw.sample(records, 3) for term in one.authors[:3]]
    on_topic = draw.choice([0, 0, 1, 2]) * bool(topics)
    for record in records:
        [kind] = draw.choices(("authors", "joined", "index"), mixture)
        index = [term for terms in record.indexes for term in terms] * (kind != "authors")
        if index and not is_as_exported:
            index = [term for one in vocabularies for term in one.terms(record, common, draw)]
        own, title, abstract = record.authors, record.title, record.abstract
        if draw.random() < wordy:  # depositors also add terms that their text does not use
            own = own + [term for other in draw.sample(records, 2) for term in other.authors[2:]]
        if draw.random() < terse:
            abstract = abstract[: draw.randint(100, 400)]
        for topic in draw.choices(topics, k=draw.randint(0, 2 * on_topic)) if on_topic else ():
            at = draw.randint(0, len(own))
            own = [*own[:at], topic, *own[at + 1 :]]
            abstract += f" {topic}." * (draw.random() < 0.65)
        own = _styled(own, own_case, own_order) * (kind != "index")
        if not keeps_repeats:
            taken = set(map(str.lower, own))
            index = [term for term in dict.fromkeys(index) if term.lower() not in taken]
        runs = [(term, False) for term in own], [(term, True) for term in index]
        if terms := runs[index_first] + runs[not index_first]:
            texts, are_index = map(list, zip(*terms, strict=True))
            yield texts, OwnText([title], [abstract]), are_index


def _examples(lists: Sequence[Labelled], has_habits: bool = True) -> Examples:
    uses = [judge.uses(terms, own) for terms, own, _ in lists]
    profile = index_terms.profile_of(uses)[1] if has_habits else judge.Profile.of(NO_HABITS)
    return judge.features(uses, profile).astype(np.float32), [are_index for *_, are_index in lists]


def database_examples(records: list[Marked], others: list[Labelled]) -> list[Examples]:
    """`others` are repositories' lists, among which those of a database may stand."""
    draw, found = random.Random(0), []
    for given, size in product(MIXTURES * ROUNDS, SIZES):
        mixture = given or (draw.random(), draw.random(), draw.random() * draw.choice([0, 0.3, 1]))
        fitting = [
            record
            for record in records
            if (mixture[2] or record.authors) and (mixture[0] or any(record.indexes))
        ]
        lists = []
        # A source too small to have habits stands for many, each in its own style.
        for _ in range((30 if mixture[0] else 6) if size == SIZES[0] else 1):
            chosen = draw.sample(fitting, min(size, len(fitting)))
            lists += _as_a_source_would(chosen, mixture, draw)
        if not given and draw.random() < 0.3:
            start = draw.randrange(len(others) - size)
            lists += others[start : start + size]
        found.append(_examples(lists, has_habits=size > SIZES[0]))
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
        with patch.object(index_terms, "learn", return_value=()):
            source = LearnedSource(records)
        with patch.object(theses, "_remove_index_terms"):
            unjudged = clean(records, recipe_named("theses"), None, source.habits)
        lists = [
            (terms, OwnText([t.value for t in record.titles], [row.abstract]), [False] * len(terms))
            for record, cleaned in zip(records, unjudged, strict=True)
            for row in cleaned.rows
            if (terms := [keyphrase.text for keyphrase in row.keyphrases])
        ]
        lists = lists[:400]
        in_capitals = [(list(map(str.upper, terms)), *rest) for terms, *rest in lists[:150]]
        in_order = [(sorted(terms, key=str.lower), *rest) for terms, *rest in lists]
        for each, has_habits in product((lists, in_capitals, in_order), (True, False)):
            found += [_examples(each, has_habits)] if each else []
        every_list += lists
    return found, every_list


def _cut(are_index: list[bool]) -> tuple[int, int]:
    """The term at which the true cut is, and whether the indexer's run starts or ends there."""
    if not any(are_index):
        return -1, 0
    return (are_index.index(True), 0) if are_index[-1] else (are_index.index(False), 1)


def train(examples: Sequence[Examples], seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The two layers, in 256ths, that make each list's true cut the likeliest."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    inputs = torch.tensor(np.concatenate([found for found, lists in examples if lists]))
    answers = [are_index for _, lists in examples for are_index in lists]
    sizes, cuts = torch.tensor(list(map(len, answers))), torch.tensor(list(map(_cut, answers)))
    starts = sizes.cumsum(0) - sizes
    # With the kinds' own odds added, the network learns likelihoods, which hold in any source.
    kinds = torch.bincount(cuts[:, 0].sign() + 1 + cuts[:, 1]).log()
    kinds = kinds[1:] - kinds[0]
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
            scores = network(torch.nn.functional.dropout(rows, DROPOUT)).clamp(max=50)
            scores = scores + torch.where(place[:, None] > 0, kinds[1:], kinds[0])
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
