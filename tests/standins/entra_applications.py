"""Entra with applications' own credentials, the v1 endpoint and proof-of-possession tokens."""

from __future__ import annotations

import base64
import json
import time
import uuid
from datetime import timezone
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from standins import jwt, pki
from standins.entra import JWT_BEARER, Application, Entra, Refusal, required
from standins.server import Reply, Request


class ApplicationEntra(Entra):
    def __init__(self, certificate: pki.Certificate, **options: Any) -> None:
        super().__init__(certificate, **options)
        self.secrets: dict[str, str] = {}
        self.certificates: dict[str, x509.Certificate] = {}

    def with_secret(self, secret: str) -> str:
        """The client id of a new application."""
        client_id = self.register().client_id
        self.secrets[client_id] = secret
        return client_id

    def with_certificate(self, certificate: pki.Certificate) -> str:
        client_id = self.register().client_id
        self.certificates[client_id] = certificate.x509
        return client_id

    def route(self, request: Request, tenant: str, endpoint: str) -> Reply:
        if endpoint != "oauth2/token":
            return super().route(request, tenant, endpoint)
        self.check_tenant(tenant)
        now = int(time.time())
        return Reply.json({**self.token(request), "resource": request.form["resource"],
                           "expires_in": str(self.lifetime), "ext_expires_in": str(self.lifetime),
                           "expires_on": str(now + self.lifetime), "not_before": str(now)})

    def token(self, request: Request) -> dict[str, Any]:
        reply = super().token(request)
        return {**reply, "token_type": "pop"} if request.form.get("token_type") == "pop" else reply

    def resource(self, request: Request) -> str:
        if not is_v1(request):
            return super().resource(request)
        resource = required(request, "resource")
        if resource not in self.resources:
            raise Refusal(500011, f"The resource {resource} was not found.", "invalid_resource")
        return f"spn:{resource}" if request.query.get("api-version") == "1.0" else resource

    def issue(self, request: Request, application: Application, resource: str,
              **claims: Any) -> str:
        if request.form.get("token_type") == "pop":
            claims["cnf"] = json.loads(jwt.unb64url(required(request, "req_cnf")))
        return super().issue(request, application, resource, **claims)

    def authenticate(self, request: Request, application: Application) -> jwt.Claims:
        if request.form.get("grant_type") == "client_credentials":
            if "client_secret" in request.form:
                if request.form["client_secret"] != self.secrets.get(application.client_id):
                    raise Refusal(7000215, "Invalid client secret provided.")
                return {}
            if application.client_id in self.certificates:
                self._verify_certificate(request, application.client_id)
                return {}
        return super().authenticate(request, application)

    def _verify_certificate(self, request: Request, client_id: str) -> None:
        if required(request, "client_assertion_type") != JWT_BEARER:
            raise Refusal(90023, "The assertion type is not supported.", "invalid_request")
        assertion, certificate = required(request, "client_assertion"), self.certificates[client_id]
        header, key = jwt.header(assertion), certificate.public_key()
        assert isinstance(key, rsa.RSAPublicKey)
        name, digest = (("x5t#S256", hashes.SHA256()) if header["alg"] == "PS256"
                        else ("x5t", hashes.SHA1()))
        der = certificate.public_bytes(serialization.Encoding.DER)
        if (jwt.unb64url(header.get(name, "").rstrip("=")) != certificate.fingerprint(digest)
                or header.get("x5c") != [base64.b64encode(der).decode()]):
            raise Refusal(700027, "The certificate is not registered on the application.")
        try:
            claims = jwt.verify(assertion, key)
        except jwt.InvalidToken:
            raise Refusal(700027, "Client assertion failed signature validation.") from None
        if time.time() > certificate.not_valid_after.replace(tzinfo=timezone.utc).timestamp():
            raise Refusal(700027, "The key used is expired.")
        if claims["aud"] != f"https://{request.headers['Host']}{request.target}":
            raise Refusal(700023, "Client assertion audience claim does not match Realm issuer.")
        if not claims["iss"] == claims["sub"] == client_id or not claims.get("jti"):
            raise Refusal(700021, "Client assertion application identifier doesn't match.")
        if not float(claims["nbf"]) - 300 <= time.time() < float(claims["exp"]):
            raise Refusal(700024, "Client assertion is not within its valid time range.")

    def verify_pop(self, token: str) -> jwt.Claims:
        """What an Arc cluster checks. Returns the access token's claims with the envelope's `u`."""
        def number(text: str) -> int:
            return int.from_bytes(jwt.unb64url(text), "big")

        jwk = jwt.claims(token)["cnf"]["jwk"]
        key = rsa.RSAPublicNumbers(number(jwk["e"]), number(jwk["n"])).public_key()
        envelope, kid = jwt.verify(token, key), jwt.jwk(key)["kid"]
        claims = jwt.verify(envelope["at"], self.key.public_key())
        assert jwt.header(token) == {"typ": "pop", "alg": "RS256", "kid": kid}
        assert claims["cnf"] == {"kid": kid, "xms_ksl": "sw"} and jwk["kid"] == kid
        assert abs(envelope["ts"] - time.time()) < 300
        assert uuid.UUID(envelope["nonce"]).hex == envelope["nonce"]
        return {**claims, "u": envelope["u"]}


def is_v1(request: Request) -> bool:
    return "/v2.0/" not in request.path
