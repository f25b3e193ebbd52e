"""A threaded HTTP server on loopback, for any test that needs a site.

with serve({"/a": b"<html>…", "/b": Reply(status=503)}) as site:   # or serve(function)
    fetch(site.url + "/a")
    assert site.paths == ["/a"]
"""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SITE_FILES = ("/robots.txt", "/.well-known/tdmrep.json")


@dataclass
class Request:
    method: str
    target: str  # the path with its query
    headers: Message
    body: bytes
    time: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # hang up after so many bytes of the body


HANG_UP = Reply()  # closes the connection without a word


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def in_turn(*replies):
    """A page that gives these replies in order, and the last one ever after."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class Site(ThreadingHTTPServer):
    """`pages` is a function of the request, or a dict by path (with its query, or without).

    A page is bytes, text, a `Reply`, None for a 404, or a function that gives one of those.
    """

    request_queue_size = 128

    def __init__(self, pages, port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.pages = pages
        self.requests = []
        self.closed = False
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"

    @property
    def paths(self):
        """What was asked for, with queries, but for the files that hold the site's rules."""
        return [request.target for request in self.requests if request.path not in SITE_FILES]

    def reply_to(self, request):
        self.requests.append(request)
        page = self.pages
        if not callable(page):
            page = page.get(request.target, page.get(request.path))
        while callable(page):
            page = page(request)
        if page is None:
            return Reply("Not found", status=404)
        return page if isinstance(page, Reply) else Reply(page)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serve(pages, port=0, tls=None):
    with Site(pages, port, tls) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.closed = True
            site.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def answer(self):
        if self.server.closed:  # a connection that was kept alive
            self.close_connection = True
            return
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, sent, time.monotonic())
        if (reply := self.server.reply_to(request)) is HANG_UP:
            self.close_connection = True
            return
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        defaults = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        for name, value in (defaults | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: reply.cut_at])
        self.close_connection |= reply.cut_at is not None

    do_GET = do_HEAD = do_POST = do_PUT = answer  # noqa: N815

    def handle(self):
        with suppress(ConnectionError):  # the client gave up, or was killed
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def log_message(self, *arguments):
        pass
