import json

from harness.data_files import write_lines
from harness.items import abstract
from harness.rewritten_copies import rewritten
from harness.tiny_models import in_process
from kpcorpus.dataset.reader import read_data
from kpcorpus.train import overlap


def test_the_command_lists_the_pairs_of_any_split(theses, tmp_path):
    originals = [read_data(theses, split=split).examples[0] for split in ("train", "test")]
    texts = [rewritten(row.title, row.abstract)[1] for row in originals] + [abstract(1)]
    copies = write_lines(tmp_path / "copies.jsonl", [{"abstract": text} for text in texts])
    result = json.loads(in_process("overlap", theses, copies, "--json").stdout)
    assert (result["documents"], result["shared"]) == (3, 2)
    assert [(pair["b"], pair["a"], pair["split_a"]) for pair in result["pairs"]] == [
        ("0", "thesis-0", "train"),
        ("1", "thesis-60", "test"),
    ]
    text = in_process("overlap", theses, copies, "--split-a", "test").stdout
    assert ("thesis-60" in text, "thesis-0" in text, "1 of the 3" in text) == (True, False, True)


def test_the_rows_of_one_document_count_once():
    rows = [{"abstract": abstract(1, code), "document": "one"} for code in ("en", "fr")]
    result = overlap(rows, [*rows, abstract(2)])
    assert (result.documents, result.shared, len(result.pairs)) == (2, 1, 2)
