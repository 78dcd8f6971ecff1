"""`generate` from the contexts that the clouds' own tools write."""

import pytest

from standins import pki
from standins.entra import AKS_SERVER_ID
from support import manifests

ACCOUNT = "argocd@project.iam.gserviceaccount.com"
AKS_ARGS = ["get-token", "--environment", "AzurePublicCloud", "--server-id", AKS_SERVER_ID,
            "--client-id", "public-client", "--tenant-id", "tenant", "--login", "devicecode"]


def runs(command, args, env=None):
    return manifests.exec_user(env or {}, args, command=command)


@pytest.mark.parametrize("user, args, env", [
    (runs("gke-gcloud-auth-plugin", [f"--impersonate_service_account={ACCOUNT}"]),
     ["gcp", "--impersonate-service-account", ACCOUNT], {}),
    (runs("gke-gcloud-auth-plugin", ["--use_application_default_credentials",
                                     f"--impersonate_service_account={ACCOUNT}"]), ["gcp"], {}),
    (runs("gke-gcloud-auth-plugin", [], {"CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT": ACCOUNT}),
     ["gcp", "--impersonate-service-account", ACCOUNT], {}),
    (runs("gke-gcloud-auth-plugin", [], {"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE": "/key"}),
     ["gcp"], {"GOOGLE_APPLICATION_CREDENTIALS": "/key"}),
    (runs("argocd-k8s-auth", ["gcp", "--gcloud=false"], {"ARGOCD_K8S_AUTH_GCLOUD": "true"}),
     ["gcp"], {}),
    (runs("kubelogin", ["get-token", "-l", "spn", "--server-id", "s"],
          {"AAD_ENVIRONMENT_NAME": "AzureChinaCloud"}),
     ["azure"], {"AAD_LOGIN_METHOD": "spn", "AAD_SERVER_APPLICATION_ID": "s"}),
    (runs("kubelogin", ["get-token", "-l", "msi", "--server-id", "s", "--client-id", "beaten",
                        "--logtostderr"], {"AAD_SERVICE_PRINCIPAL_CLIENT_ID": "c"}),
     ["azure"], {"AAD_LOGIN_METHOD": "msi", "AAD_SERVER_APPLICATION_ID": "s",
                 "AAD_SERVICE_PRINCIPAL_CLIENT_ID": "c"}),
    (runs("argocd-k8s-auth", ["azure", "--client-id", "c", "--env-file", "/a", "--env-file", "/b"],
          {"AZURE_CLIENT_ID": "beaten"}),
     ["azure", "--client-id", "c", "--env-file", "/a", "--env-file", "/b"],
     {"AZURE_CLIENT_ID": "beaten"}),
])
def test_each_plugin_s_stanza_is_translated(secret_config, context, ca, user, args, env):
    config = secret_config(*context(user))
    config["execProviderConfig"].setdefault("env", {})
    assert config == manifests.exec_config(
        env, args, tlsClientConfig={"caData": manifests.b64(ca.pem)})


EKS_WITH_KEYS = runs("aws", ["eks", "get-token", "--cluster-name", "prod"],
                     {"AWS_ACCESS_KEY_ID": "AKIAEXAMPLE", "AWS_SECRET_ACCESS_KEY": "a-secret"})
GKE_USER = runs("gke-gcloud-auth-plugin", ["--account=me@example.test", "--project", "prod"],
                {"CLOUDSDK_CONFIG": "/work/gcloud"})


def test_gcloud_s_account_gives_way_to_the_pod_s_only_when_asked(plugin, generate, context):
    plugin("generate", "secret", *context(GKE_USER)).failed(22, "gcloud's own", "--gcloud=false")
    _, secret = generate("secret", *context(GKE_USER), "--gcloud=false")
    config = secret["stringData"]["config"]
    assert '"gcp"' in config and "gcloud" not in config


def test_a_typed_gcloud_flag_gets_a_warning_for_a_pod(generate, context):
    result, secret = generate("secret", "gcp", "--gcloud", *context(GKE_USER))
    result.said("Argo CD's image lacks")
    assert '"--gcloud"' in secret["stringData"]["config"]


