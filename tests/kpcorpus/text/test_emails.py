"""Masking made-up e-mail addresses."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from harness.items import abstract, crawled, keyphrases, page_with, rows
from kpcorpus.cli.app import app
from kpcorpus.text.emails import MASK, masked


@pytest.mark.parametrize(
    "address",
    [
        "ada@pond.org",
        "ada.o'quill+dams@mail.Pond-Lab.ac.uk",
        "ADA@POND.CA",
        "Ada@Pond.Com",
        "2021@163.com",
        "josé@université.fr",
        "ada@pond.science",
        "{ada, bo.li}@pond.edu",
        r"\{ada|bo\}@pond.edu",
        "mailto:ada@pond.org",
        "mailto:ada%40pond.org",
        "ada&#64;pond.org",
        "ada&amp;#x40;pond&period;org",
        "ada&commat;pond.org",
        "&#97;&#100;&#97;&#64;&#112;&#111;&#46;&#111;&#114;&#103;",
        "ada＠pond.org",
        "ada@<wbr>po\xadnd.org",
    ],
)
@pytest.mark.parametrize("around", ["{}", "Ask {}. Or not", "&lt;{}&gt;", "{}.The dam", "邮箱{}。"])
def test_an_address_is_masked_and_nothing_around_it(address, around):
    assert masked(around.format(address)) == around.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "P@10 and nDCG@10.we and recall@k.in mAP@0.5",
        "Fe3O4@SiO2.nH2O, Au@Ag.The, Au@Ag.UV, Au@Ag.COMSOL, Fe3O4@SiO2.nanorods, Pt@TiO2.préparé",
        "Follow @pond.lab, (@ada) or @ada@pond.social",
        "https://ada:secret@pond.org/oai and ftp://ada@pond.org",
        "logo@2x.png, dams@1.2.3, l@s niñ@s.Los, 3 V @ 10 mA &#65;",
    ],
)
def test_look_alikes_stay(text):
    assert masked(text) == text


_WORDS = st.text("abcxyz019_-", min_size=1, max_size=8).map("q{}q".format)
_NOISE = st.lists(st.sampled_from([*"@.{}, a\n", "&#64;", "&amp;", "://", "org", "P@10"]))


@settings(max_examples=200, derandomize=True)
@given(_NOISE, _WORDS, st.sampled_from(["pond.org", "a.b-c.de"]), _NOISE)
def test_no_address_is_left_whatever_surrounds_it(before, name, host, after):
    result = masked(f"{''.join(before)} {name}@{host} {''.join(after)}")
    assert f" {MASK} " in result
    assert name not in result


@pytest.mark.parametrize("piece", ["a@", "a.", "@a.org", "{a,", "a@b.c.", "&amp;", "://a@b.org"])
def test_time_is_linear(piece):
    start = time.process_time()
    masked(piece * (100_000 // len(piece)) + "}@pond.org")
    assert time.process_time() - start < 2


@pytest.mark.parametrize(("recipe", "is_masked"), [("theses", True), ("kptimes-2019", False)])
def test_no_row_or_card_has_an_address_unless_the_recipe_is_a_papers(tmp_path, recipe, is_masked):
    def page(number):
        text = f"{abstract(number)} Ask bo{number}@pond.org why. Write to desk@pond.org for copies."
        head = page_with(
            ("citation_title", f"Letters to ada{number}@pond.org"),
            ("DCTERMS.abstract", text),
            ("DC.creator", "Ada Quill <ada@pond.org>"),
            ("DC.rights", "Ask rights@pond.org"),
            ("thesis.degree.discipline", "Dams (dams@pond.org)"),
            *(("DC.subject", each) for each in (*keyphrases(number), "Desk: desk@pond.org")),
            ("news_keywords", "beavers, dams"),
        )
        return head.replace("<body>", f"<body><h1>Dams</h1><article><p>{text}</p></article>")

    crawled(tmp_path, {n: page(n) for n in range(20 if is_masked else 1)}, recipe=recipe)
    assert CliRunner().invoke(app, ["build", str(tmp_path), "--workers", "1"]).exit_code == 0
    cards = [(tmp_path / "dataset" / name).read_text() for name in ("README.md", "stats.json")]
    assert ("@pond.org" not in repr((rows(tmp_path), cards))) == is_masked
    if is_masked:
        assert {row["title"] for row in rows(tmp_path)} == {f"Letters to {MASK}"}
        assert f"Write to {MASK} for copies." in cards[1]  # still learned as a closing
