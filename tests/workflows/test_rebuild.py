import csv
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness.articles import page, prose, story, story_url
from harness.command import kpcorpus, kpcorpus_json
from harness.exports import paper, scopus_csv, table
from harness.items import abstract
from harness.oai_records import dc
from harness.oai_server import Repository, Stored
from harness.server import serve
from harness.stores import make_corpus, stored
from harness.wayback import Archived, serve_wayback
from kpcorpus import UsageError
from kpcorpus.builders import build, publish
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.files.containers import SavedFile
from kpcorpus.dataset.schema import Dataset
from kpcorpus.workflows import rebuild

CAPTURES = [
    Archived(story_url(number), f"2019060{number}120000", story(number)) for number in range(1, 7)
]


def built(folder, *sources, **settings):
    make_corpus(folder, *sources, **settings)
    crawl(folder)
    return build(folder, workers=1).dataset


def rebuilt(release, folder, **options):
    return rebuild(release, folder, delay=0, workers=1, **options)


def counts(result):
    return result.verified, result.changed, result.missing


def report(folder):
    with (folder / "rebuild.tsv").open() as file:
        return {line["document"]: line for line in csv.DictReader(file, delimiter="\t")}


def rows(folder, *left_out):
    dataset = Dataset.open(folder)
    return {
        (config, split, row["id"]): row | dict.fromkeys(left_out)
        for config, splits in dataset.stats.configs.items()
        for split in splits
        for row in dataset.rows(config, split)
    }


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A news dataset, and the archive that its release names."""
    folder = tmp_path_factory.mktemp("original")
    lines = (f"n{number}\t{each.url}\n" for number, each in enumerate(CAPTURES, start=1))
    (folder / "urls.tsv").write_text("".join(lines))
    with serve_wayback(*CAPTURES) as archive:
        source = {"kind": "wayback", "urls": "urls.tsv", "archive": archive.url, "split": "test"}
        yield built(folder, source, recipe="news"), archive


@pytest.fixture
def archive(original):
    archive = original[1]
    archive.captures = list(CAPTURES)
    archive.site.requests.clear()
    return archive


@pytest.fixture
def release(original, tmp_path):
    return shutil.copytree(original[0] / "urls", tmp_path / "urls")


def test_the_listed_captures_give_identical_rows(original, archive, tmp_path):
    archive.captures.append(Archived(story_url(1), "20250101000000", story(1, text=prose(99))))
    result = rebuilt(original[0].parent, tmp_path / "copy", allow_local=True)
    assert (counts(result), result.notes) == ((6, 0, 0), ())
    assert rows(result.dataset) == rows(original[0])
    assert len(archive.played) == 6


def test_the_command_names_what_differs_and_then_retries_only_the_missing(
    release, archive, tmp_path
):
    archive.captures[:3] = [
        replace(CAPTURES[0], time="20200101000000"),
        replace(CAPTURES[1], body=story(2, keywords="Other,Keyphrases")),
        replace(CAPTURES[2], body=story(3, keywords="Alone")),
    ]
    folder = tmp_path / "copy"
    call = ("rebuild", release, folder, "--archive", archive.url, "--delay", 0, "--workers", 1)
    result = kpcorpus_json(*call, status=3)
    assert (result["verified"], result["changed"], result["missing"]) == (3, 2, 1)
    statuses = {document: line["status"] for document, line in report(folder).items()}
    assert statuses == {"site:n1": "missing", "site:n2": "changed", "site:n3": "changed"}
    assert "too_few_keyphrases" in report(folder)["site:n3"]["detail"]

    with serve_wayback(*CAPTURES) as mirror:
        assert counts(rebuilt(release, folder, archive=mirror.url)) == (4, 2, 0)
    assert mirror.played == [f"/web/{CAPTURES[0].time}id_/{story_url(1)}"]


def test_a_release_comes_from_the_hub(release, archive, hub, tmp_path):
    hub.put("lab/news", {f"urls/{path.name}": path.read_bytes() for path in release.iterdir()})
    assert counts(rebuilt("lab/news", tmp_path / "copy", archive=archive.url)) == (6, 0, 0)
    hub.put("lab/other", {"README.md": b"No release"})
    with pytest.raises(UsageError, match=r"lacks urls/release\.toml"):
        rebuilt("lab/other", tmp_path / "other")


def test_records_and_pages_are_rebuilt_with_the_releases_site_labels(tmp_path):
    def record(number):
        subjects = [f"river {number}", f"forest {number}", "Faculty shelf"]
        handle = f"http://hdl.handle.net/123/{number}"
        return dc(title="Rivers", description=abstract(number), subject=subjects, identifier=handle)

    def item(number):
        tags = {"DCTERMS.abstract": abstract(number), "DC.subject": ["soil", f"lake {number}"]}
        return page("", citation_title="Lakes", **tags)

    repository = Repository({f"oai:x:{number}": Stored(record(number)) for number in range(4)})
    items = {f"/{number}": item(number) for number in (11, 12, 13)}
    with serve(repository) as endpoint, serve(items) as site:
        dataset = built(
            tmp_path / "original",
            {
                "name": "oai",
                "kind": "oai",
                "url": endpoint.url + "/oai",
                "ignore_keyphrases": ["Faculty shelf"],
            },
            {"kind": "pages", "url": site.url + "/{id}", "ids": [11, 13], "ignore_keyphrases": []},
        )
        repository.put("oai:x:9", record(9))
        gone_record, gone_item = repository.records.pop("oai:x:1"), items.pop("/12")
        assert counts(rebuilt(dataset, tmp_path / "copy", allow_local=True)) == (5, 0, 2)
        assert set(report(tmp_path / "copy")) == {"oai:123/1", f"site:{site.url}/12"}

        repository.records["oai:x:1"], items["/12"] = gone_record, gone_item
        repository.sent.clear()
        site.requests.clear()
        assert counts(rebuilt(dataset, tmp_path / "copy", allow_local=True)) == (7, 0, 0)
    assert (repository.sent, site.paths) == (["oai:x:1"], ["/12"])
    assert rows(tmp_path / "copy", "captured_at") == rows(dataset, "captured_at")


def test_a_saved_page_is_fetched_by_its_public_url_or_is_missing(tmp_path):
    saved, pages = tmp_path / "original" / "saved", {}
    saved.mkdir(parents=True)
    with serve(pages) as site:
        for name, canonical in (("a", site.url + "/a"), ("b", None)):
            markup = f"<nyt_text><div id='articleBody'><p>{prose(name)}</p></div></nyt_text>"
            pages[f"/{name}"] = page(markup, canonical, name, keywords=f"Toll {name},Ship {name}")
            (saved / f"{name}.html").write_text(pages[f"/{name}"])
        dataset = built(saved.parent, {"kind": "files", "path": "saved"}, recipe="news")
        assert counts(rebuilt(dataset, tmp_path / "copy", allow_local=True)) == (1, 0, 1)
    assert "no public URL" in report(tmp_path / "copy")["site:b.html"]["detail"]


@pytest.mark.parametrize("kind", ["files", "not-installed"])
def test_a_public_url_is_fetched_from_the_users_archive(release, archive, tmp_path, kind):
    edit(release / "release.toml", '"wayback"', f'"{kind}"')
    edit(release / "test.tsv", "2019-06-", "2024-06-")
    assert counts(rebuilt(release, tmp_path / "copy", archive=archive.url)) == (6, 0, 0)


def test_a_release_saved_on_windows_is_the_same(release, archive, tmp_path):
    edit(release / "test.tsv", "site:n2", "\t\t\t\t\nsite:n2")  # a spreadsheet's empty row
    for path in release.iterdir():
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert counts(rebuilt(release, tmp_path / "copy", archive=archive.url)) == (6, 0, 0)


def test_a_list_with_a_stray_byte_cannot_rename_a_document(release, tmp_path):
    path = release / "test.tsv"
    path.write_bytes(path.read_bytes().replace(b"site:n1", b"site:\xc3\xa9t\xe9"))
    with pytest.raises(UsageError, match=r"test\.tsv is not UTF-8"):
        rebuilt(release, tmp_path / "copy")


def test_a_releases_private_archive_needs_permission(release, archive, tmp_path):
    done = kpcorpus("rebuild", release, tmp_path / "copy", "--workers", 1, status=3)
    assert "0 verified, 0 changed, 6 missing" in done.stdout
    assert "--allow-local" in done.stdout
    assert not archive.site.requests


def test_the_users_archive_opens_no_other_private_address(release, archive, tmp_path):
    with serve({}) as private:
        with (release / "release.toml").open("a") as file:
            file.write('\n[[source]]\nname = "more"\nkind = "pages"\n')
        with (release / "test.tsv").open("a") as file:
            file.write(f"more:1\t\t{private.url}/secret\t\t\n")
        assert counts(rebuilt(release, tmp_path / "copy", archive=archive.url)) == (6, 0, 1)
    assert not private.requests


def test_a_release_cannot_name_a_local_file(release, tmp_path):
    secret = tmp_path / "secret.html"
    secret.write_text(story(1))
    edit(release / "release.toml", '"wayback"', '"files"')
    header = (release / "test.tsv").read_text().partition("\n")[0]
    lines = [
        f"site:1\t{secret.as_uri()}\t{secret}\t\t",
        f"site:2\t\t{secret}\t\t",
        "site:3\thttp://[:::]/\t\t\t",
    ]
    (release / "test.tsv").write_text("\n".join([header, *lines]))
    result = rebuilt(release, tmp_path / "copy", allow_local=True)
    assert (counts(result), result.dataset) == ((0, 0, 3), None)


def test_an_archive_that_is_down_leaves_everything_missing(release, tmp_path):
    edit(release / "release.toml", 'kpcorpus = "', 'kpcorpus = "0.0.1+')
    with serve({}) as closed:
        pass
    result = rebuilt(release, tmp_path / "copy", archive=closed.url)
    assert (counts(result), result.dataset) == ((0, 0, 6), None)
    version, cause = result.notes
    assert "kpcorpus 0.0.1" in version
    assert "connection refused" in cause


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("release.toml", '"test"', '"../test"', "splits"),
        ("release.toml", 'name = "site"', 'name = "../site"', "name"),
        ("release.toml", "kind =", 'urls = "../secret"\nkind =', "unknown key `urls`"),
        ("release.toml", "kind =", "own_archive = true\nkind =", "unknown key `own_archive`"),
        ("release.toml", '"news"', '"olds"', "Unknown recipe"),
        ("release.toml", '"http://127.0.0.1', '"https://archive.example', "--contact"),
        ("test.tsv", "site:n1", "other:n1", "no source"),
        ("test.tsv", "site:n1", "site:n2", "listed twice"),
    ],
)
def test_a_faulty_release_or_call_is_refused(release, tmp_path, file, old, new, message):
    edit(release / file, old, new)
    with pytest.raises(UsageError, match=message):
        rebuilt(release, tmp_path / "copy")


def test_a_link_in_a_release_is_not_followed(release, tmp_path):
    (release / "test.tsv").rename(tmp_path / "private.tsv")
    (release / "test.tsv").symlink_to(tmp_path / "private.tsv")
    with pytest.raises(UsageError, match="link to another local file"):
        rebuilt(release, tmp_path / "copy")


def test_a_folder_in_use_is_left_alone(original, release, tmp_path):
    with pytest.raises(UsageError, match="in use"):
        rebuilt(release, original[0].parent)
    shutil.copytree(release, tmp_path / "copy" / "release")
    edit(release / "test.tsv", "site:n1", "site:n0")
    with pytest.raises(UsageError, match="another release"):
        rebuilt(release, tmp_path / "copy")


def test_a_release_of_an_earlier_version_says_what_is_cleaned_otherwise(tmp_path):
    old = Path(__file__).parents[1] / "released" / "format-1"
    release = shutil.copytree(old / "dataset" / "urls", tmp_path / "release")
    for split in ("train", "validation", "test"):  # its other sources' servers are gone
        header, *lines = (release / f"{split}.tsv").read_text().splitlines(keepends=True)
        saved = [line for line in lines if line.startswith("saved:")]
        (release / f"{split}.tsv").write_text("".join([header, *saved]))
    assert counts(rebuilt(release, tmp_path / "same", files=old / "saved")) == (1, 0, 0)

    edit(release / "train.tsv", "7dbbe0a5", "00000000")  # as if that version had kept a heading
    with (release / "test.tsv").open("a") as file:
        file.write("saved:9999/99\t\t99.html\t2026-01-01T00:00:00Z\t0\n")
    result = rebuilt(release, tmp_path / "other", files=old / "saved")
    changed, missing = result.examples
    assert changed.detail == "its text or keyphrases differ from what kpcorpus 0.1.0 made of it"
    assert missing.detail == "it is not in the files that were read"
    assert "may be why 1 have changed" in result.notes[0]


def test_a_databases_records_are_rebuilt_from_the_readers_own_export(tmp_path, hub):
    papers = [paper(number) for number in range(1, 6)]
    (tmp_path / "scopus.csv").write_text(scopus_csv(papers[:4]), "utf-8")
    source = {"kind": "files", "path": "../scopus.csv"}
    built(tmp_path / "corpus", source, dataset={"license": "cc-by-4.0"})
    [warning] = publish(tmp_path / "corpus", repo="lab/papers").warnings
    assert warning.startswith("4 documents are from Scopus. A reader needs an export of their own")

    result = rebuilt("lab/papers", tmp_path / "copy")  # no DOI is followed
    assert counts(result) == (0, 0, 4)
    assert result.examples[0].detail.endswith("give your own export with --files")
    (tmp_path / "mine.csv").write_text(scopus_csv(papers[:0:-1]), "utf-8")
    assert counts(rebuilt("lab/papers", tmp_path / "copy", files=tmp_path / "mine.csv")) == (
        3,
        0,
        1,
    )


def test_files_of_many_sources_are_read_and_stored_once_under_any_names(tmp_path, monkeypatch):
    def reply(host, *numbers):
        records = (
            dc(
                title=f"Rivers of {host}",
                description=abstract(number),
                subject=[f"river {number}", f"forest {number}"],
                identifier=f"https://{host}.example/handle/123456789/{number % 10}",
            )
            for number in numbers
        )
        return "".join(f"<record><metadata>{record}</metadata></record>" for record in records)

    def rows_from_1(*numbers):
        rows = ([n % 10, paper(n).abstract, f"dam {n}; silt {n}"] for n in numbers)
        return table(["id", "abstract", "keywords"], rows)

    keyless = page(
        "",
        citation_title="Lakes",
        **{"DCTERMS.abstract": abstract(7), "DC.subject": ["a b", "c d"]},
    )
    files = {
        "north": ("page.xml", "1", f"<records>{reply('north', 11, 12)}</records>"),
        "south": ("page.xml", "2", f"<records>{reply('south', 21, 22)}</records>"),
        "scopus": ("scopus.csv", "3", scopus_csv([paper(1), paper(2)])),
        "east": ("east.csv", "east.csv", rows_from_1(31, 32)),
        "west": ("west.csv", "west.csv", rows_from_1(41, 42)),
        "pages": ("7.html", "deeper/7.html", keyless),
    }
    for source, (name, own_name, content) in files.items():
        for path in (tmp_path / source / name, tmp_path / "mine" / own_name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, "utf-8")
    (tmp_path / "mine" / "unrelated.csv").write_text(scopus_csv([paper(9)]), "utf-8")
    sources = ({"name": name, "kind": "files", "path": f"../{name}"} for name in files)
    dataset = built(tmp_path / "corpus", *sources)

    read, original = [], SavedFile.read
    monkeypatch.setattr(SavedFile, "read", lambda *given: read.append(given[0]) or original(*given))
    result = rebuilt(dataset, tmp_path / "copy", files=tmp_path / "mine")
    assert (counts(result), result.notes) == ((11, 0, 0), ())
    assert (len(read), len(set(read)), len(stored(tmp_path / "copy"))) == (7, 7, 6)

    assert counts(rebuilt(dataset, tmp_path / "copy")) == (11, 0, 0)  # which loses nothing
    assert len(read) == 7


def without_text_of(dataset, withheld):
    """The files of a dataset as the Hub has it when some documents are in the lists alone."""
    files = {f"urls/{path.name}": path.read_bytes() for path in dataset.glob("urls/*")}
    for shard in dataset.glob("multilingual/*"):
        kept = io.BytesIO()
        pq.write_table(pq.read_table(shard, filters=[("document", "not in", withheld)]), kept)
        files[f"multilingual/{shard.name}"] = kept.getvalue()
    return files | {"stats.json": json.dumps({"withheld": {"news": len(withheld)}}).encode()}


def test_only_the_withheld_part_of_a_release_is_fetched(original, archive, hub, tmp_path):
    hub.put("lab/news", without_text_of(original[0], ["site:n1", "site:n2"]))
    archive.captures = CAPTURES[:1]
    assert counts(rebuilt("lab/news", tmp_path / "copy", archive=archive.url)) == (5, 0, 1)
    archive.captures = CAPTURES[1:2]
    before = len(stored(tmp_path / "copy"))
    result = rebuilt(tmp_path / "copy" / "release", tmp_path / "copy", archive=archive.url)
    assert (counts(result), result.notes) == ((6, 0, 0), ())
    assert {path.rpartition("id_/")[2] for path in archive.played} == {story_url(1), story_url(2)}
    assert len(stored(tmp_path / "copy")) == before + 1
    assert rows(result.dataset) == rows(original[0])


def test_a_published_open_part_and_the_readers_export_make_the_whole(tmp_path, hub):
    rows_of_ours = ([paper(n).abstract, f"dam {n}; silt {n}"] for n in (1, 2, 3))
    (tmp_path / "ours.csv").write_text(table(["abstract", "keywords"], rows_of_ours), "utf-8")
    (tmp_path / "scopus.csv").write_text(scopus_csv([paper(4), paper(5)]), "utf-8")
    sources = ({"name": n, "kind": "files", "path": f"../{n}.csv"} for n in ("ours", "scopus"))
    dataset = built(tmp_path / "corpus", *sources, dataset={"license": "cc-by-4.0"})
    publish(tmp_path / "corpus", repo="lab/papers")
    assert counts(rebuilt("lab/papers", tmp_path / "copy")) == (3, 0, 2)
    result = rebuilt("lab/papers", tmp_path / "copy", files=tmp_path / "scopus.csv")
    assert counts(result) == (5, 0, 0)
    assert rows(result.dataset) == rows(dataset)


def test_text_that_was_released_as_addresses_is_not_published_from_a_rebuild(tmp_path, hub):
    (tmp_path / "a.csv").write_text(
        table(["abstract", "keywords"], [[paper(1).abstract, "a b; c d"]])
    )
    source = {"kind": "files", "path": "../a.csv"}
    dataset = built(tmp_path / "corpus", source, dataset={"license": "cc-by-4.0"})
    rebuilt(dataset / "urls", tmp_path / "copy", files=tmp_path / "a.csv")
    assert publish(tmp_path / "copy", repo="reader/papers").withheld == {"source": 1}


@pytest.mark.parametrize("name", ["corpus.toml", "rebuild.tsv", "lists/site.tsv"])
def test_a_file_that_rebuild_did_not_write_is_not_replaced(release, tmp_path, name):
    folder = shutil.copytree(release, tmp_path / "copy" / "release").parent
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("# mine\n")
    with pytest.raises(UsageError, match="not replaced"):
        rebuilt(folder / "release", folder)
    assert (folder / name).read_text() == "# mine\n"
