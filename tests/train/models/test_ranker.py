import json
import random
import shutil
import string
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import yaml
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from harness.data_files import Notes, write_lines
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.dataset.examples import to_example
from kpcorpus.dataset.reader import read_data
from kpcorpus.progress import SILENT
from kpcorpus.train import evaluate, load_model, predict, train
from kpcorpus.train.models.ranker import training
from kpcorpus.train.models.ranker.confidence import Calibration, Scored, distinct
from kpcorpus.train.models.ranker.contexts import Contexts
from kpcorpus.train.models.ranker.index import Frequencies, Index, Text
from kpcorpus.train.models.ranker.model import Cut
from kpcorpus.train.models.ranker.network import Network, Sample
from kpcorpus.train.models.ranker.shortlist import Featurized
from kpcorpus.train.runs import read_run


@pytest.fixture
def run(rankers, tmp_path):
    return shutil.copytree(rankers / "seed-1", tmp_path / "run")


@pytest.fixture(scope="module")
def encoder_files(tmp_path_factory):
    """A stand-in for the encoder: letters and a few words as pieces, with random vectors."""
    folder = tmp_path_factory.mktemp("encoder")
    pieces = ["<unk>", "▁", "▁the", "▁silt", *string.ascii_lowercase]
    tokenizer = Tokenizer(models.Unigram([(piece, -5.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(len(pieces) + 2, 16)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": table}, folder / "model.safetensors")
    return folder


def train_two_stages(theses, out, download, progress=SILENT):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "MIN_ROWS_FOR_RERANKER", 60)
        patch.setattr(huggingface_hub, "hf_hub_download", download)
        return train(theses, model="ranker", out=out, progress=progress).folders[0]


@pytest.fixture(scope="module")
def two_stages(theses, encoder_files, tmp_path_factory):
    """The Hub has the encoder only while this is trained."""
    out = tmp_path_factory.mktemp("two")
    return train_two_stages(theses, out, lambda _, file, revision: str(encoder_files / file))


@pytest.fixture(params=[1, 2], ids=["one stage", "two stages"])
def either(request, rankers, two_stages):
    return two_stages if request.param == 2 else rankers / "seed-1"


def test_without_the_hub_it_says_so_and_learns_without_the_encoder(theses, tmp_path):
    def offline(*_, **__):
        raise LocalEntryNotFoundError("No connection.")

    notes = Notes()
    run = train_two_stages(theses, tmp_path, offline, notes)
    assert any("without the word embeddings" in note and "No connection." in note for note in notes)
    assert "encoder.npz" not in read_run(run).files
    assert evaluate(theses, predict(run, theses)).scores.present["f1@O"] > 0.9


def test_without_torch_it_learns_without_the_encoder(theses, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    run = train_two_stages(theses, tmp_path, lambda *_, **__: pytest.fail("It is not needed."))
    assert "encoder.npz" not in read_run(run).files


def test_a_run_that_lost_its_encoder_is_refused(two_stages, tmp_path):
    ignored = shutil.ignore_patterns("encoder.npz", "network.npz", "tokenizer.json")
    run = shutil.copytree(two_stages, tmp_path / "run", ignore=ignored)
    with pytest.raises(UsageError, match="damaged"):
        predict(run, text="Silt.")


def test_the_network_learns_from_columns_and_vectors_and_repeats_itself():
    random = np.random.default_rng(0)
    matrix = random.exponential(size=(20_000, 2)).astype(np.float32)
    matrix[::3, 1] = np.nan
    vectors = random.integers(-60, 60, (len(matrix), 3), np.int8)
    right = (matrix[:, 0] > 0.5) & (vectors[:, 0] > 0)
    targets = right[:, None].astype(np.float16)
    samples = list(map(Sample, *(np.split(array, 400) for array in (matrix, vectors, targets))))
    logits, again = (Network.fit(samples, 1, SILENT).logits(matrix, vectors) for _ in range(2))
    assert np.mean((logits > 0) == right) > 0.95
    assert logits.tolist() == again.tolist()


def test_a_masked_row_keeps_its_keyphrases_and_its_written_words(theses):
    example = read_data(theses, split="train").examples[0]
    text, phrase = Text.of(example, False), tuple(example.keyphrases[0].split())
    masked, (gold,) = training.masked(text, {phrase}, np.random.default_rng(0))
    assert masked.words != text.words
    assert tuple(masked.words[2:4]) == gold
    assert masked.spelling(2, 2) == example.keyphrases[0]


def test_it_finds_known_new_and_absent_keyphrases(either, theses):
    run = either
    result = evaluate(theses, predict(run, theses).keyphrases)
    assert result.scores.present["f1@O"] > 0.9
    assert result.scores.absent["f1@O"] > 0.9
    assert evaluate(theses, run / "predictions-1.jsonl") == result
    (recorded,) = read_run(run).tests
    assert (recorded.signature, recorded.scores) == (result.signature, result.scores)


def test_the_same_seed_gives_the_same_trees(run, theses, tmp_path):
    train(theses, model="ranker", out=tmp_path / "again", seed=1)
    assert (tmp_path / "again" / "trees.txt").read_text() == (run / "trees.txt").read_text()


def test_a_held_out_document_looks_as_if_it_had_never_been_read(theses):
    *others, last = read_data(theses, split="train").examples
    text = Text.of(last, title=True)
    held_out = Frequencies(Index.of([*others, last], True, SILENT), np.arange(len(others)))
    never_read = Frequencies(Index.of(others, True, SILENT), slice(None))
    found, expected = Featurized.of(text, held_out, None), Featurized.of(text, never_read, None)
    assert found.candidates.phrases == expected.candidates.phrases
    for name, values in found.features.items():
        assert values.astype(float) == pytest.approx(expected.features[name].astype(float)), name


def featurized(theses, abstract, language):
    index = Index.of(read_data(theses, split="train").examples, True, SILENT)
    row = to_example({"abstract": abstract, "language": language}, "1", None, labelled=False)
    return Featurized.of(Text.of(row, True), Frequencies(index, slice(None)), None)


def test_common_words_are_known_in_a_language_that_training_lacks(theses):
    found = featurized(theses, "Oraz torfowisko", "pl")
    zipf = dict(zip(found.candidates.phrases, found.features["max_zipf"], strict=True))
    assert zipf["oraz",] > 5 > 3 > zipf["torfowisko",]
    assert np.isnan(featurized(theses, "Oraz torfowisko", "mul").features["max_zipf"]).all()


def test_a_phrase_has_the_probability_of_any_of_its_variants(theses):
    found = featurized(theses, "Otter, otters, peat.", "en")
    given = {("otter",): 0.4, ("otters",): 0.5, ("peat",): 0.6}
    probabilities = np.array([given.get(phrase, 0) for phrase in found.candidates.phrases])
    best = [(one.phrase, one.probability) for one in distinct(found, probabilities, "en")[:2]]
    assert best == [(("otters",), pytest.approx(0.7)), (("peat",), 0.6)]


def test_a_training_text_does_not_count_its_own_pairs_of_words(theses):
    *others, last = rows = read_data(theses, split="train").examples
    described = []
    for known in (rows, others):
        lexicon = Index.of(known, True, SILENT).lexicon
        contexts = Contexts.of([Text.of(row, True) for row in known], lexicon)
        described.append(contexts.describe(Text.of(last, True), lexicon, last in known))
    held_out, never_read = described
    assert held_out.pair_counts.tolist() == never_read.pair_counts.tolist()
    assert held_out.follows == pytest.approx(never_read.follows)
    assert held_out.pair_counts.max() == len(others)


def test_without_the_title_it_never_reads_one(theses, tmp_path):
    train(theses, model="ranker", out=tmp_path, title=False, limit=20)
    rows = [{"abstract": "Silt near Ossa.", "title": title} for title in ("", "Heron colonies")]
    untitled, titled = load_model(tmp_path, top=50).predict(rows)
    assert untitled == titled


def test_any_text_gets_a_ranking(either):
    found = load_model(either).predict(["", "?!", "水質", "İstanbul " * 3000])
    assert (found[:2], "水質" in found[2], "İstanbul" in found[3]) == ([[], []], True, True)


def test_it_gives_as_many_phrases_as_it_believes_in():
    def kept(likely, present):
        scored = [Scored(n, [], n < present, 0.9 if n < likely else 0.01) for n in range(40)]
        return [one.phrase for one in Cut().applied(scored)]

    assert kept(likely=7, present=40) == [*range(7)]
    assert kept(likely=1, present=40) == [*range(3)]
    assert kept(likely=7, present=20) == [*range(7), *range(20, 30)]
    assert kept(likely=7, present=0) == [*range(10)]


@pytest.mark.parametrize(("name", "seen"), [("run-1", None), ("run-2", 1)])
def test_a_run_stored_by_a_release_predicts_as_it_did(name, seen):
    """Never edit those in tests/released. Their rows are made up."""
    released = Path(__file__).parents[2] / "released" / name
    run, rows, notes = released / "ranker", released / "test.jsonl", Notes()
    stored = map(json.loads, (run / "predictions-1.jsonl").read_text("utf-8").splitlines())
    result = predict(run, rows, progress=notes)
    assert result.keyphrases == {line["id"]: line["keyphrases"] for line in stored}
    assert (result.seen_in_training, "cannot be checked" in notes[0]) == (seen, seen is None)
    scores = evaluate(rows, result).scores
    for kind, recorded in vars(read_run(run).tests[0].scores).items():
        assert recorded.items() <= scores[kind].items()


def test_loading_refuses_a_pickle(run):
    np.savez(run / "counts.npz", format=np.array({"any": "object"}, dtype=object))
    with pytest.raises(UsageError, match=r"damaged.*pickle"):
        predict(run, text="Silt.")


@pytest.mark.parametrize(
    "name",
    [
        "trees.txt",
        "calibration.json",
        "lexicon.json",
        "assigned.npz",
        "run.json",
        "second-trees.txt",
        "contexts.npz",
        "encoder.npz",
        "network.npz",
        "tokenizer.json",
        "fingerprints.npz",
    ],
)
def test_a_file_that_was_cut_short_is_refused(two_stages, tmp_path, name):
    run = shutil.copytree(two_stages, tmp_path / "run")
    content = (run / name).read_bytes()
    (run / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(UsageError, match="damaged"):
        predict(run, text="Silt.")


def test_a_newer_format_is_refused(run):
    (run / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(KpcorpusError, match="Upgrade"):
        predict(run, text="Silt.")


def test_the_card_has_the_scores_and_no_local_path(run, theses):
    card, (test,) = (run / "README.md").read_text("utf-8"), read_run(run).tests
    assert yaml.safe_load(card.split("---\n")[1])["language"] == ["en"]
    assert f"| present F1@5 | {100 * test.scores.present['f1@5']:.1f} |" in card
    assert test.signature in card
    assert str(theses.parent) not in card + (run / "run.json").read_text("utf-8")


def test_a_finished_run_is_kept(run, theses):
    notes = Notes()
    train(theses, model="ranker", out=run, seed=1, progress=notes)
    assert "already holds this run" in notes[0]
    with pytest.raises(UsageError, match="whose seed is 1, not 2"):
        train(theses, model="ranker", out=run, seed=2)


@pytest.mark.parametrize("eval_limit", [0, 3])
def test_scores_on_other_test_rows_are_not_given_for_these(run, theses, eval_limit):
    with pytest.raises(UsageError, match="not its scores on these test rows"):
        train(theses, model="ranker", out=run, seed=1, eval_limit=eval_limit)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["Silt."], {}, "at least two documents"),
        (["Silt.", "Dams."], {}, "nothing to learn from"),
        (["Silt.", "Dams."], {"epochs": 3}, "--epochs does not apply to ranker"),
    ],
)
def test_refusals(tmp_path, texts, options, message):
    rows = [{"abstract": text, "keyphrases": [f"k{n}"]} for n, text in enumerate(texts)]
    data = write_lines(tmp_path / "data.jsonl", rows)
    with pytest.raises(UsageError, match=message):
        train(data, model="ranker", out=tmp_path / "run", **options)


def test_predictions_come_with_their_confidences(either, theses, tmp_path):
    result = predict(either, theses, out=tmp_path / "out.jsonl")
    for line in map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines()):
        assert line["confidences"] == result.confidences[line["id"]]
        assert line["confidences"] == sorted(line["confidences"], reverse=True)
        assert len(line["confidences"]) == len(line["keyphrases"])
        assert 0.5 < line["confidences"][0] <= 1


def test_candidates_go_past_the_cut_and_hold_no_variants(either):
    text = "We measured heron colonies near Ossa. A Heron colony, or héron-colonies, changed."
    model = load_model(either)
    ((given,), (candidates,)) = model.predict([text]), model.candidates([text])
    assert set(given) < set(candidates)
    assert {"heron colonies", "Heron colony", "héron-colonies"} & set(candidates) == {
        "heron colonies"
    }


def test_a_run_of_a_release_has_no_confidences_and_says_what_to_do():
    run = Path(__file__).parents[2] / "released/run-2/ranker"
    assert predict(run, text="Silt.").confidences is None
    with pytest.raises(UsageError, match="--model ranker"):
        load_model(run).candidates(["Silt."])


def test_confidences_are_the_rates_at_which_authors_give_a_phrase(tmp_path):
    """Authors list each topic of their text with a chance that the trees cannot better."""
    chance = random.Random(0)
    rates = {"silt": 0.8, "deltas": 0.5, "floods": 0.2}

    def row(number):
        noise = [f"w{chance.randrange(40)}" for _ in range(6)]
        gold = [topic for topic, rate in rates.items() if chance.random() < rate]
        words = chance.sample([*rates, *noise], 9)
        return {"abstract": ". ".join(words), "keyphrases": gold or [f"other{number}"]}

    train([row(number) for number in range(200)], model="ranker", out=tmp_path, language="en")
    found = load_model(tmp_path).candidates([row(0)["abstract"] for _ in range(30)])
    for topic, rate in rates.items():
        assert np.mean([each[topic] for each in found]) == pytest.approx(rate, abs=0.08)


def test_calibration_corrects_trees_that_are_too_sure():
    scored = [Scored(("silt",), [0], True, 0.99), Scored(("peat",), [1], True, 0.5)]
    golds = [["silt", "peat"], ["silt"], ["silts"], ["clay"], ["clay"]]
    cells = ({"abstract": "Silt, peat.", "keyphrases": gold, "language": "en"} for gold in golds)
    rows = [(to_example(each, "1", None, labelled=True), scored) for each in cells]
    corrected = Calibration.fit(rows * 200).applied(scored)
    assert [one.probability for one in corrected] == pytest.approx([0.6, 0.2], abs=0.02)


def test_a_text_that_shares_only_common_words_with_training_gets_no_guess(either):
    text = "We measured quark masses near Geneva, with some lattice methods. The results show that."
    (found,) = load_model(either).candidates([text])
    assert found
    assert [phrase for phrase in found if phrase not in text] == []
