"""As much of Vault as faults and TLS settings need. Other tests use the real server."""

from __future__ import annotations

import secrets
import time
from typing import Any

from standins import jwt, pki
from standins.server import Reply, Request, StandIn

ROLE = "argocd"
ENGINE_PATH = "kubernetes/creds/deployer"
IDENTITY_PATH = "identity/oidc/token/prod"


def refusal(status: int, *errors: str) -> Reply:
    return Reply.json({"errors": errors}, status)


class Vault(StandIn):
    """Each login yields `token`. The Kubernetes method takes the tokens of `issuer` for Vault."""

    issuer = jwt.Issuer()

    def __init__(self, certificate: pki.Certificate | None, **options: Any) -> None:
        super().__init__(certificate, **options)
        self.token, self.role_id, self.secret_id = (secrets.token_hex(16) for _ in range(3))

    def handle(self, request: Request) -> Reply:
        call = request.method, request.path.removeprefix("/v1/")
        if call == ("POST", "auth/kubernetes/login"):
            return self._kubernetes(request.json)
        if call == ("POST", "auth/approle/login"):
            is_right = request.json == {"role_id": self.role_id, "secret_id": self.secret_id}
            return self._login() if is_right else refusal(400, "invalid role or secret ID")
        if request.headers["X-Vault-Token"] == self.token:
            issued = self.issuer.mint("system:serviceaccount:apps:deployer", "cluster")
            if call == ("GET", "auth/token/lookup-self"):
                return Reply.json({"data": {"ttl": 0, "expire_time": None}})
            if call == ("POST", ENGINE_PATH):
                return Reply.json({"lease_duration": 3600,
                                   "data": {"service_account_token": issued}})
            if call == ("GET", IDENTITY_PATH):
                return Reply.json({"data": {"token": issued, "ttl": 3600}})
        return refusal(403, "permission denied")

    def _kubernetes(self, body: dict[str, str]) -> Reply:
        if body["role"] != ROLE:
            return refusal(400, f'invalid role name "{body["role"]}"')
        try:
            claims = jwt.verify(body["jwt"], self.issuer.key.public_key())
        except jwt.InvalidToken:
            return refusal(403, "permission denied")
        is_valid = "vault" in jwt.audiences(claims) and claims["exp"] > time.time()
        return self._login() if is_valid else refusal(403, "permission denied")

    def _login(self) -> Reply:
        return Reply.json({"auth": {"client_token": self.token, "lease_duration": 3600}})
