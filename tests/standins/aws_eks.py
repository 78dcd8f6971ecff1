"""The checks that an EKS cluster makes of a token, as aws-iam-authenticator's server has them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from email.message import Message
from urllib.parse import parse_qsl, urlsplit

from standins import jwt
from standins.aws_iam import Iam, Keys, Refusal

PREFIX = "k8s-aws-v1."

_SUFFIXES = {
    "aws": ("amazonaws.com", "api.aws"),
    "aws-us-gov": ("amazonaws.com", "api.aws"),
    "aws-cn": ("amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    "aws-eusc": ("amazonaws.eu", "api.amazonwebservices.eu"),
    "aws-iso": ("c2s.ic.gov",),
    "aws-iso-b": ("sc2s.sgov.gov",),
    "aws-iso-e": ("cloud.adc-e.uk",),
    "aws-iso-f": ("csp.hci.ic.gov",),
}
_PARAMETERS = {"action", "version", "x-amz-algorithm", "x-amz-credential", "x-amz-date",
               "x-amz-expires", "x-amz-security-token", "x-amz-signature", "x-amz-signedheaders"}


def url_in(token: str) -> str:
    return jwt.unb64url(token.removeprefix(PREFIX)).decode()


def query_in(token: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url_in(token)).query))


@dataclass(frozen=True)
class Eks:
    iam: Iam
    cluster: str
    partition: str = "aws"

    def verify(self, token: str) -> Keys:
        """The keys that signed `token` for this cluster. Raises a Refusal otherwise."""
        _require(len(token) <= 4096, "the token is too long")
        _require(re.fullmatch(re.escape(PREFIX) + r"[\w-]+", token), "wrong prefix or encoding")
        url = urlsplit(url_in(token))
        _require((url.scheme, url.path) == ("https", "/"), "wrong scheme or path")
        pairs = parse_qsl(url.query, keep_blank_values=True)
        query = {name.lower(): value for name, value in pairs}
        _require(len(query) == len(pairs) and set(query) <= _PARAMETERS, "wrong parameters")
        _require(query.get("action") == "GetCallerIdentity", "wrong action")
        _require(query.get("x-amz-signedheaders") == "host;x-k8s-aws-id", "wrong signed headers")
        expires = query.get("x-amz-expires", "")
        _require(expires.isdigit() and int(expires) <= 900, "wrong X-Amz-Expires")
        _require(re.fullmatch(r"\d{8}T\d{6}Z", query.get("x-amz-date", "")), "wrong X-Amz-Date")

        replayed = Message()
        replayed["host"], replayed["x-k8s-aws-id"] = url.netloc, self.cluster
        return self.iam.authenticate("GET", f"/?{url.query}", replayed, b"",
                                     self._region_of(url.netloc))

    def username(self, token: str) -> str | None:
        """For a token webhook."""
        try:
            return self.verify(token).owner
        except Refusal:
            return None

    def _region_of(self, host: str) -> str:
        if (host, self.partition) == ("sts.amazonaws.com", "aws"):
            return "us-east-1"
        match = re.fullmatch(r"sts(?:-fips)?\.([a-z0-9-]+)\.(.+)", host)
        if match is None or match[2] not in _SUFFIXES[self.partition]:
            raise Refusal(401, "InvalidToken", f"unexpected host {host}")
        return match[1]


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise Refusal(401, "InvalidToken", complaint)
