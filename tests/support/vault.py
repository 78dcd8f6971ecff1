"""A real Vault on loopback, in development mode, with a TLS listener."""

from __future__ import annotations

import contextlib
import json
import secrets
import ssl
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any, Iterator

from standins import pki
from support.daemons import daemon, reserved_port


class Vault:
    """One serves the whole session, so each test gives its mounts and roles names of its own."""

    def __init__(self, port: int, plain_port: int, ca: pki.Certificate) -> None:
        self.port = port
        self.url, self.plain_url = f"https://127.0.0.1:{port}", f"http://127.0.0.1:{plain_port}"
        self.root_token = secrets.token_hex(16)
        self._tls = ssl.create_default_context(cadata=ca.pem.decode())

    def request(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        connection = HTTPSConnection("127.0.0.1", self.port, context=self._tls, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, f"/v1/{path}", None if body is None else json.dumps(body),
                               {"X-Vault-Token": self.root_token})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or "{}")

    def read(self, path: str) -> Any:
        return self.request("GET", path)[1]["data"]

    def write(self, path: str, **fields: object) -> Any:
        status, reply = self.request("POST", path, fields)
        assert status in (200, 204), reply
        return reply


@contextlib.contextmanager
def running(program: Path, ca: pki.Certificate, folder: Path) -> Iterator[Vault]:
    with reserved_port() as port, reserved_port() as plain_port:
        vault = Vault(port, plain_port, ca)
        pem = ca.leaf().write_with_key(folder / "server.pem")
        # Without a cluster address, a listener also takes the port after its own.
        (folder / "config.hcl").write_text(
            f'disable_clustering = true\nlistener "tcp" {{\n address = "127.0.0.1:{port}"\n'
            f' cluster_address = "127.0.0.1:0"\n'
            f' tls_cert_file = "{pem}"\n tls_key_file = "{pem}"\n}}\n')
        with daemon([program, "server", "-dev", f"-dev-root-token-id={vault.root_token}",
                     "-dev-no-store-token", f"-dev-listen-address=127.0.0.1:{plain_port}",
                     "-config=config.hcl"], folder / "vault.log",
                    ready=lambda: vault.request("GET", "secret/config")[0] == 200):
            yield vault
