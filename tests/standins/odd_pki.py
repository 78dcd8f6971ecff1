"""Certificates that a careful authority would not issue, for tests of what a client accepts."""

from __future__ import annotations

import ssl
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Callable

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from standins import pki

CA = x509.BasicConstraints(ca=True, path_length=None)

_SHA256_WITH_RSA = bytes.fromhex("06092a864886f70d01010b")
_RSA_OID_ENDINGS = {"md5": 4, "sha1": 5, "sha256": 11, "sha224": 14}


@dataclass(frozen=True)
class Critical:
    extension: x509.ExtensionType


@dataclass(frozen=True)
class Issued:
    """Kept as DER, since the cryptography package refuses to load some of these."""

    der: bytes
    subject: x509.Name
    key: Any

    @property
    def pem(self) -> bytes:
        return ssl.DER_cert_to_PEM_cert(self.der).encode()


def name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def names(*hosts: str) -> x509.SubjectAlternativeName:
    return x509.SubjectAlternativeName([pki.general_name(host) for host in hosts])


def raw(oid: str, der_hex: str = "0500") -> x509.ExtensionType:
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), bytes.fromhex(der_hex))


def key_usage(*allowed: str) -> x509.KeyUsage:
    uses = ("digital_signature content_commitment key_encipherment data_encipherment key_agreement "
            "key_cert_sign crl_sign encipher_only decipher_only")
    return x509.KeyUsage(**{use: use in allowed for use in uses.split()})


def issue(issuer: Issued | None, subject: str, *extensions: x509.ExtensionType | Critical,
          key: Any = None, valid: pki.Validity = pki.CURRENT, serial: int | None = None) -> Issued:
    """It has only the given extensions, and so no key ids. With no issuer it signs itself."""
    key = key or ec.generate_private_key(ec.SECP256R1())
    signer = issuer.key if issuer else key
    now = datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        issuer_name=issuer.subject if issuer else name(subject), subject_name=name(subject),
        public_key=key.public_key(), serial_number=serial or x509.random_serial_number(),
    ).not_valid_before(now + valid[0]).not_valid_after(now + valid[1])
    for each in extensions:
        builder = (builder.add_extension(each.extension, True) if isinstance(each, Critical)
                   else builder.add_extension(each, False))
    has_digest = isinstance(signer, (rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey))
    signed = builder.sign(signer, hashes.SHA256() if has_digest else None)
    return Issued(signed.public_bytes(serialization.Encoding.DER), name(subject), key)


def signed_again(certificate: Issued, signer: rsa.RSAPrivateKey, *,
                 digest: hashes.HashAlgorithm = hashes.SHA256(),
                 edit: Callable[[bytes], bytes] = lambda fields: fields) -> Issued:
    """For one that `signer` has signed: `edit` changes the DER of its fields."""
    algorithm = _SHA256_WITH_RSA[:-1] + bytes([_RSA_OID_ENDINGS[digest.name]])
    old_body = x509.load_der_x509_certificate(certificate.der).tbs_certificate_bytes
    fields = old_body[2 + old_body[1] - 128:]  # past the tag and the length
    body = _element(0x30, edit(fields).replace(_SHA256_WITH_RSA, algorithm))
    signature = _element(0x03, b"\0" + signer.sign(body, padding.PKCS1v15(), digest))
    der = _element(0x30, body + _element(0x30, algorithm + b"\5\0") + signature)
    return Issued(der, certificate.subject, certificate.key)


def _element(tag: int, content: bytes) -> bytes:
    size = len(content)
    digits = size.to_bytes((size.bit_length() + 7) // 8, "big")
    return bytes([tag]) + (digits if size < 128 else bytes([128 + len(digits)]) + digits) + content
