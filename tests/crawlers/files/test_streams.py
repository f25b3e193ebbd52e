import gzip
import zlib
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpcorpus.crawlers.files import streams

PARTS = st.lists(
    st.builds(bytes.__mul__, st.binary(max_size=50), st.integers(1, 20_000)), max_size=3
)


def gunzipped(packed):
    return streams.decompressor(packed)(BytesIO(packed))


@settings(max_examples=40)
@given(PARTS, st.sampled_from([0, 1, 40_000]))
def test_gzip_members_are_joined_and_padding_is_passed_over(parts, padding):
    packed = b"".join(gzip.compress(part, 1) + bytes(padding) for part in [b"", *parts])
    assert gunzipped(packed).read() == b"".join(parts)


@pytest.mark.parametrize("lost", [1, 9, 5000])
def test_all_that_comes_before_a_tear_is_read(lost):
    torn = gzip.compress(str(list(range(100_000))).encode())[:-lost]
    stream, read = gunzipped(torn), []
    with pytest.raises(EOFError):
        read.extend(iter(stream.read1, b""))
    readable = zlib.decompressobj(31).decompress(torn)
    assert b"".join(read) in (readable, readable[:-1], readable[:-2])  # isal waits for a whole code


@pytest.mark.parametrize(
    "harm", [lambda packed: packed[:-8] + bytes(8), lambda packed: packed + b"more and more"]
)
def test_a_wrong_checksum_or_other_data_after_the_end_is_damage(harm):
    with pytest.raises(streams.DECOMPRESSION_ERRORS):
        gunzipped(harm(gzip.compress(b"text"))).read()
