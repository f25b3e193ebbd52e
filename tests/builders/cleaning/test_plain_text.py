import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.builders.cleaning.plain_text import is_plain, normalise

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


@given(untidy)
def test_normalising_twice_is_normalising_once(text):
    assert normalise(normalise(text)) == normalise(text)


@given(untidy.filter(is_plain))
def test_the_quick_check_passes_only_plain_text(text):
    assert normalise(text) == text


def test_endless_escaping_ends_in_settled_text():
    once = normalise("&" + "amp;" * 100)
    assert normalise(once) == once
