"""--identity-from in the entries that `generate` and `convert-kubeconfig` write."""

import json

import pytest
import yaml

from integration.aws import cloud as aws_cloud
from integration.gcp import cloud as gcp_cloud
from integration.identity.logins import service_account
from standins import jwt
from standins.entra import Entra
from standins.workload import Workload
from support import manifests
from support.logins import Stage

SERVER = ["--server", manifests.SERVER]
ROLE = "arn:aws:iam::123456789012:role/argocd"
VARIABLE = "ARGOCD_K8S_AUTH_IDENTITY_FROM"
GITHUB = ["--identity-from", "github"]
IDS = ["--client-id", "client", "--tenant-id", "tenant"]
KUBELOGIN = ["get-token", "--server-id", "server", *IDS]
EKS = ["aws", "--cluster-name", "prod", "--role-arn", ROLE]
SERVICE_ACCOUNT = ["--identity-from", "service-account:argocd/prod", "--identity-audience", "hub",
                   "--identity-kubeconfig", "/hub.yaml", "--identity-context", "hub"]


# Each returns the login's arguments, its token's file, the pod's environment, and a check that a
# run printed that login's token.
def azure(stage):
    entra = stage.serve(Entra(stage.ca.leaf()))
    workload = Workload(entra, stage.tmp_path / "token")
    return (["azure", "--client-id", workload.client_id, "--tenant-id", entra.tenant],
            workload.token_file, {"AZURE_AUTHORITY_HOST": entra.authority},
            lambda run: jwt.claims(run.token)["appid"] == workload.client_id)


def aws(stage):
    cloud = aws_cloud.Cloud(stage)
    pod = dict(cloud.env)
    role = cloud.use_web_identity()
    return ([*aws_cloud.COMMAND, "--role-arn", role], cloud.token_file, pod,
            lambda run: cloud.eks.verify(run.token).owner == role)


def gcp(stage):
    cloud = gcp_cloud.Cloud(stage)
    *pool, _, token_file = cloud.federation_flags()
    return (["gcp", *pool], token_file, cloud.endpoints,
            lambda run: cloud.user(run) == cloud.federated)


def runs(command, args, env=None):
    return manifests.exec_user(env or {}, args, command=command)


def as_flags(args):
    return dict(zip(args[1::2], args[2::2]))


@pytest.mark.parametrize("origin", ["flags", "a-context", "a-context-s-variable"])
@pytest.mark.parametrize("arrange", [azure, aws, gcp])
def test_the_secret_logs_in_and_argo_cd_s_own_plugin_refuses_it(
        plugin, ca, serve, tmp_path, generate, context, argocd_program, arrange, origin):
    args, token_file, pod, is_the_login_s = arrange(Stage(plugin, ca, tmp_path, serve))
    source = f"file:{token_file}"
    if origin == "flags":
        given = [*args, *SERVER, "--identity-from", source]
    elif origin == "a-context":
        given = context(runs("argocd-k8s-auth", [*args, "--identity-from", source]))
    else:
        given = context(runs("argocd-k8s-auth", args, {VARIABLE: source}))
    secret = generate("secret", *given)[1]
    path = manifests.write(tmp_path / "secret.yaml", secret)
    assert is_the_login_s(plugin("--cluster-secret", path, env=pod))

    stanza = json.loads(secret["stringData"]["config"])["execProviderConfig"]
    assert as_flags(stanza["args"])["--identity-from"] == source and "env" not in stanza
    stock = plugin.run(argocd_program("3.4", "argocd-k8s-auth"), *stanza["args"], env=pod)
    assert stock.code == 1 and stock.stdout.startswith("Error: unknown flag")


@pytest.mark.parametrize("user, typed, expected", [
    (runs("kubelogin", [*KUBELOGIN, *SERVICE_ACCOUNT]), [],
     ["azure", *KUBELOGIN[1:], *SERVICE_ACCOUNT]),
    (runs("kubelogin", KUBELOGIN), [*GITHUB, "--client-id", "new"],
     ["azure", *KUBELOGIN[1:], *GITHUB, "--client-id", "new"]),
    (runs("kubelogin", [*KUBELOGIN, "-l", "workloadidentity", "--federated-token-file", "/t"]),
     GITHUB, ["azure", *KUBELOGIN[1:], *GITHUB, "--login", "workloadidentity"]),
    (runs("argocd-k8s-auth", [*EKS, "--profile", "p"]), GITHUB, [*EKS, *GITHUB]),
    (runs("argocd-k8s-auth", [*EKS, *SERVICE_ACCOUNT]), ["--profile", "p"],
     [*EKS, "--profile", "p"]),
    (runs("argocd-k8s-auth", EKS), [f"--exec-env={VARIABLE}=github"], [*EKS, *GITHUB]),
], ids=["kept", "replaces-a-person", "replaces-a-file", "replaces-a-profile", "yields-to-a-profile",
        "exec-env"])
