"""Logins to a real Vault, whose tokens a real API server must accept."""

import json
import time

import pytest
import yaml

from integration.identity import sources
from integration.jwt.advice import trust_as_advised
from integration.vault.real import Tenant
from standins import jwt
from support import docs, manifests, programs
from support.daemons import wait_until

EXAMPLE = programs.REPOSITORY / "examples/secrets/vault.yaml"


@pytest.mark.parametrize("method", [Tenant.kubernetes_login, Tenant.own_account_login,
                                    Tenant.jwt_login, Tenant.approle_login, Tenant.token_login])
def test_each_login_gets_one_account_that_the_cluster_accepts(tenant, cluster, method):
    login = method(tenant)
    first, again = (tenant.run(login, "--output=json").succeeded() for _ in range(2))
    assert first.stderr == ""
    assert cluster.whoami(first.json["token"]) == first.json["identity"]
    assert first.json["identity"].startswith(f"system:serviceaccount:{tenant.name}:v-")
    assert (again.json["source"], again.json["token"]) == ("cache", first.json["token"])


@pytest.mark.parametrize("method", [Tenant.kubernetes_login, Tenant.approle_login,
                                    Tenant.token_login])
def test_the_expiry_is_the_earlier_of_the_login_and_the_lease(tenant, method):
    result = tenant.run(method(tenant, token_ttl="5m"))
    assert jwt.claims(result.token)["exp"] > time.time() + 3000
    assert time.time() + 200 < result.expires_at < time.time() + 300


def test_a_token_that_vault_would_refuse_does_not_get_the_cached_account(tenant, stage, cluster):
    source = sources.file(stage, "vault")
    login = tenant.jwt_login(source, bound_claims={"environment": "production"})

    def mint(environment, issuer=source.issuer):
        return issuer.mint(source.subject, "vault", environment=environment)

    def run_with(token):
        (stage.tmp_path / "identity-token").write_text(token)
        return tenant.run(login)

    admin = run_with(mint("production")).token
    assert cluster.whoami(admin)
    run_with(mint("review")).failed(27, "bound_claims")
    run_with(mint("production", jwt.Issuer(key_label="forger"))).failed(27, "no key that signed")
    run_with(mint("production").rpartition(".")[0] + ".").failed(27)
    assert run_with(mint("production")).token == admin


def test_the_account_is_deleted_with_the_login_and_not_before_the_reported_expiry(tenant, cluster):
    result = tenant.run(tenant.approle_login(token_ttl="3s"))
    account = jwt.claims(result.token)["kubernetes.io"]["serviceaccount"]["name"]
    path = f"/api/v1/namespaces/{tenant.name}/serviceaccounts/{account}"
    wait_until(lambda: cluster.request("GET", path)[0] == 404)
    assert result.expires_at <= time.time()


def test_a_login_that_never_ends_leaves_the_leases_expiry(tenant, vault, cluster):
    tenant.engine_role(service_account_name=tenant.hub.account(), token_default_ttl="20m")
    result = tenant.run(([], {"VAULT_TOKEN": vault.root_token}), "--vault-addr", vault.plain_url)
    assert cluster.whoami(result.token) == f"system:serviceaccount:{tenant.name}:deploy"
    assert time.time() + 1000 < result.expires_at < jwt.claims(result.token)["exp"]


def test_the_namespace_and_the_binding_reach_the_engine(tenant, cluster):
    other = cluster.namespace(f"{tenant.name}-other")
    tenant.engine_role(kubernetes_role_name="cluster-admin", kubernetes_role_type="ClusterRole",
                       allowed_kubernetes_namespaces=["*"])
    login = tenant.token_login()
    local, wide = (tenant.run(login, "--vault-kubernetes-namespace", other, *flag).token
                   for flag in ([], ["--vault-cluster-role-binding"]))
    wait_until(lambda: cluster.request("GET", "/api/v1/secrets", token=wide)[0] == 200)
    assert cluster.request("GET", f"/api/v1/namespaces/{other}/secrets", token=local)[0] == 200
    assert cluster.request("GET", "/api/v1/secrets", token=local)[0] == 403


def test_the_token_that_the_real_cli_stored_is_used(tenant, vault, plugin, peer, cluster):
    plugin.run(peer("vault"), "login", "-", stdin=tenant.token_login()[1]["VAULT_TOKEN"],
               env={"VAULT_ADDR": vault.url}).succeeded()
    assert cluster.whoami(tenant.run(([], {"VAULT_TOKEN": ""})).token)


def test_an_identity_token_outlives_the_login_and_a_cluster_accepts_it(
        tenant, vault, second_cluster, plugin):
    tenant.identity_role()
    login = tenant.approle_login(token_ttl="5m")
    result = tenant.run(login)
    assert result.expires_at > time.time() + 3000
    _, user = trust_as_advised(second_cluster, plugin,
                               manifests.exec_config(login[1], tenant.command(login)), {})
    assert user == f"{vault.url}/v1/identity/oidc#{jwt.claims(result.token)['sub']}"


def test_doctor_on_an_account_of_another_cluster(tenant, second_cluster, plugin):
    login = tenant.token_login()
    secret = second_cluster.cluster.secret(manifests.exec_config(login[1], tenant.command(login)))
    result = plugin("doctor", "--cluster-secret", "-", stdin=manifests.to_yaml(secret))
    assert result.code == 30 and "`kubernetes_host`" in result.stdout


def test_generate_writes_a_secret_that_doctor_passes(tenant, cluster, plugin):
    login = tenant.kubernetes_login()
    secret = plugin("generate", "secret", *tenant.command(login), "--vault-cluster-role-binding",
                    "--server", cluster.url, "--certificate-authority", cluster.ca_file)
    report = plugin("doctor", "--cluster-secret", "-", stdin=secret.succeeded().stdout,
                    env=login[1]).succeeded().stdout
    assert "may list and watch everything cluster-wide" in report


@pytest.mark.parametrize("argocd", programs.ARGOCD_RELEASES[:1], indirect=True)
def test_argo_cd_syncs_with_the_example(argocd, cluster, tenant, vault, plugin, peer):
    """Vault's roles and policy come from the commands in the docs."""
    assert "No problem found" in plugin("doctor", "--lint", EXAMPLE).succeeded().stdout
    vault.write("sys/mounts/prod", type="kubernetes")
    vault.write("prod/config", **tenant.connection, service_account_jwt=cluster.admin_token)
    vault.write("sys/auth/kubernetes", type="kubernetes")
    vault.write("auth/kubernetes/config", **tenant.connection,
                token_reviewer_jwt=cluster.admin_token)
    (plugin.bin / "vault").symlink_to(peer("vault"))
    plugin.run("sh", "-ec", docs.code_blocks("vault.md", "sh")[1],
               env={"VAULT_ADDR": vault.url, "VAULT_TOKEN": vault.root_token}).succeeded()

    tenant.hub.token = cluster.service_account_token("argocd", "argocd-application-controller")
    config = yaml.safe_load(EXAMPLE.read_text())["stringData"]["config"].replace(
        "https://vault.example.com:8200", vault.url)
    with argocd.application(json.loads(config)) as application, \
            argocd.controller(plugin.environment(tenant.hub.in_pod().env)):
        application.wait_until_synced()
