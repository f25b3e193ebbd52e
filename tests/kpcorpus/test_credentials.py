import pytest

from kpcorpus.credentials import find_credentials, redacted

TYPED = find_credentials(["https://me:p%40ss@a.example/{id}?api_key=a%2Bb&token=0123456789abcdef"])


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("https://me:p%40ss@a.example/1", "https://a.example/1"),
        ("https://me:p@ss@a.example/1", "https://a.example/1"),
        ("/1?api_key=a%2bb", "/1"),
        ("/1?api_key=a+b&page=2#top", "/1?page=2#top"),
        ("/1?page=2&amp;api_key=a%2Bb&amp;token=0123456789abcdef", "/1?page=2"),
        ("See /1?api_key=a%2Bb. Then go on.", "See /1. Then go on."),
        ("/login?from=%2F1%3Fapi_key%3Da%252Bb%26x", "/login?from=%2F1%3F***%26x"),
        ("Wrong token 0123456789abcdef!", "Wrong token ***!"),
        ("/1?api_key=a%2Bbc", "/1?api_key=a%2Bbc"),
        ("ftp://anonymous@b.example and a+b", "ftp://anonymous@b.example and a+b"),
    ],
)
def test_a_credential_is_removed_however_it_is_quoted(text, public):
    assert TYPED.removed_from(text) == public


@pytest.mark.parametrize(
    ("paths", "credentials"),
    [
        (["1?key=s", "2?key=s"], {"s"}),
        (["1?key=s"], {"s"}),
        (["1?key=old", "2?key=old", "3?key=new", "4?key=new"], {"old", "new"}),
        (["v?key=1&token=s", "v?key=2&token=s"], {"s"}),
        (["a?key=1", "b?key=2"], set()),
        (["v?key=x&n=1", "v?key=x&n=2", "v?key=y&n=1", "v?key=y&n=2"], set()),
        (["1?monkey=s&resumptionToken=t", "2?monkey=s&resumptionToken=t"], set()),
    ],
)
def test_a_parameter_that_tells_pages_apart_is_no_credential(paths, credentials):
    found = find_credentials([], [(path, f"https://a.example/{path}", path) for path in paths])
    assert {value for _, value in found.parameters} == credentials


def test_a_password_in_another_encoding_is_removed_too():
    address = "https://me:caf%E9@a.example/"
    assert find_credentials([address]).removed_from(address) == "https://a.example/"


def test_the_number_of_a_lone_page_is_no_credential():
    page = "site:1", "https://a.example/v?key=1", 1
    assert not find_credentials(["https://a.example/v?key={id}"], [page])


def test_a_log_masks_whatever_may_be_one():
    assert redacted("at 'https://me:pw@a.example/?accessToken=x'") == (
        "at 'https://a.example/?accessToken=***'"
    )
