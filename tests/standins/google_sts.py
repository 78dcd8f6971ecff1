"""Google's Security Token Service: token exchange, and the refresh of a workforce sign-in."""

from __future__ import annotations

import base64
import json
import re
import time
from dataclasses import dataclass, field
from email.message import Message
from urllib.parse import unquote_plus, urlsplit

from standins import aws_iam, jwt, pki
from standins.google import Directory, GoogleServer, Refusal, known_scopes, posted_form
from standins.server import Reply, Request

TOKEN_TYPE = "urn:ietf:params:oauth:token-type:"
AWS_TOKEN_TYPE = "urn:ietf:params:aws:token-type:aws4_request"

_PROVIDER_NAME = re.compile(
    r"//iam\.googleapis\.com/(projects/\d+/locations/global/workloadIdentityPools"
    r"|locations/global/workforcePools)/[\w-]+/providers/[\w-]+")


@dataclass
class PoolProvider:
    """It trusts an OIDC `issuer`, the account `aws`, or the SAML `assertions` it holds."""

    audience: str
    issuer: jwt.Issuer | None = None
    aws: aws_iam.Iam | None = None
    assertions: dict[str, str] = field(default_factory=dict)  # each one's subject
    subject_prefix: str = ""  # its attribute condition
    allowed_audiences: set[str] = field(default_factory=set)  # empty: its own name

    def principal(self, subject: str) -> str:
        return f"principal:{self.audience.partition('/providers/')[0]}/subject/{subject}"


class Sts(GoogleServer):
    def __init__(self, directory: Directory, certificate: pki.Certificate) -> None:
        super().__init__(directory, certificate)
        self.providers: dict[str, PoolProvider] = {}

    def trust(self, provider: PoolProvider) -> PoolProvider:
        self.providers[provider.audience] = provider
        return provider

    def answer(self, request: Request) -> Reply:
        form = posted_form(request, "/v1/token", "/v1/oauthtoken")
        client = _basic_client(request)
        if form.get("grant_type") == "refresh_token" and request.path == "/v1/oauthtoken":
            return self.directory.refresh(form.get("refresh_token", ""), *(client or ("", "")))
        if form.get("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange":
            raise Refusal("unsupported_grant_type", 'Invalid value for "grant_type".')
        if form.get("requested_token_type") != TOKEN_TYPE + "access_token":
            raise Refusal("invalid_request", 'Invalid value for "requested_token_type".')
        if client:
            self.directory.check_client(*client)
        provider = self._provider(form.get("audience", ""))
        if "options" in form and ("/workforcePools/" not in provider.audience
                                  or set(json.loads(form["options"])) != {"userProject"}):
            raise Refusal("invalid_request", 'Invalid value for "options".')
        subject = _subject(provider, form)
        if not subject.startswith(provider.subject_prefix):
            raise Refusal("unauthorized_client",
                          "The given credential is rejected by the attribute condition.")
        return self.directory.token_reply(provider.principal(subject),
                                          known_scopes(form.get("scope", "").split(" ")),
                                          issued_token_type=TOKEN_TYPE + "access_token")

    def _provider(self, audience: str) -> PoolProvider:
        if not _PROVIDER_NAME.fullmatch(audience):
            raise Refusal("invalid_request", 'Invalid value for "audience". This value should be '
                          "the full resource name of the Identity Provider.")
        if audience not in self.providers:
            raise Refusal("invalid_target", 'The target service indicated by the "audience" '
                          "parameters is invalid.")
        return self.providers[audience]


def _basic_client(request: Request) -> tuple[str, str] | None:
    if "Authorization" not in request.headers:
        return None
    scheme, _, encoded = request.headers["Authorization"].partition(" ")
    if scheme != "Basic":
        raise Refusal("invalid_client", "Unauthorized", 401)
    client_id, _, secret = base64.b64decode(encoded, validate=True).decode().partition(":")
    return client_id, secret


def _subject(provider: PoolProvider, form: dict[str, str]) -> str:
    kind, token = form.get("subject_token_type"), form.get("subject_token", "")
    if provider.issuer and kind in (TOKEN_TYPE + "jwt", TOKEN_TYPE + "id_token"):
        return _oidc_subject(provider.issuer, token, provider.allowed_audiences
                             or {provider.audience, "https:" + provider.audience})
    if provider.aws and kind == AWS_TOKEN_TYPE:
        return _aws_subject(provider.aws, provider.audience, token)
    if kind == TOKEN_TYPE + "saml2" and token in provider.assertions:
        return provider.assertions[token]
    raise Refusal("invalid_request", "The subject token does not suit the provider.")


def _oidc_subject(issuer: jwt.Issuer, token: str, audiences: set[str]) -> str:
    try:
        if (named := jwt.claims(token).get("iss")) != issuer.url:
            raise Refusal("invalid_grant", f"The issuer in ID Token {named} does not match the "
                          f"expected one in config: {issuer.url}.")
        claims = jwt.verify(token, issuer.key.public_key())
    except jwt.InvalidToken as error:
        raise Refusal("invalid_grant", "Unable to verify the ID Token signature.") from error
    if not audiences & jwt.audiences(claims):
        raise Refusal("invalid_grant", f"The audience in ID Token {claims['aud']} does not match "
                      "the expected audience.")
    if claims["exp"] <= time.time():
        raise Refusal("invalid_grant", f"ID Token issued at {claims['iat']} is stale to sign-in.")
    return str(claims["sub"])


def _aws_subject(aws: aws_iam.Iam, audience: str, token: str) -> str:
    """Puts the signed request to AWS, as Google does, and takes its word for the caller."""
    if not token.startswith("%7B"):
        raise Refusal("invalid_request", "The subject token is not URL-encoded JSON.")
    signed = json.loads(unquote_plus(token))
    url, headers = urlsplit(signed["url"]), Message()
    for header in signed["headers"]:
        headers[header["key"]] = header["value"]
    host = re.fullmatch(r"sts\.([a-z0-9-]+)\.amazonaws\.com", url.netloc)
    if not (host and (signed["method"], url.scheme) == ("POST", "https")
            and url.query == "Action=GetCallerIdentity&Version=2011-06-15"
            and headers["host"] == url.netloc
            and headers["x-goog-cloud-target-resource"] == audience):
        raise Refusal("invalid_grant", "The given AWS request is not valid.")
    try:
        return aws.authenticate("POST", f"{url.path or '/'}?{url.query}", headers, b"",
                                host[1]).caller
    except aws_iam.Refusal as refusal:
        raise Refusal("invalid_grant", f"Received invalid AWS response: {refusal}") from refusal
