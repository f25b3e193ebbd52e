import json
import random
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness.tiny_models import ROWS, example, write_rows
from kpcorpus.text.matching import tokens
from kpcorpus.train import evaluate, predict, train
from kpcorpus.train.models.neural.copyrnn import (
    END,
    VOCABULARY_FILE,
    CopyRnn,
    Network,
    join_words,
    likeliest_phrases,
    phrase_loss,
    split_words,
)
from kpcorpus.train.presets import preset_named


def test_it_reproduces_its_training_set(rows_file, tmp_path):
    train(rows_file, preset="copyrnn", epochs=30, learning_rate=0.004, beams=20, out=tmp_path)
    predicted = predict(tmp_path, rows_file).keyphrases
    assert evaluate(rows_file, predicted).scores.all["f1@O"] == 1
    assert set(predicted["Votes"][:2]) == {"romney, mitt", "election"}


def test_training_goes_on_from_a_run_with_its_vocabulary_and_preset(rows_file, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    train(rows_file, model="copyrnn", epochs=1, out=first)
    train(ROWS[:2], model=first, epochs=1, out=second)
    assert (second / VOCABULARY_FILE).read_bytes() == (first / VOCABULARY_FILE).read_bytes()
    assert json.loads((second / "run.json").read_text())["settings"]["preset"] == "copyrnn"


def test_it_copies_words_outside_its_vocabulary(tmp_path):
    draw = random.Random(0)

    def made_up_row(number):
        name, *others = ("".join(draw.choices("abcdefgh", k=7)) for _ in range(3))
        clauses = [f"we study {name} cells", *(f"not {other}" for other in others)]
        return example(str(number), ", ".join(draw.sample(clauses, 3)), [f"{name} cells"])

    data = write_rows(tmp_path / "rows.jsonl", map(made_up_row, range(96)))
    train(data, model="copyrnn", title=False, epochs=4, out=tmp_path / "run")
    assert "zebrafish" not in json.loads((tmp_path / "run" / VOCABULARY_FILE).read_text())
    text = "not quokka, we study zebrafish cells, not axolotl"
    assert predict(tmp_path / "run", text=text).keyphrases["text"][0] == "zebrafish cells"


def test_padding_and_neighbours_do_not_change_a_rows_loss():
    model = CopyRnn.untrained(ROWS, preset_named("copyrnn"))
    model.network.eval()
    examples = model.encode([*ROWS, example("", "", ["a b c d e f g h"])])
    torch.testing.assert_close(model.loss(examples), sum(model.loss([e]) for e in examples))


def test_a_wide_beam_finds_the_phrases_that_the_loss_finds_likeliest():
    torch.manual_seed(0)
    network, source = Network(vocabulary_size=5).eval(), torch.tensor([[4, 5, 4, END]])
    phrases = [list(words) for n in range(1, 7) for words in product((4, 5), repeat=n)]
    with torch.no_grad():
        phrases.sort(
            key=lambda words: phrase_loss(network, source, torch.tensor([[[*words, END]]]))
        )
        assert likeliest_phrases(network, source, beams=200) == [phrases]
        assert likeliest_phrases(network, source, beams=6) == [phrases[:6]]


@pytest.mark.parametrize(
    "phrase",
    ["post-war europe", "l'état", "romney, mitt", "web 2.0", "c++", "机器学习", "हिन्दी भाषा"],
)
def test_a_phrase_is_spelt_as_it_was(phrase):
    assert join_words(split_words(phrase)) == phrase


@given(st.text("ab1 .,-'(/é学"))
def test_spelling_keeps_the_words_that_a_scorer_sees(text):
    assert tokens(join_words(split_words(text))) == tokens(text)
