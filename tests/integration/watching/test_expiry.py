"""`--expires-within`: what a person has to renew is warned of, and what rotates is not."""

import time
from datetime import timedelta

import pytest

from integration.azure.helpers import rsa_certificate
from standins import jwt, pki
from support import manifests

ANNOTATION = "argocd-k8s-auth/secret-expires"
SOON = (timedelta(days=-1), timedelta(days=3))


def token(seconds=3 * 86400):
    return jwt.Issuer("https://issuer.example.test/", "cluster").mint("robot", "api", seconds)


def annotated(secret, value, name=ANNOTATION):
    secret["metadata"]["annotations"] = {name: value}
    return secret


def with_tls(clinic, **pems):
    tls = {name: manifests.b64(pem) for name, pem in pems.items()}
    return clinic.secret({"bearerToken": "opaque", "tlsClientConfig": tls})


def client_certificate(clinic):
    leaf = clinic.ca.leaf("alice", valid=SOON)
    return with_tls(clinic, certData=leaf.pem, keyData=pki.key_pem(leaf.key))


def inline_principal(clinic):
    leaf = rsa_certificate(clinic.ca, valid=SOON)
    return clinic.running(["azure", "--use-azurerm-env-vars"], {
        "ARM_CLIENT_ID": clinic.workload.client_id, "ARM_TENANT_ID": clinic.entra.tenant,
        "ARM_CLIENT_CERTIFICATE": manifests.b64(leaf.pem + pki.key_pem(leaf.key))})


def principal(clinic):
    path = rsa_certificate(clinic.ca, valid=SOON).write_with_key(clinic.folder / "client.pem")
    return clinic.azure("--login", "spn", "--client-certificate", path)


def vault_client(clinic, valid=SOON):
    path = clinic.ca.leaf("client", valid=valid).write_with_key(clinic.folder / "client.pem")
    return clinic.running(["vault", "--vault-path", "identity/oidc/token/prod"], {
        "VAULT_ADDR": clinic.api.url, "VAULT_TOKEN": "opaque", "VAULT_CLIENT_CERT": path,
        "VAULT_CLIENT_KEY": path})


@pytest.mark.parametrize("credential, mode, make", [
    ("client certificate", "--lint", client_certificate),
    ("cluster CA", "--lint", lambda clinic: with_tls(clinic, caData=pki.root(valid=SOON).pem)),
    ("bearer token", "--lint", lambda clinic: clinic.secret({"bearerToken": token()})),
    ("token in env", "--lint", lambda clinic: clinic.running(
        ["jwt", "--identity-from", "env:TOKEN"], {"TOKEN": token()})),
    ("client secret", "--lint", lambda clinic: annotated(clinic.azure(), time.strftime(
        "%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3 * 86400)))),
    ("login certificate", "--lint", inline_principal),
    ("login certificate", "--offline", principal),
    ("login certificate", "--offline", vault_client),
])
def test_three_days_left_is_a_warning(clinic, credential, mode, make):
    secret = make(clinic)
    report = clinic.examine(secret, mode)
    expiry = report.cluster["earliest_expiry"]
    assert (report.code, expiry["credential"]) == (0, credential)
    assert [each["message"] for each in report.findings] == [
        f"the {credential} expires in 3 days, at {expiry['time']}"]
    quiet = clinic.examine(secret, mode, "--expires-within=2d").is_clean()
    assert quiet.cluster["earliest_expiry"] == expiry
    assert clinic.examine(secret, mode, "--strict").code == 22


@pytest.mark.parametrize("notice, warns", [
    ("4d", True), ("73h", True), ("3d1h", True), ("3.5d", True), ("36500d", True),
    ("71h", False), ("2d23h", False), ("0", False), ("0d", False)])
def test_the_notice_takes_days_and_gos_units(clinic, notice, warns):
    secret = clinic.secret({"bearerToken": token()})
    assert bool(clinic.examine(secret, "--lint", "--expires-within", notice).findings) == warns


@pytest.mark.parametrize("notice", ["14", "d", "2w", "-1d", "1d-1h", "1h2d", "1d2d", "14 days"])
def test_a_wrong_notice_is_refused(plugin, notice):
    plugin("doctor", f"--expires-within={notice}").failed(22, "--expires-within", "14d")


def test_the_usual_notice_is_14_days(clinic):
    def examine(hours):
        return clinic.examine(clinic.secret({"bearerToken": token(hours * 3600)}), "--lint")

    examine(14 * 24 + 1).is_clean()
    examine(14 * 24 - 1).names("credential", 0, "14 days")
    examine(1).names("credential", 0, "expires in 1h,")


def test_tokens_that_rotate_are_not_warned_of(clinic):
    report = clinic.examine(clinic.azure()).is_clean()
    assert report.cluster["earliest_expiry"]["credential"] == "cluster CA"
    user = {"tokenFile": str(clinic.file("token", token(3600))), "token": token(3600)}
    path = manifests.write(clinic.folder / "config", manifests.kubeconfig(user))
    report = clinic.report("--offline", "--kubeconfig", path).is_clean()
    assert report.cluster["earliest_expiry"] is None


def test_an_old_ca_beside_its_successor_is_not_warned_of(clinic):
    bundle = pki.root(valid=SOON).pem + clinic.ca.pem
    clinic.examine(with_tls(clinic, caData=bundle), "--lint").is_clean()


def test_lint_does_not_open_a_certificate_file(clinic):
    report = clinic.examine(principal(clinic), "--lint").is_clean()
    assert report.cluster["earliest_expiry"]["credential"] == "cluster CA"


def test_what_has_expired_is_told_once(clinic):
    for secret, code in [(clinic.secret({"bearerToken": token(-60)}), 23),
                         (with_tls(clinic, caData=pki.root(valid=pki.EXPIRED).pem), 22),
                         (vault_client(clinic, pki.EXPIRED), 0),
                         (annotated(clinic.azure(), "2020-02-29"), 0)]:
        report = clinic.examine(secret, "--offline")
        [finding] = report.findings
        assert report.code == code
        assert f"expired at {report.cluster['earliest_expiry']['time']}" in finding["message"]


@pytest.mark.parametrize("value, meant", [
    ("2020-03-01", "2020-03-01T00:00:00Z"), (" 2020-03-01\r\n", "2020-03-01T00:00:00Z"),
    ("2020-03-01T12:00:00.1234567+02:00", "2020-03-01T10:00:00Z")])
def test_the_annotation_is_a_day_or_a_time(clinic, value, meant):
    report = clinic.examine(annotated(clinic.azure(), value), "--lint")
    assert report.cluster["earliest_expiry"] == {"credential": "client secret", "time": meant}


@pytest.mark.parametrize("value", ["03/01/2027", "2027-02-30", "", "hush~secret"])
def test_a_malformed_annotation_is_named_and_not_quoted(clinic, value):
    report = clinic.examine(annotated(clinic.azure(), value), "--lint")
    report.names("source", 0, ANNOTATION, "is not a date", "2027-03-01")
    assert "hush" not in str(report.document)


def test_a_misspelt_annotation_is_named_and_a_login_minds_neither(clinic, plugin):
    secret = annotated(clinic.azure(), "soon", "argocd-k8s-auth/secret-expiry")
    clinic.examine(secret, "--lint").names("source", 0, f"did you mean {ANNOTATION}?")
    assert plugin("--cluster-secret", clinic.save(secret)).succeeded().stderr == ""
