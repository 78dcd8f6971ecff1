"""AWS STS: AssumeRole, AssumeRoleWithWebIdentity, GetCallerIdentity and GetWebIdentityToken."""

from __future__ import annotations

import re
import time
from typing import Mapping
from xml.sax.saxutils import escape

from standins import jwt
from standins.aws_iam import ACCOUNT, Iam, Keys, Refusal, rfc3339
from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

AUDIENCE = "sts.amazonaws.com"
REQUEST_ID = "7a62c49f-347e-4fc4-9331-6e8eee0a5f00"


def error_reply(status: int, code: str, message: str) -> Reply:
    return xml_reply(status, "ErrorResponse", {
        "Error": {"Type": "Sender", "Code": code, "Message": message}, "RequestId": REQUEST_ID})


class Sts(StandIn):
    """Takes only requests that are signed for `region`."""

    def __init__(self, certificate: Certificate, iam: Iam, region: str = "us-east-1") -> None:
        super().__init__(certificate)
        self.iam, self.region = iam, region
        self.audiences = {AUDIENCE}  # those that the IAM OIDC providers list
        self.issuer: jwt.Issuer | None = None  # the account's, once outbound federation is on

    @property
    def actions(self) -> list[str]:
        return [request.form.get("Action", "") for request in self.requests]

    def handle(self, request: Request) -> Reply:
        action = request.form.get("Action") or request.query.get("Action")
        try:
            result = self._result(request)
        except Refusal as refusal:
            return error_reply(refusal.status, refusal.code, refusal.message)
        document = {f"{action}Result": result, "ResponseMetadata": {"RequestId": REQUEST_ID}}
        if "application/json" in request.headers.get("Accept", ""):
            return Reply.json({f"{action}Response": document})
        return xml_reply(200, f"{action}Response", document)

    def _result(self, request: Request) -> Mapping[str, object]:
        form = request.query if request.method == "GET" else request.form  # GET: an EKS token
        is_form = request.headers.get_content_type() == "application/x-www-form-urlencoded"
        if not (request.method == "GET" or (request.method == "POST" and is_form)) or (
                request.path, form.get("Version")) != ("/", "2011-06-15"):
            raise Refusal(400, "InvalidAction", "Could not find the operation")
        if form.get("Action") == "AssumeRoleWithWebIdentity":
            return self._assume_with_web_identity(form)
        caller = self.iam.authenticate(request.method, request.target, request.headers,
                                       request.body, self.region)
        if form.get("Action") == "AssumeRole":
            return self._assume(form, caller)
        if form.get("Action") == "GetWebIdentityToken":
            return self._issue_identity_token(form, caller)
        if form.get("Action") == "GetCallerIdentity":
            return {"Arn": caller.caller, "Account": ACCOUNT, "UserId": caller.id}
        raise Refusal(400, "InvalidAction", "Could not find the operation")

    def _assume(self, form: Mapping[str, str], caller: Keys) -> Mapping[str, object]:
        role = self.iam.roles.get(form.get("RoleArn", ""))
        has_mfa = "SerialNumber" in form or "TokenCode" in form
        if has_mfa and (self.iam.mfa_codes.pop(form.get("TokenCode", ""), None)
                        != (caller.owner, form.get("SerialNumber"))):
            raise Refusal(403, "AccessDenied",
                          "MultiFactorAuthentication failed with invalid MFA one time pass code. ")
        if (role is None or caller.owner not in role.trusted or (role.needs_mfa and not has_mfa)
                or role.external_id not in (None, form.get("ExternalId"))):
            raise Refusal(403, "AccessDenied",
                          f"User: {caller.caller} is not authorized to perform: sts:AssumeRole "
                          f"on resource: {form.get('RoleArn')}")
        return self._start_session(form)

    def _issue_identity_token(self, form: Mapping[str, str], caller: Keys) -> Mapping[str, object]:
        audience, life = form.get("Audience.member.1", ""), int(form.get("DurationSeconds", 300))
        if not (0 < len(audience) <= 1000 and 60 <= life <= 3600
                and form.get("SigningAlgorithm") in ("RS256", "ES384")):
            raise Refusal(400, "ValidationError", "A value failed to satisfy its constraint")
        if self.issuer is None:
            raise Refusal(403, "OutboundWebIdentityFederationDisabledException",
                          "Outbound web identity federation is disabled")
        if caller.token and caller.expires_at < time.time() + life:
            raise Refusal(403, "SessionDurationEscalationException",
                          "The token would outlast the session")
        return {"WebIdentityToken": self.issuer.mint(caller.owner, audience, life, aud=audience),
                "Expiration": rfc3339(time.time() + life)}

    def _assume_with_web_identity(self, form: Mapping[str, str]) -> Mapping[str, object]:
        claims = self._verified_claims(form.get("WebIdentityToken", ""))
        role = self.iam.roles.get(form.get("RoleArn", ""))
        if role is None or claims["sub"] not in role.trusted:
            raise Refusal(403, "AccessDenied",
                          "Not authorized to perform sts:AssumeRoleWithWebIdentity")
        return self._start_session(form)

    def _verified_claims(self, token: str) -> jwt.Claims:
        try:
            url = jwt.claims(token)["iss"]
            issuer = next((each for each in self.iam.oidc_providers if each.url == url), None)
            if issuer is None:
                raise Refusal(400, "InvalidIdentityToken",
                              f"No OpenIDConnect provider found in your account for {url}")
            claims = jwt.verify(token, issuer.key.public_key())
        except jwt.InvalidToken as error:
            raise Refusal(400, "InvalidIdentityToken", "The token is not valid") from error
        if not self.audiences & jwt.audiences(claims):
            raise Refusal(400, "InvalidIdentityToken", "Incorrect token audience")
        if claims["exp"] <= time.time():
            raise Refusal(400, "ExpiredTokenException", "Token expired")
        return claims

    def _start_session(self, form: Mapping[str, str]) -> Mapping[str, object]:
        arn, name = form["RoleArn"], form.get("RoleSessionName", "")
        life = int(form.get("DurationSeconds", 3600))
        if not re.fullmatch(r"[\w+=,.@-]{2,64}", name, re.ASCII):
            raise Refusal(400, "ValidationError", "'roleSessionName' failed to satisfy constraint")
        if not 900 <= life <= self.iam.roles[arn].longest_session:
            raise Refusal(400, "ValidationError", "The requested DurationSeconds is out of range")
        keys = self.iam.session(arn, name, life)
        return {"Credentials": keys.document("SessionToken"),
                "AssumedRoleUser": {"Arn": keys.caller, "AssumedRoleId": f"AROA:{name}"}}


def _elements(value: object) -> str:
    if isinstance(value, Mapping):
        return "".join(f"<{name}>{_elements(inner)}</{name}>\n" for name, inner in value.items())
    return escape(str(value))


def xml_reply(status: int, root: str, content: Mapping[str, object]) -> Reply:
    namespace = 'xmlns="https://sts.amazonaws.com/doc/2011-06-15/"'
    return Reply(status, f"<{root} {namespace}>\n{_elements(content)}</{root}>\n",
                 {"Content-Type": "text/xml"})
