"""Which certificate chains are trusted, against Go's verdict in Argo CD's plugin."""

import dataclasses
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage

from integration.differential import table
from integration.differential.table import FAILS, Case
from integration.differential.tls_world import (
    ROOT, World, accepted, leaf, refused, refused_here, refused_since_2_12, sends)
from integration.differential.token_endpoint import HOST, PERSON
from standins import pki
from standins.odd_pki import CA, Critical, issue, key_usage, name, names, raw, signed_again

UNUSUAL = "An unusual certificate"
NEWER_RULES = "A certificate rule that Go added after 2.12"
ONLY_OPENSSL = "A sound certificate that Go refuses"

RSA_KEY = pki.rsa_key("root")
RSA_ROOT = issue(None, "RSA Root", CA, key=RSA_KEY)
SHORT_KEY = rsa.generate_private_key(65537, 1024)
MIDDLE = issue(ROOT, "Middle", CA)
LOWER = issue(MIDDLE, "Lower", CA)
EXPIRED_MIDDLE = issue(ROOT, "Middle", CA, key=MIDDLE.key, valid=pki.EXPIRED)
STRANGER = issue(None, "Stranger", CA)
OLD_ROOT = issue(None, "Old Root", CA, valid=pki.EXPIRED)
SELF_SIGNED = leaf(None)
ORPHAN = leaf(STRANGER)
PINNED = leaf(MIDDLE)
EXPIRED_LEAF = leaf(valid=pki.EXPIRED)
DNS, URI, IP = 0x82, 0x86, 0x87
UNKNOWN = raw("1.3.6.1.4.1.99999.1")
EXPLICIT_POLICY = x509.PolicyConstraints(0, None)
POLICY = x509.CertificatePolicies([x509.PolicyInformation(x509.ObjectIdentifier("1.2.3"), None)])


def accepted_here(name, arrange, **more):
    return Case(name, arrange, FAILS, ours=PERSON, listed=ONLY_OPENSSL, **more)


def under_root(*extensions, **options):
    root = issue(None, "Root", *extensions, **options)
    return sends(leaf(root), trusted=[root])


def under_middle(*extensions, server=leaf, host=HOST, **options):
    middle = issue(ROOT, "Middle", *extensions, **options)
    return sends(server(middle), middle, host=host)


def rewritten(*extensions, serial=None, **changes):
    server = leaf(RSA_ROOT, *extensions, serial=serial)
    return sends(signed_again(server, RSA_KEY, **changes), trusted=[RSA_ROOT])


def under_rewritten_root(*extensions, **changes):
    root = signed_again(issue(None, "Root", *extensions, key=RSA_KEY), RSA_KEY, **changes)
    return sends(leaf(root), trusted=[root])


def as_version_1(fields):
    return fields.removeprefix(bytes.fromhex("a003020102"))


def version_1_intermediate():
    middle = signed_again(issue(RSA_ROOT, "Middle"), RSA_KEY, edit=as_version_1)
    return sends(leaf(middle), middle, trusted=[RSA_ROOT])


def two_below_a_limit(limit, lower_name):
    upper = issue(ROOT, "Upper", x509.BasicConstraints(True, limit))
    key_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(upper.key.public_key())
    lower = issue(upper, lower_name, CA, key_id, x509.SubjectKeyIdentifier(b"lower"))
    return sends(leaf(lower), lower, upper)


def trusted_middle(issuer_name):
    """The issuer's name comes first, and so moves the subject within the base64."""
    middle = issue(issue(None, issuer_name, CA), "Middle", CA, serial=1)
    return sends(leaf(middle), trusted=[middle])


def tangle():
    """Twelve authorities with one name and key, each of which could have issued the others."""
    first = issue(None, "Tangle", CA)
    return sends(leaf(first), *(issue(first, "Tangle", CA, key=first.key) for _ in range(12)))


def permits(*allowed):
    return x509.NameConstraints(list(allowed), None)


def excludes(host):
    return x509.NameConstraints(None, [x509.DNSName(host)])


def usage(*purposes):
    return x509.ExtendedKeyUsage(list(purposes))


def named(*hosts, asked=HOST):
    return sends(leaf(hosts=hosts), host=asked)


def also_named(tag, value):
    """A leaf with a second name, given by its DER tag and bytes."""
    both = bytes([0x82, len(HOST)]) + HOST.encode() + bytes([tag, len(value)]) + value
    extension = raw("2.5.29.17", f"30{len(both):02x}{both.hex()}")
    return lambda issuer: issue(issuer, "Server", extension)


