import base64
import textwrap
import uuid

import pytest
from cryptography.hazmat.primitives import serialization as encodings

from integration.azure.helpers import (ARM_ID, GET_TOKEN, PASSWORD, POP, SECRET, flags_for,
                                       rsa_certificate, variables_for, who)
from standins import jwt, pki
from standins.entra import AKS_SERVER_ID


@pytest.fixture
def leaf(ca):
    return rsa_certificate(ca)


@pytest.fixture
def env(entra):
    return {**variables_for(entra, entra.with_secret(SECRET)), "AAD_LOGIN_METHOD": "spn",
            "AZURE_CLIENT_SECRET": SECRET}


@pytest.fixture
def with_file(plugin, entra, leaf, tmp_path):
    """Logs in as `leaf`'s application, from a file whose name says nothing of its form."""
    flags = flags_for(entra, entra.with_certificate(leaf))

    def run(content, password=None, command=("azure",)):
        (tmp_path / "client").write_bytes(content)
        return plugin(*command, "-l", "spn", *flags, "--client-certificate", tmp_path / "client",
                      env={"AZURE_CLIENT_CERTIFICATE_PASSWORD": password})
    return run


@pytest.fixture
def pkcs12(plugin, peer, leaf, ca, tmp_path):
    def export(password, *options):
        plugin.run(peer("openssl"), "pkcs12", "-export", "-out", tmp_path / "out.p12",
                   "-in", leaf.write_with_key(tmp_path / "in.pem"), "-passout", f"pass:{password}",
                   "-certfile", ca.write(tmp_path / "chain.pem"), *options).succeeded()
        return (tmp_path / "out.p12").read_bytes()
    return export


def key_block(leaf, form, password=None):
    protection = (encodings.BestAvailableEncryption(password.encode()) if password
                  else encodings.NoEncryption())
    return leaf.key.private_bytes(encodings.Encoding.PEM, encodings.PrivateFormat[form], protection)


def test_a_secret_file_is_read_on_each_run(plugin, env, tmp_path):
    path = tmp_path / "secret"
    path.write_bytes(SECRET.encode() + b"\r\n")
    env["AZURE_CLIENT_SECRET"] = "hidden by the flag"
    assert who(plugin("azure", "--client-secret-file", path, env=env)) == env["AZURE_CLIENT_ID"]
    path.write_text("rotated too early\n")
    plugin("azure", "--client-secret-file", path, env=env).failed(27, "--client-secret-file")
    path.write_text("\n")
    plugin("azure", "--client-secret-file", path, env=env).failed(23, path)


@pytest.mark.parametrize("secret, hint", [(SECRET + " ", "stray space"), (uuid.uuid4(), "GUID")])
def test_a_refused_secret_is_explained(secret, hint, plugin, env):
    result = plugin("azure", env={**env, "AZURE_CLIENT_SECRET": secret})
    assert str(secret).strip() not in result.failed(27, hint, "AZURE_CLIENT_SECRET").stderr


def test_a_principals_own_id_beats_the_webhooks(plugin, env, entra):
    own = entra.with_secret(SECRET)
    env["AAD_SERVICE_PRINCIPAL_CLIENT_ID"] = own
    env["AAD_SERVICE_PRINCIPAL_CLIENT_SECRET"] = SECRET
    assert who(plugin("azure", env=env)) == env["AZURE_CLIENT_ID"]
    assert who(plugin("azure", env={**env, "AZURE_CLIENT_SECRET": None})) == own


def test_a_certificate_beats_a_secret(plugin, env, entra, leaf, tmp_path):
    env["AZURE_CLIENT_ID"] = entra.with_certificate(leaf)
    env["AZURE_CLIENT_CERTIFICATE_PATH"] = leaf.write_with_key(tmp_path / "client.pem")
    plugin("azure", env=env).succeeded()
    assert jwt.header(entra.exchanges[0].form["client_assertion"])["alg"] == "PS256"


@pytest.mark.parametrize("form", ["PKCS8", "TraditionalOpenSSL"])
@pytest.mark.parametrize("password", [None, PASSWORD])
def test_each_pem_key_block(form, password, with_file, leaf, ca, entra):
    content = ca.pem + key_block(leaf, form, password) + leaf.pem
    assert with_file(content, password).token == entra.exchanges[0].token
    if password:
        with_file(content, "another").failed(23, "does not open with this password")
        with_file(content).failed(23, "needs a password")


@pytest.mark.parametrize("form", [[], ["-traditional"]], ids=["pkcs8", "pkcs1"])
@pytest.mark.parametrize("cipher", ["des3", "aes128", "aes192", "camellia256", "aria128"])
def test_a_key_in_each_usual_cipher(form, cipher, plugin, peer, with_file, leaf, entra):
    key = plugin.run(peer("openssl"), "rsa", *form, f"-{cipher}", "-passout", f"pass:{PASSWORD}",
                     stdin=pki.key_pem(leaf.key).decode()).succeeded().stdout
    assert with_file(leaf.pem + key.encode(), PASSWORD).token == entra.exchanges[0].token


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: textwrap.indent(text, "    ").encode(),
    lambda text: text.replace("\n", "\n\n").encode(),
    lambda text: text.replace("-----\n-----", "----------").rstrip().encode(),
    lambda text: text.replace("RSA PRIVATE", "PRIVATE").encode(),
    lambda text: f"Bag Attributes\n    friendlyName: é\n{text}".encode(),
    lambda text: base64.encodebytes(text.encode()),
], ids=["bom-crlf", "utf-16", "cr", "indented", "spaced", "joined", "mislabelled",
        "preamble", "base64"])
