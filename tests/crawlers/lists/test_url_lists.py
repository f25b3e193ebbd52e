import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus import UsageError
from kpcorpus.crawlers.lists.url_lists import read_identifiers, read_url_list

A, B = "https://news.example.org/a.html", "https://news.example.org/b,c?d=1;e"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list.txt"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_url_list(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"1\t{A}\n2\t{B}\n",
        f"1,{A}\r\n2,{B}",
        f'"1","{A}"\r"2","{B}"\r',
        f"1;{A}\n2;{B}\n;\n",
        f"1 {A}\n2   {B}",
        f"id\turl\n1\t{A}\n#3\t{A}x\n2\t{B}",
        f"1, {A}\n2, {B}",
        f"{A}\t1\n{B}\t2",
        f"\ufeffid\turl\r\n\r\n1\t{A}\t\r\n  \r\n2\t{B}\r\n1\t{A}\r\n",
        f'URL,Title,ID\n{A},"One, two",1\n"{B}",,2',
        f"sep=;\nMy articles\n\n# checked\nid;link\n1;{A}\nid;link\n2;{B}",
        f"id,url\n1,{A.removeprefix('https://')}\n2,{B.removeprefix('https:')}",
        f"id\turl\n1\t{A}\n2\t{B}\n".encode("utf-16"),
    ],
)
def test_lists_with_ids(read, content):
    assert list(read(content).items()) == [(A, "1"), (B, "2")]


@pytest.mark.parametrize(
    "content",
    [
        f"{B}\n{A}\n{B}",
        f"url\n{B}\n{A}",
        f' {B} \n"{A}"\n',
        f"{B},,\n{A},,",
        f'title,url\nB,"{B}"\nA,{A}',
        f'title,url\n# checked\n#1 story,"{B}"\n"#MeToo, a year on",{A}',
        f"{B}\n#{A}x\n{A}",
    ],
)
def test_lists_without_ids(read, content):
    assert list(read(content).items()) == [(B, None), (A, None)]


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("example.org", "https://example.org"),
        ("127.0.0.1:8000/a", "http://127.0.0.1:8000/a"),
        ("localhost/a", "http://localhost/a"),
        ("université.example/thèse", "https://université.example/thèse"),
    ],
)
def test_a_missing_scheme_is_completed(read, written, url):
    assert list(read(written)) == [url]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"1\t{A}\n\n2\t{A}", "line 3: .* another id"),
        (f"1\t{A}\n1\t{B}", "line 2: the id '1' has another URL"),
        (f"{A}\t{B}", "line 1: it has several URLs"),
        (f"{A},{A}", "line 1: it has several URLs"),
        (f"1\t{A}\t2019", "line 1: it has 3 columns"),
        (f"1,{A},2019\n2,{A}x,2020", "line 1: .* a column of its own"),
        (f"{A},1\n{A}x,2", "line 1: .* a column of its own"),
        (f"{A}\n2\t{B}", "line 2: it has 2 columns"),
        (f"1\t{A}\n2\tsee above", "line 2: found no web address"),
        (f"{A}\nfile:///made/up", "line 2: found no web address"),
        (f"{A}\tA fine article", "line 1: .* not look like an id"),
        (f"{A}/é\n".encode("utf-8-sig") + f"{A}/thèse".encode("cp1252"), "line 2: it is not UTF-8"),
        ("id,url\n\n", "lists no URLs"),
    ],
)
def test_a_doubtful_line_is_named(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_a_list_as_excel_saves_it(read):
    assert read(f"thèse\t{A}/été\n".encode("cp1252")) == {f"{A}/été": "thèse"}


def test_an_archive_url_stays_whole(read):
    url = f"http://web.archive.org/web/20190526231859/{A}"
    assert read(f"1,{url}") == {url: "1"}


PIECES = [A, B, "id", "url", "1", "example.org", *'\t,;| "\n\r\0\ufeff#[:/@é']


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.binary())
def test_any_content_gives_urls_or_a_message(read, content):
    try:
        urls = read(content)
    except UsageError:
        return
    assert all(url.lower().startswith(("http://", "https://")) for url in urls)


def test_the_published_kptimes_lists_read_as_they_are(read, real_data):
    with tarfile.open(real_data / "kptimes" / "release-2019.tar.xz") as tar:
        lists = [tar.extractfile(file).read() for file in tar if file.name.endswith(".filelist")]
    assert len(lists) == 4
    for content in lists:
        lines = [line.split("\t") for line in content.decode().splitlines()]
        for (url, key), (given_key, given_url) in zip(read(content).items(), lines, strict=True):
            assert key == given_key
            assert url in (given_url, f"https://{given_url}")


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
