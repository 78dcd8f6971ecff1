"""Certificate authorities and the certificates that they issue."""

from __future__ import annotations

import functools
import ipaddress
import os
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Sequence, Union, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

Key = Union[rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey]
Validity = tuple[timedelta, timedelta]  # start and end, counted from now

LOOPBACK = ("localhost", "127.0.0.1")
CURRENT: Validity = (timedelta(days=-30), timedelta(days=365))
EXPIRED: Validity = (timedelta(days=-30), timedelta(days=-1))
NOT_YET_VALID: Validity = (timedelta(days=1), timedelta(days=30))

_rsa_keys: dict[str, rsa.RSAPrivateKey] = {}
_rsa_keys_lock = threading.Lock()  # with functools.cache, two threads could each get their own key
_AUTHORITY = (x509.BasicConstraints(ca=True, path_length=None),
              x509.KeyUsage(digital_signature=True, content_commitment=False,
                            key_encipherment=False, data_encipherment=False, key_agreement=False,
                            key_cert_sign=True, crl_sign=False, encipher_only=False,
                            decipher_only=False))  # Python 3.13 refuses a CA without one


def rsa_key(label: str) -> rsa.RSAPrivateKey:
    """One key for each label, as generating it is slow. Processes share the keys that are in the
    folder $K8S_AUTH_TEST_KEYS."""
    with _rsa_keys_lock:
        if label not in _rsa_keys:
            folder = os.environ.get("K8S_AUTH_TEST_KEYS")
            _rsa_keys[label] = _kept_rsa_key(Path(folder, label)) if folder else _new_rsa_key()
        return _rsa_keys[label]


def _new_rsa_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _kept_rsa_key(file: Path) -> rsa.RSAPrivateKey:
    if not file.exists():
        draft = file.with_name(f"{file.name}.{os.getpid()}")
        draft.write_bytes(key_pem(_new_rsa_key()))
        draft.replace(file)
    return cast(rsa.RSAPrivateKey, serialization.load_pem_private_key(file.read_bytes(), None))


def key_pem(key: Key) -> bytes:
    """The key as unencrypted PKCS#8."""
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
                             serialization.NoEncryption())


@dataclass(frozen=True)
class Certificate:
    """A certificate with its key. `chain` holds the intermediates that a server sends with it."""

    x509: x509.Certificate
    key: Key
    chain: tuple[Certificate, ...] = ()

    @property
    def pem(self) -> bytes:
        return self.x509.public_bytes(serialization.Encoding.PEM)

    @property
    def chain_pem(self) -> bytes:
        return b"".join(link.pem for link in (self, *self.chain))

    def write(self, path: Path) -> Path:
        """Writes the certificate alone, as a CA file holds it."""
        path.write_bytes(self.pem)
        return path

    def write_with_key(self, path: Path) -> Path:
        """Writes the certificate, its chain and its key to one file."""
        path.write_bytes(self.chain_pem + key_pem(self.key))
        return path

    def intermediate(self, name: str, *, key: Key | None = None,
                     valid: Validity = CURRENT) -> Certificate:
        """A subordinate authority. Another root's name and key make a cross-signed copy of it."""
        return _sign(self, name, key, valid, _AUTHORITY)

    def leaf(self, *names: str, key: Key | None = None, valid: Validity = CURRENT) -> Certificate:
        """A server or client certificate for host names and addresses, by default loopback's."""
        if (names, key, valid) == ((), None, CURRENT):
            return self._usual_leaf
        names = names or LOOPBACK
        return _sign(self, names[0], key, valid, [
            x509.BasicConstraints(ca=False, path_length=None),
            x509.SubjectAlternativeName([general_name(name) for name in names]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH,
                                   ExtendedKeyUsageOID.CLIENT_AUTH]),
        ])

    @functools.cached_property
    def _usual_leaf(self) -> Certificate:
        """Thousands of stand-ins share it, and so share one TLS context."""
        return self.leaf(*LOOPBACK)


def root(name: str = "Stand-in Root", *, key: Key | None = None,
         valid: Validity = CURRENT) -> Certificate:
    """A self-signed authority. Here and below, the key is a new P-256 one unless given."""
    return _sign(None, name, key, valid, _AUTHORITY)


def general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _sign(issuer: Certificate | None, name: str, key: Key | None, valid: Validity,
          extensions: Sequence[x509.ExtensionType]) -> Certificate:
    key = key or ec.generate_private_key(ec.SECP256R1())
    signer = issuer.key if issuer else key
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name[:64])])
    now = datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        issuer_name=issuer.x509.subject if issuer else subject, subject_name=subject,
        public_key=key.public_key(), serial_number=x509.random_serial_number(),
    ).not_valid_before(now + valid[0]).not_valid_after(now + valid[1])
    for extension in (*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
                      x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())):
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
    chain = (issuer, *issuer.chain) if issuer and issuer.x509.subject != issuer.x509.issuer else ()
    return Certificate(builder.sign(signer, hashes.SHA256()), key, chain)
