"""Sound and unsound tokens and certificates, which a Secret and a kubeconfig can both hold."""

import ssl
import textwrap

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from standins import jwt, odd_pki, pki
from support.manifests import b64

BOM = b"\xef\xbb\xbf"


def tokens(token):
    """Two tables: the tokens that work, and those that do not."""
    expired = jwt.sign({"iss": "https://x.example.test", "sub": "x", "exp": 1}, pki.rsa_key("x"))
    return {"with a space after it": token + " "}, {
        "with CRLF after it": token + "\r\n", "with Bearer before it": f"Bearer {token}",
        "in quotes": f'"{token}"', "still in base64": b64(token), "expired": expired,
        "a variable": "${TOKEN}", "wrapped": textwrap.fill(token, 76)}


def negative_serial():
    key = pki.rsa_key("negative")
    root = odd_pki.issue(None, "Root", odd_pki.CA, key=key, serial=0x7123456789)
    return odd_pki.signed_again(
        root, key, edit=lambda fields: fields.replace(b"\x71\x23\x45", b"\xf1\x23\x45", 1)).pem


def authorities(ca):
    pem, other = ca.pem, pki.root("Other").pem
    der = ca.x509.public_bytes(serialization.Encoding.DER)
    lines = pem.splitlines(keepends=True)
    brainpool = ec.generate_private_key(ec.BrainpoolP256R1())
    return {
        "with CRLF": pem.replace(b"\n", b"\r\n"),
        "with no final newline": pem.strip(),
        "with text before it": b"subject=CN=Root\n" + pem,
        "with spaces at the ends of lines": pem.replace(b"\n", b"  \n"),
        "with its base64 on one line": lines[0] + b"".join(lines[1:-1]).replace(b"\n", b"") + b"\n"
        + lines[-1],
        "second in a bundle": other + pem,
        "beside its key": pki.key_pem(ca.key) + pem,
    }, {
        "on one line": pem.replace(b"\n", b" "),
        "with \\n spelt out": pem.replace(b"\n", b"\\n"),
        "with CR alone": pem.replace(b"\n", b"\r"),
        "cut short": b"".join(lines[:-2]),
        "with a line missing": b"".join(lines[:2] + lines[3:]),
        "indented": textwrap.indent(pem.decode(), "  ").encode(),
        "with a byte-order mark": BOM + pem,
        "with a byte-order mark, before another": BOM + pem + other,
        "run together with another": pem.strip() + other,
        "in UTF-16": pem.decode().encode("utf-16"),
        "as DER": der,
        "with bytes after the DER": ssl.DER_cert_to_PEM_cert(der + b"\0").encode(),
        "as a trusted certificate": pem.replace(b"CERTIFICATE", b"TRUSTED CERTIFICATE"),
        "with a header": b"".join([lines[0], b"Comment: ours\n\n", *lines[1:]]),
        "a private key": pki.key_pem(ca.key),
        "expired": pki.root(key=ca.key, valid=pki.EXPIRED).pem,
        "with a negative serial number": negative_serial(),
        "on a curve that Go lacks": odd_pki.issue(None, "Root", odd_pki.CA, key=brainpool).pem,
        "another cluster's": other,
    }


def key_pairs(ca, user):
    def pair(**options):
        leaf = ca.leaf(user, **options)
        return leaf.pem, pki.key_pem(leaf.key)

    def key_as(key, form, password=None):
        return key.private_bytes(serialization.Encoding.PEM, form, (
            serialization.BestAvailableEncryption(password) if password
            else serialization.NoEncryption()))

    leaf, rsa = ca.leaf(user), ca.leaf(user, key=pki.rsa_key("client"))
    pem, key = leaf.pem, pki.key_pem(leaf.key)
    old, pkcs8 = serialization.PrivateFormat.TraditionalOpenSSL, serialization.PrivateFormat.PKCS8
    issuer = odd_pki.Issued(b"", ca.x509.subject, ca.key)
    servers = odd_pki.issue(issuer, user, x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]))
    return {
        "PKCS#8": (pem, key),
        "SEC 1": (pem, key_as(leaf.key, old)),
        "PKCS#1": (rsa.pem, key_as(rsa.key, old)),
        "Ed25519": pair(key=ed25519.Ed25519PrivateKey.generate()),
        "both in both": (pem + key, pem + key),
        "with its issuer after it": (pem + ca.pem, key),
    }, {
        "another certificate's key": (pem, pair()[1]),
        "a key of another type": (pem, pki.key_pem(rsa.key)),
        "swapped": (key, pem),
        "with its issuer before it": (ca.pem + pem, key),
        "an encrypted key": (pem, key_as(leaf.key, pkcs8, b"hush")),
        "a key encrypted the old way": (pem, key_as(leaf.key, old, b"hush")),
        "a key on one line": (pem, key.replace(b"\n", b" ")),
        "a key with a byte-order mark": (pem, BOM + key),
        "no key": (pem, b""),
        "no certificate": (b"", key),
        "expired": pair(valid=pki.EXPIRED),
        "for servers only": (servers.pem, pki.key_pem(servers.key)),
    }
