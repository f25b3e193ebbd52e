import ast
import json
import tomllib
from collections import Counter
from pathlib import Path

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.command import kpcorpus_json
from harness.small_corpus import change_settings, crawl_and_build, item_page, thesis_page
from kpcorpus import Reason, UsageError, builders, opt_outs
from kpcorpus.builders import export, report
from kpcorpus.builders.sharing import profile
from kpcorpus.builders.sharing.concerns import DropCause, DropCauses
from kpcorpus.builders.sharing.glossary import code_meaning, license_meaning, opt_out_meaning
from kpcorpus.builders.sharing.profile import Sample, histogram


def lines_of(path, selector):
    nodes = lxml.html.parse(path).xpath(selector)
    return [" ".join(" ".join(node.itertext()).split()) for node in nodes]


def write_rows(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_command_accounts_for_every_record(small_corpus):
    result = kpcorpus_json("report", small_corpus)
    page = small_corpus / "report.html"
    assert result == {"path": str(page), "rows": 81, "sampled_rows": 81, "sampled_drops": 2}
    assert lines_of(page, "//*[@id='funnel']//*[@class='count']") == [
        "63",
        "−1 1.6%",
        "−1 1.6%",
        "61 96.8%",
    ]
    assert "1: 2 keyphrases (14.3%)" in lxml.html.parse(page).xpath("//@title")
    assert "freshwater ecology 20" in lines_of(page, "//*[@id='frequent']//*[@class='bars']/div")


def test_page_is_the_same_each_time_and_stays_out_of_the_dataset(small_corpus):
    first = report(small_corpus).path.read_bytes()
    again = report(small_corpus / "dataset").path
    assert (again, again.read_bytes()) == (small_corpus / "report.html", first)


def test_statistics_have_new_keyphrases_and_titles_in_another_language(tmp_path):
    row = {"title": "Dams", "abstract": "Dams hold silt.", "language": "en"}
    write_rows(tmp_path / "train.jsonl", [row | {"keyphrases": ["dams"]}])
    test = row | {"keyphrases": ["Dams", "silt", "mud", "clay"], "title_language": "fr"}
    write_rows(tmp_path / "test.jsonl", [test])
    shares = lines_of(report(tmp_path).path, "//*[@id='statistics']//td[position() > 8]")
    assert shares == ["–", "–", "75.0", "100.0"]


def test_other_data_gets_the_statistics_that_a_build_gives(built_corpus, tmp_path):
    export(built_corpus, format="kptimes", out=tmp_path / "plain")
    plain, built = report(tmp_path / "plain").path, report(built_corpus, out=tmp_path).path
    figures = "//*[@id='statistics']//tr[starts-with(th, 'all ')]/td[position() < 10]"
    assert len(lines_of(plain, figures)) == 27
    assert lines_of(plain, figures) == lines_of(built, figures)
    assert not lines_of(plain, "//*[@id='funnel' or @id='drops']")


def test_a_hub_id_is_reported_in_the_current_folder(built_corpus, hub, tmp_path, monkeypatch):
    hub.put("lab/theses", built_corpus / "dataset")
    monkeypatch.chdir(tmp_path)
    assert report("lab/theses", config="fr").rows == 40
    assert lines_of(tmp_path / "report.html", "//h1") == ["lab/theses"]


def test_page_stays_under_five_megabytes_whatever_the_rows(tmp_path):
    row = {"title": "<" * 900, "abstract": '"' * 9000, "keyphrases": ["&" * 300] * 70}
    rare = {"abstract": "Ein Fluss.", "keyphrases": ["Fluss"], "language": "de"}
    result = report(write_rows(tmp_path / "rows.jsonl", [*[row] * 100, rare]), out=tmp_path)
    assert result.path.stat().st_size < 5_000_000
    assert 10 < result.sampled_rows < 100
    assert lines_of(result.path, "//article[@data-language='de']//mark") == ["Fluss"]


def test_a_long_text_without_spaces_is_cut_at_the_limit(tmp_path):
    row = {"abstract": "DNA " + "河流" * 4000, "keyphrases": ["生态"], "language": "zh"}
    page = report(write_rows(tmp_path / "rows.jsonl", [row]), out=tmp_path).path
    assert lines_of(page, "//*[@class='text searched']") == [row["abstract"][:5999] + "…"]


@pytest.mark.parametrize("rows", [[], [{"abstract": "A river.", "keyphrases": []}]])
def test_data_without_keyphrases_is_refused(tmp_path, rows):
    with pytest.raises(UsageError, match="has no row with keyphrases"):
        report(write_rows(tmp_path / "rows.jsonl", rows), out=tmp_path)


def test_out_cannot_overwrite_the_data(tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", [{"abstract": "A river.", "keyphrases": ["river"]}])
    with pytest.raises(UsageError, match=r"end --out in \.html"):
        report(rows, out=rows)


def test_outlying_values_share_an_end_column():
    years = Counter(dict.fromkeys(range(2000, 2005), 100)) + Counter([1066, 2999])
    assert [(bar.label, bar.value) for bar in histogram(years)] == [
        ("1066–2000", 101),
        ("2001", 100),
        ("2002", 100),
        ("2003", 100),
        ("2004–2999", 101),
    ]


@given(st.dictionaries(st.integers(0, 3000), st.integers(1, 10**6), min_size=1))
def test_histogram_loses_nothing_and_fits(counts):
    bars = histogram(Counter(counts))
    assert sum(bar.value for bar in bars) == sum(counts.values())
    assert len(bars) <= 36


def test_sample_has_every_group_whatever_the_order():
    def drawn(numbers):
        sample = Sample(size=10, per_group=2)
        for number in numbers:
            sample.offer(number, str(number), "rare" if number == 500 else "common")
        return {number for _, number in sample.by_priority()}

    assert drawn(range(1000)) == drawn(reversed(range(1000)))
    assert len(drawn(range(1000))) == 10
    assert 500 in drawn(range(1000))


def rules_in(module):
    """The rules that a module names for removals: in a `Change` without `after`, or a constant."""
    for node in ast.walk(ast.parse(module.read_text("utf-8"))):
        match node:
            case ast.Call(ast.Name("Change"), [_, rule, _]) | ast.Call(
                ast.Name("_edited"), [_, rule, *_]
            ):
                named = rule
            case ast.Assign([target]) if ast.unparse(target).rstrip(")").endswith("RULE"):
                named = node.value
            case ast.Assign([ast.Name("rule" | "IN_OTHER_SPLIT")]) if "packed" not in ast.unparse(
                node
            ):
                named = node.value
            case ast.FunctionDef(name) if name == "_why_not_abstract":
                named = ast.List([one for one in ast.walk(node) if isinstance(one, ast.Return)])
            case _:
                continue
        texts = (one.value for one in ast.walk(named) if isinstance(one, ast.Constant))
        yield from (text for text in texts if str(text).isidentifier() and text)


def test_every_reason_rule_licence_and_signal_is_explained():
    folder = Path(builders.__file__).parent
    modules = [*folder.glob("cleaning/**/*.py"), *folder.glob("pipeline/*.py")]
    rules = {rule for module in modules for rule in rules_in(module)}
    tables = tomllib.loads((folder / "cleaning/patterns.toml").read_text("utf-8"))["subjects"]
    rules |= {rule for table in tables.values() if isinstance(table, dict) for rule in table}
    assert {"language_without_abstract", "site_label", "too_short", "msc_code"} < rules
    assert [code for code in (*rules, *Reason, "in_removed_row") if not code_meaning(code)] == []
    signals = [value for name, value in vars(opt_outs).items() if name.isupper()]
    assert all(opt_out_meaning(signal) for signal in signals if isinstance(signal, str))
    assert list(map(license_meaning, ["cc-by-nc-sa-2.5", "cc0-1.0", "cc", "unknown"])) == [
        "Credit the author, no commercial use, share under the same licence.",
        "Free of conditions.",
        "Its terms are not stated.",
        "The record names no licence.",
    ]


@pytest.mark.parametrize(
    ("license", "with_text", "words"),
    [
        ("cc-by-4.0", {}, None),
        ("cc0-1.0", {}, "61 of the 61 documents (100.0%) conflict"),
        ("cc0-1.0", {"with_text": False}, "publish withholds the text and keyphrases of these"),
        ("cc0-1.0", {"with_text": True}, "publish uploads the text of these all the same"),
        (None, {}, "The dataset states no licence, so publish uploads no text"),
    ],
)
def test_the_header_says_what_publish_does(small_corpus, license, with_text, words):
    source = {"name": "site", "kind": "files", "path": "pages"} | with_text
    change_settings(small_corpus, dataset=license and {"license": license}, source=[source])
    said = lines_of(report(small_corpus).path, "//*[@id='rights']")
    assert [words in line for line in said] == [True] * bool(words)


def test_a_small_source_is_in_both_samples(small_corpus, monkeypatch):
    (small_corpus / "rare").mkdir()
    (small_corpus / "rare" / "kept.html").write_text(thesis_page(99), "utf-8")
    (small_corpus / "rare" / "lost.html").write_text(item_page(98, "Bare", [], []), "utf-8")
    paths = {"site": "pages", "rare": "rare"}
    change_settings(
        small_corpus, source=[{"name": n, "kind": "files", "path": p} for n, p in paths.items()]
    )
    crawl_and_build(small_corpus)
    monkeypatch.setattr(profile, "SAMPLED_ROWS", 6)
    monkeypatch.setattr("kpcorpus.builders.sharing.report.SAMPLED_DROPS", 3)
    found = lxml.html.parse(report(small_corpus).path)
    assert set(found.xpath("//*[@id='rows']//@data-language")) == {"en", "fr", "he"}
    assert found.xpath("//article[@data-source='rare']/../../@id") == ["rows", "drops"]
    assert "only a sample of the 82" in found.xpath("string(//*[@class='nothing'])")


def test_causes_are_counted_by_rule_or_by_like_details_within_a_source_and_reason():
    lines = [
        ("a", "no_keyphrases", "keyphrases: 0 in en", []),
        ("a", "no_keyphrases", "none is left", ["site_label"]),
        ("a", "no_keyphrases", "none is left", ["site_label", "repeat"]),
        ("b", "no_keyphrases", "none is left", ["site_label"]),
        ("a", "too_many_keyphrases", "keyphrases: 11 in en", []),
        ("a", "too_many_keyphrases", "keyphrases: 14 in en", []),
    ]
    found = DropCauses()
    for line in lines:
        found.add(dict(zip(("source", "reason", "detail", "rules"), line, strict=True)))
    assert [(one.rule, one.records) for one in found.commonest("a", "no_keyphrases")] == [
        ("site_label", 2),
        (None, 1),
    ]
    assert found.commonest("a", "too_many_keyphrases") == [DropCause(None, lines[4][2], 2)]
