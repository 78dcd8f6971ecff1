"""A name server that knows a few IPv4 addresses."""

from __future__ import annotations

import socket
import socketserver
import struct
import threading
import time
from typing import Any, Mapping

_TYPE_A, _HEADER_SIZE, _ANSWERED, _SERVFAIL, _NO_SUCH_NAME = 1, 12, 0x8580, 2, 3


class NameServer(socketserver.UDPServer):
    """Serves on port 53, since resolv.conf cannot name another. That takes a network namespace."""

    def __init__(self, addresses: Mapping[str, str], host: str) -> None:
        super().__init__((host, 53), socketserver.BaseRequestHandler)
        self.host, self.addresses = host, addresses
        self.questions: list[str] = []
        self.outage = 0.0  # seconds of SERVFAIL, from the first question
        self._first_asked = 0.0

    def __enter__(self) -> NameServer:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.socket.sendto(self._answer(request[0]), client_address)

    def _answer(self, query: bytes) -> bytes:
        labels, end = [], _HEADER_SIZE
        while length := query[end]:
            labels.append(query[end + 1:end + 1 + length].decode().lower())
            end += 1 + length
        name, question = ".".join(labels), query[_HEADER_SIZE:end + 5]
        self.questions.append(name)
        self._first_asked = self._first_asked or time.monotonic()
        if time.monotonic() - self._first_asked < self.outage:
            return query[:2] + struct.pack("!5H", _ANSWERED | _SERVFAIL, 1, 0, 0, 0) + question
        address, record = self.addresses.get(name), b""
        if address and struct.unpack("!H", question[-4:-2]) == (_TYPE_A,):
            record = struct.pack("!HHHIH4s", 0xC000 | _HEADER_SIZE, _TYPE_A, 1, 60, 4,
                                 socket.inet_aton(address))
        flags = _ANSWERED if address else _ANSWERED | _NO_SUCH_NAME
        return query[:2] + struct.pack("!5H", flags, 1, bool(record), 0, 0) + question + record
