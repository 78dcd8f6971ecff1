"""A pod with Azure workload identity: an application, its federated credential and a token file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from standins import jwt
from standins.entra import EXCHANGE_AUDIENCE, Entra

CONTROLLER = "system:serviceaccount:argocd:argocd-application-controller"


class Workload:
    """Registers itself with `entra`. `env` holds the four variables that the webhook injects."""

    def __init__(self, entra: Entra, token_file: Path, subject: str = CONTROLLER,
                 client_id: str | None = None, issuer: jwt.Issuer = jwt.Issuer()) -> None:
        self.token_file, self.subject, self.issuer = token_file, subject, issuer
        self.application = entra.federate(issuer, subject, client_id)
        self.client_id = self.application.client_id
        self.env = {
            "AZURE_CLIENT_ID": self.client_id,
            "AZURE_TENANT_ID": entra.tenant,
            "AZURE_FEDERATED_TOKEN_FILE": str(token_file),
            "AZURE_AUTHORITY_HOST": entra.authority,
        }
        self.rotate()

    def rotate(self, lifetime: int = 3600, **claims: Any) -> str:
        """Writes a new token, as the kubelet does, with any claims replaced, and returns it."""
        token = self.issuer.mint(self.subject, EXCHANGE_AUDIENCE, lifetime, **claims)
        self.token_file.write_text(token)
        return token
