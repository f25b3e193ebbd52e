import pytest

from kpcorpus import UsageError
from kpcorpus.crawlers.lists.lines import read_identifiers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_identifiers_as_people_save_it(tmp_path, encoding):
    text = 'sep=;\r\n# mine\r\nIdentifier\r\n"oai:x:é"\r\n\r\n oai:x:2 ,\r\noai:x:2\roai:x:a, b'
    (tmp_path / "wanted.txt").write_bytes(text.encode(encoding))
    assert read_identifiers(tmp_path / "wanted.txt") == ["oai:x:é", "oai:x:2", "oai:x:a, b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\nb\tc", "line 2: .* not an OAI identifier"),
        (b"identifier,title\noai:x:1,Tides", "line 1: .* not an OAI identifier"),
        (b"1;oai:x:1", "line 1: .* not an OAI identifier"),
        (b'"oai:x:1","Tides"', "line 1: .* not an OAI identifier"),
        (b"\xef\xbb\xbfoai:x:\xc3\xa9\noai:x:\xe9", "line 2: it is not UTF-8"),
        (b"\n", "no identifiers"),
    ],
)
def test_a_file_that_is_no_list_of_identifiers(tmp_path, content, message):
    (tmp_path / "wanted.txt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read_identifiers(tmp_path / "wanted.txt")
