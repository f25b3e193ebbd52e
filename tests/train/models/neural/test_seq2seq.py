"""What a seq2seq model is given to read and to write."""

import shutil

import pytest
import sentencepiece
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from harness.tiny_models import ROWS, example, generator_of
from kpcorpus.train.models.neural.model import join_keyphrases, split_keyphrases


@given(st.lists(st.text(", ;\\ab\n") | st.text()))
def test_any_keyphrases_survive_the_round_trip(keyphrases):
    expected = [" ".join(keyphrase.split()) for keyphrase in keyphrases if keyphrase.strip()]
    assert split_keyphrases(join_keyphrases(keyphrases)) == expected


def test_each_row_gets_its_own_language_code_on_both_sides(mbart):
    codes = {"fr": "fr_XX", "en": "en_XX", "de": "de_DE", "ca": "en_XX", "mul": "en_XX"}
    languages = ["fr", "en", "fr", "de", "ca", "mul", "fr"]
    rows = [example("", "La glace.", ["glace"], language) for language in languages]
    generator, tokenizer = generator_of(mbart), AutoTokenizer.from_pretrained(mbart)
    for encoded in (generator.encode(rows), generator.prompts(rows)):
        firsts = [tokenizer.convert_ids_to_tokens([e.source[0], e.target[0]]) for e in encoded]
        assert firsts == [[codes[language]] * 2 for language in languages]


@pytest.mark.parametrize(
    ("choices", "source", "target"),
    [
        ({}, "A pulsar spins.", "astronomy, stars, pulsars"),
        ({"title": True}, "Stars. A pulsar spins.", "astronomy, stars, pulsars"),
        ({"present_first": True}, "A pulsar spins.", "pulsars, astronomy, stars"),
    ],
)
def test_the_title_and_the_order_are_options(bart, choices, source, target):
    row = example("Stars", "A pulsar\nspins.", ["astronomy", "stars", "pulsars"])
    [encoded], tokenizer = (
        generator_of(bart, **choices).encode([row]),
        AutoTokenizer.from_pretrained(bart),
    )
    assert tokenizer.decode(encoded.source) == f"<s>{source}</s>"
    assert tokenizer.decode(encoded.target) == f"<s>{target}</s>"


def test_a_long_text_is_cut_to_the_models_positions_and_keeps_its_end_token(mbart):
    [encoded] = generator_of(mbart).encode([example("", "glace " * 500, ["glace"] * 500, "fr")])
    assert (len(encoded.source), encoded.source[-1], encoded.source_truncated) == (64, 2, True)
    assert (len(encoded.target), encoded.target[-1], encoded.target_truncated) == (63, 2, True)


@pytest.mark.parametrize("name", ["bart", "mbart"])
def test_a_special_token_in_a_text_stays_text(request, name):
    checkpoint, text = request.getfixturevalue(name), "a </s> b<pad> <s> fr_XX"
    [encoded] = generator_of(checkpoint).encode([example("", text, ["</s> tags"])])
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    assert tokenizer.decode(encoded.source[1:-1]) == text
    assert set(tokenizer.all_special_ids).isdisjoint([*encoded.source[1:-1], *encoded.target[1:-1]])


@pytest.mark.parametrize("beams", [1, 3])
def test_a_model_that_wants_to_repeat_its_opening_token_writes_words(bart, beams):
    generator = generator_of(bart, max_target_tokens=8)
    prompts = generator.prompts(ROWS[:1])
    word = AutoTokenizer.from_pretrained(bart)(" pulsar")["input_ids"][1]
    generator.network.final_logits_bias[0, [0, word]] = torch.tensor([60.0, 30.0])
    assert generator.generate(prompts, beams, merge=False)[0][0].startswith("pulsar")


def test_a_checkpoints_half_weights_and_summary_rules_are_not_kept(bart, tmp_path):
    network = AutoModelForSeq2SeqLM.from_pretrained(bart, dtype=torch.float16)
    network.generation_config.update(no_repeat_ngram_size=3, min_length=12)
    network.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(bart).save_pretrained(tmp_path)
    network = generator_of(tmp_path).network
    assert network.dtype == torch.float32
    assert network.config._attn_implementation == "sdpa"
    assert not network.generation_config.no_repeat_ngram_size
    assert not network.generation_config.min_length


def test_a_checkpoint_with_only_a_sentencepiece_model_loads(mbart, tmp_path):
    shutil.copytree(mbart, tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer.json"))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(row.abstract for row in ROWS),
        model_prefix=tmp_path / "model/sentencepiece.bpe",
        model_type="char",
        minloglevel=2,
    )
    [encoded] = generator_of(tmp_path / "model").encode(ROWS[-1:])
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "model")
    assert tokenizer.decode(encoded.source) == f"fr_XX {ROWS[-1].abstract}</s>"


def test_prompts_hold_nothing_of_the_gold(bart):
    assert {tuple(prompt.target) for prompt in generator_of(bart).prompts(ROWS)} == {(0,)}


def test_beam_search_gives_what_plain_transformers_gives(bart):
    ours, plain = (generator_of(bart, max_target_tokens=12) for _ in range(2))
    del plain.network._reorder_cache
    prompts = ours.prompts(ROWS)
    assert ours.generate(prompts, 4, merge=True) == plain.generate(prompts, 4, merge=True)
