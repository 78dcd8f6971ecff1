"""Google's OAuth, IAM Credentials and metadata servers. Its STS is in standins.google_sts.

They share one `Directory`, which also plays GKE's part: `directory.gke_user` is a token verifier.
"""

from __future__ import annotations

import re
import secrets
import time
from dataclasses import dataclass, field
from typing import Any, Iterable

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from standins import jwt, pki
from standins.server import Reply, Request, StandIn

CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
EMAIL_SCOPE = "https://www.googleapis.com/auth/userinfo.email"
IAM_SCOPE = "https://www.googleapis.com/auth/iam"
SCOPES = frozenset({CLOUD_SCOPE, EMAIL_SCOPE})
GCLOUD_SCOPES = frozenset({"openid", *(f"https://www.googleapis.com/auth/{name}" for name in (
    "appengine.admin", "sqlservice.login", "compute"))})
OAUTH_URL = "https://oauth2.googleapis.com/token"
ACCOUNTS = "projects/-/serviceAccounts/"


class Refusal(Exception):
    """An OAuth error. Raise it while handling a request, or script its `reply()` as a fault."""

    def __init__(self, error: str, description: str, status: int = 400) -> None:
        super().__init__(description)
        self.error, self.status = error, status

    def reply(self) -> Reply:
        return Reply.json({"error": self.error, "error_description": str(self)}, self.status)


class ApiRefusal(Refusal):
    """An error in the nested form of Google's APIs."""

    def reply(self) -> Reply:
        error = {"code": self.status, "message": str(self), "status": self.error}
        return Reply.json({"error": error}, self.status)


@dataclass
class ServiceAccount:
    email: str
    unique_id: str = field(default_factory=lambda: str(10**20 + secrets.randbelow(10**19)))
    keys: dict[str, RSAPublicKey] = field(default_factory=dict)
    token_creators: set[str] = field(default_factory=set)  # who may impersonate it


@dataclass(frozen=True)
class Grant:
    principal: str
    scopes: frozenset[str]
    expires_at: float


@dataclass(frozen=True)
class SignIn:
    principal: str
    client_id: str


class Directory:
    def __init__(self) -> None:
        self.accounts: dict[str, ServiceAccount] = {}
        self.clients: dict[str, str] = {}  # an OAuth client's id and its secret
        self.sign_ins: dict[str, SignIn] = {}  # by refresh token
        self.grants: dict[str, Grant] = {}  # by access token
        self.lifetime = 3599
        self.token_stem = secrets.token_urlsafe(24)  # in every token, for a leak test to look for

    def account(self, email: str) -> ServiceAccount:
        return self.accounts.setdefault(email, ServiceAccount(email))

    def issue(self, principal: str, scopes: Iterable[str], lifetime: int) -> str:
        token = f"ya29.{self.token_stem}.{len(self.grants)}{secrets.token_hex(4)}"
        self.grants[token] = Grant(principal, frozenset(scopes), time.time() + lifetime)
        return token

    def token_reply(self, principal: str, scopes: Iterable[str], **more: str) -> Reply:
        return Reply.json({"access_token": self.issue(principal, scopes, self.lifetime),
                           "expires_in": self.lifetime, "token_type": "Bearer", **more})

    def live_grant(self, token: str) -> Grant | None:
        grant = self.grants.get(token)
        return grant if grant and grant.expires_at > time.time() else None

    def gke_user(self, token: str) -> str | None:
        """The name that GKE gives the token's bearer, or None if it refuses the token."""
        grant = self.live_grant(token)
        if grant is None or CLOUD_SCOPE not in grant.scopes:
            return None
        if grant.principal in self.accounts and EMAIL_SCOPE not in grant.scopes:
            return self.accounts[grant.principal].unique_id
        return grant.principal

    def refresh(self, refresh_token: str, client_id: str, client_secret: str) -> Reply:
        self.check_client(client_id, client_secret)
        sign_in = self.sign_ins.get(refresh_token)
        if sign_in is None:
            raise Refusal("invalid_grant", "Token has been expired or revoked.")
        if sign_in.client_id != client_id:
            raise Refusal("unauthorized_client", "Unauthorized", 401)
        return self.token_reply(sign_in.principal, SCOPES)

    def check_client(self, client_id: str, client_secret: str) -> None:
        if client_id not in self.clients:
            raise Refusal("invalid_client", "The OAuth client was not found.", 401)
        if self.clients[client_id] != client_secret:
            raise Refusal("invalid_client", "Unauthorized", 401)


