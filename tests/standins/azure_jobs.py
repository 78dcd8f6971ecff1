"""The services that give a CI job a federated token for Entra."""

from __future__ import annotations

import secrets
import uuid

from standins import jwt, pki
from standins.entra import EXCHANGE_AUDIENCE, Entra
from standins.server import Reply, Request, StandIn


class JobTokens(StandIn):
    """Registers its job with `entra`. `credential` is the job's own."""

    issuer: jwt.Issuer
    subject: str

    def __init__(self, certificate: pki.Certificate, entra: Entra) -> None:
        super().__init__(certificate)
        self.client_id = entra.federate(self.issuer, self.subject).client_id
        self.credential = secrets.token_hex(16)

    def is_authorized(self, request: Request) -> bool:
        scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and credential == self.credential


class GitHub(JobTokens):
    issuer = jwt.Issuer("https://actions.example.test")
    subject = "repo:example/fleet:ref:refs/heads/main"

    @property
    def env(self) -> dict[str, str]:
        return {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/idtoken?api-version=2.0",
                "ACTIONS_ID_TOKEN_REQUEST_TOKEN": self.credential}

    def handle(self, request: Request) -> Reply:
        if (request.method, request.path, request.query.get("api-version")) != (
                "GET", "/idtoken", "2.0"):
            return Reply(404)
        if not self.is_authorized(request):
            return Reply.json({"message": "Bad credentials"}, 401)
        audience = request.query.get("audience", "https://example.test/example")
        return Reply.json({"value": self.issuer.mint(self.subject, audience, 300)})


class Pipelines(JobTokens):
    issuer = jwt.Issuer("https://pipelines.example.test/organization")
    subject = "sc://example/fleet/aks"
    connection_id = str(uuid.uuid5(uuid.NAMESPACE_URL, subject))

    @property
    def env(self) -> dict[str, str]:
        return {"SYSTEM_OIDCREQUESTURI": f"{self.url}/oidctoken",
                "SYSTEM_ACCESSTOKEN": self.credential}

    def handle(self, request: Request) -> Reply:
        if (request.method, request.path, request.query.get("api-version"), request.body) != (
                "POST", "/oidctoken", "7.1", b""):
            return Reply(404)
        if "Content-Length" not in request.headers:
            return Reply(411)
        if not self.is_authorized(request):
            if request.headers["X-TFS-FedAuthRedirect"] == "Suppress":
                return Reply.json({"message": "The user is not authorized."}, 401)
            return Reply(302, headers={"Location": "/signin"})
        if request.query.get("serviceConnectionId") != self.connection_id:
            return Reply.json({"message": "No service connection found."}, 404)
        return Reply.json({"oidcToken": self.issuer.mint(self.subject, EXCHANGE_AUDIENCE, 600)})
