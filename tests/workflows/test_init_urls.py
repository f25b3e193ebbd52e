import tarfile

import pytest

from harness.articles import prose, story, story_url
from harness.wayback import Archived, serve_wayback
from kpcorpus import UsageError
from kpcorpus.builders import build
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.schema import Dataset
from kpcorpus.workflows import init


def url_list(path, *numbers):
    lines = (f"ny{number:07}\t{story_url(number).removeprefix('https://')}\n" for number in numbers)
    path.write_text("".join(lines))
    return path


def splits(folder):
    return {source.name: source.split for source in Corpus.open(folder).settings.sources}


def test_kptimes_lists_keep_their_ids_and_splits_and_a_test_document_wins(tmp_path):
    lists = [
        url_list(tmp_path / "train.url.filelist", 1, 2, 2, 6),
        url_list(tmp_path / "valid.url.filelist", 3),
        url_list(tmp_path / "test_NYTimes.url.filelist", 4),
        url_list(tmp_path / "test_JPTimes.url.filelist", 5),
    ]
    pages = {number: story(number) for number in range(1, 6)}
    pages[4] = story(4, text=prose(1))
    pages[6] = story(6) + '<div id="pageLinks"><a href="?pagewanted=2">Next</a></div>'
    corpus = tmp_path / "corpus"
    result = init(corpus, urls=lists, contact="lab@example.org")
    assert result.recipe == "kptimes-2019"
    held = (Archived(story_url(number), "20190701000000", html) for number, html in pages.items())
    with serve_wayback(*held) as archive:
        at = 'at = "20190701"\n'
        local = f'{at}archive = "{archive.url}"\ndelay = 0\n'
        settings = result.path.read_text().replace(at, local)
        assert settings.count(archive.url) == len(lists)
        result.path.write_text(settings)
        crawl(corpus)
    assert build(corpus, workers=1).stats.dropped == {"duplicate": 1, "partial_text": 1}
    dataset = Dataset.open(corpus)
    assert {
        split: [row["document"] for row in dataset.rows("multilingual", split)]
        for split in dataset.stats.configs["multilingual"]
    } == {
        "train": ["train:ny0000002"],
        "validation": ["valid:ny0000003"],
        "test": ["test_NYTimes:ny0000004"],
        "test_jptimes": ["test_JPTimes:ny0000005"],
    }


def test_a_split_can_be_named_and_lists_can_share_a_name(tmp_path):
    (tmp_path / "b").mkdir()
    first, second = url_list(tmp_path / "a=b.txt", 1), url_list(tmp_path / "b" / "a=b.txt", 2)
    init(tmp_path / "corpus", urls=[first, f"test_extra={second}"])
    assert splits(tmp_path / "corpus") == {"a-b": None, "a-b-2": "test_extra"}


def test_a_split_that_is_taken_from_a_name_is_pointed_out(tmp_path):
    path = url_list(tmp_path / "test-2019.txt", 1)
    assert f"All of {path} goes into `test`." in init(tmp_path / "corpus", urls=[path]).notes[0]


def test_a_list_of_theses_is_fetched_from_the_live_site(tmp_path):
    init(tmp_path / "corpus", urls=[url_list(tmp_path / "items.txt", 1)], recipe="theses")
    assert Corpus.open(tmp_path / "corpus").settings.sources[0].kind == "pages"


def test_a_bad_line_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "urls.txt").write_text("paper.example/a\nnonsense\n")
    with pytest.raises(UsageError, match="line 2"):
        init(tmp_path / "corpus", urls=[tmp_path / "urls.txt"])
    assert not (tmp_path / "corpus").exists()


@pytest.mark.parametrize("preset", ["kptimes", "jptimes"])
def test_a_news_preset_says_what_it_is_not(tmp_path, preset):
    notice = init(tmp_path, preset=preset).notes[0]
    assert "not the published" in notice
    assert "terms" in notice


def test_the_published_lists_are_taken_as_they_are(real_data, tmp_path):
    with tarfile.open(real_data / "kptimes" / "release-2019.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    init(tmp_path / "corpus", urls=sorted(tmp_path.rglob("*.filelist")))
    # The fourth list repeats lines of the first.
    assert splits(tmp_path / "corpus") == {
        "test_JPTimes": "test_jptimes",
        "test_NYTimes": "test",
        "valid": "validation",
    }
