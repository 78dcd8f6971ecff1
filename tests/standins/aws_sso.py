"""IAM Identity Center: its portal's GetRoleCredentials, and the refresh of a sign-in."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from standins.aws_iam import ACCOUNT, Iam, rfc3339
from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

START_URL = "https://example.awsapps.com/start"
CLIENT_ID = "registered-client"


class Sso(StandIn):
    """Its one user may take the role named `role_name`.

    A refresh token works once, and a second use ends the sign-in.
    """

    def __init__(self, certificate: Certificate, iam: Iam, role_name: str = "Admin") -> None:
        super().__init__(certificate)
        self.iam, self.role_name, self.role = iam, role_name, iam.role(role_name)
        self.access_tokens: set[str] = set()
        self.refresh_tokens: set[str] = set()
        self._spent: set[str] = set()
        self._client_secret = iam.new_secret()
        self.env = {"AWS_ENDPOINT_URL_SSO": self.url, "AWS_ENDPOINT_URL_SSO_OIDC": self.url}

    def sign_in(self, home: Path, name: str, life: int = 3600) -> Path:
        """Writes what `aws sso login` does. `name` is a session's, or a legacy start URL."""
        path = home / f".aws/sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({
            "startUrl": START_URL, "region": "eu-west-1",
            "accessToken": self._issue(self.access_tokens if life > 0 else set()),
            "expiresAt": rfc3339(time.time() + life),
            "clientId": CLIENT_ID, "clientSecret": self._client_secret,
            "registrationExpiresAt": rfc3339(time.time() + 86400),
            "refreshToken": self._issue(self.refresh_tokens)}))
        return path

    def handle(self, request: Request) -> Reply:
        if (request.method, request.path) == ("POST", "/token"):
            return self._refresh(request)
        if (request.method, request.path) != ("GET", "/federation/credentials"):
            return _error(404, "UnknownOperationException", {})
        if request.headers["x-amz-sso_bearer_token"] not in self.access_tokens:
            return _error(401, "UnauthorizedException", {"message": "Session token not found"})
        if request.query != {"account_id": ACCOUNT, "role_name": self.role_name}:
            return _error(403, "ForbiddenException", {"message": "No access"})
        keys = self.iam.session(self.role, "person")
        return Reply.json({"roleCredentials": {
            "accessKeyId": keys.id, "secretAccessKey": keys.secret, "sessionToken": keys.token,
            "expiration": keys.expires_at * 1000}})

    def _refresh(self, request: Request) -> Reply:
        body = request.json
        if (body.get("clientId"), body.get("clientSecret")) != (CLIENT_ID, self._client_secret):
            return _error(401, "InvalidClientException", {"error": "invalid_client"})
        if body.get("refreshToken") in self._spent:
            self.access_tokens.clear()
            self.refresh_tokens.clear()
        if (body.get("grantType") != "refresh_token"
                or body.get("refreshToken") not in self.refresh_tokens):
            return _error(400, "InvalidGrantException", {"error": "invalid_grant"})
        self.refresh_tokens.remove(body["refreshToken"])
        self._spent.add(body["refreshToken"])
        return Reply.json({"accessToken": self._issue(self.access_tokens), "expiresIn": 3600,
                           "refreshToken": self._issue(self.refresh_tokens), "tokenType": "Bearer"})

    def _issue(self, valid: set[str]) -> str:
        token = self.iam.new_secret()
        valid.add(token)
        return token


def _error(status: int, kind: str, body: dict[str, str]) -> Reply:
    return Reply.json(body, status, {"x-amzn-ErrorType": f"{kind}:http://internal.example.test/"})
