import contextlib
import secrets
from http.client import HTTPConnection

import pytest

from integration.doctor.conftest import clinic  # noqa: F401
from support.daemons import daemon, reserved_port


class LocalServer:
    def __init__(self, port):
        self.address = f"127.0.0.1:{port}"
        self.group = f"http://{self.address}/metrics/job/argocd-k8s-auth"

    def read(self, path="/metrics"):
        """Empty unless the server answers 200."""
        with contextlib.closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.read().decode() if reply.status == 200 else ""


@pytest.fixture
def start_server(peer, serve, tmp_path):
    """`start_server(program, *flags)` runs one of Prometheus' servers for the length of a test."""
    def start(program, *flags):
        server = LocalServer(serve(reserved_port()))
        serve(daemon([peer(program), f"--web.listen-address={server.address}", *flags],
                     tmp_path / f"{program}.log", ready=lambda: server.read("/-/ready")))
        return server
    return start


@pytest.fixture
def gateway(start_server):
    return start_server("prometheus-pushgateway", "--persistence.file=")


@pytest.fixture
def space(cluster):
    return cluster.namespace(f"watching-{secrets.token_hex(4)}")


@pytest.fixture
def store(cluster, space):
    """`store(config, name, **labels)` puts a Secret for the real cluster into `space`."""
    def put(config, name, server=None, **labels):
        secret = cluster.secret(config, name)
        secret["metadata"]["namespace"] = space
        secret["metadata"]["labels"].update(labels)
        secret["stringData"]["server"] = server or f"{cluster.url}?cluster={name}"
        return cluster.create(f"/api/v1/namespaces/{space}/secrets", secret)
    return put