PATHS = [
    accepted("intermediates out of order, among strangers",
             sends(leaf(LOWER), STRANGER, MIDDLE, ROOT, LOWER, MIDDLE)),
    accepted("two roots with one name and no key ids",
             sends(leaf(), trusted=[issue(None, "Root", CA), ROOT])),
    accepted("an expired intermediate is trusted and its successor is sent",
             sends(leaf(MIDDLE), MIDDLE, trusted=[EXPIRED_MIDDLE, ROOT])),
    accepted("a dead end is sent before the way to the root",
             sends(leaf(MIDDLE), issue(STRANGER, "Middle", CA, key=MIDDLE.key), EXPIRED_MIDDLE,
                   MIDDLE)),
    accepted("a cross-signature by an expired root is sent first",
             sends(leaf(MIDDLE), issue(OLD_ROOT, "Middle", CA, key=MIDDLE.key), MIDDLE,
                   trusted=[OLD_ROOT, ROOT])),
    accepted("the leaf names the serial of the root before its renewal",
             sends(leaf(ROOT,
                        x509.AuthorityKeyIdentifier(None, [x509.DirectoryName(ROOT.subject)], 7)))),
    refused_here("the key ids disagree",
                 under_middle(CA, x509.SubjectKeyIdentifier(b"one"), server=lambda issuer: leaf(
                     issuer, x509.AuthorityKeyIdentifier(b"other", None, None))),
                 "key id", UNUSUAL),
    accepted("a dead end two levels up is sent first",
             sends(leaf(LOWER), LOWER, issue(STRANGER, "Middle", CA, key=MIDDLE.key), MIDDLE)),
    refused_here("a dead end is sent first, below the root's own intermediate",
                 sends(leaf(LOWER), issue(STRANGER, "Lower", CA, key=LOWER.key), LOWER, MIDDLE),
                 "no trusted root", UNUSUAL),
    accepted("a leaf is trusted, and sent with an expired issuer",
             sends(PINNED, EXPIRED_MIDDLE, trusted=[PINNED])),
    refused("a trusted leaf has expired", sends(EXPIRED_LEAF, trusted=[EXPIRED_LEAF]), "expired"),
    refused("a trusted leaf has issued another",
            sends(issue(ORPHAN, "Other", names(HOST)), trusted=[ORPHAN]), "not marked as a CA"),
    refused("a stranger's leaf is sent with a sound chain", sends(ORPHAN, STRANGER, MIDDLE, ROOT),
            "no trusted root"),
    refused("a self-signed leaf is sent with the root", sends(SELF_SIGNED, ROOT), "self-signed"),
    *(accepted(f"an intermediate from {issuer} is trusted", trusted_middle(issuer))
      for issuer in ("A", "AB", "ABC")),
    accepted("the root follows 120 of its intermediates in the bundle",
             sends(leaf(), trusted=[*(issue(ROOT, f"Team {n}", CA) for n in range(120)), ROOT])),
    accepted("a self-signed leaf is trusted", sends(SELF_SIGNED, trusted=[SELF_SIGNED])),
    accepted("a leaf is trusted without its issuer", sends(ORPHAN, trusted=[ORPHAN])),
    refused("another self-signed leaf is trusted", sends(leaf(None), trusted=[SELF_SIGNED]),
            "does not match"),
    refused("only an expired namesake of the root is trusted",
            sends(leaf(), trusted=[issue(None, "Root", CA, valid=pki.EXPIRED)]), "does not match"),
    refused("a forged intermediate", sends(leaf(MIDDLE), issue(
        issue(None, "Root", CA), "Middle", CA, key=MIDDLE.key)), "does not match"),
    refused("the issuer's name differs in case",
            sends(leaf(dataclasses.replace(ROOT, subject=name("ROOT")))), "no trusted root"),
    refused("an expired root", under_root(CA, valid=pki.EXPIRED), "expired"),
    refused("countless paths", tangle(), "no trusted root"),
    refused_here("the leaf has its issuer's name and no key id",
                 sends(issue(ROOT, "Root", names(HOST))), "same name as its issuer", UNUSUAL),
]

