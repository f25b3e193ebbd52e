from statistics import mean

from harness.news_pages import KNOWN_SITES, body_f1, body_of, faults, parsed, saved_pages
from harness.publishers import built_rows, figures, labels_of_publishers


def test_known_sites_are_read_as_labelled(real_data):
    wrong = {
        labels["file"]: found
        for labels, capture in saved_pages(real_data, *KNOWN_SITES)
        if (found := faults(labels, parsed(capture)))
    }
    # A newsletter, whose introduction and closing links the labels allow either way.
    assert wrong == {"nytimes.com/2017-internet-knows.html": ["body start", "body end"]}


def test_other_sites_give_their_bodies(real_data):
    pages = saved_pages(real_data, "other")
    scores = [body_f1(body_of(parsed(capture)), labels["gold_body"]) for labels, capture in pages]
    assert len(scores) == 60
    assert mean(scores) >= 0.95


def test_pages_saved_from_the_archive_are_known_by_their_own_address(real_data):
    for labels, capture in saved_pages(real_data, "wayback"):
        record = parsed(capture)
        assert record.url.split("/")[2] == labels["url"].split("/")[2]
        assert "Wayback" not in body_of(record)


def test_the_pages_of_many_publishers_become_good_rows(real_data, tmp_path):
    measured = figures(labels_of_publishers(real_data), built_rows(real_data, tmp_path))
    assert measured["pages with usable topics that become rows"] >= 0.97
    assert measured["mean keyphrase F1 on those pages"] >= 0.93
    assert measured["rows with a value from not_keyphrases"] <= 0.035
    assert measured["rows with the right title"] >= 0.84
    assert measured["rows with the right day"] >= 0.98
    assert measured["body F1"] >= 0.94
