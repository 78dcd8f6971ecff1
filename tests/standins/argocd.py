"""Argo CD's session API, for tests that inject faults, count requests or move the server's clock.

Other tests use the real server. The real CLI logs in here too, over gRPC-Web.
"""

from __future__ import annotations

import hmac
import json
import secrets
import time
import uuid

from standins import jwt, pki
from standins.server import Reply, Request, StandIn

SESSION = "/api/v1/session"
USERINFO = "/api/v1/session/userinfo"
_REFUSAL = "Invalid username or password"
_UNAUTHENTICATED = 16


class ArgoCd(StandIn):
    """Has one account, admin, whose password is `password`."""

    def __init__(self, certificate: pki.Certificate | None) -> None:
        super().__init__(certificate)
        self.address = f"{self.host}:{self.port}"
        self.password = secrets.token_urlsafe(12)
        self.lifetime: int | None = 86400
        self.clock_skew = 0
        self._key = secrets.token_bytes(32)

    @property
    def logins(self) -> list[Request]:
        """Every request that may have carried a password."""
        return [request for request in self.requests if request.method == "POST"]

    def mint(self, capability: str = "login") -> str:
        now = int(time.time()) + self.clock_skew
        claims = {"iss": "argocd", "sub": f"admin:{capability}", "iat": now, "nbf": now,
                  "jti": str(uuid.uuid4()),
                  **({"exp": now + self.lifetime} if self.lifetime else {})}
        signed = ".".join(jwt.b64url(json.dumps(part).encode())
                          for part in ({"alg": "HS256", "typ": "JWT"}, claims))
        return f"{signed}.{self._signature(signed)}"

    def accepts(self, token: str) -> bool:
        signed, _, signature = token.rpartition(".")
        return signature == self._signature(signed) and bool(
            time.time() + self.clock_skew < jwt.claims(token).get("exp", float("inf")))

    def handle(self, request: Request) -> Reply:
        if request.headers.get_content_type() == "application/grpc-web+proto":
            return self._answer_the_cli(request)
        if (request.method, request.path) == ("POST", SESSION):
            if request.headers.get_all("Content-Type") != ["application/json"]:
                return Reply(415, "Invalid content type\n", {"Content-Type": "text/plain"})
            token = self._log_in(request.json.get("username"), request.json.get("password"))
            return Reply.json({"token": token}) if token else Reply.json(
                {"error": _REFUSAL, "code": _UNAUTHENTICATED, "message": _REFUSAL}, 401)
        if (request.method, request.path) == ("GET", USERINFO):
            return Reply.json({"loggedIn": True, "username": "admin", "iss": "argocd"}
                              if self.accepts(_presented_token(request)) else {})
        return Reply(404, "Not Found\n", {"Content-Type": "text/plain"})

    def _log_in(self, name: str, password: str) -> str | None:
        return self.mint() if (name, password) == ("admin", self.password) else None

    def _answer_the_cli(self, request: Request) -> Reply:
        if request.path == "/session.SessionService/Create":
            token = self._log_in(*_short_strings(request.body[5:]))
            return _grpc_reply(_text_field(1, token)) if token else Reply(
                headers={"Grpc-Status": str(_UNAUTHENTICATED), "Grpc-Message": _REFUSAL})
        if (request.path == "/session.SessionService/GetUserInfo"
                and self.accepts(request.headers.get("Token", ""))):
            return _grpc_reply(b"\x08\x01" + _text_field(2, "admin"))  # field 1, loggedIn, is true
        return _grpc_reply(b"")

    def _signature(self, signed: str) -> str:
        return jwt.b64url(hmac.digest(self._key, signed.encode(), "sha256"))


def _presented_token(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme == "Bearer":
        return str(token)
    cookies = (pair.strip().partition("=") for pair in request.headers.get("Cookie", "").split(";"))
    return next((value for name, _, value in cookies if name == "argocd.token"), "")


def _short_strings(message: bytes) -> list[str]:
    """The fields of a protobuf message that has only strings of under 128 bytes."""
    if not message:
        return []
    end = 2 + message[1]
    return [message[2:end].decode(), *_short_strings(message[end:])]


def _text_field(number: int, text: str) -> bytes:
    """A protobuf string. Its length always takes two bytes, which the format allows."""
    return bytes([number << 3 | 2, len(text) & 127 | 128, len(text) >> 7]) + text.encode()


def _grpc_reply(message: bytes) -> Reply:
    end_of_stream = b"\x80" + bytes(4)
    return Reply(200, b"\0" + len(message).to_bytes(4, "big") + message + end_of_stream,
                 {"Content-Type": "application/grpc-web+proto"})