AUTHORITIES = [
    accepted("a version 1 root", under_rewritten_root(edit=as_version_1)),
    refused("a version 1 intermediate", version_1_intermediate(), "not marked as a CA"),
    refused("a root with key usage and no CA flag", under_root(key_usage("key_cert_sign")),
            "not marked as a CA"),
    refused("an intermediate that is no CA", under_middle(x509.BasicConstraints(False, None)),
            "not marked as a CA"),
    refused("a CA that may not sign certificates", under_middle(CA, key_usage("crl_sign")),
            "key usage"),
    accepted("a path as long as allowed", two_below_a_limit(1, "Lower")),
    refused("a path that is too long", two_below_a_limit(0, "Lower"), "path length"),
    accepted_here("a self-issued intermediate is past the path length",
                  two_below_a_limit(0, "Upper")),
    accepted("a policy is demanded and given",
             under_middle(CA, EXPLICIT_POLICY, POLICY, server=lambda issuer: leaf(issuer, POLICY))),
    refused_since_2_12("a policy is demanded and missing",
                       under_middle(CA, EXPLICIT_POLICY, POLICY),
                       "policy", NEWER_RULES),
]

NAMES = [
    accepted("a wildcard in capitals", named("*.EXAMPLE.test")),
    accepted("a wildcard for a label with an underscore",
             named("*.example.test", asked="a_b.example.test")),
    accepted("a final dot in the URL", named(HOST, asked=HOST + ".")),
    refused("a final dot in the certificate", named(HOST + "."), "not issued for that name"),
    refused("a wildcard for two labels", named("*.example.test", asked="a." + HOST),
            "not issued for that name"),
    refused("a wildcard for part of a label", named("log*.example.test"),
            "not issued for that name"),
    refused_here("a wildcard for a top-level domain", named("*.test", asked="example.test"),
                 "top-level domain", UNUSUAL),
    refused("a common name alone", sends(issue(ROOT, HOST)), "subject alternative name"),
    refused("an address as the common name", sends(issue(ROOT, "127.0.0.1"), host="127.0.0.1"),
            "subject alternative name"),
    refused("an address as a DNS name", sends(issue(ROOT, "127.0.0.1", x509.SubjectAlternativeName(
        [x509.DNSName("127.0.0.1")])), host="127.0.0.1"), "not issued for that name"),
    *(refused(f"a second name is {what}", under_middle(CA, server=also_named(*name)), "malformed")
      for what, name in {"not ASCII": (DNS, "é".encode()), "five bytes": (IP, b"12345"),
                         "no URI": (URI, b"a://[")}.items()),
    refused_here("an IPv4 address in IPv6 form",
                 under_middle(CA, server=also_named(IP, bytes(10) + b"\xff\xff\x7f\0\0\1"),
                              host="127.0.0.1"), "not issued for that name", UNUSUAL),
]

CONSTRAINTS = [
    accepted("a SPIFFE id under constraints",
             under_middle(CA, excludes("a.test"), server=also_named(URI, b"spiffe://b.test/c"))),
    accepted_here("an empty label under constraints",
                  under_middle(CA, excludes("a.test"), server=also_named(DNS, b"b..test"))),
    *(accepted_here(f"a URI with {what} under constraints",
                    under_middle(CA, excludes("a.test"), server=also_named(URI, uri)), older=PERSON)
      for what, uri in {"no host": b"urn:a:b", "an address": b"https://10.0.0.1/"}.items()),
    accepted("a permitted name", under_middle(CA, Critical(permits(x509.DNSName("example.test"))))),
    refused("a second name is not permitted",
            under_middle(CA, permits(x509.DNSName("example.test")),
                         server=lambda issuer: leaf(issuer, hosts=[HOST, "other.test"])),
            "name constraints"),
    refused("the root excludes the name", under_root(CA, excludes(HOST)), "name constraints"),
    refused("an address is not permitted",
            under_middle(CA, permits(x509.IPAddress(ipaddress.ip_network("10.0.0.0/8"))),
                         server=lambda issuer: leaf(issuer, hosts=["127.0.0.1"]), host="127.0.0.1"),
            "name constraints"),
    accepted("only the common name is not permitted",
             under_middle(CA, permits(x509.DNSName("example.test")), host="127.0.0.1",
                          server=lambda issuer: issue(issuer, "other.test", names("127.0.0.1")))),
    refused_since_2_12("a wildcard covers an excluded name",
                       under_middle(CA, excludes(HOST),
                                    server=lambda issuer: leaf(issuer, hosts=["*.example.test"])),
                       "excludes", NEWER_RULES),
    accepted_here("a critical constraint on subjects is kept",
                  under_middle(CA, Critical(permits(x509.DirectoryName(name("Server")))))),
    refused("a critical constraint on subjects is broken",
            under_middle(CA, Critical(permits(x509.DirectoryName(name("Other"))))),
            "name constraint"),
    refused_here("a constraint on subjects is broken",
                 under_middle(CA, permits(x509.DirectoryName(name("Other")))), "name constraints",
                 UNUSUAL),
]

