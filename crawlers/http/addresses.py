"""The address guard: other people's data must not lead a crawl into a private network."""

import asyncio
import errno
import socket
from contextvars import ContextVar
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

from kpcorpus.crawlers.http.failures import PrivateAddressError

LOCAL_CONTACT = "nobody@localhost"  # will do for servers on this machine
_CONNECT_SECONDS = 10
_NAT64 = ip_network("64:ff9b::/96")


def is_private(address: str) -> bool:
    """Whether an IP address is anything but a public one, also if wrapped in an IPv6 address."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return True
        embeds_ipv4 = ip in _NAT64 or int(ip) < 2**32
        ip = ip_address(ip.packed[-4:]) if embeds_ipv4 else ip.ipv4_mapped or ip.sixtofour or ip
    return not ip.is_global or ip.is_multicast


def is_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


async def resolve(host: str) -> frozenset[str]:
    """Look up a host's IP addresses. An unknown host has none, and fails on connecting."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return frozenset()
    return frozenset(str(address[0]) for *_, address in found)


class AddressGuard:
    """Lets only the user's own settings, or a private page, lead to a private address."""

    def __init__(self, *, own_settings: bool, allow_local: bool) -> None:
        self._own_settings = own_settings
        self._allow_local = allow_local
        self._addresses: dict[str, frozenset[str]] = {}
        self._approved: set[str] = set()

    async def approve_proxies(self) -> None:
        """Allow the environment's proxies, which are the user's choice and usually private."""
        for scheme, proxy in getproxies().items():
            if scheme in ("http", "https"):
                self._approved |= await self._resolve(proxy if "//" in proxy else f"//{proxy}")

    async def check(self, url: str, found_at: str | None) -> None:
        """Refuse `url`, or approve its addresses. `found_at` is None if the settings name it."""
        private = set(filter(is_private, await self._resolve(url)))
        if private and not await self._may_name_private(found_at):
            raise PrivateAddressError(
                f"{found_at or 'The release'} leads to {url}, which is at the private address "
                f"{min(private)}. If you trust it, pass --allow-local."
            )
        self._approved |= private

    def stand_watch(self) -> None:
        """Make this the guard of the present task's connections on a `GuardedLoop`."""
        _on_watch.set(self)

    def permits(self, address: str) -> bool:
        return self._allow_local or address in self._approved or not is_private(address)

    async def _may_name_private(self, found_at: str | None) -> bool:
        if self._allow_local or not self._own_settings:
            return self._allow_local
        if found_at is None:
            return True
        addresses = await self._resolve(found_at)
        return bool(addresses) and all(map(is_private, addresses))

    async def _resolve(self, url: str) -> frozenset[str]:
        host = urlsplit(url).hostname or ""
        if host not in self._addresses:
            self._addresses[host] = await resolve(host)
        return self._addresses[host]


_on_watch: ContextVar[AddressGuard] = ContextVar("guard")  # each source has its own


class GuardedLoop(asyncio.SelectorEventLoop):
    """An event loop that checks each connection, since a name may resolve differently next time."""

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        if not _on_watch.get().permits(address[0]):
            raise PermissionError(errno.EACCES, f"it now has the private address {address[0]}")
        try:
            # Scrapy has one timeout for a whole download, which is long to wait for a dead host.
            await asyncio.wait_for(super().sock_connect(sock, address), _CONNECT_SECONDS)
        except TimeoutError:
            raise OSError(errno.EHOSTUNREACH, "no answer") from None
