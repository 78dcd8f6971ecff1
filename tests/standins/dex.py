"""Dex's token exchange with connectors of type oidc, checked in the order and words of Dex 2.43."""

from __future__ import annotations

import base64
import time

from standins import jwt, pki
from standins.server import Reply, Request, StandIn

CLIENT = "argo-cd-cli"  # Argo CD registers it, with no secret
_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
_ID_TOKEN, _ACCESS_TOKEN = (f"urn:ietf:params:oauth:token-type:{kind}"
                            for kind in ("id_token", "access_token"))


def _refusal(error: str, description: str = "", status: int = 400) -> Reply:
    return Reply.json({"error": error, **({"error_description": description} if description
                                          else {})}, status)


class Dex(StandIn):
    """Serves under /api/dex. Behind a real Argo CD, set `issuer` to that path of its address.

    Each of `connectors` has `scopes: [openid]` and `userNameKey: sub`.
    """

    def __init__(self, certificate: pki.Certificate | None) -> None:
        super().__init__(certificate)
        self.issuer = f"{self.url}/api/dex"
        self.connectors: dict[str, jwt.Issuer] = {}
        self.grant_types = {_EXCHANGE}
        self._key = pki.rsa_key("dex")

    def handle(self, request: Request) -> Reply:
        if request.path == "/api/dex/.well-known/openid-configuration":
            return Reply.json({"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys",
                               "id_token_signing_alg_values_supported": ["RS256"]})
        if request.path == "/api/dex/keys":
            return Reply.json(jwt.jwks(self._key.public_key()))
        return self._token(request) if request.path == "/api/dex/token" else Reply(404)

    def _token(self, request: Request) -> Reply:
        if request.method != "POST":
            return _refusal("invalid_request", "method not allowed")
        is_form = request.headers.get_all("Content-Type") == ["application/x-www-form-urlencoded"]
        form = request.form if is_form else {}
        if form.get("grant_type") not in self.grant_types:
            return _refusal("unsupported_grant_type")
        scheme, _, basic = request.headers.get("Authorization", "").partition(" ")
        client = (base64.b64decode(basic).decode() if scheme == "Basic"
                  else f"{form.get('client_id', '')}:{form.get('client_secret', '')}")
        if client != f"{CLIENT}:":
            return _refusal("invalid_client", "Invalid client credentials.", 401)
        if form.get("subject_token_type") not in (_ID_TOKEN, _ACCESS_TOKEN):
            return _refusal("request_not_supported", "Invalid subject_token_type.")
        if not form.get("subject_token"):
            return _refusal("invalid_request", "Missing subject_token")
        if form.get("connector_id") not in self.connectors:
            return _refusal("invalid_request", "Requested connector does not exist.")
        user = self._user(form)
        if user is None:
            return _refusal("access_denied", status=401)
        wanted = form.get("requested_token_type") or _ACCESS_TOKEN
        if wanted not in (_ID_TOKEN, _ACCESS_TOKEN):
            return _refusal("request_not_supported", "Invalid requested_token_type.")
        return Reply.json({
            "access_token": self._mint(user, form["connector_id"], form.get("scope", "").split()),
            "issued_token_type": wanted, "token_type": "bearer", "expires_in": 86399})

    def _user(self, form: dict[str, str]) -> str | None:
        """Dex does not look at the audience. An access token would need `getUserInfo`."""
        issuer = self.connectors[form["connector_id"]]
        try:
            claims = jwt.verify(form["subject_token"], issuer.key.public_key())
        except jwt.InvalidToken:
            return None
        is_valid = (form["subject_token_type"] == _ID_TOKEN and claims["iss"] == issuer.url
                    and claims["exp"] > time.time())
        return str(claims["sub"]) if is_valid else None

    def _mint(self, user: str, connector: str, scopes: list[str]) -> str:
        subject = b"".join(bytes([number << 3 | 2, len(text)]) + text.encode()  # protobuf
                           for number, text in ((1, user), (2, connector)))
        now = int(time.time())
        claims: jwt.Claims = {"iss": self.issuer, "sub": jwt.b64url(subject), "aud": CLIENT,
                              "iat": now, "exp": now + 86400}
        if "email" in scopes:
            claims["email_verified"] = False
        if "profile" in scopes:
            claims["name"] = user
        if "federated:id" in scopes:
            claims["federated_claims"] = {"connector_id": connector, "user_id": user}
        return jwt.sign(claims, self._key)
