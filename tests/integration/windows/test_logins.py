"""Each provider's logins, and what a real client and a real cluster make of the token."""

import json

import pytest

from integration.robustness.conftest import RECIPES
from support import manifests
from support.logins import Stage
from support.wine import windows_path

# Their helpers are Unix scripts. test_helpers.py and test_sign_ins.py have them for Windows.
WITH_SCRIPTS = {"azure/azurecli", "azure/azd", "azure/interactive", "aws/process", "gcp/gcloud",
                "gcp/executable_source"}


@pytest.mark.parametrize("name", sorted(set(RECIPES) - WITH_SCRIPTS))
def test_a_login_asks_its_servers_and_shows_no_secret(name, plugin, ca, tmp_path, serve):
    login = RECIPES[name](Stage(plugin, ca, tmp_path, serve))
    result = plugin(*login.args, "-v", env=login.env)
    assert result.token
    assert all(server.requests for server in login.servers)
    assert not [secret for secret in login.secrets if secret in result.stderr]


def test_a_real_api_server_accepts_the_token_of_a_workload_identity(plugin, cluster):
    workload = cluster.workload(plugin.home / "token")
    assert cluster.whoami(plugin("azure", env=workload.env).token) == workload.client_id


@pytest.mark.parametrize("command, args, installed_as", [
    ("argocd-k8s-auth", ["azure"], "argocd-k8s-auth.exe"),
    ("kubectl", ["k8s-auth", "azure"], "kubectl-k8s_auth.exe"),
    ("kubelogin", ["get-token", "-l", "workloadidentity", "--server-id",
                   "6dae42f8-4368-4678-94ff-3960e28e3630"], "KubeLogin.EXE")])
def test_real_kubectl_logs_in_and_our_commands_agree(command, args, installed_as, plugin, peer,
                                                     cluster, kubectl, user_of):
    (plugin.bin / "argocd-k8s-auth.exe").rename(plugin.bin / installed_as)
    (plugin.bin / "kubectl.exe").symlink_to(peer("kubectl.exe"))
    workload = cluster.workload(plugin.home / "token")
    cluster.grant(workload.client_id)
    (plugin.home / ".kube").mkdir()
    manifests.write(plugin.home / ".kube/config",
                    cluster.kubeconfig(user_of(workload, args, command=command)))

    listed = kubectl("get", "--raw", "/api/v1/namespaces/default").succeeded()
    assert listed.json["metadata"]["name"] == "default"
    assert workload.client_id in plugin("whoami").succeeded().stdout
    report = plugin("doctor", "--context", "prod", "--connect").succeeded().stdout
    assert workload.client_id in report and "warn" not in report, report


def test_many_runs_on_one_cache_make_one_exchange(plugin, entra, workload):
    runs = [plugin.start("azure", "--timeout", "80s", env=workload.env) for _ in range(24)]
    assert {run.wait().token for run in runs} == {entra.exchanges[0].token}
    assert len(entra.exchanges) == 1
    assert sorted(path.suffix for path in (plugin.cache / "tokens").iterdir()) == [".json", ".lock"]


def test_a_variable_is_read_in_any_case(plugin, entra, workload):
    env = {name.title(): plugin.for_windows(value) for name, value in workload.env.items()}
    assert plugin("azure", env=env).token == entra.exchanges[0].token
    file = manifests.write(plugin.home / "config", manifests.kubeconfig(manifests.exec_user(env)))
    assert plugin("--kubeconfig", file).token == entra.exchanges[0].token


def test_a_secrets_variables_keep_their_case_as_in_argo_cds_pod(plugin, workload):
    env = {name.title(): plugin.for_windows(value) for name, value in workload.env.items()}
    file = manifests.write(plugin.home / "prod.yaml",
                           manifests.cluster_secret(manifests.exec_config(env)))
    assert plugin("doctor", "--offline", file).code == 21


def test_a_secret_can_come_through_a_pipe_in_powershells_encoding(plugin, entra, workload):
    env = {name: plugin.for_windows(value) for name, value in workload.env.items()}
    text = json.dumps(manifests.cluster_secret(manifests.exec_config(env)), ensure_ascii=False)
    result = plugin("--cluster-secret", "-", stdin=text.encode("utf-16"),
                    wrapper=["sh", "-c", 'cat | "$@"', "sh"])
    assert result.token == entra.exchanges[0].token


def test_a_missing_file_and_a_folder_are_named_as_typed(plugin, workload):
    for path, words in ((plugin.home / "нет", "does not exist"), (plugin.home, "folder")):
        plugin("azure", env={**workload.env, "AZURE_FEDERATED_TOKEN_FILE": path}
               ).failed(23, windows_path(path), words)
