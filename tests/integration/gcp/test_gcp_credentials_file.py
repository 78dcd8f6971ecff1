"""Finding and reading a credentials file; keys and people's sign-ins."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from integration.gcp.cloud import DEPLOYER, NODE, PERSON, ROBOT
from standins import jwt, pki
from standins.google import CLOUD_SCOPE, EMAIL_SCOPE, Refusal
from support import manifests

VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
GCLOUD_FILE = "home/.config/gcloud/application_default_credentials.json"


def test_search_order(cloud, plugin):
    plugin.env["GCE_METADATA_HOST"] = cloud.metadata().address
    assert cloud.user(plugin("gcp")) == NODE
    cloud.write(cloud.authorized_user(), GCLOUD_FILE)
    assert cloud.user(plugin("gcp")) == PERSON
    assert cloud.user(plugin("gcp", env={VARIABLE: ""})) == PERSON
    assert cloud.user(cloud.run(cloud.service_account())) == ROBOT
    other = cloud.write(cloud.service_account(DEPLOYER), "other.json")
    assert cloud.user(cloud.run(cloud.service_account(), "--credentials-file", other)) == DEPLOYER


def test_a_bad_file_is_final_but_an_unreadable_default_is_not(cloud, plugin, tmp_path):
    metadata = cloud.metadata()
    plugin.env["GCE_METADATA_HOST"] = metadata.address
    absent = tmp_path / "absent"
    plugin("gcp", env={VARIABLE: absent}).failed(23, absent, VARIABLE, "argocd-server")
    path = cloud.write({}, GCLOUD_FILE)
    plugin("gcp").failed(23, path, "`type`")
    assert not metadata.requests
    path.unlink()
    path.mkdir()
    assert cloud.user(plugin("gcp")) == NODE


def test_other_tools_variables_change_nothing(cloud):
    env = {"CLOUDSDK_AUTH_ACCESS_TOKEN": "another", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT": DEPLOYER,
           "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT": DEPLOYER}
    assert cloud.user(cloud.run(cloud.service_account(), env=env)) == ROBOT


@pytest.mark.parametrize("kind", ["service_account", "authorized_user"])
def test_the_default_token_endpoint(cloud, kind):
    credential, proxy = getattr(cloud, kind)(), cloud.public_names()
    del credential["token_uri"]
    assert cloud.user(cloud.run(credential, env={"HTTPS_PROXY": proxy.url})) in (ROBOT, PERSON)
    assert proxy.targets == ["oauth2.googleapis.com:443"]


def test_the_assertion(cloud):
    key = {**cloud.service_account(), "audience": "https://oauth2.googleapis.com/token"}
    cloud.run(key).succeeded()
    assertion = cloud.oauth.requests[0].form["assertion"]
    claims = jwt.claims(assertion)
    assert jwt.header(assertion) == {"alg": "RS256", "typ": "JWT", "kid": key["private_key_id"]}
    assert claims == {"iss": ROBOT, "scope": f"{CLOUD_SCOPE} {EMAIL_SCOPE}", "aud": key["audience"],
                      "iat": claims["iat"], "exp": claims["iat"] + 3600}


def test_a_pkcs1_key_with_no_id(cloud):
    pem = pki.rsa_key("google").private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption()).decode()
    key = {**cloud.service_account(), "private_key": pem, "private_key_id": None}
    assert cloud.user(cloud.run(key)) == ROBOT
    assert "kid" not in jwt.header(cloud.oauth.requests[0].form["assertion"])


@pytest.mark.parametrize("save", [
    pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="notepad"),
    pytest.param(lambda text: text.encode("utf-16"), id="powershell"),
    pytest.param(lambda text: text.replace("\\n", "\\r\\n").encode(), id="crlf-in-the-key"),
    pytest.param(lambda text: text.replace('"type"', '"Type"').encode(), id="capital-name"),
    pytest.param(lambda text: text.replace('"service_', '"gdch_service_').encode(), id="gdch"),
])
def test_files_as_they_are_saved(cloud, plugin, save):
    path = cloud.write(cloud.service_account())
    path.write_bytes(save(path.read_text()))
    assert cloud.user(plugin("gcp", "--credentials-file", path)) == ROBOT


def test_a_replaced_file_takes_effect_at_once(cloud):
    assert cloud.user(cloud.run(cloud.authorized_user("first@example.test"))).startswith("first")
    assert cloud.user(cloud.run(cloud.authorized_user("second@example.test"))).startswith("second")


@pytest.mark.parametrize("paste, named", [
    (json.dumps, "JSON"),
    (lambda key: f"'{json.dumps(key, indent=2)}'", "JSON"),
    (lambda key: base64.b64encode(json.dumps(key, indent=2).encode()).decode(), "base64"),
    (lambda key: key["private_key"], "a private key"),
])
def test_content_in_place_of_a_path_is_named_and_never_shown(cloud, plugin, paste, named):
    key = cloud.service_account()
    env = {VARIABLE: paste(key)}
    secret = manifests.write(cloud.stage.tmp_path / "secret.yaml",
                             manifests.cluster_secret(manifests.exec_config(env, ["gcp"])))
    results = [
        plugin("gcp", "-v", env=env).failed(22, f"{VARIABLE} holds {named}", "in place of"),
        plugin("gcp", "-v", "--credentials-file", cloud.write(key), env=env).succeeded(),
        plugin("doctor", "gcp", "-v", "--offline", env=env),
        plugin("doctor", "gcp", "-v", "--offline", "--credentials-file", cloud.write(key), env=env),
        plugin("doctor", "-v", "--lint", "--cluster-secret", secret),
    ]
    assert [result.code for result in results[2:]] == [22, 0, 22]
    for result in results:
        assert env[VARIABLE][30:60] not in result.stdout + result.stderr
        assert key["private_key"][100:120] not in result.stdout + result.stderr


@pytest.mark.parametrize("spoil, mention", [
    (lambda text: text[:300], "line"),
    (lambda text: text.replace("\\n", "\n"), "line breaks"),
    (lambda text: base64.b64encode(text.encode()).decode(), "decode it once more"),
    (json.dumps, "wrapped in quotes"),
    (lambda text: json.loads(text)["private_key"], "JSON form"),
    (lambda text: "\n", "empty"),
    (lambda text: '{"installed": {"client_id": "x"}}', "OAuth client"),
    (lambda text: '{"type": "api_key"}', "external_account_authorized_user"),
    (lambda text: '{"type": 7}', "must be a string"),
    (lambda text: '{"type": " "}', "missing or empty"),
    (lambda text: text.replace("\\n", "\\\\n"), "escaped twice"),
    (lambda text: text.replace("https://", ""), "`token_uri`"),
    (lambda text: text.replace(f'"{ROBOT}"', "7"), "`client_email`"),
])
def test_a_spoilt_file_names_its_fault(cloud, plugin, spoil, mention):
    key = cloud.service_account()
    path = cloud.write(key)
    path.write_text(spoil(path.read_text()))
    result = plugin("gcp", "-v", env={VARIABLE: path}).failed(23, path, mention)
    assert key["private_key"][100:120] not in result.stderr
    assert not cloud.oauth.requests


def test_all_faults_are_reported_at_once(cloud):
    cloud.run({"type": "impersonated_service_account", "delegates": "one",
               "source_credentials": {"type": "external_account_authorized_user"}}).failed(
        23, "`service_account_impersonation_url`", "`delegates`", "`source_credentials.token_url`",
        "`source_credentials.refresh_token`", "`source_credentials.client_id`",
        "`source_credentials.client_secret`")


def test_doctor_finds_an_unusable_key_offline(cloud, plugin):
    pem = pki.key_pem(ec.generate_private_key(ec.SECP256R1())).decode()
    path = cloud.write({**cloud.service_account(), "private_key": pem})
    report = plugin("doctor", "gcp", "--offline", "--credentials-file", path)
    assert report.code == 23
    assert "not an RSA private key" in report.stdout


@pytest.mark.parametrize("env", [{}, {VARIABLE: "/var/run/secrets/google/key.json"}])
def test_lint_opens_nothing(cloud, plugin, env):
    cloud.write({"type": "unknown"}, GCLOUD_FILE)
    secret = manifests.write(cloud.stage.tmp_path / "secret.yaml",
                             manifests.cluster_secret(manifests.exec_config(env, ["gcp"])))
    report = plugin("doctor", "--lint", "--cluster-secret", secret).succeeded()
    assert "No problem found" in report.stdout


@pytest.mark.parametrize("change, code, mention", [
    ({"private_key_id": "0" * 40}, 27, "keys create"),
    ({"client_email": DEPLOYER}, 26, "service account does not exist"),
    ({"client_email": "${ACCOUNT}"}, 22, "`client_email`"),
])
def test_a_refused_key(cloud, change, code, mention):
    cloud.run({**cloud.service_account(), **change}).failed(code, mention)
    assert len(cloud.oauth.requests) == (0 if code == 22 else 1)


@pytest.mark.parametrize("change, code, mention", [
    ({"refresh_token": "1//withdrawn-long-ago"}, 27, "gcloud auth application-default login"),
    ({"client_id": "unknown.apps.test"}, 26, "OAuth client does not exist"),
    ({"client_secret": "not-the-right-one"}, 27, "`client_secret`"),
])
def test_a_refused_sign_in(cloud, change, code, mention):
    cloud.run({**cloud.authorized_user(), **change}).failed(code, mention)


def test_a_policy_that_wants_a_new_sign_in(cloud):
    cloud.oauth.script(Refusal("invalid_grant", "reauth related error (invalid_rapt)").reply())
    cloud.run(cloud.authorized_user()).failed(29, "gcloud auth application-default login")
