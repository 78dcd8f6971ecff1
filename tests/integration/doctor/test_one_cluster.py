"""One cluster: what each step shows, what each mode leaves alone, and what is never printed."""

import json
import time
from email.utils import formatdate
from importlib import import_module

import pytest

from integration.doctor.clinic import REVIEWS
from standins import faults, jwt, pki
from standins.entra import AKS_SERVER_ID, EXCHANGE_AUDIENCE, Entra
from standins.proxy import Proxy
from standins.server import Reply
from standins.workload import CONTROLLER, Workload
from support import manifests

LOGINS = {f"{area}-{name}": recipe for area in ("azure", "aws", "gcp")
          for name, recipe in import_module(f"integration.{area}.logins").LOGINS.items()}


@pytest.mark.parametrize("cloud", ["azure", "aws", "gcp"])
def test_a_healthy_secret_passes_in_every_mode(clinic, cloud):
    secret = getattr(clinic, cloud)()
    assert list(clinic.examine(secret, "--lint").is_clean().steps) == ["source", "settings"]
    assert list(clinic.examine(secret, "--offline").is_clean().steps)[2:] == ["credential", "cache"]
    assert clinic.api.requests == []
    report = clinic.examine(secret).is_clean()
    assert list(report.steps)[4:] == ["network", "tls", "clock", "exchange", "cluster", "user",
                                      "access"]
    assert (report.cluster["provider"], report.cluster["user"]) == (cloud, "guest")


@pytest.mark.parametrize("name", LOGINS)
def test_every_login_is_healthy_and_its_report_holds_no_secret(clinic, plugin, name):
    login = LOGINS[name](clinic.stage)
    started = clinic.folder / "helper-started"
    if login.helper:
        shebang, script = login.helper.read_text().split("\n", 1)
        assert shebang.endswith("sh")
        login.helper.write_text(f"{shebang}\n: > {started}\n{script}")

    clinic.report("--offline", *login.args, env=login.env).is_clean()
    assert not started.exists() and not any(server.requests for server in login.servers)

    result = plugin("doctor", "-v", *login.args, env=login.env).succeeded()
    assert "No problem found." in result.stdout
    assert not [each for each in login.secrets if each in result.stdout + result.stderr]


def test_the_credential_and_the_claims_are_shown(clinic):
    expiry = jwt.claims(clinic.workload.rotate())["exp"]
    report = clinic.examine(clinic.azure())
    credential = report.facts("credential")
    assert (credential["issuer"], credential["subject"], credential["audience"]) == (
        clinic.workload.issuer.url, CONTROLLER, EXCHANGE_AUDIENCE)
    assert time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(expiry)) in credential["expires"]
    claims = report.facts("exchange")
    assert (claims["audience"], claims["tenant"]) == (AKS_SERVER_ID, clinic.entra.tenant)
    assert jwt.claims(clinic.entra.exchanges[0].token)["uti"] not in json.dumps(report.document)


def test_a_setting_shows_its_origin_and_what_it_hid(clinic, plugin):
    path, pod = clinic.save(clinic.azure()), {"AZURE_CLIENT_ID": "the-pods-id"}
    settings = {each["name"]: each for each in clinic.report(path, env=pod).cluster["settings"]}
    client = settings["client-id"]
    assert (client["value"], client["source"]) == (clinic.workload.client_id, "AZURE_CLIENT_ID")
    assert "Secret prod" in client["origin"]
    assert [each["value"] for each in client["hidden"]] == ["the-pods-id"]
    rows = [line.split() for line in plugin("doctor", path, env=pod).stdout.splitlines()]
    at = rows.index(["AZURE_CLIENT_ID", clinic.workload.client_id, "the", "Secret's", "env"])
    assert rows[at + 1][:2] == ["hides", "the-pods-id"]


def test_the_exchange_neither_reads_nor_fills_the_cache(clinic, plugin):
    plugin.env["ARGOCD_K8S_AUTH_CACHE_MAX_AGE"] = "10m"
    path = clinic.save(clinic.azure())
    clinic.report(path).is_clean()
    cached = plugin("--cluster-secret", path).token
    clinic.report(path).is_clean()
    assert len(clinic.entra.exchanges) == len(clinic.api.tokens) == 3
    assert cached in clinic.api.tokens  # it is tried beside the new one


def test_dns_and_the_proxy_are_shown_without_its_password(clinic, serve, ca):
    entra = serve(Entra(ca.leaf("login.microsoftonline.com")))
    proxy = serve(Proxy({"login.microsoftonline.com": entra}, "me:hunter22"))
    env = {**Workload(entra, clinic.folder / "token").env, "AZURE_AUTHORITY_HOST": None,
           "HTTPS_PROXY": f"http://me:hunter22@localhost:{proxy.port}"}
    report = clinic.report("azure", env=env).is_clean()
    assert report.steps["network"]["summary"].startswith(
        f"reached login.microsoftonline.com through the proxy http://localhost:{proxy.port}")
    assert "127.0.0.1" in report.facts("network")["dns"]
    assert "hunter22" not in json.dumps(report.document)