@pytest.mark.parametrize("user, flags, args, env", [
    (GKE_USER, [], ["--gcloud", "--gcloud-account", "me@example.test", "--gcloud-project", "prod"],
     {"CLOUDSDK_CONFIG": "/work/gcloud"}),
    (GKE_USER, ["--credentials-file", "/key"], [], {"GOOGLE_APPLICATION_CREDENTIALS": "/key"}),
    (runs("argocd-k8s-auth", ["gcp", "--federated-token-file", "/token"]), ["--gcloud"],
     ["--gcloud"], {}),
])
def test_a_kubeconfig_keeps_gcloud_s_account_unless_another_credential_is_typed(
        generate, context, user, flags, args, env):
    result, written = generate("kubeconfig", *context(user), *flags)
    stanza = written["users"][0]["user"]["exec"]
    assert (stanza["args"], result.stderr) == (["gcp", *args], "")
    assert {each["name"]: each["value"] for each in stanza.get("env") or []} == env


def test_a_person_s_login_gives_way_to_the_pod_s(plugin, secret_config, context):
    source = context(runs("kubelogin", AKS_ARGS))
    plugin("generate", "secret", *source).failed(22, "needs a person", "workloadidentity")
    assert secret_config(*source, "--login", "workloadidentity")["execProviderConfig"]["env"] == {
        "AAD_LOGIN_METHOD": "workloadidentity", "AAD_ENVIRONMENT_NAME": "AzurePublicCloud",
        "AAD_SERVER_APPLICATION_ID": AKS_SERVER_ID, "AZURE_TENANT_ID": "tenant"}


def test_a_login_that_needs_the_azure_cli_must_be_typed_for_a_pod(plugin, context):
    command = ["generate", "secret", *context(runs("kubelogin", [*AKS_ARGS, "-l", "azurecli"]))]
    plugin(*command).failed(22, "Argo CD's image lacks", "--login azurecli")
    plugin(*command, "--login", "azurecli").succeeded().said("Argo CD's image lacks")


def test_a_kubeconfig_keeps_kubelogin_s_command_line(generate, context):
    _, written = generate("kubeconfig", *context(runs("kubelogin", AKS_ARGS)))
    stanza = written["users"][0]["user"]["exec"]
    args = stanza["args"]
    assert (stanza["command"], args[0]) == ("argocd-k8s-auth", "get-token")
    assert dict(zip(args[1::2], args[2::2])) == dict(zip(AKS_ARGS[1::2], AKS_ARGS[2::2]))


def test_the_identity_survives_the_translation(plugin, context, entra, workload):
    source = context(runs("kubelogin", [
        "get-token", "-l", "workloadidentity", "--server-id", AKS_SERVER_ID, "-t", entra.tenant,
        "--client-id", workload.client_id, "--authority-host", entra.authority,
        "--federated-token-file", workload.token_file]))
    secret = plugin("generate", "secret", *source).succeeded().stdout
    plugin("--cluster-secret", "-", stdin=secret).succeeded()
    assert [each.client_id for each in entra.exchanges] == [workload.client_id]


def test_what_may_be_a_secret_is_written_or_left_out_only_when_asked(plugin, context):
    source = context(runs("kubelogin", [*AKS_ARGS, "-l", "spn", "--client-secret", "hidden-1"],
                          {"UNKNOWN": "hidden-2", "HTTPS_PROXY": "http://u:hidden-3@proxy.test"}))
    removals = ["--client-secret=", "--exec-env UNKNOWN-", "--exec-env HTTPS_PROXY-"]
    refused = plugin("generate", "kubeconfig", *source).failed(22, *removals)
    plain = plugin("generate", "kubeconfig", *source, *" ".join(removals).split()).succeeded()
    assert "spn" in plain.stdout and "hidden" not in plain.stdout + plain.stderr + refused.stderr
    assert plugin("generate", "secret", *source, "--include-secrets").stdout.count("hidden") == 3


