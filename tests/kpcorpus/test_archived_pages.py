import pytest

from kpcorpus.archived_pages import Playback, is_login_address, is_login_page, playback_in

PAGE = "http://paper.example/a?b=1"


@pytest.mark.parametrize(
    "address",
    [
        f"https://web.archive.org/web/20190701/{PAGE}",
        f"http://127.0.0.1:8080/web/20190701id_/{PAGE}",
        "web.archive.org/web/20190701/paper.example/a?b=1",
        "/web/20190701im_/http:/paper.example/a?b=1",
    ],
)
def test_an_archives_address_names_a_page_and_a_time(address):
    assert playback_in(address) == Playback(PAGE, "20190701")


def test_a_sites_own_web_folder_is_no_archive():
    assert playback_in("https://paper.example/web/2019/story.html") is None


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Log In - The Paper", True),
        ("The Paper | Sign in", True),
        ("Login", True),
        ("Sign In Window Angers Neighbors - The Paper", False),
        ("How to Log In Safely", False),
    ],
)
def test_a_login_page_is_told_by_its_whole_title(title, expected):
    html = f"<title>{title}</title><svg><title>Log In</title></svg>"
    assert is_login_page(html.encode()) is expected


def test_a_login_address_is_not_a_story_about_logins():
    assert is_login_address("https://account.paper.example/auth/login?URI=a")
    assert not is_login_address("https://paper.example/2019/login-troubles.html?from=/login")
