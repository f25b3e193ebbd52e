"""A stand-in for Common Crawl's server: real WARC files, their monthly lists, and ranges."""

import gzip
import re
from collections import defaultdict

from harness.server import Reply


class CommonCrawl:
    """Give it to `serve`. `fault` takes a request's number and its reply, and gives the reply."""

    def __init__(self, fault=lambda number, reply: reply):
        self.files = {}
        self.fault = fault
        self.bytes_sent = 0
        self._requests = 0

    def add(self, month, records):
        folder = f"crawl-data/CC-NEWS/{month.replace('-', '/')}"
        name = f"{folder}/CC-NEWS-{month.replace('-', '')}01000000-{len(self.files):05}.warc.gz"
        self.files[name] = b"".join(records)
        return name

    def __call__(self, request):
        self._requests += 1
        reply = self.fault(self._requests, self._reply(request))
        self.bytes_sent += min(len(reply.body), reply.cut_at or len(reply.body))
        return reply

    def _reply(self, request):
        name, lists = request.path.lstrip("/"), defaultdict(str)
        for file in self.files:
            lists[f"{file.rpartition('/')[0]}/warc.paths.gz"] += f"{file}\n"
        if name in lists:
            return Reply(gzip.compress(lists[name].encode()))
        if name not in self.files:
            return Reply(status=404)
        file = self.files[name]
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
            return Reply(file)
        first, last = int(wanted[1]), min(int(wanted[2]), len(file) - 1)
        if first > last:
            return Reply(status=416)
        headers = {"Content-Range": f"bytes {first}-{last}/{len(file)}"}
        return Reply(file[first : last + 1], 206, headers)
