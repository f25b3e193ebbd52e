"""Datasets that have their texts and their keyphrases in separate files. All are made up."""

import gzip
import io
import json
import tarfile

import pytest

from harness.exports import paper
from harness.stores import entries, stored
from kpcorpus.builders.parsers import parse
from kpcorpus.records import Record
from tests.crawlers.files.test_exported_records import save

PAPERS = {"train": [paper(1), paper(2)], "valid": [paper(3)], "test": [paper(4)]}
SPLITS = {"valid": "validation"}


def by_document(text_name, keys_name, text="{0.abstract}\n", between="\n"):
    return {
        name.format(split, one.number): content
        for split, papers in PAPERS.items()
        for one in papers
        for name, content in (
            (keys_name, between.join(one.keywords)),
            (text_name, text.format(one)),
        )
    }


def by_line(text_name, keys_name, text=None, keys=None):
    text = text or (lambda one: f"{one.title} . <eos> {one.abstract}")
    keys = keys or (lambda one: "{};{};<peos>;{}".format(*one.keywords))
    return {
        name.format(split): "".join(f"{line(one)}\n" for one in papers)
        for split, papers in PAPERS.items()
        for name, line in ((text_name, text), (keys_name, keys))
    }


def as_tar(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        for name, text in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(text.encode())
            tar.addfile(header, io.BytesIO(text.encode()))
    return {"all.tar.gz": file.getvalue()}


def records(folder):
    found = (one for body in stored(folder).values() for _, one in parse(body, "scholarly"))
    return sorted(
        (one for one in found if isinstance(one, Record)), key=lambda one: str(one.subjects)
    )


LAYOUTS = {
    "docsutf8": by_document("{}/docsutf8/{}.txt", "{}/keys/{}.key"),
    "splits within": by_document("docsutf8/{}/{}.txt", "keys/{}/{}.txt"),
    "side by side": by_document(
        "{}/{}.txt", "{}/{}.key", "--T\n{0.title}\n--A\n{0.abstract}\n--B\nMore"
    ),
    "inspec": by_document("{}/{}.abstr", "{}/{}.uncontr", "{0.title}\r\n{0.abstract}", "; "),
    "capitals": by_document("{}/DocsUTF8/{}.TXT", "{}/Keys/{}.KEY"),
    "endings in capitals": by_line("{}.SRC", "{}.TRG"),
    "src and trg": by_line("{}_src.txt", "{}_trg.txt"),
    "prefixes": by_line("src-{}.txt", "tgt-{}.txt"),
    "fairseq": by_line("{}.source", "{}.target"),
    "opennmt-kpg": by_line(
        *("{}.src", "{}.tgt"),
        lambda one: json.dumps({"title": one.title, "abstract": one.abstract, "src": "a b"}),
        lambda one: json.dumps({"tgt": one.keywords}),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("pack", [dict, as_tar])
def test_a_dataset_gives_its_records_in_their_splits(tmp_path, layout, pack):
    result = save(tmp_path, pack(LAYOUTS[layout]))
    assert (result.problem, len(entries(tmp_path))) == (None, 4)
    expected = [(split, one) for split, papers in PAPERS.items() for one in papers]
    for record, (split, one) in zip(records(tmp_path), expected, strict=True):
        assert tuple(subject.value for subject in record.subjects) == one.keywords
        assert (record.descriptions[0].value, record.split) == (
            one.abstract,
            SPLITS.get(split, split),
        )
        titles = [] if "keys/" in "".join(LAYOUTS[layout]).lower() else [one.title]
        assert [title.value for title in record.titles] == titles


def test_files_with_different_numbers_of_lines_are_refused(tmp_path):
    save(tmp_path, {"a_src.txt.gz": gzip.compress(b"One\nTwo\nThree\n"), "a_trg.txt": "a;b\nc;d\n"})
    [entry] = entries(tmp_path).values()
    assert "has 3 lines in a_src.txt.gz, and 2 in a_trg.txt" in entry.error


def test_a_document_that_loses_its_keyphrases_keeps_its_record(tmp_path):
    save(tmp_path, LAYOUTS["docsutf8"])
    result = save(tmp_path, {"train/keys/2.key": None})
    assert "train/docsutf8/2.txt has no file of keyphrases" in entries(tmp_path)["train/*"].error
    assert (result.deleted, len(records(tmp_path))) == (0, 4)


def test_an_edit_of_the_keyphrases_alone_is_seen(tmp_path):
    save(tmp_path, {"a.src": "Dams <eos> Text\n", "a.trg": "a;b\n"})
    assert save(tmp_path, {"a.trg": "a;c\n"}, 2e9).changed == 1


def test_a_file_with_no_partner_is_read_as_any_other(tmp_path):
    save(tmp_path, {"my_src.txt": "id,abstract,keywords\n7,Text,a;b\n", "notes.txt": "To do"})
    assert sorted(entries(tmp_path)) == ["my_src.txt/7", "notes.txt"]
