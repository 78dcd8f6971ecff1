"""Microsoft Entra ID: one tenant, its discovery document and keys, and the federated grant.

A subclass adds endpoints by overriding `route`, and grants by overriding `authenticate`.
To run it as a process, see standins.demo.
"""

from __future__ import annotations

import re
import time
import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from standins import jwt, pki
from standins.server import Reply, Request, StandIn

PUBLIC_HOST = "login.microsoftonline.com"
TENANT = "7c3e91d4-5a28-4f60-b1c7-2d84e6f09a53"
AKS_SERVER_ID = "6dae42f8-4368-4678-94ff-3960e28e3630"
EXCHANGE_AUDIENCE = "api://AzureADTokenExchange"
EXCHANGE_APPLICATION = "fb60f99c-7a34-4190-8149-302f77469936"  # that audience in Entra's tokens
JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
OIDC_SCOPES = ("openid", "offline_access", "profile")


class Refusal(Exception):
    """An AADSTS error. Raise it while handling a request, or script its `reply()` as a fault."""

    def __init__(self, code: int, text: str = "The request was refused.",
                 error: str = "invalid_client") -> None:
        super().__init__(f"AADSTS{code}: {text}")
        self.code, self.error, self.correlation_id = code, error, str(uuid.uuid4())

    def reply(self) -> Reply:
        trace_id, now = uuid.uuid4(), time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime())
        return Reply.json({
            "error": self.error,
            "error_description": f"{self}\r\nTrace ID: {trace_id}\r\n"
                                 f"Correlation ID: {self.correlation_id}\r\nTimestamp: {now}",
            "error_codes": [self.code],
            "timestamp": now,
            "trace_id": str(trace_id),
            "correlation_id": self.correlation_id,
        }, 401 if self.error == "invalid_client" else 400)


@dataclass(frozen=True)
class FederatedCredential:
    issuer: str
    subject: str
    audience: str = EXCHANGE_AUDIENCE


@dataclass
class Application:
    client_id: str
    federated: list[FederatedCredential] = field(default_factory=list)


@dataclass(frozen=True)
class Exchange:
    """A token that was issued, and what it was asked with."""

    client_id: str
    resource: str
    form: dict[str, str]
    token: str


