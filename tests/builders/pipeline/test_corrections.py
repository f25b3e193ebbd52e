import csv
import shutil

import pytest

from harness.items import abstract, built, crawled, drops, item_page, keyphrases, rows
from harness.small_corpus import change_settings
from kpcorpus import UsageError
from kpcorpus.builders import build
from kpcorpus.dataset.stats import Checked
from kpcorpus.workflows import inspect_document, inspect_sample

PAGES = {n: item_page(n, languages=("en", "fr") if n < 2 else ("en",)) for n in range(6)}
PAGES[6] = item_page(6, [abstract(3)])
SETTINGS = {"corrections": "sheet.csv"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    built(folder, PAGES)
    inspect_sample(folder, out=folder / "sheet.csv")
    change_settings(folder, build=SETTINGS)
    return folder


@pytest.fixture
def corpus(original, tmp_path):
    return shutil.copytree(original, tmp_path / "corpus")


def edit(sheet, edits):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0], delimiter=";")
        writer.writeheader()
        writer.writerows(line | edits.get(line["id"].partition("/")[2], {}) for line in lines)


def by_id(corpus, config="multilingual"):
    return {row["id"].partition("/")[2]: row for row in rows(corpus, config)}


def test_edits_become_rows_and_marks_a_share(corpus):
    before = by_id(corpus)
    shorter = before["2#en"]["abstract"].split(" ", 9)[-1]
    edit(
        corpus / "sheet.csv",
        {
            "0#en": {"keyphrases": "water|Typed by hand", "correct": "No"},
            "1#fr": {"keyphrases": ""},
            "2#en": {"abstract": shorter, "title": "A better title", "language": "SCO"},
            "3#en": {"keyphrases": "only one"},
            "4#en": {"correct": "Sí"},
            "5#en": {"correct": "partly"},
        },
    )
    result = build(corpus, workers=1)
    after = by_id(corpus)
    assert after.keys() == {"0#en", "0#fr", "1#en", "2#sco", "4#en", "5#en"}
    assert (after["0#en"]["keyphrases"], after["0#en"]["prmu"]) == (
        ["water", "Typed by hand"],
        ["P", "U"],
    )
    assert by_id(corpus, "joined")["0"]["keyphrases"][:2] == ["water", "Typed by hand"]
    moved = after["2#sco"]
    assert (moved["title"], moved["abstract"]) == ("A better title", shorter)
    assert moved["split"] == before["2#en"]["split"]
    assert all(after[name] == before[name] for name in ("0#fr", "1#en", "4#en", "5#en"))
    assert drops(corpus) == {
        "site:9999/3": ("too_few_keyphrases", "after `corrections`"),
        "site:9999/6": ("duplicate", "same text as site:9999/3"),
    }
    assert (result.stats.checked, result.stats.corrected_rows) == (Checked(rows=5, right=1), 2)
    unclear, lost = result.warnings
    assert "neither yes nor no" in unclear
    assert "(site:9999/5#en)" in unclear
    assert "site:9999/3#en (too_few_keyphrases)" in lost
    card = (corpus / "dataset" / "README.md").read_text("utf-8")
    assert "**20.0%** (95% Wilson interval: 3.6% to 62.4%)" in card
    release = (corpus / "dataset" / "urls" / "release.toml").read_text("utf-8")
    assert "Typed by hand" in release
    assert shorter[:30] not in release
    assert inspect_document(corpus, "site:9999/0").rows[0].keyphrases == ("water", "Typed by hand")


def test_a_correction_of_a_record_that_has_changed_is_reported_and_not_applied(corpus):
    fix = {"keyphrases": "mine | my other", "correct": "no"}
    edit(corpus / "sheet.csv", {"2#en": fix, "3#en": {"correct": "y"}, "4#en": {"id": "site:x#en"}})
    changed = {n: item_page(n, subjects=keyphrases(n, count=4)) for n in (2, 3)}
    result = build(crawled(corpus, changed, build=SETTINGS), workers=1)
    assert by_id(corpus)["2#en"]["keyphrases"] == keyphrases(2, count=4)
    unknown, stale = result.warnings
    assert "no record has their `id`" in unknown
    assert "has changed" in stale
    assert stale.endswith("(site:9999/2#en).")
    assert (stale.count("sheet.csv, line"), result.stats.checked) == (1, None)


def test_a_second_sheet_goes_on_from_the_first(corpus):
    edit(corpus / "sheet.csv", {"2#en": {"keyphrases": "first; second"}})
    assert build(corpus, workers=1).stats.checked is None  # nothing is marked
    with pytest.raises(UsageError, match="as its `corrections`"):
        inspect_sample(corpus, out=corpus / "sheet.csv")
    inspect_sample(corpus, out=corpus / "later.csv")
    edit(corpus / "later.csv", {"2#en": {"title": "Retitled"}, "3#en": {"correct": "TRUE"}})
    (corpus / "typed.csv").write_text("ID,Keyphrases\nsite:9999/4#en,one | two\n")
    change_settings(corpus, build={"corrections": ["sheet.csv", "later.csv", "typed.csv"]})
    result = build(corpus, workers=1)
    after = by_id(corpus)
    assert (after["2#en"]["title"], after["2#en"]["keyphrases"]) == (
        "Retitled",
        ["first", "second"],
    )
    assert (after["4#en"]["keyphrases"], result.warnings) == (["one", "two"], ())
    assert result.stats.checked == Checked(rows=3, right=1)


def test_an_empty_sheet_warns_and_a_missing_one_stops_the_build(corpus):
    (corpus / "sheet.csv").write_text("")
    assert "has no line about a row" in build(corpus, workers=1).warnings[0]
    (corpus / "sheet.csv").unlink()
    with pytest.raises(UsageError, match=r"`corrections` in \[build\]: .*sheet.csv cannot be read"):
        build(corpus, workers=1)