USAGES = [
    refused_here("any extended key usage", under_middle(
        CA, usage(Usage.ANY_EXTENDED_KEY_USAGE),
        server=lambda issuer: leaf(issuer, usage(Usage.ANY_EXTENDED_KEY_USAGE))),
        "extended key usage", UNUSUAL),
    refused("a leaf for clients", sends(leaf(ROOT, usage(Usage.CLIENT_AUTH))),
            "extended key usage"),
    refused("a root for clients", under_root(CA, usage(Usage.CLIENT_AUTH)), "extended key usage"),
    accepted_here("an intermediate for server-gated cryptography",
                  under_middle(CA, usage(x509.ObjectIdentifier("2.16.840.1.113730.4.1")))),
    refused_here("an RSA leaf with an odd key usage",
                 sends(leaf(ROOT, key_usage("data_encipherment"), key=pki.rsa_key("server"))),
                 "key usage", UNUSUAL),
    refused_here("an ECDSA leaf that may not sign",
                 sends(leaf(ROOT, key_usage("key_encipherment"))),
                 "key usage", UNUSUAL),
    refused_here("a Netscape type for clients",
                 sends(leaf(ROOT, raw("2.16.840.1.113730.1.1", "03020780"))), "Netscape", UNUSUAL),
    accepted_here("a critical Netscape type for servers",
                  sends(leaf(ROOT, Critical(raw("2.16.840.1.113730.1.1", "03020640"))))),
    refused("an unknown critical extension in the root", under_root(CA, Critical(UNKNOWN)),
            "critical extension"),
    refused("a critical key id", sends(leaf(ROOT, Critical(x509.SubjectKeyIdentifier(b"id")))),
            "critical"),
    refused("a malformed issuer's address", sends(leaf(ROOT, raw("1.3.6.1.5.5.7.1.1"))),
            "malformed"),
    refused_here("an empty extended key usage", sends(leaf(ROOT, raw("2.5.29.37", "3000"))),
                 "extended key usage", UNUSUAL),
    refused_here("a CA with an empty key usage", under_middle(CA, raw("2.5.29.15", "030100")),
                 "key usage", UNUSUAL),
    refused("one extension twice",
            rewritten(raw("1.2.3.4.5.6"), raw("1.2.3.4.5.7"),
                      edit=lambda fields: fields.replace(b"\3\4\5\7", b"\3\4\5\6")), "twice"),
]

ALGORITHMS = [
    accepted("Ed25519 and P-521", under_middle(
        CA, key=ed25519.Ed25519PrivateKey.generate(),
        server=lambda issuer: leaf(issuer, key=ec.generate_private_key(ec.SECP521R1())))),
    accepted("a root that signed itself with SHA-1",
             under_rewritten_root(CA, digest=hashes.SHA1())),
    *(refused(f"a signature with {digest.name}", rewritten(digest=digest), "signed with")
      for digest in (hashes.MD5(), hashes.SHA1())),
    accepted_here("a signature with sha224", rewritten(digest=hashes.SHA224())),
    accepted_here("an Ed448 root", under_root(CA, key=ed448.Ed448PrivateKey.generate())),
    refused("a needless certificate on a Brainpool curve",
            sends(leaf(),
                  issue(None, "Extra", CA, key=ec.generate_private_key(ec.BrainpoolP256R1()))),
            "elliptic curve"),
    refused_here("an RSA-1024 leaf", sends(leaf(key=SHORT_KEY)), "2048 bits", "A short RSA key"),
    refused_here("an RSA-1024 root", under_root(CA, key=SHORT_KEY), "2048 bits", "A short RSA key"),
    Case("a negative serial number",
         rewritten(serial=0x7123456789,
                   edit=lambda fields: fields.replace(b"\x71\x23\x45", b"\xf1\x23\x45", 1)),
         FAILS, older=PERSON, says="negative serial"),
]

CASES = [*PATHS, *AUTHORITIES, *NAMES, *CONSTRAINTS, *USAGES, *ALGORITHMS]

test_case = table.tests(World, CASES)
