"""Exports from crawl to dataset, as their files change. Every paper here is made up."""

import gzip
import json
import os
import re
from codecs import BOM_UTF8
from dataclasses import replace

import pytest

from harness import exports
from harness.exports import paper, scopus_csv, table
from harness.stores import entries, make_corpus, stored
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.files import containers
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.exports import batches, tagged

PAPERS = [paper(number) for number in range(1, 7)]
EDITED = replace(PAPERS[0], keywords=("beaver dams", "silt"))


def save(folder, files, time=1e9, **source):
    """Write files, or remove those given as None, and crawl them."""
    make_corpus(folder, {"kind": "files", "path": "saved"} | source)
    for name, content in files.items():
        path = folder / "saved" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            os.utime(path, (time, time))
    return crawl(folder).sources[0]


def built(folder):
    """Each document's split and keyphrases, and the result."""
    result = build(folder, workers=1, allow_shrink=True)
    return {
        example.document.removeprefix("site:"): (split, example.keyphrases)
        for split in list_splits(folder)
        for example in read_data(folder, split=split).examples
    }, result


@pytest.mark.parametrize(
    ("write", "written", "saved"),
    [
        (exports.ris, "- ", "– "),
        (exports.medline, "- ", "– "),
        (exports.scopus_bibtex, "},\n", "},\0\n"),
    ],
)
def test_long_dashes_and_padding_between_fields_change_nothing(tmp_path, write, written, saved):
    assert written in write(PAPERS)
    save(tmp_path, {"export.txt": write(PAPERS).replace(written, saved)})
    found, _ = built(tmp_path)
    assert {row[1] for row in found.values()} == {one.keywords for one in PAPERS}


def test_sorting_splitting_and_exporting_again_move_nothing(tmp_path):
    save(tmp_path, {"all.csv": scopus_csv(PAPERS)})
    first, _ = built(tmp_path)
    assert {name: row[1] for name, row in first.items()} == {
        f"doi:{one.doi}": one.keywords for one in PAPERS
    }
    again = save(tmp_path, {"all.csv": scopus_csv(PAPERS[::-1])})
    assert (again.unchanged, len(stored(tmp_path))) == (6, 1)

    halves = {
        "a.txt": scopus_csv(PAPERS[:4]),
        "b.gz": gzip.compress(scopus_csv(PAPERS[2:]).encode()),
    }
    save(tmp_path, {"all.csv": None} | halves)
    rows, result = built(tmp_path)
    assert (rows, result.stats.dropped) == (first, {"duplicate": 2})

    save(tmp_path, {"a new one.csv": scopus_csv([EDITED])}, time=2e9)
    name = f"doi:{EDITED.doi}"
    assert built(tmp_path)[0] == first | {name: (first[name][0], EDITED.keywords)}

    save(tmp_path, {"a new one.csv": None, "b.gz": None})
    assert built(tmp_path)[0] == {f"doi:{one.doi}": first[f"doi:{one.doi}"] for one in PAPERS[:4]}


def test_only_what_changed_is_stored_again(tmp_path):
    save(tmp_path, {"a.csv": scopus_csv(PAPERS), "b.ris": exports.ris(PAPERS)})
    result = save(tmp_path, {"a.csv": scopus_csv([EDITED, *PAPERS[2:]])})
    assert (result.changed, result.deleted, result.unchanged) == (1, 1, 4)  # b.ris is not read
    latest = list(stored(tmp_path).values())[-1].body
    assert list(batches.digests(latest)) == [f"a.csv/doi:{EDITED.doi}"]
    assert len(entries(tmp_path)) == 11


def test_one_paper_from_several_databases_is_one_document(tmp_path):
    reworded = replace(PAPERS[0], abstract=paper(99).abstract)
    files = {
        "a.csv": scopus_csv(PAPERS[:2]),
        "b.txt": exports.wos_text(PAPERS[1:3]),
        "c.nbib": exports.medline([reworded]),
        "d.ris": exports.ris(PAPERS[:2], ("DP", "NLM")),
    }
    save(tmp_path, files)
    rows, result = built(tmp_path)
    assert (len(rows), result.stats.dropped) == (3, {"duplicate": 2, "no_keyphrases": 2})
    assert any("d.ris" in warning and "In PubMed" in warning for warning in result.warnings)


def test_records_that_only_share_a_name_are_all_kept(tmp_path):
    def numbered(one):
        return table(
            ["id", "title", "abstract", "keywords"], [[1, one.title, one.abstract, "a b; c d"]]
        )

    editorials = [
        json.dumps({"title": "Editorial", "abstract": one.abstract, "keywords": one.keywords})
        for one in PAPERS[2:4]
    ]
    chapters = scopus_csv(PAPERS[4:]).replace(PAPERS[5].doi, PAPERS[4].doi)
    files = {"a.csv": numbered(PAPERS[0]), "b.csv": numbered(PAPERS[1]), "c.csv": chapters}
    save(tmp_path, files | {"d.json": "\n".join(editorials)})
    names = built(tmp_path)[0]
    assert len(names) == 6
    assert sorted(name.partition("~")[0][:4] for name in names if "~" in name) == [
        "1",
        "doi:",
        "text",
    ]


