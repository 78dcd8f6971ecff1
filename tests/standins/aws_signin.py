"""AWS Sign-In: the refresh of what `aws login` left, with its DPoP proof (RFC 9449)."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from standins import jwt
from standins.aws_iam import ACCOUNT, Iam, rfc3339
from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

CLIENT_ID = "arn:aws:signin:::devtools/same-device"
SESSION = f"arn:aws:iam::{ACCOUNT}:user/me"
KEY_LIFE = 900


class SignIn(StandIn):
    """A refresh token works once, and only with a new proof by the key that it is bound to."""

    def __init__(self, certificate: Certificate, iam: Iam) -> None:
        super().__init__(certificate)
        self.iam = iam
        self.refresh_tokens: dict[str, tuple[str, ec.EllipticCurvePublicKey]] = {}
        self._proofs: set[str] = set()
        self.env = {"AWS_ENDPOINT_URL_SIGNIN": self.url}

    def log_in(self, home: Path, role: str, life: int = KEY_LIFE) -> Path:
        """Writes what `aws login` does."""
        key = _key_of_full_width()
        pem = key.private_bytes(serialization.Encoding.PEM,
                                serialization.PrivateFormat.TraditionalOpenSSL,
                                serialization.NoEncryption())
        path = home / f".aws/login/cache/{hashlib.sha256(SESSION.encode()).hexdigest()}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(json.dumps({
            "accessToken": {**self._keys(role, life), "accountId": ACCOUNT,
                            "expiresAt": rfc3339(time.time() + life)},
            "tokenType": "aws_sigv4", "clientId": CLIENT_ID, "idToken": self.iam.new_secret(),
            "refreshToken": self._issue(role, key.public_key()), "dpopKey": pem.decode()}))
        return path

    def handle(self, request: Request) -> Reply:
        if (request.method, request.path) != ("POST", "/v1/token"):
            return Reply.json({}, 404)
        body = request.json
        if (body.get("clientId"), body.get("grantType")) != (CLIENT_ID, "refresh_token"):
            return error_reply(400, "INVALID_REQUEST")
        if body.get("refreshToken") not in self.refresh_tokens:
            return error_reply(401, "TOKEN_EXPIRED")
        role, key = self.refresh_tokens[body["refreshToken"]]
        if not self._is_proven(request, key):
            return error_reply(400, "INVALID_REQUEST")
        del self.refresh_tokens[body["refreshToken"]]
        return Reply.json({"accessToken": self._keys(role, KEY_LIFE), "tokenType": "aws_sigv4",
                           "expiresIn": KEY_LIFE, "refreshToken": self._issue(role, key)})

    def _is_proven(self, request: Request, key: ec.EllipticCurvePublicKey) -> bool:
        proof = request.headers.get("DPoP", "")
        signed, _, last = proof.rpartition(".")
        try:
            header, claims, signature = jwt.header(proof), jwt.claims(proof), jwt.unb64url(last)
            halves = (int.from_bytes(half, "big") for half in (signature[:32], signature[32:]))
            key.verify(utils.encode_dss_signature(*halves), signed.encode(),
                       ec.ECDSA(hashes.SHA256()))
        except (InvalidSignature, ValueError):
            return False
        point = key.public_numbers()
        x, y = (jwt.b64url(number.to_bytes(32, "big")) for number in (point.x, point.y))
        is_new = claims.get("jti") and claims["jti"] not in self._proofs
        self._proofs.add(claims.get("jti", ""))
        return bool(
            is_new and len(signature) == 64 and abs(claims.get("iat", 0) - time.time()) < 300
            and header == {"typ": "dpop+jwt", "alg": "ES256",
                           "jwk": {"kty": "EC", "crv": "P-256", "x": x, "y": y}}
            and claims.get("htm") == "POST"
            and claims.get("htu") == f"https://{request.headers['Host']}/v1/token")

    def _keys(self, role: str, life: int) -> dict[str, str]:
        keys = self.iam.session(role, "person", life)
        return {"accessKeyId": keys.id, "secretAccessKey": keys.secret, "sessionToken": keys.token}

    def _issue(self, role: str, key: ec.EllipticCurvePublicKey) -> str:
        token = self.iam.new_secret()
        self.refresh_tokens[token] = (role, key)
        return token


def _key_of_full_width() -> ec.EllipticCurvePrivateKey:
    """Argo CD's plugin cannot refresh with a key that has a leading zero byte in a coordinate."""
    while True:
        key = ec.generate_private_key(ec.SECP256R1())
        point = key.public_key().public_numbers()
        if min(point.x, point.y) >= 2**248:
            return key


def error_reply(status: int, code: str) -> Reply:
    kind = "ValidationException" if status == 400 else "AccessDeniedException"
    return Reply.json({"error": code, "message": "The grant is not valid"}, status,
                      {"x-amzn-ErrorType": kind})
