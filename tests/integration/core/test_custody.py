"""What no login sends on: the pod's own token, and a secret that was set for another host."""

import json
import os
import shutil

import pytest

from standins import jwt
from standins.oidc import Client, OidcProvider
from standins.vault import IDENTITY_PATH, ROLE, Vault
from standins.workload import CONTROLLER
from support import manifests

WELL_KNOWN = "/var/run/secrets/kubernetes.io/serviceaccount/token"
REFUSAL = "the pod's own service account token", "serviceAccountToken", "audience"


@pytest.fixture
def pods_token(plugin, tmp_path):
    """Its audience does not show that it is the cluster's own."""
    (tmp_path / "account").mkdir()
    plugin.env["ARGOCD_K8S_AUTH_SERVICE_ACCOUNT_DIR"] = tmp_path / "account"
    path = tmp_path / "account/token"
    path.write_text(Vault.issuer.mint(CONTROLLER, "vault"))
    return path


@pytest.mark.parametrize("name_again", [os.symlink, os.link, shutil.copy])
def test_the_pods_token_is_refused_by_any_name(plugin, pods_token, tmp_path, name_again):
    name_again(pods_token, tmp_path / "other")
    for path in (pods_token, tmp_path / "other"):
        plugin("jwt", f"--identity-from=file:{path}").failed(22, path, *REFUSAL)


def test_the_pods_token_is_refused_in_a_variable(plugin, pods_token):
    plugin("jwt", "--identity-from=env:TOKEN",
           env={"TOKEN": pods_token.read_text()}).failed(22, "TOKEN holds", *REFUSAL)


def test_a_projected_token_of_the_same_account_is_printed(plugin, pods_token, tmp_path):
    token = Vault.issuer.mint(CONTROLLER, "https://prod.example.test")
    (tmp_path / "prod").write_text(token)
    assert plugin("jwt", f"--identity-from=file:{tmp_path}/prod").token == token


def test_only_vaults_kubernetes_login_takes_the_pods_token(plugin, pods_token, serve, ca):
    vault = serve(Vault(ca.leaf()))
    login = ["vault", "--vault-addr", vault.url, "--vault-path", IDENTITY_PATH, "--no-cache"]
    named = ["--vault-role", ROLE, f"--identity-from=file:{pods_token}"]

    plugin(*login, *named).failed(22, *REFUSAL)
    plugin(*login, "--vault-token-file", pods_token).failed(22, *REFUSAL)
    assert vault.requests == []
    for args in (["--vault-role", ROLE], [*named, "--vault-auth", "kubernetes"]):
        assert jwt.claims(plugin(*login, *args).token)["sub"].endswith("deployer")


@pytest.mark.parametrize("args", [
    ["jwt", f"--identity-from=file:{WELL_KNOWN}"],
    ["jwt", "--identity-from=file:/run/secrets/kubernetes.io/./serviceaccount/..data/token"],
    ["azure", "--federated-token-file", WELL_KNOWN],
    ["oidc", "--oidc-issuer-url=https://id.example.test", "--oidc-client-id=argocd",
     "--grant-type=client-credentials", "--oidc-client-secret-file", WELL_KNOWN],
], ids=["jwt", "another spelling", "azure", "oidc"])
def test_lint_and_generate_refuse_the_well_known_path(plugin, args):
    secret = manifests.to_yaml(manifests.cluster_secret(manifests.exec_config({}, args)))
    report = plugin("doctor", "--lint", "-", stdin=secret)
    assert report.code == 22 and "the pod's own service account token" in report.stdout
    plugin("generate", "secret", *args, "--server", manifests.SERVER).failed(22, *REFUSAL)


