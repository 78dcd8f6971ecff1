"""JSON Web Tokens signed with RSA, and an issuer of service account tokens."""

from __future__ import annotations

import base64
import hashlib
import json
import time
import uuid
from dataclasses import dataclass
from typing import Any, Mapping

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from standins import pki

Claims = dict[str, Any]

_PADDINGS: dict[str, padding.AsymmetricPadding] = {
    "RS256": padding.PKCS1v15(),
    "PS256": padding.PSS(padding.MGF1(hashes.SHA256()), salt_length=32),
}


class InvalidToken(ValueError):
    """The text is not a JWT, or its signature is wrong."""


def b64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def unb64url(text: str) -> bytes:
    """Decodes strictly: a stray newline or space is an error."""
    return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)


def jwk(key: rsa.RSAPublicKey) -> dict[str, str]:
    """The key as a JWK, whose `kid` is its RFC 7638 thumbprint."""
    def encode(number: int) -> str:
        return b64url(number.to_bytes((number.bit_length() + 7) // 8, "big"))

    fields = {"e": encode(key.public_numbers().e), "kty": "RSA",
              "n": encode(key.public_numbers().n)}
    return {**fields, "use": "sig", "kid": b64url(hashlib.sha256(_compact(fields)).digest())}


def jwks(*keys: rsa.RSAPublicKey) -> dict[str, Any]:
    return {"keys": [jwk(key) for key in keys]}


def sign(payload: Mapping[str, Any], key: rsa.RSAPrivateKey, algorithm: str = "RS256",
         **header_fields: Any) -> str:
    fields = {"alg": algorithm, "typ": "JWT", "kid": jwk(key.public_key())["kid"], **header_fields}
    signed = f"{b64url(_compact(fields))}.{b64url(_compact(payload))}"
    return f"{signed}.{b64url(key.sign(signed.encode(), _PADDINGS[algorithm], hashes.SHA256()))}"


def header(token: str) -> Claims:
    """The header, unverified."""
    return _part(token, 0)


def claims(token: str) -> Claims:
    """The payload, unverified."""
    return _part(token, 1)


def audiences(payload: Claims) -> set[str]:
    """`aud` is one text or a list."""
    given = payload.get("aud", [])
    return {given} if isinstance(given, str) else set(given)


def verify(token: str, key: rsa.RSAPublicKey) -> Claims:
    """The payload, if `key` signed it. Times and audience are the caller's to check."""
    signed, _, signature = token.rpartition(".")
    try:
        key.verify(unb64url(signature), signed.encode(), _PADDINGS[header(token)["alg"]],
                   hashes.SHA256())
    except (InvalidSignature, KeyError, ValueError) as error:
        raise InvalidToken("the signature does not verify") from error
    return claims(token)


@dataclass(frozen=True)
class Issuer:
    """Signs tokens as a cluster's service account issuer, or a CI system, does."""

    url: str = "https://issuer.example.test/"
    key_label: str = "issuer"

    @property
    def key(self) -> rsa.RSAPrivateKey:
        return pki.rsa_key(self.key_label)

    def mint(self, subject: str, audience: str, lifetime: int = 3600, **extra: Any) -> str:
        """A token that differs on each call. A negative lifetime gives an expired one."""
        now = int(time.time())
        start = min(now, now + lifetime - 1)
        return sign({"iss": self.url, "sub": subject, "aud": [audience], "iat": start,
                     "nbf": start, "exp": now + lifetime, "jti": str(uuid.uuid4()), **extra},
                    self.key)


def _compact(value: Mapping[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _part(token: str, index: int) -> Claims:
    parts = token.split(".")
    try:
        value = json.loads(unb64url(parts[index])) if len(parts) == 3 else None
    except ValueError as error:
        raise InvalidToken("not a JWT") from error
    if not isinstance(value, dict):
        raise InvalidToken("not a JWT")
    return value