class Entra(StandIn):
    """Its access tokens carry the client id in `appid` and `sub`, and the resource in `aud`.

    Argo CD's own plugin accepts only a cloud's real host name. For it, give that name as `name` and
    in the certificate, and reach the stand-in through standins.proxy.Proxy.
    """

    def __init__(self, certificate: pki.Certificate, tenant: str = TENANT, name: str = "",
                 **options: Any) -> None:
        super().__init__(certificate, **options)
        self.tenant = tenant
        self.authority = f"https://{name}/" if name else self.url + "/"
        self.issuer = f"{self.authority}{tenant}/v2.0"
        self.key = pki.rsa_key("entra")
        self.lifetime = 3599
        self.resources = {AKS_SERVER_ID, EXCHANGE_AUDIENCE}
        self.applications: dict[str, Application] = {}
        self.issuer_keys: dict[str, RSAPublicKey] = {}  # in place of each issuer's own discovery
        self.exchanges: list[Exchange] = []

    def register(self, client_id: str | None = None) -> Application:
        """The application with this id, which is created if need be."""
        client_id = client_id or str(uuid.uuid4())
        return self.applications.setdefault(client_id, Application(client_id))

    def federate(self, issuer: jwt.Issuer, subject: str, client_id: str | None = None,
                 audience: str = EXCHANGE_AUDIENCE) -> Application:
        """Lets the issuer's tokens for this subject sign in as the application."""
        self.issuer_keys[issuer.url] = issuer.key.public_key()
        application = self.register(client_id)
        application.federated.append(FederatedCredential(issuer.url, subject, audience))
        return application

    def handle(self, request: Request) -> Reply:
        tenant, _, endpoint = request.path[1:].partition("/")
        try:
            return self.route(request, tenant, endpoint)
        except Refusal as refusal:
            return refusal.reply()

    def route(self, request: Request, tenant: str, endpoint: str) -> Reply:
        """Answers a request for /{tenant}/{endpoint}."""
        if (tenant, endpoint) == ("common", "discovery/instance"):
            return Reply.json(self._instance(request))
        if endpoint == "v2.0/.well-known/openid-configuration":
            self.check_tenant(tenant)
            return Reply.json(self._discovery_document(request))
        if endpoint == "discovery/v2.0/keys":
            return Reply.json(jwt.jwks(self.key.public_key()))
        if endpoint == "oauth2/v2.0/token":
            self.check_tenant(tenant)
            return Reply.json(self.token(request))
        return Reply(404)

    def token(self, request: Request) -> dict[str, Any]:
        """The token endpoint's reply."""
        application = self.application(request)
        identity = self.authenticate(request, application)
        token = self.issue(request, application, self.resource(request), **identity)
        return {"token_type": "Bearer", "expires_in": self.lifetime,
                "ext_expires_in": self.lifetime, "access_token": token}

    def authenticate(self, request: Request, application: Application) -> jwt.Claims:
        """Verifies the grant, and returns the claims that it adds to the access token."""
        if required(request, "grant_type") != "client_credentials":
            raise Refusal(70003, "The grant type is not supported.", "unsupported_grant_type")
        if "client_assertion" not in request.form:
            raise Refusal(7000216, "'client_assertion' or 'client_secret' is required.")
        if required(request, "client_assertion_type") != JWT_BEARER:
            raise Refusal(90023, "The assertion type is not supported.", "invalid_request")
        self.verify_federated(request.form["client_assertion"], application)
        return {}

    def check_tenant(self, tenant: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\w-]+(\.[\w-]+)+", tenant,
                            re.IGNORECASE):
            raise Refusal(900023, f"Specified tenant identifier '{tenant}' is neither a valid DNS "
                                  "name, nor a valid external domain.", "invalid_request")
        if tenant.lower() != self.tenant:
            raise Refusal(90002, f"Tenant '{tenant}' not found.", "invalid_request")

    def application(self, request: Request) -> Application:
        """The application that a form POST names."""
        if request.method != "POST":
            raise Refusal(900561, "The endpoint only accepts POST requests.", "invalid_request")
        client_id = required(request, "client_id")
        if client_id.lower() not in self.applications:
            raise Refusal(700016, f"Application with identifier '{client_id}' was not found in "
                                  "the directory.", "unauthorized_client")
        return self.applications[client_id.lower()]

    def resource(self, request: Request) -> str:
        """The one registered resource that `scope` names."""
        scopes = [scope for scope in required(request, "scope").split() if scope not in OIDC_SCOPES]
        if len(scopes) != 1 or not scopes[0].endswith("/.default"):
            raise Refusal(1002012, "The scope must be one resource with /.default suffixed.",
                          "invalid_scope")
        resource = scopes[0].removesuffix("/.default")
        if resource not in self.resources:
            raise Refusal(500011, f"The resource principal named {resource} was not found in the "
                                  "tenant.", "invalid_resource")
        return resource

    def verify_federated(self, assertion: str, application: Application) -> None:
        try:
            claims = jwt.claims(assertion)
        except jwt.InvalidToken:
            raise Refusal(50027, "JWT token is invalid or malformed.", "invalid_request") from None
        if any(each.token == assertion and "client_assertion" in each.form
               for each in self.exchanges):
            raise Refusal(700231, "A token that was obtained with a federated identity credential "
                                  "may not be used as a federated identity credential.")
        _match_credential(claims, application.federated)
        if claims["iss"] not in self.issuer_keys:
            raise Refusal(50166, "Request to External OIDC endpoint failed.", "invalid_request")
        try:
            jwt.verify(assertion, self.issuer_keys[claims["iss"]])
        except jwt.InvalidToken:
            raise Refusal(700027, "Client assertion failed signature validation.") from None
        if not claims.get("nbf", 0) - 300 <= time.time() < claims.get("exp", 0):
            raise Refusal(700024, "Client assertion is not within its valid time range.")

    def issue(self, request: Request, application: Application, resource: str,
              **claims: Any) -> str:
        """Signs an access token, and records it in `exchanges`."""
        now, client_id = int(time.time()), application.client_id
        audience = EXCHANGE_APPLICATION if resource == EXCHANGE_AUDIENCE else resource
        token = jwt.sign({"aud": audience, "iss": self.issuer, "iat": now, "nbf": now,
                          "exp": now + self.lifetime, "appid": client_id, "sub": client_id,
                          "oid": str(uuid.uuid5(uuid.NAMESPACE_OID, client_id)),
                          "tid": self.tenant, "uti": uuid.uuid4().hex, **claims}, self.key)
        self.exchanges.append(Exchange(client_id, resource, request.form, token))
        return token

    def _instance(self, request: Request) -> dict[str, Any]:
        """Vouches for an authority on the host that was asked, and for no other."""
        host = request.headers["Host"]
        asked = urlsplit(request.query.get("authorization_endpoint", ""))
        if request.query.get("api-version") != "1.1" or asked.netloc != host:
            raise Refusal(50049, "Unknown or invalid instance.", "invalid_instance")
        tenant = asked.path[1:].partition("/")[0]
        return {
            "tenant_discovery_endpoint":
                f"https://{host}/{tenant}/v2.0/.well-known/openid-configuration",
            "api-version": "1.1",
            "metadata": [{"preferred_network": host, "preferred_cache": host, "aliases": [host]}],
        }

    def _discovery_document(self, request: Request) -> dict[str, Any]:
        base = f"https://{request.headers['Host']}/{self.tenant}"
        return {
            "issuer": f"{base}/v2.0",
            "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
            "device_authorization_endpoint": f"{base}/oauth2/v2.0/devicecode",
            "token_endpoint": f"{base}/oauth2/v2.0/token",
            "jwks_uri": f"{base}/discovery/v2.0/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }


def required(request: Request, name: str) -> str:
    """A form field that must be there."""
    is_form = request.headers.get_content_type() == "application/x-www-form-urlencoded"
    if not is_form or not request.form.get(name):
        raise Refusal(900144, f"The request body must contain the following parameter: '{name}'.",
                      "invalid_request")
    return request.form[name]


def _match_credential(claims: jwt.Claims, credentials: list[FederatedCredential]) -> None:
    def mismatch(code: int, what: str, value: object) -> Refusal:
        return Refusal(code, "No matching federated identity record found for presented "
                             f"assertion {what} '{value}'.")

    issuer, subject, audience = claims.get("iss"), str(claims.get("sub")), claims.get("aud")
    audiences = audience if isinstance(audience, list) else [audience]
    if audience == EXCHANGE_APPLICATION:
        audiences = [EXCHANGE_AUDIENCE]
    if not credentials:
        raise Refusal(70025, "The client has no configured federated identity credentials.")
    if not (credentials := [each for each in credentials if each.issuer == issuer]):
        raise mismatch(700211, "issuer", issuer)
    if not (credentials := [each for each in credentials if each.audience in audiences]):
        raise mismatch(700212, "audience", ",".join(map(str, audiences)))
    if not any(each.subject == subject for each in credentials):
        differs_in_case = any(each.subject.lower() == subject.lower() for each in credentials)
        raise mismatch(7002138 if differs_in_case else 700213, "subject", subject)