def test_a_static_credential_is_copied_only_when_asked_for(plugin, secret_config, ca, tmp_path):
    leaf = ca.leaf("alice")
    for name, content in {"ca.pem": ca.pem.replace(b"\n", b"\r"), "alice.pem": leaf.pem,
                          "alice.key": pki.key_pem(leaf.key)}.items():
        (tmp_path / name).write_bytes(content)
    source = manifests.kubeconfig({"client-certificate": "alice.pem", "client-key": "alice.key"})
    source["clusters"][0]["cluster"]["certificate-authority"] = "ca.pem"
    plugin.env["KUBECONFIG"] = manifests.write(tmp_path / "config", source)

    plugin("generate", "secret", "--context", "prod").failed(22, "--include-secrets")
    assert secret_config("--context", "prod", "--include-secrets") == {"tlsClientConfig": {
        "caData": manifests.b64(ca.pem), "certData": manifests.b64(leaf.pem),
        "keyData": manifests.b64(pki.key_pem(leaf.key))}}
    assert secret_config("gcp", "--context", "prod", "--include-secrets")["tlsClientConfig"] == {
        "caData": manifests.b64(ca.pem)}


def test_a_copied_token_logs_in(generate, cluster, kubectl_whoami):
    _, written = generate("kubeconfig", "--kubeconfig", cluster.admin_kubeconfig,
                          "--include-secrets")
    assert kubectl_whoami(written["users"][0]["user"]) == "admin"


@pytest.mark.parametrize("user, flags, code, cause", [
    (runs("doctl", ["kubernetes"]), [], 21, "runs doctl"),
    (runs("kubelogin", ["get-token", "--oidc-client-id=c"]), [], 21, "not one of ours"),
    (runs("gke-gcloud-auth-plugin", ["--use_edge_cloud"]), [], 22, "use_edge_cloud"),
    (runs("gke-gcloud-auth-plugin", [f"--impersonate_service_account={ACCOUNT}"],
          {"CLOUDSDK_AUTH_ACCESS_TOKEN": "a-token"}), ["--include-secrets"], 22, "gcloud's own"),
    (EKS_WITH_KEYS, [], 22, "AWS_SECRET_ACCESS_KEY holds a secret"),
    (EKS_WITH_KEYS, ["--exec-env", "AWS_SECRET_ACCESS_KEY-"], 21, "half an access key"),
    (runs("argocd-k8s-auth", ["gcp", "--context", "other"]), [], 22, "login from --context"),
    ({**runs("argocd-k8s-auth", ["gcp"]), "token": "a-token"}, [], 22, "logs in with a token"),
    ({"token": "a-token"}, ["--include-secrets", "--client-id", "c"], 1, "--client-id"),
])
def test_what_cannot_be_translated_is_refused(plugin, context, user, flags, code, cause):
    plugin("generate", "secret", *context(user), *flags).failed(code, cause)


def test_naming_a_cloud_takes_only_the_cluster(secret_config, context):
    source = context(runs("gke-gcloud-auth-plugin", ["--use_edge_cloud"]))
    assert secret_config("azure", *source)["execProviderConfig"]["args"] == ["azure"]


def test_a_ca_that_is_not_base64_is_not_dropped_in_silence(plugin, ca_file, tmp_path):
    content = manifests.kubeconfig(runs("argocd-k8s-auth", ["gcp"]))
    content["clusters"][0]["cluster"]["certificate-authority-data"] = "not base64"
    flags = ["generate", "secret", "--kubeconfig", manifests.write(tmp_path / "k.yaml", content)]
    plugin(*flags).failed(22, "certificate-authority-data is not base64")
    assert "caData" in plugin(*flags, "--certificate-authority", ca_file).succeeded().stdout


def test_a_token_beside_a_user_name_is_not_written(plugin, context):
    flags = context({"token": "a-token", "username": "admin", "password": "a-password"})
    plugin("generate", "secret", "--include-secrets", *flags).failed(22, "together with username")
