"""--lint counts only what the files show, and is safe on a stranger's."""

import os

import pytest

from support import manifests

OIDC = ["oidc", "--grant-type", "client-credentials"]


def bare(env, args=("azure",)):
    return manifests.cluster_secret(manifests.exec_config(env, args))


@pytest.mark.parametrize("secret", [
    bare({}),
    bare({"AZURE_FEDERATED_TOKEN_FILE": "/var/run/secrets/azure/tokens/azure-identity-token"}),
    bare({"AAD_LOGIN_METHOD": "spn"}),
    bare({"AZURE_CLIENT_ID": ""}, ["azure", "--env-file", "/vault/secrets/azure"]),
    bare({}, ["gcp"]),
    bare({}, ["jwt", "--identity-from", "azure-pipelines"]),
    bare({}, [*OIDC, "--oidc-issuer-url", "https://id.example.test", "--oidc-client-id", "c"]),
    bare({}, ["vault", "--vault-role", "argocd", "--vault-path", "kubernetes/creds/a"]),
    bare({}, ["jwt", "--identity-from", "service-account:a", "--env-file", "/vault/secrets/a"]),
    bare({"GOOGLE_APPLICATION_CREDENTIALS": "/etc/gcp/key.json"}, ["gcp"]),
    manifests.cluster_secret({"awsAuthConfig": {"clusterName": "prod"}}),
    manifests.cluster_secret({"awsAuthConfig": {"clusterName": "prod", "profile": "mounted"}}),
    manifests.cluster_secret({"bearerToken": "a-static-token"}),
    manifests.cluster_secret({}, server="https://kubernetes.default.svc"),
])
def test_what_a_pod_would_supply_is_not_faulted(clinic, secret):
    assert clinic.examine(secret, "--lint").is_clean().cluster["identity"] == ""


@pytest.mark.parametrize("secret, code, cause", [
    (bare({"AZURE_CLIENT_ID": "fill in client id"}), 22, "placeholder"),
    (bare({"AZURE_TENANT_ID": ""}), 21, "AZURE_TENANT_ID"),
    (bare({"AAD_LOGIN_METHOD": "sp"}, ["azure", "--env-file", "/vault/secrets/azure"]), 22, "spn"),
    (bare({"AAD_LOGIN_METHOD": "devicecode", "AZURE_CLIENT_ID": "c", "AZURE_TENANT_ID": "t"}), 29,
     "needs a person"),
    (bare({}, ["oidc", "--grant-type", "device-code", "--oidc-client-id", "c",
               "--oidc-issuer-url", "https://id.example.test"]), 29, "needs a person"),
    (bare({}, ["jwt"]), 21, "--identity-from"),
    (bare({}, ["jwt", "--identity-from", "service-account:a"]), 21, "--identity-audience"),
    (bare({}, ["vault", "--vault-role", "argocd"]), 21, "--vault-path"),
    (bare({}, ["azure", "--login", "spn", "--pop-enabled"]), 21, "--pop-claims"),
    (bare({}, [*OIDC, "--oidc-client-id", "c"]), 0, "--oidc-issuer-url"),
    (bare({}, ["gcp", "--identity-from", "file:/token"]), 0, "--workload-identity-provider"),
    (bare({}, ["aws"]), 21, "--cluster-name"),
    (bare({}, ["get-token", "--login", "msi"]), 21, "--server-id"),
    (bare({}, ["gcp", "--cluster-name", "prod"]), 22, "--cluster-name"),
    (manifests.cluster_secret({"awsAuthConfig": {"clusterName": "a", "roleARN": "b"}}), 22, "arn:"),
])
def test_what_the_file_shows_is(clinic, secret, code, cause):
    clinic.examine(secret, "--lint").names("settings", code, cause)


def test_the_linting_machines_variables_do_not_count(clinic):
    clinic.examine(bare({}), "--lint", env={"AZURE_CLIENT_ID": "{{ id }}"}).is_clean()


def test_nothing_that_a_secret_names_is_opened(clinic, plugin):
    """Opening a pipe that nobody writes to would hold the run until its deadline."""
    pipe = clinic.folder / "pipe"
    os.mkfifo(pipe)
    aws = ["aws", "--cluster-name", "prod"]
    secrets = (
        bare({}, ["azure", "--env-file", pipe]),
        bare({"AZURE_FEDERATED_TOKEN_FILE": pipe, "ARGOCD_K8S_AUTH_CA_FILE": pipe}),
        bare({"AAD_LOGIN_METHOD": "spn", "AZURE_CLIENT_CERTIFICATE_PATH": pipe}),
        bare({"AWS_CONFIG_FILE": pipe, "AWS_SHARED_CREDENTIALS_FILE": pipe}, aws),
        bare({"AWS_WEB_IDENTITY_TOKEN_FILE": pipe, "AWS_CA_BUNDLE": pipe}, aws),
        bare({"GOOGLE_APPLICATION_CREDENTIALS": pipe}, ["gcp"]))
    for index, secret in enumerate(secrets):
        clinic.save(secret, name=f"repo/{index}/secret.yaml")
    assert clinic.report(clinic.folder / "repo", "--lint").document["summary"]["passed"] == 6
    assert not plugin.cache.exists()
