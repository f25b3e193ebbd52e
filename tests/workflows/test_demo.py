import socket

import pytest

from harness.command import kpcorpus
from harness.items import dataset_bytes, drops
from kpcorpus import UsageError
from kpcorpus.workflows import demo
from kpcorpus.workflows.demo import serving_repository


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return demo(tmp_path_factory.mktemp("demo"))


def test_the_demo_has_three_languages_and_drops_for_several_reasons(first):
    stats = first.build.stats
    assert (stats.records, stats.documents) == (60, 53)
    assert stats.languages == {"en": 24, "fr": 22, "es": 14}
    assert len(stats.dropped) == 6
    assert "demo:12345/47" in drops(first.folder)  # the command suggests inspecting it
    assert first.report.is_file()


def test_the_command_runs_again_in_the_same_folder_and_changes_nothing(first):
    before = dataset_bytes(first.folder)
    output = kpcorpus("demo", first.folder).stdout
    assert first.sample["title"] in output
    assert "53 unchanged" in output
    assert dataset_bytes(first.folder) == before


def test_a_port_that_is_taken_is_no_obstacle():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with serving_repository(port) as repository:
            assert repository.port != port


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "corpus.toml").write_text("mine")
    with pytest.raises(UsageError, match="holds other things"):
        demo(tmp_path)
    assert (tmp_path / "corpus.toml").read_text() == "mine"
