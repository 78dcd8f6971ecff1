"""Only the roots that a chain needs are parsed, yet every verdict is that of a full check."""

import dataclasses

import pytest

from standins import pki
from standins.entra import Entra
from standins.workload import Workload

ROOT = pki.root("Chain Root")
STRANGERS = [pki.root(f"Stranger {number}") for number in range(20)]
NAMESAKE = pki.root("Chain Root")
NEW_ROOT = pki.root("New Root")
CROSS_SIGNED = ROOT.intermediate("New Root", key=NEW_ROOT.key)
EXPIRED_ROOT = pki.root("Old Root", valid=pki.EXPIRED)


def sent_with(leaf, *chain):
    return dataclasses.replace(leaf, chain=chain)


def bundle(*roots):
    return b"".join(root.pem for root in (*STRANGERS[:10], *roots, *STRANGERS[10:]))


@pytest.fixture
def connect(plugin, serve, tmp_path):
    """Logs in to a server with this certificate. A failure must not have sent the credential."""
    def run(certificate, trusted, *args, env=None):
        entra = serve(Entra(certificate))
        (tmp_path / "bundle.pem").write_bytes(trusted)
        plugin.env.update(Workload(entra, tmp_path / "token").env,
                          SSL_CERT_FILE=tmp_path / "bundle.pem")
        result = plugin("azure", *args, env=env)
        assert len(entra.requests) == (result.code == 0)
        return result
    return run


GOOD = {
    "direct": (ROOT.leaf(), [ROOT]),
    "two-intermediates": (ROOT.intermediate("A").intermediate("B").leaf(), [ROOT]),
    "root-sent-too": (sent_with(ROOT.leaf(), ROOT), [ROOT]),
    "needless-certificate-sent": (sent_with(ROOT.leaf(), NEW_ROOT), [ROOT]),
    "cross-signed-old-root-trusted": (CROSS_SIGNED.intermediate("A").leaf(), [ROOT]),
    "cross-signed-new-root-trusted": (CROSS_SIGNED.intermediate("A").leaf(), [NEW_ROOT]),
    "cross-signed-by-an-expired-root": (
        EXPIRED_ROOT.intermediate("New Root", key=NEW_ROOT.key).leaf(), [EXPIRED_ROOT, NEW_ROOT]),
    "namesake-first": (ROOT.leaf(), [NAMESAKE, ROOT]),
    "namesake-last": (ROOT.leaf(), [ROOT, NAMESAKE]),
    "renewed-root": (ROOT.leaf(), [pki.root("Chain Root", key=ROOT.key, valid=pki.EXPIRED), ROOT]),
    "intermediate-only-in-the-bundle": (sent_with(CROSS_SIGNED.leaf()), [ROOT, CROSS_SIGNED]),
    "intermediate-as-the-anchor": (CROSS_SIGNED.leaf(), [CROSS_SIGNED]),
}

BAD = {
    "untrusted": (ROOT.leaf(), [], "--ca-file"),
    "untrusted-root-sent-too": (sent_with(ROOT.leaf(), ROOT), [], "--ca-file"),
    "namesake-trusted": (ROOT.leaf(), [NAMESAKE], "certificate"),
    "missing-intermediate": (sent_with(ROOT.intermediate("A").leaf()), [ROOT], "certificate"),
    "issued-by-a-leaf": (ROOT.leaf("tenant.example.test").leaf(), [ROOT], "certificate"),
    "expired": (ROOT.leaf(valid=pki.EXPIRED), [ROOT], "expired"),
    "not-yet-valid": (ROOT.leaf(valid=pki.NOT_YET_VALID), [ROOT], "valid"),
    "expired-intermediate": (ROOT.intermediate("A", valid=pki.EXPIRED).leaf(), [ROOT], "expired"),
    "expired-root": (EXPIRED_ROOT.leaf(), [EXPIRED_ROOT], "expired"),
    "wrong-name": (ROOT.leaf("other.example.test"), [ROOT], "127.0.0.1"),
}


@pytest.mark.parametrize("case", GOOD)
def test_a_good_chain_passes(connect, case):
    certificate, roots = GOOD[case]
    connect(certificate, bundle(*roots)).succeeded()


@pytest.mark.parametrize("case", BAD)
def test_a_bad_chain_fails(connect, case):
    certificate, roots, mention = BAD[case]
    connect(certificate, bundle(*roots)).failed(25, mention)


@pytest.mark.parametrize("text", [
    ROOT.pem.replace(b"\n", b"\r\n"),
    b"\xef\xbb\xbf" + ROOT.pem,
    b"# Issuer: CN=Chain Root\n\n" + ROOT.pem.rstrip(),
    b"-----BEGIN CERTIFICATE-----\nnot base64!\n-----END CERTIFICATE-----\n" + ROOT.pem,
    pki.key_pem(ROOT.key) + ROOT.pem,
    ROOT.pem.replace(b"\n", b"\n \t"),
], ids=["crlf", "bom", "comments", "damaged-neighbour", "key-first", "indented"])
def test_an_untidy_bundle_is_read(connect, text):
    connect(ROOT.leaf(), text).succeeded()


@pytest.mark.parametrize("issuer", [ROOT, NEW_ROOT], ids=["bundle", "ca-file"])
def test_ca_file_adds_to_the_roots(connect, tmp_path, issuer):
    extra = NEW_ROOT.write(tmp_path / "extra.pem")
    connect(issuer.leaf(), bundle(ROOT), "--ca-file", extra).succeeded()


def test_ssl_cert_dir_is_a_list_of_folders_with_files_of_any_name(connect, tmp_path):
    (tmp_path / "roots").mkdir()
    ROOT.write(tmp_path / "roots/company.crt")
    env = {"SSL_CERT_DIR": f"{tmp_path}/absent:{tmp_path}/roots"}
    connect(ROOT.leaf(), bundle(), env=env).succeeded()


def test_a_missing_ca_file_is_named(connect):
    result = connect(ROOT.leaf(), bundle(), "--ca-file", "absent.pem").said("absent.pem")
    assert result.code in (22, 23)


def test_a_ca_file_whose_certificate_is_cut_short_is_refused(connect, tmp_path):
    lines = ROOT.pem.splitlines(keepends=True)
    (tmp_path / "cut.pem").write_bytes(b"".join([*lines[:5], lines[-1]]))
    connect(ROOT.leaf(), bundle(), "--ca-file", tmp_path / "cut.pem").failed(22, "cut.pem")


def test_a_failed_verification_is_not_retried(login, serve):
    impostor = serve(Entra(ROOT.leaf()))
    login(env={"AZURE_AUTHORITY_HOST": impostor.authority}).failed(25)
    assert len(impostor.server_names) == 1