class GoogleServer(StandIn):
    """Subclasses implement `answer`, and refuse by raising."""

    def __init__(self, directory: Directory, certificate: pki.Certificate | None = None,
                 port: int = 0) -> None:
        super().__init__(certificate, port=port)
        self.directory = directory

    def handle(self, request: Request) -> Reply:
        try:
            return self.answer(request)
        except Refusal as refusal:
            return refusal.reply()

    def answer(self, request: Request) -> Reply:
        raise NotImplementedError


def posted_form(request: Request, *paths: str) -> dict[str, str]:
    if request.method != "POST" or request.path not in paths:
        raise ApiRefusal("NOT_FOUND", "There is no such method.", 404)
    if request.headers.get_content_type() != "application/x-www-form-urlencoded":
        raise Refusal("invalid_request", "The body is not a form.")
    return request.form


def known_scopes(scopes: Iterable[str]) -> frozenset[str]:
    asked = frozenset(scopes)
    if not asked or not asked <= SCOPES | GCLOUD_SCOPES | {IAM_SCOPE}:
        raise Refusal("invalid_scope", "Invalid OAuth scope or ID token audience provided.")
    return asked


class OAuth(GoogleServer):
    """oauth2.googleapis.com: service account assertions and people's refresh tokens."""

    def answer(self, request: Request) -> Reply:
        form = posted_form(request, "/token", "/revoke")
        if request.path == "/revoke":
            if self.directory.sign_ins.pop(request.query.get("token", ""), None) is None:
                raise Refusal("invalid_token", "Token expired or revoked")
            return Reply.json({})
        if form.get("grant_type") == "refresh_token":
            return self.directory.refresh(form.get("refresh_token", ""), form.get("client_id", ""),
                                          form.get("client_secret", ""))
        if form.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            raise Refusal("unsupported_grant_type", "Invalid grant_type")
        try:
            claims = self._verify(form.get("assertion", ""))
        except jwt.InvalidToken as error:
            raise Refusal("invalid_grant", "Invalid JWT Signature.") from error
        return self.directory.token_reply(claims["iss"],
                                          known_scopes(claims.get("scope", "").split(" ")))

    def _verify(self, assertion: str) -> jwt.Claims:
        header, claims = jwt.header(assertion), jwt.claims(assertion)
        account = self.directory.accounts.get(claims.get("iss", ""))
        if account is None:
            raise Refusal("invalid_grant", "Invalid grant: account not found")
        key = account.keys.get(header.get("kid", next(iter(account.keys), "")))
        if key is None or header.get("alg") != "RS256" or "=" in assertion:
            raise jwt.InvalidToken("no such key")
        jwt.verify(assertion, key)
        if claims.get("aud") not in (OAUTH_URL, f"{self.url}/token"):
            raise Refusal("invalid_grant", "Invalid JWT: Failed audience check.")
        start, end, now = claims.get("iat", 0), claims.get("exp", 0), time.time()
        if not (start <= now + 300 and now < end <= start + 3600):
            raise Refusal("invalid_grant", "Invalid JWT: Token must be a short-lived token (60 "
                          "minutes) and in a reasonable timeframe. Check your iat and exp values.")
        if "sub" in claims:
            raise Refusal("unauthorized_client", "Client is unauthorized to retrieve access "
                          "tokens using this method.", 401)
        return claims


