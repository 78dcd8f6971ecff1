"""Argo CD's session API: local accounts, their lockout, and `userinfo`."""

from __future__ import annotations

import hmac
import json
import secrets
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from standins import jwt, pki
from standins.server import Reply, Request, StandIn

SESSION = "/api/v1/session"
USERINFO = "/api/v1/session/userinfo"
MAX_FAILURES = 5
LOCKOUT_SECONDS = 300


@dataclass
class Account:
    password: str
    enabled: bool = True
    may_log_in: bool = True
    failures: int = 0
    failed_at: float = 0
    token_ids: set[str] = field(default_factory=set)

    @property
    def locked(self) -> bool:
        return self.failures >= MAX_FAILURES and time.time() - self.failed_at < LOCKOUT_SECONDS


class ArgoCd(StandIn):
    """Starts with the account admin, whose password is `password`."""

    def __init__(self, certificate: pki.Certificate | None, root_path: str = "",
                 **options: Any) -> None:
        super().__init__(certificate, **options)
        self.address = f"{self.host}:{self.port}"
        self.root_path = root_path
        self.password = secrets.token_urlsafe(12)
        self.accounts = {"admin": Account(self.password)}
        self.lifetime: int | None = 86400
        self.clock_skew = 0
        self._key = secrets.token_bytes(32)

    @property
    def logins(self) -> list[Request]:
        """Every request that may have carried a password."""
        return [request for request in self.requests if request.method == "POST"]

    def change_password(self, name: str, password: str) -> None:
        """This also voids the account's tokens."""
        self.accounts[name] = Account(password)

    def mint(self, name: str, capability: str = "login") -> str:
        now = int(time.time()) + self.clock_skew
        token_id = str(uuid.uuid4())
        self.accounts[name].token_ids.add(token_id)
        claims = {"iss": "argocd", "sub": f"{name}:{capability}", "iat": now, "nbf": now,
                  "jti": token_id, **({"exp": now + self.lifetime} if self.lifetime else {})}
        signed = ".".join(jwt.b64url(json.dumps(part).encode())
                          for part in ({"alg": "HS256", "typ": "JWT"}, claims))
        return f"{signed}.{self._signature(signed)}"

    def holder(self, token: str) -> str | None:
        """The account that the token is good for."""
        signed, _, signature = token.rpartition(".")
        if signature != self._signature(signed):
            return None
        claims = jwt.claims(token)
        name: str = claims["sub"].partition(":")[0]
        account = self.accounts[name]
        current = time.time() + self.clock_skew < claims.get("exp", float("inf"))
        return name if current and account.enabled and claims["jti"] in account.token_ids else None

    def handle(self, request: Request) -> Reply:
        if (request.method, request.path) == ("POST", self.root_path + SESSION):
            return self._create_session(request)
        if (request.method, request.path) == ("GET", self.root_path + USERINFO):
            name = self.holder(_presented_token(request))
            return Reply.json({"loggedIn": True, "username": name, "iss": "argocd"} if name else {})
        return Reply(404, "Not Found\n", {"Content-Type": "text/plain"})

    def _create_session(self, request: Request) -> Reply:
        if request.headers.get_all("Content-Type") != ["application/json"]:
            return Reply(415, "Invalid content type\n", {"Content-Type": "text/plain"})
        name, password = request.json.get("username"), request.json.get("password")
        if not name or not password:
            return _error("no credentials supplied")
        if len(name.encode()) > 32:
            return _error("Username is too long (32 bytes max)", status=400, code=3)
        account = self.accounts.get(name)
        if account is None or account.locked:
            return _error("Invalid username or password")
        if password != account.password:
            account.failures, account.failed_at = account.failures + 1, time.time()
            return _error("Invalid username or password")
        if not account.enabled:
            return _error(f"Account {name} is disabled")
        if not account.may_log_in:
            return _error(f"Account {name} does not have login capability")
        account.failures = 0
        return Reply.json({"token": self.mint(name)})

    def _signature(self, signed: str) -> str:
        return jwt.b64url(hmac.digest(self._key, signed.encode(), "sha256"))


def _presented_token(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme == "Bearer":
        return str(token)
    cookies = (pair.strip().partition("=") for pair in request.headers.get("Cookie", "").split(";"))
    return next((value for name, _, value in cookies if name == "argocd.token"), "")


def _error(message: str, status: int = 401, code: int = 16) -> Reply:
    return Reply.json({"error": message, "code": code, "message": message}, status)
