"""What a capture holds: one page or file, or records that can be told apart and erased."""

import hashlib
from dataclasses import replace

from kpcorpus.exports import batches
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import digest_of, read_reply, without_records
from kpcorpus.records import Capture
from kpcorpus.store.withdrawals import Withdrawals


def capture_digest(capture: Capture) -> str:
    digest = hashlib.sha256(b"%d " % capture.status)
    digest.update(capture.body)
    return digest.hexdigest()


def digests_in(capture: Capture) -> dict[str, str | None]:
    """Give the ledger's digest of each locator in a capture, or None for a deleted record."""
    return parts_of(capture) if capture.harvested else {capture.locator: capture_digest(capture)}


def parts_of(capture: Capture) -> dict[str, str | None]:
    """Give the digest of each record in a batch of an export or in an OAI-PMH reply."""
    if batches.is_batch(capture.body):
        return dict(batches.digests(capture.body))
    items = read_reply(capture.body).items if is_xml_records(capture.body) else ()
    return {item.locator: None if item.deleted else digest_of(item) for item in items}


def without_withdrawn(source: str, capture: Capture, withdrawals: Withdrawals) -> Capture | None:
    """Cut withdrawn records from a capture. None if it holds nothing else."""
    if not withdrawals:
        return capture
    if not capture.harvested and (
        withdrawals.covers(source, capture.locator, capture_digest(capture))
        or (capture.url and withdrawals.covers(source, capture.url))
    ):
        return None
    parts = parts_of(capture)
    gone = {
        part
        for part, digest in parts.items()
        if withdrawals.covers(source, part, digest, capture.locator)
    }
    if not gone:
        return capture
    if gone == parts.keys():
        return None
    without = batches.without if batches.is_batch(capture.body) else without_records
    return replace(capture, body=without(capture.body, gone))