class IamCredentials(GoogleServer):
    """iamcredentials.googleapis.com: generateAccessToken, with delegation chains."""

    longest_lifetime = 3600

    def answer(self, request: Request) -> Reply:
        match = re.fullmatch(f"/v1/({ACCOUNTS}[^/]+):generateAccessToken", request.path)
        if request.method != "POST" or match is None:
            raise ApiRefusal("NOT_FOUND", "There is no such method.", 404)
        principal = self._caller(request)
        body = self._body(request)
        for name in [*(body.get("delegates") or []), match[1]]:
            principal = self._step(principal, name)
        lifetime = int(body.get("lifetime", "3600s")[:-1])
        if not 0 < lifetime <= self.longest_lifetime:
            raise ApiRefusal("INVALID_ARGUMENT", "The requested lifetime exceeds the maximum.")
        token = self.directory.issue(principal, known_scopes(body.get("scope", [])), lifetime)
        expiry = time.gmtime(self.directory.grants[token].expires_at)
        return Reply.json({"accessToken": token,
                           "expireTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", expiry)})

    def _caller(self, request: Request) -> str:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        grant = self.directory.live_grant(token)
        if scheme != "Bearer" or grant is None:
            raise ApiRefusal("UNAUTHENTICATED", "Request had invalid authentication credentials.",
                             401)
        if not grant.scopes & {CLOUD_SCOPE, IAM_SCOPE}:
            raise ApiRefusal("PERMISSION_DENIED", "Request had insufficient authentication scopes.",
                             403)
        return grant.principal

    @staticmethod
    def _body(request: Request) -> dict[str, Any]:
        is_json = request.headers.get_content_type() == "application/json"
        body: dict[str, Any] = request.json if is_json else {}
        if not (isinstance(body.get("scope"), list)
                and set(body) <= {"scope", "lifetime", "delegates"}
                and re.fullmatch(r"-?\d+s", str(body.get("lifetime", "3600s")))):
            raise ApiRefusal("INVALID_ARGUMENT", "Invalid JSON payload received.")
        return body

    def _step(self, caller: str, name: str) -> str:
        if not name.startswith(ACCOUNTS):
            raise ApiRefusal("INVALID_ARGUMENT", "Request contains an invalid argument.")
        account = self.directory.accounts.get(name.removeprefix(ACCOUNTS))
        if account is None:
            raise ApiRefusal("NOT_FOUND", f"Not found; Gaia id not found for email {name}", 404)
        if caller not in account.token_creators:
            raise ApiRefusal("PERMISSION_DENIED", "Permission 'iam.serviceAccounts.getAccessToken' "
                             "denied on resource (or it may not exist).", 403)
        return account.email


class Metadata(GoogleServer):
    """The metadata server of a VM or a GKE node. `email` is None where no account is attached."""

    issuer = jwt.Issuer("https://accounts.example.test")

    def __init__(self, directory: Directory, email: str | None, port: int = 0) -> None:
        super().__init__(directory, port=port)
        self.email = email
        self.address = f"{self.host}:{self.port}"

    def answer(self, request: Request) -> Reply:
        reply = self._route(request)
        reply.headers = {"Content-Type": "application/text", **reply.headers,
                         "Metadata-Flavor": "Google"}
        return reply

    def _route(self, request: Request) -> Reply:
        if request.target.startswith("//"):  # as Go's servers clean a path
            return Reply(301, headers={"Location": request.target[1:]})
        if request.path == "/":
            return Reply(200, "computeMetadata/\n")
        if request.headers["Metadata-Flavor"] != "Google" or "X-Forwarded-For" in request.headers:
            return Reply(403, 'Missing required header "Metadata-Flavor": "Google"\n')
        path = request.path.removeprefix("/computeMetadata/v1/")
        if path == "project/project-id":
            return Reply(200, "stand-in")
        if self.email and request.method == "GET":
            item = path.removeprefix("instance/service-accounts/default/")
            if item == "token":
                scopes = request.query.get("scopes", CLOUD_SCOPE).split(",")
                return self.directory.token_reply(self.email, known_scopes(scopes))
            if item == "identity":
                return self._id_token(self.directory.account(self.email), request.query)
            if item == "email":
                return Reply(200, self.email)
            if item == "":
                return Reply.json({"email": self.email, "scopes": [CLOUD_SCOPE]},
                                  headers={"Content-Type": "application/json"})
        return Reply(404, "<!DOCTYPE html>\n<html lang=en><title>Error 404 (Not Found)</title>\n",
                     {"Content-Type": "text/html; charset=UTF-8"})

    def _id_token(self, account: ServiceAccount, query: dict[str, str]) -> Reply:
        if not (audience := query.get("audience")):
            return Reply(400, "non-empty audience parameter required\n")
        full: dict[str, Any] = {"email": account.email} if query.get("format") == "full" else {}
        return Reply(200, self.issuer.mint(account.unique_id, audience, aud=audience,
                                           azp=account.unique_id, **full))
