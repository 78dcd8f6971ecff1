"""The base of every stand-in: a threaded HTTP/1.1 server on loopback, plain or with TLS."""

from __future__ import annotations

import contextlib
import functools
import json
import socket
import ssl
import tempfile
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from http.client import HTTPException, parse_headers, responses
from io import BufferedReader
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, TypeVar
from urllib.parse import parse_qsl, urlsplit

from standins.pki import Certificate


@dataclass
class Request:
    method: str
    target: str  # as sent: path and query, still encoded
    headers: Message  # names match in any case; a missing one is None
    body: bytes
    connection: socket.socket = field(repr=False)
    received_at: float = field(default_factory=time.monotonic)

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))

    @property
    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: bytes | str = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def json(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
        return Reply(status, json.dumps(value),
                     {"Content-Type": "application/json; charset=utf-8", **(headers or {})})

    def encode(self) -> bytes:
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Date": formatdate(usegmt=True), "Content-Length": len(body), **self.headers}
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}",
                 *(f"{name}: {value}" for name, value in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode() + body


# Answers in place of `handle`; see standins.faults. None ends the connection without a reply.
Fault = Callable[["StandIn", Request], Optional[Reply]]
_Self = TypeVar("_Self", bound="StandIn")
_serving = threading.local()  # each connection has a thread


def tls_context(leaf: Certificate, client_ca: Certificate | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        context.load_cert_chain(leaf.write_with_key(Path(folder, "server.pem")))
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=client_ca.pem.decode())
    return context


@functools.lru_cache
def _shared_tls_context(leaf: Certificate, client_ca: Certificate | None) -> ssl.SSLContext:
    def note_name(_socket: object, name: str | None, _context: object) -> None:
        _serving.server_names.append(name)

    context = tls_context(leaf, client_ca)
    context.sni_callback = note_name
    setattr(context, "num_tickets", 0)  # they cost; the TLS table and the real servers send them
    return context


class StandIn:
    """Subclasses implement `handle`. It serves inside a `with` block, with TLS if given a leaf.

    An exception in `handle` is a bug in the stand-in, and is raised again when the block ends.
    """

    def __init__(self, certificate: Certificate | None = None, *, host: str = "127.0.0.1",
                 port: int = 0, client_ca: Certificate | None = None) -> None:
        self.requests: list[Request] = []
        self.server_names: list[str | None] = []  # the SNI of each TLS handshake
        self.connections = 0
        self.latency = 0.0  # seconds before each reply
        self.stopped = threading.Event()
        # Other stand-ins use it too: replace it, and never change it.
        self.tls: Any = _shared_tls_context(certificate, client_ca) if certificate else None
        self._listener = socket.create_server((host, port), backlog=1024)
        self.host = host
        self.port: int = self._listener.getsockname()[1]
        self.url = f"{'https' if certificate else 'http'}://{host}:{self.port}"
        self._changed = threading.Condition()
        self._held: Callable[[Request], bool] | None = None
        self._script: deque[Fault | Reply] = deque()
        self._standing_fault: Fault | Reply | None = None
        self._bugs: list[Exception] = []

    def handle(self, request: Request) -> Reply:
        raise NotImplementedError

    def script(self, *faults: Fault | Reply) -> None:
        """Answers the next requests with these, one each, and then as usual."""
        self._script.extend(faults)

    def always(self, fault: Fault | Reply | None) -> None:
        """Answers every unscripted request with this, until called with None."""
        self._standing_fault = fault

    @contextlib.contextmanager
    def hold(self, only: Callable[[Request], bool] = lambda request: True) -> Iterator[None]:
        """Keeps replies back until the block ends. The requests are recorded at once."""
        self._held = only
        try:
            yield
        finally:
            with self._changed:
                self._held = None
                self._changed.notify_all()

    def __enter__(self: _Self) -> _Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        if self._bugs:
            raise self._bugs[0]

    def stop(self) -> None:
        """From now on, connections are refused."""
        if not self.stopped.is_set():
            self.stopped.set()
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes accept()
            self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        _serving.server_names = self.server_names
        # Clients that hang up, or that refuse the certificate, are part of the tests.
        with contextlib.suppress(OSError, HTTPException), connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            with connection, connection.makefile("rb") as stream:
                while (request := _read_request(stream, connection)) and not self.stopped.is_set():
                    reply = self._answer(request)
                    if reply is None:
                        return
                    connection.sendall(reply.encode())
                    if request.headers.get("Connection", "").lower() == "close":
                        return

    def _answer(self, request: Request) -> Reply | None:
        with self._changed:
            self.requests.append(request)
            self._changed.wait_for(lambda: not (self._held and self._held(request)))
            fault = self._script.popleft() if self._script else self._standing_fault
        self.stopped.wait(self.latency)
        if isinstance(fault, Reply):
            return fault
        try:
            return fault(self, request) if fault else self.handle(request)
        except (ConnectionError, ssl.SSLError):
            return None
        except Exception as bug:
            self._bugs.append(bug)
            return Reply(500, "the stand-in failed")


def _read_request(stream: BufferedReader, connection: socket.socket) -> Request | None:
    words = stream.readline().decode("latin-1").split()
    if len(words) != 3 or not words[2].startswith("HTTP/"):
        return None
    headers = parse_headers(stream)
    if headers.get("Expect", "").lower() == "100-continue":
        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = stream.read(int(headers.get("Content-Length", 0)))
    if headers.get("Transfer-Encoding") == "chunked":
        while size := int(stream.readline() or b"0", 16):
            body += stream.read(size + 2)[:-2]
        stream.readline()
    return Request(words[0], words[1], headers, body, connection)
