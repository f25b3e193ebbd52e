"""A made-up dataset that a ranker can learn, and rankers trained on it."""

import gc
import random

import pytest
from threadpoolctl import threadpool_limits

from harness.data_files import write_lines
from kpcorpus.train import train

# Each collection walks all that torch, transformers and spaCy have imported so far.
gc.set_threshold(100_000)

FIELDS = {
    "hydrology": ["glacial silt", "river deltas", "spring floods", "tidal marshes"],
    "ornithology": ["heron colonies", "nest sites", "song dialects", "winter plumage"],
    "forestry": ["willow roots", "bark beetles", "canopy gaps", "seed banks"],
}


def thesis(number):
    """Two topics and a place of its own are present, and its field is absent."""
    chance = random.Random(number)
    field = chance.choice(sorted(FIELDS))
    first, second = chance.sample(FIELDS[field], 2)
    place, other = ("".join(chance.choices("bdegiklmnoru", k=8)) for _ in range(2))
    return {
        "id": f"thesis-{number}",
        "title": f"A study of {first}",
        "abstract": f"We measured {first} near {place.title()}, with some {other} methods. "
        f"The results show that {second} changed slowly around {place.title()}.",
        "keyphrases": [first, second, place, field],
        "language": "en",
    }


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """Tiny models gain nothing from threads, which only fight the other test processes."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _quick_collections():
    """Every training collects garbage, as does Python's exit. Neither need walk older objects."""
    gc.freeze()


@pytest.fixture(scope="session")
def theses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up") / "theses"
    folder.mkdir()
    write_lines(folder / "train.jsonl", map(thesis, range(60)))
    write_lines(folder / "test.jsonl", map(thesis, range(60, 70)))
    return folder


@pytest.fixture(scope="session")
def rankers(theses):
    """A folder of two seeds. It is shared, so never changed."""
    folder = theses.parent / "rankers"
    train(theses, model="ranker", out=folder, seed=[1, 2])
    return folder


@pytest.fixture(scope="session")
def embedder():
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "vocab.txt", "model.safetensors"]
    try:
        return snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=patterns)
    except OSError as error:
        pytest.skip(f"the embedder cannot be downloaded: {error}")


@pytest.fixture
def reply_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"
