"""Hundreds of sites on loopback, each on a port of its own, with one thread that listens."""

import selectors
import socket
import threading
from collections import deque
from contextlib import contextmanager

from harness.server import Site


class Network:
    def __init__(self):
        self._selector = selectors.DefaultSelector()
        self._lock = threading.Lock()
        self._sites = []
        self._is_open = True

    def open(self, pages):
        site = Site(pages)
        site.requests = deque(maxlen=0)
        self._sites.append(site)
        self._selector.register(site.socket, selectors.EVENT_READ, site)
        return site

    def set_listening(self, site, listening):
        """A site that does not listen refuses connections, and keeps its port."""
        with self._lock:
            if listening and site.closed:
                site.server_activate()
                self._selector.register(site.socket, selectors.EVENT_READ, site)
            elif not listening and not site.closed:
                self._selector.unregister(site.socket)
                site.socket.close()
                site.socket = socket.socket()
                site.server_bind()
            site.closed = not listening

    def _listen(self):
        while self._is_open:
            for key, _ in self._selector.select(0.1):
                with self._lock:
                    if not key.data.closed:
                        key.data.process_request(*key.data.get_request())


@contextmanager
def network():
    sites = Network()
    listener = threading.Thread(target=sites._listen, daemon=True)
    listener.start()
    try:
        yield sites
    finally:
        sites._is_open = False
        listener.join()
        sites._selector.close()
        for site in sites._sites:
            site.server_close()
