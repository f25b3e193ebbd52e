import shutil

import pytest

from kpcorpus import KpcorpusError
from kpcorpus.builders import diff

HEADER = b"document\turl\tlocator\tcaptured_at\tsha256\n"


@pytest.fixture
def old(built_corpus, tmp_path):
    return shutil.copytree(built_corpus / "dataset", tmp_path / "document=[old]")


def test_lists_saved_on_windows_under_an_awkward_name_are_the_same(old, built_corpus):
    for path in old.glob("urls/*.tsv"):
        path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    changes = diff(old, built_corpus)
    assert (changes.unchanged, changes.added, changes.changed, changes.removed) == (61, 0, 0, 0)


@pytest.mark.parametrize("lost", [slice(-100, None), slice(4, 400)], ids=["end", "start"])
def test_the_documents_of_a_damaged_shard_count_as_changed(old, built_corpus, lost):
    shard = next(old.glob("multilingual/test-*"))
    content = bytearray(shard.read_bytes())
    content[lost] = b"\xff" * len(content[lost])
    shard.write_bytes(content)
    lines = (old / "urls" / "test.tsv").read_text("utf-8").splitlines()[1:]
    listed = sorted(line.partition("\t")[0] for line in lines)
    assert diff(old, built_corpus).documents == {"added": [], "changed": listed, "removed": []}


@pytest.mark.parametrize(
    "content", [b"", b"spoilt", HEADER + b"1\t2\n", HEADER + b"\xff\t\t\t\t\n"]
)
def test_a_damaged_list_is_named(old, built_corpus, content):
    (old / "urls" / "test.tsv").write_bytes(content)
    with pytest.raises(KpcorpusError, match=r"test\.tsv is damaged"):
        diff(old, built_corpus)
