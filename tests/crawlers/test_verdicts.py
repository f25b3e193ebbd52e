import tarfile
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from harness.articles import page, prose, story
from harness.items import item_page, page_with
from harness.server import free_port, serve
from harness.stores import bodies, numbered
from harness.walls import MAINTENANCE, MENU, WALLS, WITHDRAWN
from kpcorpus.cli.app import app
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.records import Capture

URL = "https://site.example/items/7"
SCRIPT = "<script>count()</script>"
LOGIN_BOX = '<form><input type="password"></form>'


def reply(body, url=URL):
    body = body.encode() if isinstance(body, str) else body
    return Webpage(Capture(URL, body, datetime.now(UTC), url))


@pytest.mark.parametrize("name", WALLS)
def test_a_wall_is_known_by_itself(name):
    assert reply(WALLS[name]).wall


@pytest.mark.parametrize(
    ("body", "url"),
    [
        (MENU + LOGIN_BOX, "https://site.example/anmeldung"),
        (MENU, "https://choix.example/?suite=https%3A%2F%2Fsite.example%2Fitems%2F7"),
        (MENU, "https://site.example/login"),
        ('<a href="/ja">Godkend</a>', "https://site.example/samtykke"),
    ],
)
def test_one_with_the_sites_menus_is_known_by_where_it_leads(body, url):
    assert reply(page(body), url).wall
    assert not reply(page(body)).wall
    assert not reply(item_page(1) + body, url).wall


@pytest.mark.parametrize(
    "body",
    [
        story(1, text="Just a moment... Prove that you are not a robot.") + SCRIPT + LOGIN_BOX,
        page(SCRIPT, keywords="Ferries"),
        page(f"<article>{prose(1)}</article>{SCRIPT}"),
        page('<p>Not found</p><form><input name="q"><button>Search</button></form>'),
        page('<p>Nicht gefunden</p><form action="/suche"><input name="wort"></form>'),
        page(f'<script type="application/json">{list(range(1000))}</script>'),
        '<?xml version="1.0"?><record><title>Log in</title><form>print</form></record>',
        '{"abstract": "<script> are human"}',
        MAINTENANCE,
        WITHDRAWN,
        "",
    ],
    ids=range(11),
)
def test_these_are_no_walls(body):
    assert reply(body).wall is None


def test_a_long_article_is_crawled_whatever_stands_beside_it(tmp_path):
    links = "".join(f'<a href="/section/{number}">Section</a>' for number in range(7))
    beside = [
        '<form action="/suche"><input name="wort"><button>Suchen</button></form>',
        f'<p>{"Cookies and privacy. " * 50}</p><form><input name="keys"></form>',
        '<form method="post"><input type="email"><button>Subscribe</button></form>',
        '<form method="post"><textarea></textarea><div class="g-recaptcha"></div></form>',
        '<form method="post">We use cookies. <button>Accept</button></form>',
        "<button>Menu</button><p>After all, we are human.</p>",
        LOGIN_BOX,
    ]
    pages = {
        f"/{number}": page(f"{links}<p>{prose(1, 2000).replace(' ', f'{number} ')}</p>{markup}")
        for number, markup in enumerate(beside, start=1)
    }
    with serve(pages, free_port()) as site:
        command = ["crawl", str(numbered(tmp_path, site, len(pages)))]
        assert CliRunner().invoke(app, command).exit_code == 0
        pages["/8"] = WALLS["consent"]
        numbered(tmp_path, site, len(pages))
        assert CliRunner().invoke(app, command).exit_code == 3
    assert len(bodies(tmp_path)) == len(beside)


@pytest.mark.parametrize(
    "stored",
    [item_page(1), story(1), page(prose(1), keywords="Ferries"), page(prose(1, 400)), '{"a": 1}'],
    ids=["item", "article", "labelled", "bare", "json"],
)
def test_a_notice_is_poorer_than_any_page(stored):
    for notice in (MAINTENANCE, WITHDRAWN, WALLS["login"], ""):
        assert reply(notice).is_poorer_than(reply(stored))


@pytest.mark.parametrize(
    ("stored", "new", "expected"),
    [
        (item_page(1), item_page(2, ["Short."]), False),
        (item_page(1), page_with(("DC.title", "Thesis 1")), False),
        (story(1, text=prose(1, 400)), story(1, text="All new, and short."), False),
        (story(1), page(prose(1) + MENU), False),
        (story(1, text=prose(1, 400)), story(1, text=prose(1, 20)) + LOGIN_BOX, True),
    ],
    ids=["edited", "stripped", "rewritten", "redesigned", "paywall"],
)
def test_an_edit_is_not_poorer(stored, new, expected):
    assert reply(new).is_poorer_than(reply(stored)) is expected


def test_a_notice_is_the_sites_own_if_it_has_its_menus_and_asks_for_nothing():
    stored = reply(item_page(1).replace("<body>", f"<body>{MENU}"))
    assert reply(WITHDRAWN).is_sites_notice(stored)
    for other in (reply(MAINTENANCE), reply(page(MENU + LOGIN_BOX)), reply(WITHDRAWN, URL + "0")):
        assert not other.is_sites_notice(stored)


@given(st.sampled_from([*WALLS.values()]), st.integers(0, 250), st.binary(max_size=12))
def test_any_bytes_can_be_judged(wall, place, noise):
    damaged = reply(wall.encode()[:place] + noise + wall.encode()[place + 9 :])
    assert damaged.wall != ""
    assert damaged.is_poorer_than(reply(item_page(1)))


@pytest.mark.parametrize("name", ["news/pages", "news/publishers", "oai/landing"])
def test_no_real_page_is_a_wall(real_data, name):
    with tarfile.open(real_data / f"{name}.tar.xz") as archive:
        pages = {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}
    assert pages
    assert [name for name, body in pages.items() if reply(body).wall] == []
