"""Proxies that lead only to other stand-ins.

They let a test check a cloud's default host name without reaching the cloud:

    entra = serve(Entra(ca.leaf("login.microsoftonline.com")))
    proxy = serve(Proxy({"login.microsoftonline.com": entra}))
    plugin("azure", env={"HTTPS_PROXY": proxy.url, ...})
"""

from __future__ import annotations

import base64
import contextlib
import select
import socket
from typing import Mapping, Protocol
from urllib.parse import urlsplit

from standins.pki import Certificate
from standins.server import Reply, Request, StandIn


class Destination(Protocol):
    host: str
    port: int


class Proxy(StandIn):
    """Tunnels CONNECT requests for the host names in `routes`, and refuses every other request.

    With `password` ("user:secret"), it demands Basic authentication.
    """

    def __init__(self, routes: Mapping[str, Destination], password: str | None = None,
                 certificate: Certificate | None = None) -> None:
        super().__init__(certificate)
        self.routes = dict(routes)
        self._password = password

    @property
    def targets(self) -> list[str]:
        """The "host:port" of each request, refused ones included."""
        return [request.target for request in self.requests]

    def handle(self, request: Request) -> Reply:
        if self._password is not None:
            expected = "Basic " + base64.b64encode(self._password.encode()).decode()
            if request.headers["Proxy-Authorization"] != expected:
                return Reply(407, headers={"Proxy-Authenticate": 'Basic realm="proxy"'})
        destination = self.routes.get(urlsplit("//" + request.target).hostname or "")
        if request.method != "CONNECT" or destination is None:
            return Reply(403, "this proxy has no such route")
        with socket.create_connection((destination.host, destination.port)) as upstream:
            request.connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            _relay(request.connection, upstream)
        raise ConnectionAbortedError("the tunnel has closed")


class SocksProxy(StandIn):
    """SOCKS 5. It takes only the names in `routes`, and never an address.

    With `password` ("user:secret"), it demands that.
    """

    def __init__(self, routes: Mapping[str, Destination], password: str | None = None) -> None:
        super().__init__()
        self._password = password
        self.routes = dict(routes)
        self.url = f"socks5://{self.host}:{self.port}"

    def _serve(self, connection: socket.socket) -> None:
        def take(count: int) -> bytes:
            return connection.recv(count, socket.MSG_WAITALL)

        with contextlib.suppress(OSError), connection:
            way = 0 if self._password is None else 2
            offered = way in take(take(2)[1])
            connection.sendall(bytes([5, way if offered else 255]))
            if not offered:
                return
            if self._password is not None:
                is_right = take(take(2)[1]) + b":" + take(take(1)[0]) == self._password.encode()
                connection.sendall(bytes([1, not is_right]))
                if not is_right:
                    return
            name = take(take(1)[0]).decode() if take(4) == b"\5\1\0\3" else ""
            take(2)  # the port
            if destination := self.routes.get(name):
                with socket.create_connection((destination.host, destination.port)) as upstream:
                    connection.sendall(b"\5\0\0\1" + bytes(6))
                    _relay(connection, upstream)
            else:
                connection.sendall(b"\5\2\0\1" + bytes(6))  # not allowed


def _relay(client: socket.socket, upstream: socket.socket) -> None:
    upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a request waits for an ACK
    while True:
        for source in select.select([client, upstream], [], [])[0]:
            data = source.recv(65536)
            if not data:
                return
            (upstream if source is client else client).sendall(data)
