import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.train.models.llm.replies import Reply, keyphrases_in
from kpcorpus.train.models.prompts import split_list

BOTH = ["glacial silt", "river deltas"]


@pytest.mark.parametrize(
    "text",
    [
        "glacial silt; river deltas; Glacial silt;",
        "glacial silt, river deltas.",
        "glacial silt\nriver deltas",
        'Keyphrases: "glacial silt", "river deltas"',
        "**Keywords:** glacial silt; river deltas\n\nI hope that this helps you.",
        "Sure! Here they are:\n\n1. glacial silt\n2) river deltas\n\nAnything else?",
        "- **glacial silt**: the subject of the text\n* river deltas",
        '```json\n{"keyphrases": ["glacial silt", "river deltas"]}\n```',
        '["glacial silt", "river deltas", "spring fl',
        "['glacial silt', 'river deltas']",
        "<think>Perhaps dams; or not.</think>\nglacial silt; river deltas",
    ],
)
def test_the_ways_to_list(text):
    assert keyphrases_in(Reply(text)) == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "???",
        "I'm sorry, I cannot help.",
        "The text is about silt, which settles in the deltas of rivers.",
        "<think>First I should",
    ],
)
def test_what_is_unreadable(text):
    assert keyphrases_in(Reply(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "glacial silt; river deltas; spring fl",
        "Here they are:\nglacial silt, river deltas, spring fl",
        "1. glacial silt\n2. river deltas\n3. floods, spr",
        "1. glacial silt\n2. river deltas\n3",
        "glacial silt\nriver deltas\n",
    ],
)
def test_a_reply_that_was_cut_loses_only_what_is_not_whole(text):
    assert keyphrases_in(Reply(text, cut=True)) == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "Okay, let's see. The text is on silt; deltas; dams; and",
        "\nOkay, so I need keyphrases: silt, deltas, dams, flo",
        "Thinking Process:\n\n1.  **Analyze the Request:**\n    *   Input: a text\n    *   Out",
        'The user wants a list. Perhaps ["silt", "deltas"], but then',
        "Candidates:\n- silt\n- deltas\n\nHmm, but are those the best? Wait, the",
        "D'abord, le sujet du texte. Il parle de limon, de deltas, de barr",
        "好的，我需要列出关键词。泥沙，三角洲，水",
    ],
)
def test_reasoning_that_was_cut_is_unreadable(text):
    assert keyphrases_in(Reply(text, cut=True)) == []


@pytest.mark.parametrize("separator", [";", " ; ", "<sep>", " [SEP] ", "<kp_sep>", " | ", "\n"])
def test_any_separator_goes_before_commas(separator):
    assert split_list(separator.join(["Romney, Mitt", "1,2-diol"])) == ["Romney, Mitt", "1,2-diol"]
    assert split_list("1,2-diol,silt") == ["1,2-diol", "silt"]


@given(st.text('a1 \n;,:.-*["\\]') | st.text(), st.booleans())
def test_any_reply_gives_a_list_of_short_phrases(text, cut):
    assert all(0 < len(phrase.split()) <= 10 for phrase in keyphrases_in(Reply(text, cut)))
