"""A company's CA, which its administrators have put in Windows' certificate store."""

import base64
import hashlib
import struct

import pytest

from standins import pki
from standins.entra import Entra
from standins.workload import Workload


@pytest.fixture
def put_in_store(wine):
    def put(store, certificate):
        der = base64.b64decode(b"".join(certificate.pem.splitlines()[1:-1]))
        thumbprint = hashlib.sha1(der).digest()
        properties = b"".join(struct.pack("<III", kind, 1, len(value)) + value
                              for kind, value in ((3, thumbprint), (32, der)))
        wine.registry("add", rf"HKLM\Software\Microsoft\SystemCertificates\{store}\Certificates"
                      rf"\{thumbprint.hex().upper()}", "/v", "Blob", "/t", "REG_BINARY", "/d",
                      properties.hex())
    return put


@pytest.fixture
def log_in_at(plugin, serve):
    """Returns the result, and the server that shows this certificate."""
    def log_in(leaf):
        entra = serve(Entra(leaf))
        workload = Workload(entra, plugin.tmp / "token")
        return plugin("azure", env={**workload.env, "SSL_CERT_FILE": None}), entra
    return log_in


def test_a_root_counts_once_it_is_in_the_store(put_in_store, log_in_at):
    root = pki.root("Company Root")
    leaf = root.intermediate("Company Proxy").leaf()
    refused, entra = log_in_at(leaf)
    refused.failed(25, "no trusted root", "Windows' certificate store")
    assert entra.requests == []

    put_in_store("Root", root)
    result, entra = log_in_at(leaf)
    assert result.token == entra.exchanges[0].token


def test_the_store_does_not_excuse_a_name_a_date_or_another_key(put_in_store, log_in_at):
    root = pki.root("Another Company Root")
    put_in_store("Root", root)
    for leaf, words in ((root.leaf("elsewhere.example.test"), "name"),
                        (root.leaf(valid=pki.EXPIRED), "expired"),
                        (pki.root("Another Company Root").leaf(), "root")):
        result, entra = log_in_at(leaf)
        result.failed(25, words)
        assert entra.requests == []


def test_an_issuer_that_is_only_known_is_no_root(put_in_store, log_in_at):
    known = pki.root("Known Root")
    put_in_store("CA", known)
    log_in_at(known.leaf())[0].failed(25, "no trusted root")
