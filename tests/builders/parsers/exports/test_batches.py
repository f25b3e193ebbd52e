from harness.items import CAPTURED_AT
from kpcorpus import Capture, Record
from kpcorpus.builders.parsers import parse
from kpcorpus.exports import batches
from kpcorpus.exports.citations import Citation


def released(name, **columns):
    row = {"document": name, "url": None, "title": ["Dams"], "title_language": ["en"]}
    row |= {"abstract": ["Beavers build dams."], "language": ["en"]}
    row |= {"variants": [["dams"]], "keyphrase_languages": ["en"]}
    return batches.line_of(batches.Member(name, name, Citation("table", "row 1", row | columns)))


def test_a_released_row_with_a_value_of_another_type_costs_only_itself():
    body = batches.batch_of([released("a", authors=None), released("b", date=2020), released("c")])
    capture = Capture(batches.FROM_RELEASE, body, CAPTURED_AT, harvested=True)
    found = {locator: isinstance(one, Record) for locator, one in parse(capture, "scholarly")}
    assert found == {"a": False, "b": False, "c": True}
