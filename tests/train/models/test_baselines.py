"""The unsupervised baselines. Every text is made up, but for the published figures."""

import pytest

from harness.data_files import Notes, example
from kpcorpus import KpcorpusError
from kpcorpus.dataset.reader import read_data
from kpcorpus.progress import SILENT
from kpcorpus.train import evaluate, load_model, predict
from kpcorpus.train.models.noun_phrases import (
    ADJECTIVES_FIRST,
    UNTAGGED,
    find_candidates,
    installed_tagger,
    tag_with_spacy,
    tag_with_stop_words,
)
from kpcorpus.train.models.registry import MODELS, find_model


def run_model(name, rows, options, progress):
    return find_model(name).load(options).predict(rows, progress)


OURS = ["firstphrases", "tfidf", "singlerank", "multipartiterank"]
needs_tagger = pytest.mark.skipif(
    not installed_tagger("en"), reason="needs: python -m spacy download en_core_web_sm"
)


def untagged(text, language="en"):
    return find_candidates(text, tag_with_stop_words(text, (language,)), UNTAGGED)


def rank(model, documents):
    return [
        [document.candidates[index].text for index in (-weights).argsort(kind="stable")]
        for document, weights in zip(documents, MODELS[model].weigh(documents), strict=True)
    ]


def ranked(model, *texts):
    """The first text's candidates."""
    return rank(model, list(map(untagged, texts)))[0]


@needs_tagger
def test_candidates_are_adjectives_and_nouns():
    text = "We built a real-time sensor for northern rivers. The northern river is cold."
    found = predict("firstphrases", text=text).keyphrases["text"]
    assert found == ["real-time sensor", "northern rivers"]


def test_the_fallback_cuts_at_stop_words_and_punctuation():
    document = untagged("L'érosion côtière dans les marais, Saint-Laurent (2019).", "fr")
    found = [candidate.text for candidate in document.candidates]
    assert found == ["érosion côtière", "marais", "Saint-Laurent"]


def test_tfidf_prefers_what_is_frequent_here_and_rare_elsewhere():
    texts = "Study, dams, silt, silt.", "A long study, and dams.", "Study."
    assert ranked("tfidf", *texts) == ["silt", "dams", "Study"]


def test_singlerank_sums_central_words():
    far = " and" * 10
    text = f"Ice{far} heron, silt{far} reeds, silt{far} glacial silt."
    found = ranked("singlerank", text)
    assert (found[:2], found[-1]) == (["glacial silt", "silt"], "Ice")


def test_multipartiterank_promotes_a_topics_first_mention():
    text = "Ice and river dams and heron and reeds and beaver dams and silt."
    found = ranked("multipartiterank", text)
    assert found[0] == "river dams"
    assert found.index("beaver dams") > found.index("heron")


@pytest.mark.parametrize("model", [*OURS, "yake"])
def test_any_text_in_any_language_gets_a_ranking_and_a_stated_fallback(model):
    texts = {
        "yo": "Omi odò náà, ẹja púpọ̀, igi gíga.",
        "ja": "本研究は河川の水質を調べる。",
        "und": "Silt",
        "la": "",
        "sk": "... !",
    }
    rows = [example(text, language=code) for code, text in texts.items()]
    rows.append(example("Silt. Le limon.", "ab", language="mul", keyphrase_languages=["en", "fr"]))
    notes = Notes()
    found = run_model(model, rows, {}, notes)
    assert found[0]
    assert found[2:5] == [["Silt"], [], []]
    assert {"Silt", "limon"} == set(found[5])
    assert "for yo: the fallback" in notes[0]


def test_the_language_of_the_gold_does_not_change_how_a_text_is_read():
    text = "Les castors et les barrages."
    rows = [example(text, ["dams"], language="fr", keyphrase_languages=[c]) for c in ("fr", "en")]
    french_gold, english_gold = run_model("yake", rows, {}, SILENT)
    assert french_gold == english_gold


@pytest.mark.parametrize(
    ("model", "title", "read"),
    [("tfidf", None, True), ("tfidf", False, False), ("yake", None, False), ("yake", True, True)],
)
def test_who_reads_the_title(model, title, read):
    row = example("Silt settles.", title="Herons", language="und")
    (found,) = run_model(model, [row], {} if title is None else {"title": title}, SILENT)
    assert ("Herons" in found) == read


def test_keybert_with_a_real_embedder(embedder, tmp_path):
    rows = [example("It is said that beavers build dams, and so it is."), example("?")]
    found, nothing = run_model("keybert", rows, {"top": 2, "embedder": embedder}, SILENT)
    assert ("beavers build dams" in found, len(found), nothing) == (True, 2, [])
    keybert = load_model("keybert", top=2, embedder=embedder, precision="bf16")
    assert "beavers build dams" in keybert.predict(rows[:1])[0]
    assert keybert.predict(["?", "!"]) == [[], []]
    with pytest.raises(KpcorpusError, match="cannot be loaded"):
        predict("keybert", text="Dams.", embedder=str(tmp_path))


@pytest.mark.parametrize(("name", "papers"), [("wikinews", 23.9), ("pak2018", 0.7)])
def test_yake_meets_the_papyrus_paper(real_data, name, papers):
    data = real_data / "benchmarks" / f"{name}.jsonl"
    scores = evaluate(data, predict("yake", data).keyphrases, protocol="papyrus").scores
    assert 100 * scores.present["f1@10"] == pytest.approx(papers, abs=0.5)


@needs_tagger
def test_ours_meet_pke_on_inspec(real_data):
    rows = read_data(real_data / "benchmarks" / "inspec.jsonl").examples
    texts = [f"{row.title}. {row.abstract}" for row in rows]
    tagged = zip(texts, tag_with_spacy(texts, installed_tagger("en"), "en"), strict=True)
    documents = [find_candidates(text, words, ADJECTIVES_FIRST) for text, words in tagged]
    for name, pke in zip(OURS, [28.7, 35.0, 34.2, 29.3], strict=True):
        rankings = rank(name, documents)
        assert 100 * evaluate(rows, rankings, protocol="kptimes").scores.all["f1@10"] > pke - 2, (
            name
        )
