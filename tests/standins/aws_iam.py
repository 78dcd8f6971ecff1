"""What the AWS stand-ins share: identities, their keys, and the check of a SigV4 signature."""

from __future__ import annotations

import calendar
import hashlib
import hmac
import re
import secrets
import time
from dataclasses import dataclass, field
from email.message import Message
from urllib.parse import parse_qsl, quote, urlsplit

from standins import jwt

ACCOUNT = "123456789012"
STAMP = "%Y%m%dT%H%M%SZ"
CLOCK_TOLERANCE = 900

_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^,]+), ?SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})")


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.status, self.code, self.message = status, code, message


def rfc3339(epoch: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))


@dataclass(frozen=True)
class Keys:
    owner: str  # the ARN of a user or a role
    id: str
    secret: str
    token: str = ""
    session: str = ""
    expires_at: int = 0

    @property
    def caller(self) -> str:
        """The ARN that GetCallerIdentity tells."""
        name = self.owner.rpartition("/")[2]
        assumed = f"arn:aws:sts::{ACCOUNT}:assumed-role/{name}/{self.session}"
        return assumed if self.session else self.owner

    @property
    def env(self) -> dict[str, str]:
        return {"AWS_ACCESS_KEY_ID": self.id, "AWS_SECRET_ACCESS_KEY": self.secret,
                **({"AWS_SESSION_TOKEN": self.token} if self.token else {})}

    @property
    def ini(self) -> str:
        return "".join(f"{name.lower()} = {value}\n" for name, value in self.env.items())

    def document(self, token_name: str) -> dict[str, str]:
        """The members that every issuer of keys replies with."""
        temporary = {token_name: self.token, "Expiration": rfc3339(self.expires_at)}
        return {"AccessKeyId": self.id, "SecretAccessKey": self.secret,
                **(temporary if self.token else {})}


@dataclass
class Role:
    trusted: list[str]  # users' and roles' ARNs, and the subjects of web identities
    external_id: str | None = None
    longest_session: int = 3600
    needs_mfa: bool = False


@dataclass
class Iam:
    keys: dict[str, Keys] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)
    oidc_providers: list[jwt.Issuer] = field(default_factory=list)
    mfa_codes: dict[str, tuple[str, str]] = field(default_factory=dict)  # to a user and a device

    # Each secret and session token starts with it, so a test can know one before it is issued.
    marker: str = field(default_factory=lambda: secrets.token_hex(8))

    def user(self, name: str = "alice") -> Keys:
        return self._keep(Keys(f"arn:aws:iam::{ACCOUNT}:user/{name}",
                               "AKIA" + secrets.token_hex(8).upper(), self.new_secret()))

    def role(self, name: str, *trusted: str, external_id: str | None = None) -> str:
        arn = f"arn:aws:iam::{ACCOUNT}:role/{name}"
        self.roles[arn] = Role(list(trusted), external_id)
        return arn

    def session(self, role: str, name: str = "session", life: int = 3600) -> Keys:
        return self._keep(Keys(role, "ASIA" + secrets.token_hex(8).upper(), self.new_secret(),
                               self.new_secret() + "==", name, int(time.time()) + life))

    def mfa_code(self, user: str, device: str) -> str:
        """It works once."""
        code = f"{secrets.randbelow(10 ** 6):06}"
        self.mfa_codes[code] = (user, device)
        return code

    def new_secret(self) -> str:
        return f"{self.marker}/{secrets.token_hex(11)}+"

    def authenticate(self, method: str, target: str, headers: Message, body: bytes,
                     region: str, service: str = "sts") -> Keys:
        """The keys that signed a request, in its header or in its query."""
        query = parse_qsl(urlsplit(target).query, keep_blank_values=True)
        given = dict(query)
        if match := _AUTHORIZATION.fullmatch(headers.get("Authorization", "")):
            credential, names, signature = match.groups()
            stamp, token = headers["X-Amz-Date"], headers.get("X-Amz-Security-Token", "")
        elif given.get("X-Amz-Algorithm") == "AWS4-HMAC-SHA256":
            credential, names, signature, stamp, token = (
                given.get(f"X-Amz-{name}", "")
                for name in ("Credential", "SignedHeaders", "Signature", "Date", "Security-Token"))
        else:
            raise Refusal(403, "MissingAuthenticationToken", "The request is not signed")

        key_id, _, scope = credential.partition("/")
        keys = self._find(key_id, token)
        _check_scope(scope, stamp, f"{region}/{service}")
        if "host" not in names.split(";"):
            raise Refusal(400, "IncompleteSignature", "'Host' must be a 'SignedHeader'")

        pairs = sorted((quote(name, safe=""), quote(value, safe=""))
                       for name, value in query if name != "X-Amz-Signature")
        canonical = "\n".join([
            method, quote(urlsplit(target).path), "&".join(map("=".join, pairs)),
            *(f"{name}:{' '.join(headers.get(name, '').split())}" for name in names.split(";")),
            "", names, hashlib.sha256(body).hexdigest()])
        digest = f"AWS4{keys.secret}".encode()
        for part in (*scope.split("/"), "\n".join([
                "AWS4-HMAC-SHA256", stamp, scope, hashlib.sha256(canonical.encode()).hexdigest()])):
            digest = hmac.digest(digest, part.encode(), "sha256")
        if digest.hex() != signature:
            # Like the real service, it quotes the request, session token and all.
            raise Refusal(403, "SignatureDoesNotMatch",
                          f"The signature is not the one we calculated for '{canonical}'")
        return keys

    def _keep(self, keys: Keys) -> Keys:
        self.keys[keys.id] = keys
        return keys

    def _find(self, key_id: str, token: str) -> Keys:
        keys = self.keys.get(key_id)
        if keys is None or keys.token != token:
            raise Refusal(403, "InvalidClientTokenId", "The security token is invalid.")
        if keys.token and keys.expires_at <= time.time():
            raise Refusal(403, "ExpiredToken", "The security token is expired")
        return keys


def _check_scope(scope: str, stamp: str, place: str) -> None:
    if scope != f"{stamp[:8]}/{place}/aws4_request":
        raise Refusal(403, "SignatureDoesNotMatch", "Credential should be scoped to a valid region")
    if abs(time.time() - calendar.timegm(time.strptime(stamp, STAMP))) > CLOCK_TOLERANCE:
        raise Refusal(403, "SignatureDoesNotMatch", f"Signature expired: {stamp}")
