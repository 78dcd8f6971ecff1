"""What the tests do to a real Argo CD: manage its accounts, and start it in other ways."""

import contextlib
import copy
import json
import secrets
import time
from http.client import HTTPConnection

from standins import jwt
from support.daemons import wait_until


class Operator:
    def __init__(self, argocd):
        self.argocd, self.password = argocd, argocd.password
        _, reply = argocd.request("POST", "/api/v1/session",
                                  {"username": "admin", "password": self.password})
        self.token = json.loads(reply)["token"]

    def call(self, method, path, body=None):
        status, reply = self.argocd.request(method, f"/api/v1/{path}", body, self.token)
        return json.loads(reply) if status == 200 else None

    def holder(self, token):
        """The account that Argo CD takes the token for."""
        _, reply = self.argocd.request("GET", "/api/v1/session/userinfo", token=token)
        return json.loads(reply).get("username")

    def account(self, password):
        """A new account, so that no test locks out another."""
        name = f"ci-{secrets.token_hex(4)}"
        self.allow(name)
        self.set_password(name, password)
        return name

    def allow(self, name, capabilities=("login", "apiKey"), enabled=True):
        cluster, path = self.argocd.cluster, f"{self.argocd.core}/configmaps/argocd-cm"
        _, settings = cluster.request("GET", path)
        settings["data"].update({f"accounts.{name}": ",".join(capabilities),
                                 f"accounts.{name}.enabled": str(enabled).lower()})
        assert cluster.request("PUT", path, settings)[0] == 200

        def has_arrived():
            seen = self.call("GET", f"account/{name}") or {}
            return (seen.get("capabilities"), seen.get("enabled", False)) == (
                list(capabilities), enabled)
        wait_until(has_arrived)

    def set_password(self, name, password):
        assert self.call("PUT", "account/password", {
            "name": name, "currentPassword": self.password, "newPassword": password}) == {}

    def void(self, token, name, password):
        """A change of password voids the tokens of earlier seconds."""
        wait_until(lambda: time.time() > jwt.claims(token)["iat"] + 1)
        self.set_password(name, password)
        wait_until(lambda: self.holder(token) is None)


def plain_server(argocd, port, *flags, root_path=""):
    """One more API server, with `server.insecure`."""
    def request(method, path, port):
        with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, path)
            return connection.getresponse().status, ""

    plain = copy.copy(argocd)
    plain.request = request  # which tells when it is ready
    return plain.server(port, "--insecure", *flags, root_path=root_path)