@pytest.mark.parametrize("offset, standing", [(3600, "behind"), (-3600, "ahead of")])
def test_clock_skew_comes_from_the_replys_date(clinic, offset, standing):
    def skewed(server, request):
        reply = server.handle(request)
        reply.headers = {**reply.headers, "Date": formatdate(time.time() + offset, usegmt=True)}
        return reply
    clinic.entra.always(skewed)
    clinic.examine(clinic.azure()).names("clock", 0, standing)


def test_offline_an_expired_credential_is_a_failure(clinic, ca):
    clinic.workload.rotate(lifetime=-600)
    clinic.examine(clinic.azure(), "--offline").names("credential", 23, "expired")
    old = ca.leaf("alice", valid=pki.EXPIRED)
    pair = {"certData": manifests.b64(old.pem), "keyData": manifests.b64(pki.key_pem(old.key))}
    clinic.examine(clinic.secret({"tlsClientConfig": pair}), "--offline").names(
        "credential", 23, "client certificate expired")
    token = jwt.Issuer().mint("argocd-manager", "kubernetes", -600)
    clinic.examine(clinic.secret({"bearerToken": token}), "--offline").names(
        "credential", 23, "bearer token expired")


def test_what_a_login_only_warns_of_fails_here(clinic):
    secret = clinic.azure(AAD_ENVIRONMENT_NAME="AzureGermanCloud", AZURE_AUTHORITY_HOST=None)
    clinic.examine(secret, "--offline").names("settings", 22, "AzureGermanCloud")


def test_an_unusable_cache_folder_is_a_warning(clinic):
    blocked = clinic.file("not-a-folder", "")
    clinic.examine(clinic.azure(), "--offline", "--cache-dir", blocked).names("cache", 0, blocked)


def test_with_no_cluster_the_variables_say_which_login(clinic, plugin):
    report = clinic.report(env=clinic.workload.env).is_clean()
    assert report.cluster["identity"] == clinic.workload.client_id
    misspelt = {**clinic.workload.env, "AAD_LOGIN_METOD": "spn"}
    clinic.report(env=misspelt).names("settings", 0, "mean AAD_LOGIN_METHOD")
    plugin("doctor").failed(1, "azure, aws", "gcp")


@pytest.mark.parametrize("args", [
    ["--lint"], ["--lint", "--connect", "a.yaml"], ["--offline", "--in-cluster"],
    ["--context", "dev", "a.yaml"], ["--cluster", "prod"]])
def test_flags_that_contradict_each_other(plugin, args):
    plugin("doctor", *args).failed(1)


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_servers_echo_and_control_characters_do_not_get_through(clinic, plugin, output):
    clinic.entra.always(faults.echo)
    secret = clinic.azure("--client-secret", "planted-secret", AAD_LOGIN_METHOD="spn")
    secret["stringData"]["name"] = "prod\x1b[2J\nFAIL"
    result = plugin("doctor", clinic.save(secret), "-o", output)
    assert result.code == 27 and "client_secret" in result.stdout
    assert not any(each in result.stdout for each in ("planted-secret", "\x1b", "\nFAIL\n"))


def test_a_credential_in_place_of_its_path_is_not_shown(clinic, plugin):
    key, token = clinic.google.service_account(), clinic.workload.rotate()
    for secret, planted in [
            (clinic.gcp(GOOGLE_APPLICATION_CREDENTIALS=json.dumps(key)), key["private_key"][80:90]),
            (clinic.azure(AZURE_FEDERATED_TOKEN_FILE=token), token[-20:]),
            (clinic.aws(AWS_WEB_IDENTITY_TOKEN_FILE=token), token[-20:])]:
        result = plugin("doctor", clinic.save(secret))
        assert result.code in (22, 23) and planted not in result.stdout + result.stderr


def test_a_config_alone_is_checked_up_to_its_token(clinic):
    report = clinic.examine(clinic.azure()["stringData"]["config"]).is_clean()
    assert list(report.steps)[-1] == "exchange" and "whole Secret" in report.cluster["unchecked"]


def test_a_clusters_echo_of_the_token_is_scrubbed(clinic, plugin):
    clinic.api.always(faults.echo)
    result = plugin("doctor", clinic.save(clinic.azure()))
    assert result.code == 28 and "GET /version" in result.stdout
    assert clinic.entra.exchanges[0].token[:40] not in result.stdout


@pytest.mark.parametrize("path, reply", [
    (REVIEWS.replace("v1", "v1beta1"), Reply.json({"status": {"userInfo": {"username": "old"}}})),
    ("/apis/authentication.k8s.io/v1/tokenreviews",
     Reply.json({"status": {"user": {"username": "old"}}})),
    ("/apis/authentication.k8s.io/v1/tokenreviews", Reply.json({
        "message": 'tokenreviews is forbidden: User "old" cannot create resource'}, 403))])
def test_an_older_server_still_says_who_we_are(clinic, path, reply):
    del clinic.api.replies[REVIEWS]
    clinic.api.replies[path] = reply
    assert clinic.examine(clinic.azure()).is_clean().cluster["user"] == "old"


def test_a_server_that_is_not_kubernetes(clinic):
    clinic.api.always(faults.proxy_html())
    clinic.examine(clinic.azure()).names("cluster", 28, "`server`")