def test_the_typed_credential_beats_the_context_s(secret_config, context, user, typed, expected):
    stanza = secret_config(*context(user), *typed)["execProviderConfig"]
    assert (stanza["args"][0], as_flags(stanza["args"])) == (expected[0], as_flags(expected))
    assert "env" not in stanza


@pytest.mark.parametrize("target, flag", [("secret", "--cluster-secret"),
                                          ("kubeconfig", "--kubeconfig")])
def test_the_server_is_the_audience_of_a_token_that_goes_straight_to_it(
        plugin, ca, serve, tmp_path, context, target, flag):
    source = service_account(Stage(plugin, ca, tmp_path, serve), None)
    written = plugin("generate", target, "jwt", *context({"token": "a-token"}),
                     "--identity-from", source.name).succeeded()
    token = plugin(flag, "-", stdin=written.stdout, env=source.env).token
    assert jwt.claims(token)["sub"] == source.subject
    assert jwt.claims(token)["aud"] == [manifests.SERVER]


def test_another_azure_login_drops_the_source_and_its_client(secret_config, context):
    user = runs("argocd-k8s-auth", ["azure", *IDS, *SERVICE_ACCOUNT])
    stanza = secret_config(*context(user), "--login", "msi")["execProviderConfig"]
    assert stanza["args"] == ["azure"]
    assert stanza["env"] == {"AAD_LOGIN_METHOD": "msi", "AZURE_TENANT_ID": "tenant"}


def test_a_variable_that_the_login_ignores_does_not_become_a_flag(secret_config, context):
    user = runs("argocd-k8s-auth", ["azure", "--disable-environment-override", *IDS,
                                    "--federated-token-file", "/t"], {VARIABLE: "github"})
    assert "--identity-from" not in secret_config(*context(user))["execProviderConfig"]["args"]


@pytest.mark.parametrize("flags, mention", [
    (["azure", *IDS, *GITHUB, "--federated-token-file", "/t"], "each choose a credential"),
    (["gcp", *GITHUB, "--workload-identity-provider", gcp_cloud.POOL_PROVIDER,
      "--credentials-file", "/key.json"], "each choose a credential"),
    ([*EKS, "--identity-from", "githib"], "write it as github"),
])
def test_an_entry_that_could_not_log_in_is_not_written(plugin, flags, mention):
    assert plugin("generate", "secret", *flags, *SERVER).failed(22, mention).stdout == ""


@pytest.mark.parametrize("old, typed, new, removed", [
    ([*KUBELOGIN, *SERVICE_ACCOUNT], ["-l", "workloadidentity"],
     ["--login", "workloadidentity", *IDS, *SERVICE_ACCOUNT], False),
    ([*KUBELOGIN, "-l", "devicecode"], GITHUB,
     ["--login", "workloadidentity", "--tenant-id", "tenant", *GITHUB], False),
    ([*KUBELOGIN, *GITHUB], ["-l", "azurecli"], ["--login", "azurecli"], True),
    ([*KUBELOGIN, *GITHUB], ["-l", "workloadidentity", "--federated-token-file", "/t"],
     ["--login", "workloadidentity", "--federated-token-file", "/t"], True),
], ids=["kept", "typed", "another-login", "a-token-file"])
def test_converting_keeps_the_source_or_says_so(plugin, context, old, typed, new, removed):
    flag, path = context(runs("kubelogin", old))
    result = plugin("convert-kubeconfig", flag, path, *typed).succeeded()
    args = yaml.safe_load(path.read_text())["users"][0]["user"]["exec"]["args"]
    assert as_flags(args) == as_flags(["get-token", "--server-id", "server", *new])
    assert ("removed --identity-from" in result.stderr) == ("warning" in result.stderr) == removed