def keywords_by_name(folder):
    return {name: keyphrases for name, (_, keyphrases) in built(folder)[0].items()}


def with_one_identifier(change):
    """Files in which all papers have one id or DOI. `change` chooses from each file's five."""

    def na_table(papers):
        rows = [["NA", one.title, one.abstract, "; ".join(one.keywords)] for one in papers]
        return table(["UT", "TI", "AB", "DE"], rows)

    ways = [
        (exports.wos_text, r"DI .*\n((?s:.*?))WOS:\d+", r"\1CNKI:0"),
        (exports.wos_text, r"WOS:\d+", "WOS:7"),
        (exports.ris, r"pond\.\d+", "supplement"),
        (exports.scopus_bibtex, r"pond\.\d+", "ToBeAssigned"),
        (exports.jats, r"pond\.\d+", "book"),
        (na_table, "^", ""),
    ]
    return [
        re.sub(old, new, write(change([paper(10 * way + number) for number in range(5)])))
        for way, (write, old, new) in enumerate(ways, start=1)
    ]


def test_papers_that_share_an_identifier_are_all_kept_and_an_edit_replaces_one(tmp_path):
    def exported_again(papers):
        edited = replace(papers[0], abstract=f"{papers[0].abstract} It held.")
        return [papers[4], papers[2], replace(edited, keywords=EDITED.keywords)]

    files = with_one_identifier(lambda papers: papers[:4])
    save(tmp_path, {f"{way}": text for way, text in enumerate(files)})
    first = keywords_by_name(tmp_path)
    assert len(set(first.values())) == 4 * len(files)

    files = with_one_identifier(exported_again)
    save(tmp_path, {f"{way} again": text for way, text in enumerate(files)}, time=2e9)
    later = keywords_by_name(tmp_path)
    assert len(later) == 5 * len(files)
    assert {name: later[name] for name in first} == {
        name: EDITED.keywords if keywords[-1].endswith("0") else keywords
        for name, keywords in first.items()
    }


def test_pubmed_revises_or_deletes_one_version_alone(tmp_path):
    def second(one):
        return exports.pubmed_article(one).replace('Version="1"', 'Version="2"')

    firsts = [replace(one, keywords=("first", "version")) for one in PAPERS[:3]]
    files = {
        "pubmed26n0001.xml": exports.pubmed_xml([*map(second, PAPERS[:3]), *firsts]),
        "pubmed26n0002.xml": exports.pubmed_xml(firsts[:1], deleted=[2]),
        "pubmed26n0003.xml": exports.pubmed_xml([], deleted=[3]).replace('"1">3', '"2">3'),
    }
    save(tmp_path, files)
    seconds = {f"pmid:{n}": PAPERS[n - 1].keywords for n in (1, 2)}
    assert keywords_by_name(tmp_path) == seconds | {"pmid:3": firsts[2].keywords}


def test_later_pubmed_files_replace_and_delete_whatever_their_times(tmp_path):
    retraction = "<PublicationType>Retracted Publication</PublicationType>"
    later = [EDITED, exports.pubmed_article(PAPERS[1], retraction), replace(PAPERS[2], keywords=())]
    save(tmp_path, {"pubmed26n0001.xml": exports.pubmed_xml(PAPERS)}, time=2e9)
    save(tmp_path, {"pubmed26n0002.xml": exports.pubmed_xml(later, deleted=[4, 5, 77])})
    save(tmp_path, {"pubmed26n0003.xml": exports.pubmed_xml([PAPERS[4]])})
    rows, result = built(tmp_path)
    assert {name: row[1] for name, row in rows.items()} == {
        "pmid:1": EDITED.keywords,
        "pmid:5": PAPERS[4].keywords,
        "pmid:6": PAPERS[5].keywords,
    }
    assert result.stats.dropped == {
        "duplicate": 4,
        "retracted": 1,
        "no_keyphrases": 1,
        "deleted": 1,
    }


CSV, XML = scopus_csv(PAPERS).encode(), exports.pubmed_xml(PAPERS).encode()