def test_pem_as_it_is_really_saved(save, with_file, leaf, entra):
    content = save((leaf.pem + key_block(leaf, "TraditionalOpenSSL")).decode())
    assert with_file(content).token == entra.exchanges[0].token


@pytest.mark.parametrize("password, options", [
    (PASSWORD, ""),
    ("", ""),
    ("pässword", "-legacy"),
    ("", "-legacy"),
    (PASSWORD, "-legacy -keypbe PBE-SHA1-RC2-128 -certpbe PBE-SHA1-3DES"),
    (PASSWORD, "-keypbe NONE -certpbe NONE"),
    (PASSWORD, "-nomac -certpbe AES-128-CBC"),
])
def test_pkcs12_old_and_new(password, options, with_file, pkcs12):
    content = pkcs12(password, *options.split())
    with_file(content, password).succeeded()
    with_file(content, "another").failed(23, "does not open with this password")


def test_terraforms_inline_certificate(plugin, entra, leaf, pkcs12):
    env = {"ARM_CLIENT_ID": entra.with_certificate(leaf), "ARM_TENANT_ID": entra.tenant,
           "ARM_CLIENT_CERTIFICATE": base64.b64encode(pkcs12(PASSWORD)).decode(),
           "ARM_CLIENT_CERTIFICATE_PASSWORD": PASSWORD, "AZURE_AUTHORITY_HOST": entra.authority}
    assert who(plugin("azure", "--use-azurerm-env-vars", env=env)) == env["ARM_CLIENT_ID"]


def test_a_bad_certificate_file_names_its_flaw(with_file, leaf, ca, entra, pkcs12):
    elliptic = ca.leaf()
    for content, flaw in [(b"not a certificate", "neither PEM nor PKCS#12"),
                          (pkcs12("")[:-200], "neither PEM nor PKCS#12"),
                          (leaf.pem, "without a readable private key"),
                          (pki.key_pem(leaf.key), "no certificate"),
                          (ca.pem + pki.key_pem(leaf.key), "does not belong"),
                          (elliptic.pem + pki.key_pem(elliptic.key), "not RSA")]:
        with_file(content).failed(23, flaw, "--client-certificate")
    assert not entra.requests


def test_an_expired_certificate_is_sent_and_then_explained(with_file, ca):
    old = rsa_certificate(ca, valid=pki.EXPIRED)
    with_file(old.pem + pki.key_pem(old.key)).failed(27, "AADSTS700027", "expired at", "thumbprint")


def test_doctor_reads_the_certificate_offline(with_file, leaf, entra, pkcs12):
    doctor = ("doctor", "azure", "--offline", "-v")
    report = with_file(pkcs12(PASSWORD), PASSWORD, doctor).succeeded()
    assert f"{leaf.x509.not_valid_after:%Y-%m-%dT%H:%M:%SZ}" in report.stdout
    report = with_file(pkcs12(PASSWORD), "another", doctor)
    assert report.code == 23 and "does not open with this password" in report.stdout
    assert not entra.requests


def test_a_pop_token_is_signed_anew_around_the_cached_one(plugin, env, entra):
    env |= {"AAD_IS_POP_TOKEN_ENABLED": "True", "AAD_POP_TOKEN_CLAIMS": f"k=v, u = {ARM_ID}"}
    first, second = plugin("azure", env=env).token, plugin("azure", env=env).token
    other = plugin("azure", "--pop-claims", "u=/another", env=env).token
    assert first != second and len(entra.exchanges) == 1
    assert [entra.verify_pop(each)["u"] for each in (first, second, other)] == [
        ARM_ID, ARM_ID, "/another"]
    bearer = plugin("azure", env={**env, "AAD_IS_POP_TOKEN_ENABLED": "yes"}).said("PoP is off")
    assert "cnf" not in jwt.claims(bearer.token)


@pytest.mark.parametrize("flags, code", [(["--pop-enabled"], 21), (["--pop-claims", "u=x"], 22),
                                         (["--pop-enabled", "--pop-claims", "k=v"], 22),
                                         (["--pop-enabled", "--pop-claims", "u=x,k"], 22)])
def test_incomplete_pop_settings(flags, code, plugin, env):
    plugin("azure", *flags, env=env).failed(code, "pop-claims")


def test_legacy_beats_pop_and_has_its_own_cache_entry(plugin, env):
    assert jwt.claims(plugin("azure", env=env).token)["aud"] == AKS_SERVER_ID
    legacy = plugin("azure", "--legacy", *POP, env=env)
    assert jwt.claims(legacy.token)["aud"] == f"spn:{AKS_SERVER_ID}"


def test_get_token_caches_in_kubecachedir_unless_the_flag_says_otherwise(plugin, env, tmp_path):
    args = (*GET_TOKEN, "--authority-host", env["AZURE_AUTHORITY_HOST"])
    env["KUBECACHEDIR"] = tmp_path / "variable"
    plugin(*args, "--cache-dir", tmp_path / "flag", env=env).succeeded()
    assert (tmp_path / "flag").exists() and not (tmp_path / "variable").exists()
    plugin(*args, env=env).succeeded()
    assert (tmp_path / "variable").exists() and not plugin.cache.exists()


def test_get_token_warns_when_a_variable_beats_a_flag(plugin, env, entra):
    result = plugin(*GET_TOKEN, *flags_for(entra, entra.with_secret(SECRET)), env=env)
    assert who(result.said("AZURE_CLIENT_ID", "--client-id")) == env["AZURE_CLIENT_ID"]
