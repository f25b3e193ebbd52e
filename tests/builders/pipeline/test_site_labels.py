import pytest

from harness.items import abstract, built, drops, item_page, keyphrases, rows

LABEL = "Earth sciences"


def pages(count, labelled):
    return {
        number: item_page(number, subjects=keyphrases(number) + [LABEL] * (number < labelled))
        for number in range(count)
    }


@pytest.mark.parametrize(
    ("count", "labelled", "is_label"), [(20, 11, True), (20, 10, False), (19, 19, False)]
)
def test_more_than_half_of_twenty_or_more(tmp_path, count, labelled, is_label):
    stats = built(tmp_path, pages(count, labelled)).stats
    assert stats.site_labels == ({"site": [LABEL]} if is_label else {})
    assert stats.removed_keyphrases.get("site_label", 0) == labelled * is_label
    assert sum(LABEL in row["keyphrases"] for row in rows(tmp_path)) == labelled * (not is_label)


def test_rows_are_counted_without_their_labels(tmp_path):
    extra = {
        20: item_page(20, subjects=[LABEL.upper(), *keyphrases(20, count=10)]),
        21: item_page(21, subjects=[LABEL, *keyphrases(21, count=1)]),
        22: item_page(22, subjects=[LABEL]),
    }
    built(tmp_path, pages(20, 20) | extra)
    assert {document: reason for document, (reason, _) in drops(tmp_path).items()} == {
        "site:9999/21": "too_few_keyphrases",
        "site:9999/22": "no_keyphrases",
    }
    assert all(len(row["prmu"]) == len(row["keyphrases"]) for row in rows(tmp_path))


def test_ignore_keyphrases_replaces_the_search(tmp_path):
    ignored = keyphrases(3)[0]
    stats = built(tmp_path, pages(20, 20), {"ignore_keyphrases": [ignored.title()]}).stats
    assert stats.site_labels == {"site": [ignored]}
    assert all(LABEL in row["keyphrases"] for row in rows(tmp_path))


@pytest.mark.parametrize(
    ("given", "typed"),
    [
        ("Sciences de l’éducation", "Sciences de l'éducation"),
        ("Children's literature", "children’s\xa0literature "),
        ("Génie civil", "Ge\u0301nie civil"),
    ],
)
def test_an_ignored_keyphrase_is_found_however_it_is_typed(tmp_path, given, typed):
    page = item_page(1, subjects=[*keyphrases(1), given])
    stats = built(tmp_path, {1: page}, {"ignore_keyphrases": [typed]}).stats
    assert stats.site_labels == {"site": [given]}


@pytest.mark.parametrize(("having", "is_label"), [(14, False), (19, True)])
def test_a_journals_topic_stays_unless_nearly_all_have_it(tmp_path, having, is_label):
    on_topic = {
        n: item_page(n, [f"{abstract(n)[:-1]} of malaria."], ["Malaria", *keyphrases(n)])
        for n in range(having)
    }
    stats = built(tmp_path, pages(20, 0) | on_topic).stats
    assert stats.site_labels == ({"site": ["Malaria"]} if is_label else {})
    assert sum("Malaria" in row["keyphrases"] for row in rows(tmp_path)) == having * (not is_label)
