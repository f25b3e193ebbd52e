"""Which candidates are shown, with what confidence, and how they are scored."""

import pytest

from kpcorpus.dataset.examples import to_example
from kpcorpus.store.suggested import phrase_fingerprint
from kpcorpus.workflows import Quality
from kpcorpus.workflows.suggestions.choosing import Chooser
from kpcorpus.workflows.suggestions.vocabulary import Label, Vocabulary

FREE = Chooser(0.2, 10, None)


def row(*keyphrases, title="", abstract="A text."):
    cells = {"title": title, "abstract": abstract, "keyphrases": list(keyphrases), "language": "en"}
    return to_example(cells, "1", None, labelled=True)


def test_variants_parts_known_subjects_and_unlikely_phrases_are_left_out():
    found = {"cloud forest": 0.7, "Mexico": 0.6, "tropical cloud forests": 0.5, "forest": 0.4,
             "forest fires": 0.3, "ferns": 0.19}  # fmt: skip
    chosen = FREE.choose(found, row(), {phrase_fingerprint("MÉXICO")})
    assert chosen == {"cloud forest": 0.7, "forest fires": 0.3}


def test_a_title_in_capitals_does_not_spell_the_phrases():
    text = row(
        title="DNA OF AGAVACEAE IN SIERRA MADRE", abstract="In the Sierra Madre, with LIDAR."
    )
    found = dict.fromkeys(["DNA", "AGAVACEAE", "SIERRA MADRE", "LIDAR"], 0.5)
    assert list(FREE.choose(found, text)) == ["DNA", "Agavaceae", "Sierra Madre", "LIDAR"]


def test_a_term_has_the_chance_of_any_of_its_labels():
    labels = [Label("1", "Wetlands", "en"), Label("1", "marshes", "en", False)]
    chooser = Chooser(0.2, 10, Vocabulary(labels))
    assert chooser.choose({"fens": 0.9, "marsh": 0.5, "wetland": 0.2}, row()) == {"Wetlands": 0.6}


def test_a_term_is_right_if_the_authors_gave_another_form_of_it():
    terms = Vocabulary(Label(term, term, "") for term in ("Dams", "dam", "dams"))
    quality = Chooser(0.2, 10, terms).quality([(row("dam", "peat"), {"DAMS": 0.5})])
    assert (quality.suggestions, quality.precision, quality.recall) == (1, 1, 1)


def test_held_out_rows_correct_the_confidences():
    tried = [(row("peat" if n % 4 else "silt"), {"silt": 0.8, "clay": 0.1}) for n in range(400)]
    chosen = FREE.calibrated(tried).choose({"silt": 0.8, "clay": 0.1}, row())
    assert chosen == {"silt": pytest.approx(0.25, abs=0.02)}
    assert FREE.calibrated([]) == FREE


def test_quality_counts_the_shown_keyphrases():
    tried = [(row("dams", "otters"), {"dam": 0.8, "silt": 0.3, "otters": 0.1}), (row("peat"), {})]
    expected = Quality(2, 2, 0.5, pytest.approx(1 / 3), 0.55, pytest.approx(0.25))
    assert FREE.quality(tried) == expected
