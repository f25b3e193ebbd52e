import json

import pytest
from transformers import AutoTokenizer

from harness.command import invoke
from harness.tiny_models import ROWS, card_function, example, generator_of
from kpcorpus import UsageError
from kpcorpus.train import load_model, predict, train

PRESENT = [
    {"Barnacles", "cold surf"},
    {"election"},
    {"Wild yeast"},
    {"pulsar"},
    {"érables"},
    {"glace"},
]


@pytest.fixture(scope="module")
def run(bert, tmp_path_factory):
    return train(
        ROWS, model=bert, epochs=30, learning_rate=0.01, out=tmp_path_factory.mktemp("run")
    ).folders[0]


def test_it_marks_the_present_keyphrases_with_confidences(run, rows_file):
    lines = list(map(json.loads, invoke("predict", run, rows_file).stdout.splitlines()))
    assert [set(line["keyphrases"]) for line in lines] == PRESENT
    assert all(0.8 < confidence <= 1 for line in lines for confidence in line["confidences"])
    record = json.loads((run / "run.json").read_text())
    assert (record["kind"], record["settings"]["preset"]) == ("tagger", "tagger")


def test_the_cards_pipeline_gives_the_same(run):
    from_card = card_function(run)
    assert [set(from_card(f"{row.title}. {row.abstract}")) for row in ROWS] == PRESENT


def test_top_and_candidates_go_on_to_less_likely_phrases(run):
    result = predict(run, ROWS[:1], top=4)
    [candidates] = load_model(run).candidates(ROWS[:1])
    assert list(candidates.items())[:4] == [
        *zip(result.keyphrases["Tides"], result.confidences["Tides"], strict=True)
    ]
    assert list(candidates.values()) == sorted(candidates.values(), reverse=True)
    with pytest.raises(UsageError, match="--beams does not apply"):
        predict(run, ROWS[:1], beams=2)


def test_any_text_gets_phrases_of_its_own(run):
    texts = ["", "?!", "[SEP] pulsar", "机器学习", "İlkokul", "A pulsar spins. " * 99]
    for text, found in zip(texts, load_model(run).predict(texts), strict=True):
        assert all(phrase in text for phrase in found)
        assert bool(found) == any(map(str.isalpha, text))


def test_each_token_of_each_occurrence_is_tagged_up_to_the_cut(bert):
    row = example("", "Barnacles, cold surf, barnacles cold surf", ["barnacle", "cold surf", "ice"])
    [encoded] = generator_of(bert, max_input_tokens=11).encode([row])
    pieces = AutoTokenizer.from_pretrained(bert).convert_ids_to_tokens(encoded.source.tolist())
    tagged = " ".join(f"{p}/{'OBI'[tag]}" for p, tag in zip(pieces, encoded.target, strict=True))
    assert (
        tagged == "[CLS]/O barna/B ##cles/I ,/O cold/B surf/I ,/O barna/B ##cles/I cold/O [SEP]/O"
    )
    assert encoded.source_truncated
