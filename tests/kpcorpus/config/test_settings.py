import re

import pytest

from kpcorpus import UsageError
from kpcorpus.corpus import Corpus

SOURCE = '[[source]]\nname = "é"\nkind = "oai"\nurl = "https://repo.example.org/oai"\n'
PAGES = '[[source]]\nname = "p"\nkind = "pages"\n'


def settings(folder, text, encoding="utf-8"):
    (folder / "corpus.toml").write_bytes(text.encode(encoding))
    return Corpus.open(folder).settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('recipy = "news"\n' + SOURCE, "unknown key `recipy`. The nearest valid key is `recipe`"),
        (SOURCE + "dealy = 1", "`dealy` in [[source]] number 1. The nearest valid key is `delay`"),
        (
            SOURCE + "[build]\nmin_keyphrase = 1",
            "in [build]. The nearest valid key is `min_keyphrases`",
        ),
        (SOURCE + "[publish]\nrepos = 'a/b'", "in [publish]. The nearest valid key is `repo`"),
        (SOURCE.replace("[[source]]", "[[sources]]"), "The nearest valid key is `source`"),
        (SOURCE.replace("kind", "knid"), "in [[source]] number 1: `kind` is missing"),
        (SOURCE.replace("[[source]]", "[source]"), "double brackets"),
        ('recipe = "thesis"\n' + SOURCE, "Did you mean 'theses'?"),
        ("", "`source` is missing"),
        (SOURCE.replace('"oai"', '"oia"'), "unknown `kind` 'oia'"),
        (SOURCE + "delay = -1", "`delay` in [[source]] number 1: input should be greater"),
        (SOURCE + "delay = true", "`delay` in [[source]] number 1"),
        (SOURCE + 'split = "test-b"', "`split` in [[source]] number 1"),
        (SOURCE + 'ignore_keyphrases = "a"', "must be a list"),
        (SOURCE.replace("https", "file"), "must be an address"),
        (SOURCE + SOURCE, "two sources are named 'é'"),
        (SOURCE + PAGES, "in [[source]] number 2: give exactly one of `url`, `urls`, `sitemap`"),
        (PAGES + 'url = "http://a.example/"\nids = [1, 2]', "{id}"),
        (
            PAGES + 'url = "http://a.example/{id}"\nids = [1]',
            "`ids` in [[source]] number 1: has too",
        ),
        (PAGES + 'url = "http://a.example/{id}"\nids = [2, 1]', "first <= last"),
        (SOURCE + "[build]\nmin_keyphrases = 11", "`min_keyphrases` (11) is above"),
        ('contact = "a@b.org\\r\\nX: y"\n' + SOURCE, "`contact`"),
        (SOURCE + "delay = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        settings(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(tmp_path, encoding):
    assert settings(tmp_path, SOURCE.replace("\n", "\r\n"), encoding) == settings(tmp_path, SOURCE)


@pytest.mark.parametrize("date", ['"20190701"', "20190701", "2019-07-01", '"2019-07-01"'])
def test_dates_as_people_type_them(tmp_path, date):
    text = f'[[source]]\nname = "w"\nkind = "wayback"\nurls = "u.tsv"\nat = {date}'
    assert settings(tmp_path, text).sources[0].at == "20190701"


def test_build_overrides_the_recipe(tmp_path):
    steps = settings(tmp_path, SOURCE + "[build]\nmax_keyphrases = 15").steps
    assert (steps.min_keyphrases, steps.max_keyphrases) == (2, 15)


# Each value as TOML has it, and as it is read. A key takes those that are listed for it.
VALUES = {
    "1": 1,
    "-1": -1,
    "0.5": 0.5,
    "nan": None,
    "true": True,
    '""': "",
    '"x"': "x",
    "[]": (),
    '["x"]': ("x",),
    "[1]": None,
    "[1, 1, 1]": (1, 1, 1),
    "[true, true, true]": None,
    "[[]]": None,
    "{}": None,
}
TAKEN = {
    ("", "delay"): ["1", "0.5"],
    ("", "concurrency"): ["1"],
    ("", "paused"): ["1", "true"],
    ("", "with_text"): ["1", "true"],
    ("", "split"): ['"x"'],
    ("", "separator"): ['""', '"x"'],
    ("", "ignore_patterns"): ["[]", '["x"]'],
    ("", "min_keyphrases"): ["1"],
    ("build", "min_keyphrases"): ["1"],
    ("build", "max_shrink"): ["1", "0.5"],
    ("build", "site_labels"): ["1", "true"],
    ("build", "split_shares"): ["[1, 1, 1]"],
    ("build", "exclude"): ["[]", '["x"]'],
    ("dataset", "license"): ['""', '"x"'],
}


@pytest.mark.parametrize(("table", "key"), TAKEN)
def test_mutated_settings_are_read_or_refused(tmp_path, table, key):
    read, refusals = {}, []
    for typed in VALUES:
        text = SOURCE + f"[{table}]\n" * bool(table) + f"{key} = {typed}"
        try:
            found = settings(tmp_path, text)
            read[typed] = getattr(getattr(found, table) if table else found.sources[0], key)
        except UsageError as error:
            refusals.append(str(error))
    assert read == {typed: VALUES[typed] for typed in TAKEN[table, key]}
    assert [message for message in refusals if f"corpus.toml: `{key}` in [" not in message] == []
