"""Entra with people: passwords, device codes, the browser's sign-in and refresh tokens."""

from __future__ import annotations

import hashlib
import json
import secrets
import urllib.request
import uuid
from collections import deque
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from standins import jwt, pki
from standins.entra import Application, Refusal, required
from standins.entra_applications import ApplicationEntra, is_v1
from standins.server import Reply, Request, StandIn

AKS_CLIENT_ID = "80faf920-1908-4b52-b5ef-a8e7bedfc67a"
DEVICE_GRANTS = ("device_code", "urn:ietf:params:oauth:grant-type:device_code")
USER_CODE = "H7KQ4WXZB"


class PeopleEntra(ApplicationEntra):
    """`person` is who answers a prompt. A token's `upn` is whose it is.

    A refresh token works once, and a second use revokes all that its user has.
    """

    def __init__(self, certificate: pki.Certificate, **options: Any) -> None:
        super().__init__(certificate, **options)
        self.register(AKS_CLIENT_ID)
        self.person = "first@example.test"
        self.passwords: dict[str, str] = {}
        self.federated_accounts: set[str] = set()
        self.device_states: deque[str] = deque()  # the next polls' errors
        self.refresh_tokens: dict[str, tuple[str, str]] = {}  # its client and its user
        self._spent: dict[str, tuple[str, str]] = {}
        self.prompts = 0
        self.marker = secrets.token_hex(8)  # starts every code and refresh token
        self._device_codes: dict[str, str] = {}
        self._codes: dict[str, dict[str, str]] = {}

    @property
    def grants(self) -> list[str]:
        return [exchange.form["grant_type"].rpartition(":")[2] for exchange in self.exchanges]

    def route(self, request: Request, tenant: str, endpoint: str) -> Reply:
        if tenant == "common" and endpoint.startswith("UserRealm/"):
            return self._realm(request, unquote(endpoint.partition("/")[2]))
        if endpoint in ("oauth2/v2.0/devicecode", "oauth2/devicecode"):
            self.check_tenant(tenant)
            return self._device_code(request)
        return super().route(request, tenant, endpoint)

    def authorize(self, link: str) -> dict[str, str]:
        """Signs `person` in at a link, and returns what the browser takes to the redirect URI."""
        query = dict(parse_qsl(urlsplit(link).query))
        assert link.startswith(f"{self.authority}{self.tenant}/oauth2/v2.0/authorize?")
        assert query["client_id"] in self.applications and query["response_type"] == "code"
        assert query["code_challenge_method"] == "S256" and "openid" in query["scope"].split()
        assert urlsplit(query["redirect_uri"]).hostname == "localhost"
        self.prompts += 1
        code = self._new_code()
        self._codes[code] = query
        return {"code": code, "state": query["state"]}

    def token(self, request: Request) -> dict[str, Any]:
        reply = super().token(request)
        claims = jwt.claims(reply["access_token"])
        scopes = request.form.get("scope", "").split()
        if "upn" in claims and (is_v1(request) or "offline_access" in scopes):
            reply["refresh_token"] = self._new_code()
            self.refresh_tokens[reply["refresh_token"]] = claims["appid"], claims["upn"]
        if "upn" in claims and "openid" in scopes:
            reply["scope"] = request.form["scope"]
            reply["id_token"] = jwt.sign({**claims, "aud": claims["appid"],
                                          "preferred_username": claims["upn"]}, self.key)
            reply["client_info"] = jwt.b64url(
                json.dumps({"uid": claims["oid"], "utid": self.tenant}).encode())
        return reply

    def authenticate(self, request: Request, application: Application) -> jwt.Claims:
        grant = required(request, "grant_type")
        if grant == "client_credentials":
            return super().authenticate(request, application)
        if application.client_id in self.secrets:
            raise Refusal(7000218, "The request body must contain 'client_secret'.")
        user = self._user(request, grant, application.client_id)
        return {"upn": user, "sub": user, "oid": str(uuid.uuid5(uuid.NAMESPACE_OID, user))}

    def _user(self, request: Request, grant: str, client_id: str) -> str:
        if grant == "password":
            if self.passwords.get(required(request, "username")) != required(request, "password"):
                raise Refusal(50126, "Invalid username or password.", "invalid_grant")
            return request.form["username"]
        if grant == "refresh_token":
            return self._spend(required(request, "refresh_token"), client_id)
        if grant in DEVICE_GRANTS:
            code = required(request, "code" if is_v1(request) else "device_code")
            if self._device_codes.get(code) != client_id:
                raise Refusal(70018, "Invalid verification code.", "bad_verification_code")
            if self.device_states:
                raise Refusal(70016, "OAuth 2.0 device flow error.", self.device_states.popleft())
            del self._device_codes[code]
        elif grant == "authorization_code":
            self._redeem_code(request, client_id)
        else:
            raise Refusal(70003, "The grant type is not supported.", "unsupported_grant_type")
        return self.person

    def _spend(self, token: str, client_id: str) -> str:
        if family := self._spent.get(token):
            self.refresh_tokens = {each: holder for each, holder in self.refresh_tokens.items()
                                   if holder != family}
        owner, user = self.refresh_tokens.pop(token, ("", ""))
        if owner != client_id:
            raise Refusal(50173, "The provided grant has been revoked.", "invalid_grant")
        self._spent[token] = owner, user
        return user

    def _redeem_code(self, request: Request, client_id: str) -> None:
        asked = self._codes.pop(required(request, "code"), {})
        if (asked.get("client_id"), asked.get("redirect_uri")) != (
                client_id, required(request, "redirect_uri")):
            raise Refusal(70000, "The authorization code is not valid here.", "invalid_grant")
        digest = hashlib.sha256(required(request, "code_verifier").encode()).digest()
        if jwt.b64url(digest) != asked["code_challenge"]:
            raise Refusal(501481, "The code_verifier does not match.", "invalid_grant")

    def _realm(self, request: Request, user: str) -> Reply:
        if request.query.get("api-version") != "1.0":
            return Reply(400)
        return Reply.json({
            "ver": "1.0", "domain_name": user.partition("@")[2],
            "account_type": "Federated" if user in self.federated_accounts else "Managed",
            "cloud_instance_name": "example.test", "cloud_audience_urn": "urn:federation:example"})

    def _device_code(self, request: Request) -> Reply:
        client_id, code = self.application(request).client_id, self._new_code()
        self.resource(request)
        self.prompts += 1
        self._device_codes[code] = client_id
        page = f"{self.authority}devicelogin"
        timing: dict[str, object] = {"verification_uri": page, "expires_in": 900, "interval": 1}
        if is_v1(request):
            timing = {"verification_url": page, "expires_in": "900", "interval": "1"}
        return Reply.json({"device_code": code, "user_code": USER_CODE, **timing,
                           "message": f"To sign in, open {page} and enter the code {USER_CODE}."})

    def _new_code(self) -> str:
        return self.marker + secrets.token_urlsafe(24)


class Browser(StandIn):
    """An `xdg-open` whose person signs in at once. `changes` are laid over Entra's answer."""

    def __init__(self, entra: PeopleEntra, bin_folder: Path) -> None:
        super().__init__()
        self.entra = entra
        self.changes: dict[str, str] = {}
        self.links: list[str] = []
        self.program = bin_folder / "xdg-open"
        self.program.write_text(
            "#!/bin/bash\n"
            r"""printf 'POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s' "${#1}" "$1" """
            f">/dev/tcp/{self.host}/{self.port}\n")
        self.program.chmod(0o755)

    def handle(self, request: Request) -> Reply:
        self.visit(request.body.decode())
        return Reply(204)

    def visit(self, link: str) -> None:
        self.links.append(link)
        query = dict(parse_qsl(urlsplit(link).query))
        answer = urlencode({**self.entra.authorize(link), **self.changes})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        if query.get("response_mode") == "form_post":
            opener.open(query["redirect_uri"], answer.encode(), timeout=60).close()
        else:
            opener.open(f"{query['redirect_uri']}/?{answer}", timeout=60).close()
