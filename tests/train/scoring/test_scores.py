"""The scores themselves. Every row is made up, but for the known answers."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data_files import example
from harness.plain_scorer import plain_scores
from kpcorpus.train import evaluate

PHRASE = st.lists(st.sampled_from(["dam", "Dams", "silt", "river", "-"]), max_size=3).map(" ".join)
PHRASES = st.lists(PHRASE, max_size=14)
ROW = st.fixed_dictionaries(
    {"title": PHRASE, "abstract": PHRASES.map(", ".join), "keyphrases": PHRASES}
)


def score(rows, rankings, protocol="standard", **options):
    numbered = [replace(row, id=str(number)) for number, row in enumerate(rows)]
    return evaluate(numbered, rankings, protocol=protocol, **options)


@cache
def known_scores(folder, name, system, protocol):
    files = (folder / f"{each}.jsonl" for each in (name, f"{name}.{system}"))
    return evaluate(*files, protocol=protocol).scores


@pytest.mark.parametrize(
    ("name", "system", "protocol", "kind", "metric", "percent"),
    [
        ("wikinews", "yake", "papyrus", "present", "f1@10", 23.92),
        ("110ptbnkp", "yake", "papyrus", "present", "f1@10", 19.26),
        ("pak2018", "yake", "papyrus", "present", "f1@10", 0.73),
        ("nus", "mixed", "standard", "present", "f1@5", 24.98),
        ("nus", "mixed", "standard", "present", "f1@M", 29.64),
        ("nus", "mixed", "standard", "absent", "f1@5", 4.82),
        ("nus", "mixed", "standard", "absent", "f1@M", 8.95),
    ],
)
def test_known_answers(real_data, name, system, protocol, kind, metric, percent):
    scores = known_scores(real_data / "benchmarks", name, system, protocol)
    assert 100 * scores[kind][metric] == pytest.approx(percent, abs=0.02)


@pytest.mark.parametrize("protocol", ["standard", "papyrus", "kptimes"])
@settings(max_examples=30)
@given(st.lists(st.tuples(ROW, PHRASES), min_size=1, max_size=3))
def test_every_score_equals_a_plain_scorers(protocol, pairs):
    rows, rankings = zip(*pairs, strict=True)
    scores = score([example(**row) for row in rows], rankings, protocol).scores
    for kind, expected in plain_scores(rows, rankings, protocol).items():
        assert scores[kind] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("protocol", "precision", "recall"),
    [("standard", 2 / 5, 2 / 2), ("kptimes", 2 / 3, 2 / 3), ("papyrus", 1 / 2, 1 / 2)],
)
def test_the_protocols_on_one_document(protocol, precision, recall):
    row = example("Dams trap silt in the river.", ["dams", "dams", "beaver"], title="Beavers")
    scores = score([row], [["dams", "silt", "beavers", "dam"]], protocol).scores
    assert scores.present["precision@5"] == pytest.approx(precision)
    assert scores.present["recall@5"] == pytest.approx(recall)


def test_a_keyphrase_is_matched_once_by_any_variant():
    row = example("The U.N. met.", [["United Nations", "U.N."], ["oil"]])
    scores = score([row], [["U.N.", "United Nations", "oil"]], "kptimes").scores
    assert scores.all["precision@M"] == pytest.approx(2 / 3)
    assert scores.all["map"] == pytest.approx((1 / 1 + 2 / 3) / 2)
    assert scores.present["recall@M"] == 1


def test_recall_by_class_and_the_share_of_absent_predictions():
    gold = ["northern rivers", "beaver", "river dams", "dam failure"]
    row = example("Beavers build dams in northern rivers.", gold)
    result = score([row], [["beaver", "river dam", "ice", "floods", "beavers"]])
    found = {name: (part.keyphrases, part.recall) for name, part in result.prmu.items()}
    assert found == {"P": (2, 0.5), "R": (1, 1), "M": (1, 0), "U": (0, None)}
    assert (result.absent_share, result.predictions_per_document) == (3 / 4, 4)


def test_repetition_counts_repeated_stems_before_any_are_dropped():
    rows = [example("Dams.", ["dam"])] * 2
    assert score(rows, [["river dams", "dam", "Dams"], []]).repetition == (2 / 4 + 0) / 2


def test_scripts_without_spaces_match_by_character():
    row = example("本研究は河川の水質を調べる。", ["水質", "生態系"], language="ja")
    scores = score([row], [["水質", "河川"]]).scores
    assert (scores.present["precision@M"], scores.present["recall@M"]) == (0.5, 1)


JOINED = example(
    "Les parcs nationaux du Canada. Running in Canada.",
    ["parc national", "Canada", "écologie", "run", "Canada"],
    language="mul",
    keyphrase_languages=["fr", "fr", "fr", "en", "en"],
)


def test_each_keyphrase_of_a_joined_row_is_stemmed_in_its_own_language():
    result = score([JOINED], [["parcs nationaux", "runs", "canada", "écologies"]])
    assert [result.scores[kind]["f1@M"] for kind in ("all", "present", "absent")] == [1, 1, 1]
    assert "|stem:porter+snowball|" in result.signature


def test_every_language_apart_with_joined_rows():
    rows = [JOINED, example("Silt.", ["silt"])]
    languages = score(rows, [["parc national", "run", "wrong"], ["silt"]], "kptimes").languages
    assert {code: part.documents for code, part in languages.items()} == {"en": 2, "fr": 1}
    french, english = languages["fr"].scores.all, languages["en"].scores.all
    assert (french["precision@M"], french["recall@M"]) == pytest.approx((1 / 2, 1 / 3))
    assert (english["precision@M"], english["recall@M"]) == (0.75, 0.75)


@pytest.mark.parametrize("protocol", ["standard", "papyrus", "kptimes"])
def test_a_keyphrase_that_two_languages_list_counts_for_both(protocol):
    languages = score([JOINED], [["Canada"]], protocol).languages
    recalls = {code: part.scores.all["recall@M"] for code, part in languages.items()}
    assert recalls == pytest.approx({"fr": 1 / 3, "en": 1 / 2})


def right_on(rows, count=400):
    return [["silt"] if row in rows else [] for row in range(count)]


ROWS = [example("Silt.", ["silt"])] * 400


def test_the_interval_is_the_binomial_one_and_follows_the_seed():
    first, again, other = (score(ROWS, right_on(range(200)), seed=seed) for seed in (0, 0, 1))
    assert first.intervals.all["recall@5"] == pytest.approx((0.451, 0.549), abs=0.008)
    assert first.intervals == again.intervals != other.intervals


@pytest.mark.parametrize(
    ("others", "difference", "p_value"),
    [
        (range(200), 0, 1),
        (range(188), 0.03, 0.003),  # only pairing can find so small a difference
        (range(188, 376), 0.03, 0.54),  # as a sign test of 188 against 176
    ],
)
def test_the_paired_test(others, difference, p_value):
    against = score(ROWS, right_on(range(200)), against=right_on(others)).against
    assert against.differences.all["recall@5"] == pytest.approx(difference)
    assert against.p_values.all["recall@5"] == pytest.approx(p_value, rel=0.1, abs=0.005)
