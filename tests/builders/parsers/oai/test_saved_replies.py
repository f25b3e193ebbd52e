from harness.items import rows
from harness.oai_records import envelope, header, record, thesis
from harness.stores import make_corpus
from kpcorpus.workflows import run


def reply(day, *records, verb="ListRecords"):
    return envelope(f"<{verb}>{''.join(records)}</{verb}>", f"{day}T10:00:00Z")


def test_saved_replies_apply_in_order_of_their_dates_whatever_their_names(tmp_path):
    first = (record(f"oai:x:{number}", thesis(number)) for number in range(6))
    replies = {
        "z.xml": reply("2024-01-05", *first),
        "m.xml": reply(
            "2024-02-05",
            record("oai:x:1", thesis(11), "2024-02-01T09:00:00Z"),
            record("oai:x:2", None),  # the server left its datestamp as it was
            record("oai:x:3", None, "2024-02-01"),
        ),
        "a.xml": reply("2024-03-05", record("oai:x:3", thesis(13), "2024-03-01")),
        "b.xml": reply("2024-03-06", header("oai:x:4", deleted=True), verb="ListIdentifiers"),
        "dump.xml": f"<dump>{record('oai:x:5', thesis(15), '2024-04-01')}</dump>".encode(),
    }
    make_corpus(tmp_path, {"kind": "files", "path": "replies"})
    (tmp_path / "replies").mkdir()
    for name, body in replies.items():
        (tmp_path / "replies" / name).write_bytes(body)
    stats = run(tmp_path, workers=1).build.stats
    assert {row["document"]: row["title"] for row in rows(tmp_path)} == {
        "site:oai:x:0": "Thesis 0",
        "site:oai:x:1": "Thesis 11",
        "site:oai:x:3": "Thesis 13",
        "site:oai:x:5": "Thesis 15",
    }
    assert (stats.records, stats.dropped) == (12, {"duplicate": 6, "deleted": 2})
