import pytest

from kpcorpus.sessions import differ_only_in_tokens, without_session

TOKENS = "0123456789abcdef0123", "fedcba9876543210fedc"


@pytest.mark.parametrize(
    ("address", "clean"),
    [
        ("http://x/a;jsessionid=A1.node2?b=1", "http://x/a?b=1"),
        ("http://x/a?PHPSESSID=a1&b=1#c", "http://x/a?b=1#c"),
        ("http://x/a?b=1&session_id=a1", "http://x/a?b=1"),
        ("http://x/a?CFID=1&CFTOKEN=2", "http://x/a"),
        ("http://x/(S(a1b2))/a.aspx", "http://x/a.aspx"),
        ("http://x/talks?session=3&sid=4", "http://x/talks?session=3&sid=4"),
        ("http://x/talks?sessionId=12", "http://x/talks?sessionId=12"),
    ],
)
def test_an_address_loses_its_session_and_nothing_else(address, clean):
    assert without_session(address.replace("a1", TOKENS[0]).replace("A1", TOKENS[1])) == clean


@pytest.mark.parametrize(
    "page",
    [
        "<p>{}</p>",
        '<meta name="DC.description" content="{}">',
        '<meta name="description" content="Of tokens and sessions: {}">',
        '<link rel="canonical" href="/items/{}">',
        '<script type="application/ld+json">"{}"</script>',
    ],
)
def test_what_a_parser_may_read_is_never_taken_for_a_token(page):
    assert not differ_only_in_tokens(*(page.format(token).encode() for token in TOKENS))


@pytest.mark.parametrize(
    "page",
    [
        '<p>Text</p><input type="hidden" name="csrf" value="{}">',
        '<a href="/a;jsessionid={}">Text</a>',
        "<!-- <b>request</b> {} -->",
        '<script>if (a < b) start("{}")</script>',
    ],
)
def test_a_token_is_no_change_and_hides_none(page):
    one, other = (page.format(token).encode() for token in TOKENS)
    assert differ_only_in_tokens(one, other)
    assert not differ_only_in_tokens(one, other + b"<p>More</p>")
