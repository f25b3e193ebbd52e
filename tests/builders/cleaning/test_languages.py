from unittest.mock import Mock

import numpy as np
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier, visit_counts

from harness.theses import ABSTRACTS
from kpcorpus.dataset import language_tables
from kpcorpus.dataset.languages import language_model, language_of, tagged_language


@pytest.mark.parametrize("language", ABSTRACTS)
def test_a_text_of_any_length_and_case_has_its_language(language):
    text = ABSTRACTS[language]
    assert {language_of(text), language_of(text.upper()), language_of(text * 50)} == {language}


@pytest.mark.parametrize("text", ["", " 12 – 34 % "])
def test_text_without_letters_has_no_language(text):
    assert language_of(text) == "und"


@pytest.mark.parametrize(
    ("tag", "code"),
    [("pt-BR", "pt"), ("en_US", "en"), ("ger", "de"), ("FRA", "fr"), ("nob", "no")]
    + [(tag, None) for tag in (None, "", "*", "und", "mul", "other", "x-none", "français")],
)
def test_tags(tag, code):
    assert tagged_language(tag) == code


def test_scores_in_bulk_are_those_of_py3langids_own_walk():
    library = LanguageIdentifier.from_model_file(MODEL_FILE)
    texts = [text[:60].lower() for text in ABSTRACTS.values()]
    for text, scores in zip(texts, language_model().scores(texts), strict=True):
        padded = f" {text} ".encode()
        visits = visit_counts(library.tk_nextmove, library._rowbase, library.tk_output, padded)
        exact = library.nb_ptc[list(visits.elements())].sum(axis=0, dtype=np.float64)
        assert np.abs(scores - exact).max() <= visits.total() / 32  # the rounding of each cost


@pytest.mark.parametrize("place", [3, 30, -1], ids=["magic", "header", "table"])
def test_the_tables_are_unpacked_once_and_again_if_damaged(tmp_path, monkeypatch, place):
    unpack = Mock(return_value={"costs": np.arange(64, dtype=np.uint8)})

    def costs():
        return language_tables.cached("small", unpack)["costs"].tolist()

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert costs() == costs() == list(range(64))
    assert unpack.call_count == 1

    [path] = (tmp_path / "kpcorpus").iterdir()
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)
    assert costs() == costs() == list(range(64))
    assert unpack.call_count == 2

    monkeypatch.setenv("XDG_CACHE_HOME", str(path))  # under which nothing can be written
    assert costs() == list(range(64))
