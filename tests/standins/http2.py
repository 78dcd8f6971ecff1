"""A server that speaks only HTTP/2, and gives every request the same JSON reply."""

from __future__ import annotations

import socket
from contextlib import suppress

from standins.pki import Certificate
from standins.server import StandIn, tls_context

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _SETTINGS = 0, 1, 4
_END_STREAM, _END_HEADERS = 1, 4
_OK_AND_JSON = b"\x88\x0f\x10\x10application/json"  # in HPACK: the status, and Content-Type


def _frame(kind: int, flags: int, stream: bytes, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream + payload


class Http2Server(StandIn):
    def __init__(self, certificate: Certificate, body: str) -> None:
        super().__init__(certificate)
        self.tls = tls_context(certificate)
        self.tls.set_alpn_protocols(["h2"])
        self._body = body.encode()

    def _serve(self, connection: socket.socket) -> None:
        with suppress(OSError), self.tls.wrap_socket(connection, server_side=True) as tls:
            tls.sendall(_frame(_SETTINGS, 0, bytes(4), b""))
            with tls.makefile("rb") as received:
                speaks_it = received.read(len(_PREFACE)) == _PREFACE
                while speaks_it and len(head := received.read(9)) == 9:
                    received.read(int.from_bytes(head[:3], "big"))
                    if head[3] in (_DATA, _HEADERS) and head[4] & _END_STREAM:
                        tls.sendall(_frame(_HEADERS, _END_HEADERS, head[5:], _OK_AND_JSON)
                                    + _frame(_DATA, _END_STREAM, head[5:], self._body))
                received.read()  # closing first could reset the connection before the client reads