@pytest.mark.parametrize(
    ("whole", "harmed"),
    [
        (CSV, CSV[:700]),
        (CSV, BOM_UTF8 + CSV.replace(b"valley 2", b"vall\xe9e 2")),
        (CSV, CSV.partition(b"\n")[0]),
        (CSV, b""),
        (CSV, b"<html><title>Log in</title>"),
        (XML, XML[: XML.rindex(b"<PubmedArticle>")]),
        (XML, XML.replace(b"valley 2</ArticleTitle>", b"valley 2")),
        (gzip.compress(XML), gzip.compress(XML)[:600]),
    ],
    ids=range(8),
)
def test_a_harmed_file_loses_no_record(tmp_path, whole, harmed):
    save(tmp_path, {"export": whole})
    before = {locator: entry.digest for locator, entry in entries(tmp_path).items()}
    for _ in range(2):
        assert "earlier records are kept" in save(tmp_path, {"export": harmed}).problem
    assert save(tmp_path, {"export": whole}).new == 0
    assert {locator: entry.digest for locator, entry in entries(tmp_path).items()} == before


def test_a_record_that_was_always_broken_holds_back_no_deletion(tmp_path):
    broken = b"Cut,short\r\n"
    assert save(tmp_path, {"a.csv": CSV + broken}).refused == 1
    result = save(tmp_path, {"a.csv": scopus_csv(PAPERS[1:]).encode() + broken})
    assert (result.deleted, result.problem) == (1, None)
    warnings = built(tmp_path)[1].warnings
    assert any("a.csv, line 7 has 2 columns, and the header 7" in line for line in warnings)


@pytest.mark.parametrize(
    "write", [exports.medline, exports.endnote_text, exports.scopus_text, exports.embase_by_row]
)
@pytest.mark.parametrize("end", ["1,2-d", "river ecology 2\n"])
def test_a_tagged_file_that_is_cut_short_keeps_its_records(tmp_path, write, end):
    text = write(PAPERS[:2]).replace("\r", "")
    save(tmp_path, {"a.txt": text})
    before = {locator: entry.digest for locator, entry in entries(tmp_path).items()}
    assert save(tmp_path, {"a.txt": text[: text.rindex(end) + len(end)]}, 2e9).problem
    assert before.items() <= {name: one.digest for name, one in entries(tmp_path).items()}.items()


def test_a_stray_byte_in_a_short_file_of_utf8_garbles_no_keyphrase(tmp_path):
    keywords = ("naïve models", "Rényi entropy", "beavers’ lodges")
    text = scopus_csv([replace(EDITED, keywords=keywords), *PAPERS[1:]]).removeprefix("\ufeff")
    save(tmp_path, {"a.csv": text.encode().replace(b"valley 2", b"vall\xe9e 2")})
    assert built(tmp_path)[0][f"doi:{EDITED.doi}"][1] == keywords


def test_a_file_saved_again_in_windows_1252_has_the_same_records(tmp_path):
    text = scopus_csv([replace(EDITED, title="Étangs of Montréal – a “survey”")])
    save(tmp_path, {"a.csv": text})
    before = entries(tmp_path)
    assert save(tmp_path, {"a.csv": text.encode("cp1252")}, 2e9).problem is None
    assert [one.digest for one in entries(tmp_path).values()] == [
        one.digest for one in before.values()
    ]


def test_the_size_limit_is_on_a_record_and_not_on_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MAX_REPLY_BYTES", 1000)
    monkeypatch.setattr(tagged, "MAX_REPLY_BYTES", 1000)
    result = save(tmp_path, {"a.ris": exports.ris([replace(EDITED, abstract="a " * 999), *PAPERS])})
    reasons = [entry.reason for entry in entries(tmp_path).values() if entry.reason]
    assert (result.new, reasons) == (6, ["too_large"])


def test_a_limit_counts_records_and_the_next_crawl_goes_on(tmp_path):
    make_corpus(tmp_path, {"kind": "files", "path": "a.csv"})
    (tmp_path / "a.csv").write_bytes(CSV)
    results = [crawl(tmp_path, limit=4) for _ in range(2)]
    assert [(one.sources[0].new, one.complete) for one in results] == [(4, False), (2, True)]


def test_new_columns_are_applied_to_an_unchanged_file(tmp_path):
    text = table(["Nr", "Text", "Tags"], [[one.number, one.abstract, "a b|c d"] for one in PAPERS])
    save(tmp_path, {"a.csv": text})
    columns = {"id": "Nr", "abstract": "Text", "keyphrases": "Tags"}
    save(tmp_path, {}, columns=columns, separator="|")
    assert built(tmp_path)[0]["3"][1] == ("a b", "c d")


def test_an_export_that_is_stored_whole_is_read_anew(tmp_path, monkeypatch):
    """As release 0.1.0 stored it."""
    with monkeypatch.context() as patch:
        patch.setattr(containers, "reader_for", lambda *_: None)
        save(tmp_path, {"a.csv": CSV})
    rows, _ = built(tmp_path)
    assert (len(rows), save(tmp_path, {"a.csv": CSV}).deleted) == (6, 1)
    assert built(tmp_path)[0] == rows
