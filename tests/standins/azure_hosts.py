"""The services that hand out managed identities' tokens. Each has `env`, which selects it."""

from __future__ import annotations

import secrets
import time
import uuid
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import hashes

from standins import jwt, pki
from standins.entra import AKS_SERVER_ID, EXCHANGE_APPLICATION, EXCHANGE_AUDIENCE, TENANT
from standins.server import Reply, Request, StandIn

SYSTEM_IDENTITY = "0b6f5c52-81d3-4a7e-9c14-e25d7a3f8b60"
USER_IDENTITY = "d94a1e07-36bc-4f85-a2d9-71c08e5b4f23"
USER_RESOURCE_ID = ("/subscriptions/5e1d/resourceGroups/aks/providers/Microsoft.ManagedIdentity"
                    "/userAssignedIdentities/argocd")
ARC_KEY_FOLDER = "/var/opt/azcmagent/tokens"


def object_id(client_id: str) -> str:
    """The subject of a managed identity's tokens."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, client_id))


class Imds(StandIn):
    """The instance metadata service. The others differ from it in what they override."""

    path = "/metadata/identity/oauth2/token"
    method = "GET"
    api_versions: tuple[str | None, ...] = ("2018-02-01",)
    secret_header: str | None = None
    choices = {"client_id": USER_IDENTITY, "msi_res_id": USER_RESOURCE_ID}
    omitted: tuple[str, ...] = ()
    issuer = jwt.Issuer(f"https://login.example.test/{TENANT}/v2.0", "entra")

    def __init__(self, certificate: pki.Certificate | None = None) -> None:
        super().__init__(certificate)
        self.secret = secrets.token_hex(16)
        self.endpoint = self.url + self.path
        self.remaining = 86399

    @property
    def env(self) -> dict[str, str]:
        return {"AZURE_POD_IDENTITY_AUTHORITY_HOST": self.url}

    def handle(self, request: Request) -> Reply:
        fields = request.form if self.method == "POST" else request.query
        if (request.method, request.path) != (self.method, self.path):
            return Reply(405)
        if self.secret_header and request.headers[self.secret_header] != self.secret:
            return _refusal("The secret is wrong", "unauthorized", 401)
        if not self.secret_header and request.headers["Metadata"] != "true":
            return _refusal("Required metadata header not specified")
        if fields.pop("api-version", None) not in self.api_versions:
            return _refusal("The api-version is not supported")
        if (resource := fields.pop("resource", None)) not in (AKS_SERVER_ID, EXCHANGE_AUDIENCE):
            return _refusal("AADSTS500011: The resource was not found.", "invalid_resource")
        if list(fields.values()) == [SYSTEM_IDENTITY] and fields.keys() <= self.choices.keys():
            fields = {}  # the host's own identity may be named too
        if len(fields) > 1 or not fields.items() <= self.choices.items():
            return _refusal("Identity not found")
        reply = self.token(fields)
        if resource == EXCHANGE_AUDIENCE:
            reply.update(resource=resource, access_token=self.issuer.mint(
                object_id(reply["client_id"]), resource, self.remaining, aud=EXCHANGE_APPLICATION))
        return Reply.json({name: reply[name] for name in reply if name not in self.omitted})

    def token(self, choice: dict[str, str]) -> dict[str, Any]:
        client_id, now = USER_IDENTITY if choice else SYSTEM_IDENTITY, int(time.time())
        claims = {"aud": AKS_SERVER_ID, "appid": client_id, "tid": TENANT,
                  "exp": now + self.remaining, "uti": secrets.token_hex(8)}
        return {"access_token": jwt.sign(claims, pki.rsa_key("entra")), "token_type": "Bearer",
                "resource": AKS_SERVER_ID, "client_id": client_id, "expires_in": "86399",
                "expires_on": str(claims["exp"]), "not_before": str(now), **choice}


class AppService(Imds):
    path = "/msi/token"
    api_versions = ("2019-08-01",)
    secret_header = "X-IDENTITY-HEADER"
    choices = {"client_id": USER_IDENTITY, "mi_res_id": USER_RESOURCE_ID}
    omitted = ("expires_in",)

    @property
    def env(self) -> dict[str, str]:
        return {"IDENTITY_ENDPOINT": self.endpoint, "IDENTITY_HEADER": self.secret}


class ServiceFabric(AppService):
    api_versions = ("2019-07-01-preview",)
    secret_header = "Secret"
    choices: dict[str, str] = {}

    def __init__(self, certificate: pki.Certificate) -> None:
        super().__init__(certificate)
        self.thumbprint = certificate.x509.fingerprint(hashes.SHA1()).hex().upper()

    @property
    def env(self) -> dict[str, str]:
        return {**super().env, "IDENTITY_SERVER_THUMBPRINT": self.thumbprint}


class MachineLearning(Imds):
    path = "/MSI/auth"
    api_versions = ("2017-09-01",)
    secret_header = "secret"
    choices = {"clientid": USER_IDENTITY}

    @property
    def env(self) -> dict[str, str]:
        return {"MSI_ENDPOINT": self.endpoint, "MSI_SECRET": self.secret,
                "DEFAULT_IDENTITY_CLIENT_ID": USER_IDENTITY}


class CloudShell(Imds):
    path = "/oauth2/token"
    method = "POST"
    api_versions = (None,)
    choices: dict[str, str] = {}

    @property
    def env(self) -> dict[str, str]:
        return {"MSI_ENDPOINT": self.endpoint}


class Arc(Imds):
    """A client finds its key file only when it runs under `wrapper`."""

    api_versions = ("2019-08-15", "2019-11-01", "2020-06-01")

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.realm = f"{ARC_KEY_FOLDER}/challenge.key"
        self.key_file = folder / "azcmagent/tokens/challenge.key"
        self.key_file.parent.mkdir(parents=True)
        self.key_file.write_text(self.secret)
        self.wrapper = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /var/opt && exec "$@"',
                        str(folder)]

    @property
    def env(self) -> dict[str, str]:
        return {"IDENTITY_ENDPOINT": self.endpoint, "IMDS_ENDPOINT": self.url}

    def handle(self, request: Request) -> Reply:
        if request.headers["Authorization"] != f"Basic {self.secret}":
            return Reply(401, "{}", {"WWW-Authenticate": f"Basic realm={self.realm}"})
        return super().handle(request)


def _refusal(text: str, error: str = "invalid_request", status: int = 400) -> Reply:
    return Reply.json({"error": error, "error_description": text}, status)
