import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.theses import ABSTRACTS, cleaned
from kpcorpus.builders.cleaning.plain_text import USUAL, _edits, normalise

PIECES = [*"&<>;#/ \n\t\xa0\xad\x92\u0301\u0338\u0131\ufb01\u2029pe", "amp;", "lt;", "#38;", "<b>"]
untidy = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("&amp;lt;p&amp;gt;L&amp;apos;un&amp;lt;/p&amp;gt;", "L'un"),
        ('<p class="a">One</p><p>Two<br/>lines</p>', "One\nTwo\nlines"),
        ("<jats:p><jats:italic>E. coli</jats:italic> in CO<sub>2</sub></jats:p>", "E. coli in CO2"),
        ("10<sup>-5</sup> m<sup>2</sup>", "10⁻⁵ m²"),
        ("<style>p {color: red}</style><!-- draft -->Text", "Text"),
        ("e\u0301te\u0301 ma\u0131\u0302tre", "été maître"),
        ("e\ufb03cient \ufb01lter", "efficient filter"),
        ("l\x92eau  \xa0dou\xadce\x00", "l’eau douce"),
        ("\x1b[1;31mred\x1b[0m deer [3m]", "red deer [3m]"),
        ("TGF-\uf062 at 5 \uf06dM", "TGF-β at 5 μM"),
    ],
)
def test_text_is_made_plain(text, plain):
    assert normalise(text) == plain


@pytest.mark.parametrize(
    "text",
    ["m² and H₂O", "p < 0.05 and n > 3", "a<b and c>d", "List<T>", "R&D", "?a=1&section=2", "cœur"],
)
def test_what_only_looks_like_markup_stays(text):
    assert normalise(text) == text


@pytest.mark.parametrize("written", [str, html.escape, lambda text: f"<p>{html.escape(text)}</p>"])
@pytest.mark.parametrize(
    "text",
    [
        "We read the tags <title> and <table> of each page.",
        "Pages often lack a <title>, and misuse <table>.",
        "the <b> element",
        "The <p> element",
        "<table>",
        "<table> and <div> layouts",
        "In HTML, <br> ends a line, and so does <br/> in XHTML.",
        "Authors prefer <br> to <p> tags.",
        "Why <br> is no substitute for <blockquote>",
        "La balise <li> et l'élément <dc:title>",
        "Text between the <title> and </title> tags",
        "The <title> tag is closed by </title> in each case.",
        'The <img src="a.png"> element',
        "使用<table>标签",
        "the mean velocity <u> is low",
    ],
)
def test_tags_that_a_text_speaks_of_stay(text, written):
    assert normalise(written(text)) == text


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("<p><br></p>", ""),
        ("<p>One.<p>Two.", "One.\nTwo."),
        ("<p> We parse HTML. <br> Tags are counted. <br>", "We parse HTML.\nTags are counted."),
        ("a line that is <br> wrapped", "a line that is\nwrapped"),
        ("in <i> E. coli </i> cells", "in E. coli cells"),
        ("uses <b> HTML </b> pages", "uses HTML pages"),
        ("<i>E. coli <i> cells", "E. coli cells"),
        ("<b> Results: none </div>", "Results: none"),
        ("<title>Aim</title>Use <b> for <b>bold</b>", "Aim\nUse <b> for bold"),
        ("the <code>&lt;table&gt;</code> element", "the <table> element"),
    ],
)
def test_markup_goes_even_where_it_is_untidy(text, plain):
    assert normalise(text) == plain


def test_a_row_keeps_the_tags_that_its_fields_speak_of():
    abstract = ABSTRACTS["en"] + " We count the tags <title> and <table>."
    keyphrases = ["the <b> element", "<table>", "<br> tag"]
    [row] = cleaned([abstract], keyphrases, titles=["On <title>"]).rows
    assert (row.title, row.abstract) == ("On <title>", abstract)
    assert [keyphrase.text for keyphrase in row.keyphrases] == keyphrases


@given(untidy)
def test_normalising_twice_is_normalising_once(text):
    assert normalise(normalise(text)) == normalise(text)


def test_endless_escaping_ends_in_settled_text():
    once = normalise("&" + "amp;" * 100)
    assert normalise(once) == once


def test_no_rule_but_that_for_spaces_acts_on_the_characters_that_skip_them():
    usual = "".join(filter(USUAL.fullmatch, map(chr, range(0x10000))))
    assert {rule for rule, _ in _edits(f"{usual}a{'a'.join(usual)}")} == {"white_space"}