class Pod:
    """Has a host and its secret in `env`. `elsewhere` are the `args` for `other`."""

    def __init__(self, kind, serve, ca):
        if kind == "vault":
            self.own, self.other = serve(Vault(ca.leaf())), serve(Vault(ca.leaf()))
            self.host, self.secret, flag = "VAULT_ADDR", "VAULT_TOKEN", "--vault-addr"
            self.args = ["vault", "--vault-path", IDENTITY_PATH]
            secrets = self.own.token, self.other.token
        else:
            self.own, self.other = serve(OidcProvider(ca.leaf())), serve(OidcProvider(ca.leaf()))
            self.host, flag = "ARGOCD_K8S_AUTH_OIDC_ISSUER_URL", "--oidc-issuer-url"
            self.secret = "ARGOCD_K8S_AUTH_OIDC_CLIENT_SECRET"
            self.args = ["oidc", "--grant-type=client-credentials", "--oidc-client-id=argocd"]
            secrets = "the pod's secret", "the other's secret"
            for provider, secret in zip((self.own, self.other), secrets):
                provider.register(Client(secret=secret, id="argocd"))
        self.env = {self.host: self.own.url, self.secret: secrets[0]}
        self.others_secret = {self.secret: secrets[1]}
        self.elsewhere = [*self.args, flag, self.other.url]
        self.same_place = [*self.args, flag, self.own.url]


@pytest.fixture(params=["oidc", "vault"])
def pod(request, serve, ca):
    return Pod(request.param, serve, ca)


def secret_with(env, args):
    return manifests.to_yaml(manifests.cluster_secret(manifests.exec_config(env, args)))


def test_a_secret_is_not_sent_to_a_host_that_replaces_its_own(plugin, pod):
    refusal = f"{pod.secret} was set for 127.0.0.1:{pod.own.port}", pod.host
    plugin(*pod.elsewhere, env=pod.env).failed(22, *refusal)
    for env, args in (({}, pod.elsewhere), ({pod.host: pod.other.url}, pod.args)):
        secret = secret_with(env, args)
        plugin("--cluster-secret=-", stdin=secret, env=pod.env).failed(22, *refusal)
    assert pod.other.requests == []


def test_a_secret_is_sent_if_its_host_is_repeated_or_none_was_set_beside_it(plugin, pod):
    assert plugin(*pod.same_place, env=pod.env).token and pod.own.requests
    assert plugin(*pod.elsewhere, env=pod.others_secret).token and pod.other.requests


def test_the_advice_for_a_cluster_with_a_secret_of_its_own_works(plugin, pod):
    """A client merges the stanza's env into the pod's."""
    own = {**pod.others_secret, pod.host: pod.other.url}
    assert plugin(*pod.elsewhere, env={**pod.env, **own}).token
    assert plugin("doctor", "--offline", "-", stdin=secret_with(own, pod.elsewhere),
                  env=pod.env).code == 0


def test_doctor_fails_a_secret_that_a_client_could_not_tell_from_the_pods(plugin, pod):
    secret = secret_with(pod.others_secret, pod.elsewhere)
    plugin(*pod.elsewhere, env={**pod.env, **pod.others_secret}).failed(22, "was set for")

    report = plugin("doctor", "--offline", "-", stdin=secret, env=pod.env)
    assert report.code == 22 and "when a client runs this login" in report.stdout
    assert plugin("--cluster-secret=-", stdin=secret, env=pod.env).said("warning").token


def test_a_generated_secret_is_not_given_the_pods_secret_and_may_bring_its_own(plugin, pod):
    def as_argo_cd_runs(*flags):
        secret = plugin("generate", "secret", *pod.elsewhere, *flags, "--server", manifests.SERVER,
                        "--output=json").succeeded().json
        stanza = json.loads(secret["stringData"]["config"])["execProviderConfig"]
        return plugin(*stanza["args"], env={**pod.env, **stanza.get("env", {})})

    as_argo_cd_runs().failed(22, "was set for")
    assert pod.other.requests == []
    assert as_argo_cd_runs("--include-secrets",
                           f"--exec-env={pod.secret}={pod.others_secret[pod.secret]}").token


def test_a_secret_that_the_login_does_not_read_is_no_obstacle(plugin, pods_token, serve, ca):
    vault = serve(Vault(ca.leaf()))
    assert plugin("vault", "--vault-addr", vault.url, "--vault-role", ROLE, "--vault-path",
                  IDENTITY_PATH,
                  env={"VAULT_ADDR": "https://own.example.test", "VAULT_TOKEN": "unused"}).token


def test_argo_cds_password_stays_with_its_server(plugin):
    plugin("argocd", "--server", "other.example.test",
           env={"ARGOCD_SERVER": "own.example.test", "ARGOCD_AUTH_PASSWORD": "hunter2"}).failed(
               22, "ARGOCD_AUTH_PASSWORD was set for own.example.test:443")
