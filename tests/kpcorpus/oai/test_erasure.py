import pytest

from harness.oai_records import DELICATE, dc, list_records, record
from kpcorpus.oai.replies import digest_of, read_reply, without_records

METADATA = [dc(title=f"{word} {DELICATE}") for word in ("first", "secret", "last")]
RECORDS = [record(f"oai:x:{n}", metadata) for n, metadata in enumerate(METADATA)]
REPLY = list_records(*RECORDS)
BODIES = {
    "reply": REPLY,
    "latin-1": REPLY.decode().replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "utf-16": REPLY.decode().replace("UTF-8", "UTF-16").encode("utf-16"),
    "malformed": REPLY.replace(b"secret", b"secret <b>"),
    "cut short": REPLY.removesuffix(b"</ListRecords></OAI-PMH>"),
    "dump": f"<repository><set>{''.join(RECORDS)}</set></repository>".encode(),
    "no headers": f"<records>{''.join(METADATA)}</records>".encode(),
}


def digests(body):
    return [(item.locator, digest_of(item)) for item in read_reply(body).items]


@pytest.mark.parametrize("kind", BODIES)
def test_one_record_goes_and_the_others_read_as_before(kind):
    first, (secret, _), last = digests(BODIES[kind])
    left = without_records(BODIES[kind], {secret})
    assert (digests(left), b"secret" in left) == ([first, last], False)
