import json
from collections import Counter

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.command import kpcorpus_json
from kpcorpus import UsageError
from kpcorpus.builders import export, report
from kpcorpus.builders.sharing import charts
from kpcorpus.builders.sharing.profile import Sample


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


def test_other_data_gets_the_statistics_that_a_build_gives(built_corpus, tmp_path):
    export(built_corpus, format="kptimes", out=tmp_path / "plain")
    plain, built = report(tmp_path / "plain").path, report(built_corpus, out=tmp_path).path
    figures = "//*[@id='statistics']//tbody[1]//td"
    assert len(lines_of(plain, figures)) == 24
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
    assert [(bar.label, bar.value) for bar in charts.histogram(years)] == [
        ("1066–2000", 101),
        ("2001", 100),
        ("2002", 100),
        ("2003", 100),
        ("2004–2999", 101),
    ]


@given(st.dictionaries(st.integers(0, 3000), st.integers(1, 10**6), min_size=1))
def test_histogram_loses_nothing_and_fits(counts):
    bars = charts.histogram(Counter(counts))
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
