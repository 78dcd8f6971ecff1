"""A server's side of TLS by GnuTLS, which can leave out what OpenSSL always does.

    server.tls = gnutls.Context(leaf.write_with_key(path), "NORMAL:%DISABLE_SAFE_RENEGOTIATION")
"""

from __future__ import annotations

import ctypes
import io
import socket
from pathlib import Path
from typing import Any

_SERVER, _NO_SIGPIPE, _PEM, _CERTIFICATES, _DH_2048 = 1, 64, 1, 1, 35


def _call(function: str, *arguments: object) -> int:
    result = int(getattr(ctypes.CDLL("libgnutls.so.30"), "gnutls_" + function)(*arguments))
    if result < 0:
        raise ConnectionError(f"gnutls_{function} failed with {result}")
    return result


class Context:
    """Has as much of ssl.SSLContext as a stand-in uses. `priorities` is in GnuTLS's notation."""

    def __init__(self, certificate_and_key: Path, priorities: str) -> None:
        self._credentials, self._priorities = ctypes.c_void_p(), ctypes.c_void_p()
        path = bytes(certificate_and_key)
        _call("certificate_allocate_credentials", ctypes.byref(self._credentials))
        _call("certificate_set_x509_key_file", self._credentials, path, path, _PEM)
        _call("certificate_set_known_dh_params", self._credentials, _DH_2048)
        _call("priority_init", ctypes.byref(self._priorities), priorities.encode(), None)

    def wrap_socket(self, connection: socket.socket, server_side: bool) -> _Session:
        session = ctypes.c_void_p()
        _call("init", ctypes.byref(session), _SERVER | _NO_SIGPIPE)
        _call("priority_set", session, self._priorities)
        _call("credentials_set", session, _CERTIFICATES, self._credentials)
        descriptor = connection.fileno()
        ctypes.CDLL("libgnutls.so.30").gnutls_transport_set_int2(session, descriptor, descriptor)
        try:
            _call("handshake", session)
        except ConnectionError:
            _call("alert_send", session, 2, 40)  # fatal, handshake_failure
            raise
        return _Session(session)


class _Session(io.RawIOBase):
    def __init__(self, session: ctypes.c_void_p) -> None:
        self._session = session

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        memory = (ctypes.c_char * len(buffer)).from_buffer(buffer)
        return _call("record_recv", self._session, memory, ctypes.c_size_t(len(buffer)))

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[_call("record_send", self._session, data, ctypes.c_size_t(len(data))):]
