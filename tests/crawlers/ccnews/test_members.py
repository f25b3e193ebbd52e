import gzip
import random
from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.warcs import response
from kpcorpus.crawlers.ccnews.members import members_in

INNER = response("https://forged.example/", "forged")
BODIES = ["", "a" * 9000, random.Random(0).randbytes(70_000) + INNER, "b" * 9000, "c" * 9000]
RECORDS = [response(f"https://daily.example/{n}", body) for n, body in enumerate(BODIES)]
FILE = b"".join(RECORDS)
EXPECTED = [
    (offset, len(record), f"https://daily.example/{number}", False)
    for number, (offset, record) in enumerate(
        zip(accumulate(map(len, RECORDS), initial=0), RECORDS, strict=False)
    )
]


@settings(max_examples=60)
@given(st.integers(1, 900) | st.integers(len(FILE) - 900, len(FILE) - 1))
def test_the_records_are_the_same_wherever_a_part_ends(cut):
    first = members_in(FILE[:cut], 0, is_last=False)
    done = sum(member.length for member in first)
    assert first + members_in(FILE[done:], done, is_last=True) == EXPECTED


def test_damage_costs_only_its_own_record():
    damaged = RECORDS[0] + RECORDS[1][:12] + b"\xff" * 99 + RECORDS[3] + RECORDS[4][:-9]
    found = members_in(damaged, 0, is_last=True)
    assert [member.url and member.url[-1] for member in found] == ["0", None, "3", None]
    assert [member.is_damaged for member in found] == [False, True, False, True]


def test_a_file_that_is_compressed_as_a_whole_is_not_taken_for_one_record():
    [member] = members_in(gzip.compress(gzip.decompress(RECORDS[0] + RECORDS[1])), 0, is_last=True)
    assert member.is_damaged
