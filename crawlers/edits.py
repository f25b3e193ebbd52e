"""The one record of how a source's settings have changed from crawl to crawl."""

import json
from collections.abc import Collection
from typing import Any

import msgspec

from kpcorpus.config.sources import Source, WebSource
from kpcorpus.credentials import redacted
from kpcorpus.store.ledger import EDITS_BOOKMARK
from kpcorpus.store.recorder import Recorder


class Edit(msgspec.Struct):
    crawl: int  # the first one with the new settings
    former: dict[str, Any]  # the earlier value of each key that changed


class Edits:
    """Notes the edit since the source's last crawl, if there is one, and knows the earlier ones."""

    def __init__(self, source: Source, recorder: Recorder) -> None:
        ledger = recorder.appender.ledger
        self._edits = msgspec.convert(recorder.bookmark(EDITS_BOOKMARK) or [], list[Edit])
        self._last_complete_crawl = ledger.last_complete_crawl(source.name)
        self._listing_keys = type(source).model_fields.keys() - WebSource.model_fields.keys()
        crawled = ledger.source_as_crawled(source.name)
        if crawled.kind and (former := _differences(crawled, source)):
            self._edits.append(Edit(recorder.crawl, former))
            recorder.set_bookmark(EDITS_BOOKMARK, msgspec.to_builtins(self._edits))
        ledger.remember_source(source)

    def since(self, crawl: int) -> list[Edit]:
        """List the edits that were made after a crawl."""
        return [edit for edit in self._edits if edit.crawl > crawl]

    def latest(self, keys: Collection[str]) -> int:
        """Find the first crawl with the present values of some keys, or 0 if they never changed."""
        return max((edit.crawl for edit in self._edits if edit.former.keys() & keys), default=0)

    def unconfirmed(self, keys: Collection[str] | None = None) -> int:
        """Give what `latest` does, or 0 once a crawl has been complete with the present values.

        By default the keys are those of the source's own kind, which say what it lists.
        """
        crawl = self.latest(keys or self._listing_keys)
        return crawl if crawl > self._last_complete_crawl else 0


def _differences(former: Source, present: Source) -> dict[str, Any]:
    """Give the former values of the keys that differ. A new password is no difference."""
    old, new = former.model_dump(mode="json"), present.model_dump(mode="json")
    return {
        key: old.get(key)
        for key in new
        if redacted(json.dumps(old.get(key))) != redacted(json.dumps(new[key]))
    }
