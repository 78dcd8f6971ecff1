"""Which source of a setting wins, and how a bad one is reported."""

import itertools

import pytest

from integration.core.helpers import whose, without
from standins.workload import Workload
from support import manifests

LAYERS = ("flag", "secret-args", "later-file", "earlier-file", "secret-env", "process")
REQUIRED = ("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE")


@pytest.fixture
def login_with_client_ids(login, tmp_path):
    """Logs in with a client id in each of the given layers."""
    def run(ids):
        def variable(layer):
            return {"AZURE_CLIENT_ID": ids[layer]} if layer in ids else {}

        def flag(layer):
            return [f"--client-id={ids[layer]}"] if layer in ids else []

        files = []
        for layer in ("earlier-file", "later-file"):
            path = tmp_path / f"{layer}.env"
            path.write_text("UNRELATED=1\n" + "".join(
                f"{name}={value}\n" for name, value in variable(layer).items()))
            files += ["--env-file", path]
        config = manifests.exec_config(variable("secret-env"), ["azure", *flag("secret-args")])
        secret = manifests.write(tmp_path / "secret.yaml", manifests.cluster_secret(config))
        return login("--cluster-secret", secret, *files, *flag("flag"),
                     env={"AZURE_CLIENT_ID": ids.get("process")})
    return run


@pytest.mark.parametrize("stronger, weaker", list(itertools.combinations(LAYERS, 2)))
def test_the_stronger_layer_wins(login_with_client_ids, entra, workload, stronger, weaker):
    twin = Workload(entra, workload.token_file)
    result = login_with_client_ids({stronger: twin.client_id, weaker: workload.client_id})
    assert whose(result) == twin.client_id


@pytest.mark.parametrize("layer, origin", [
    ("flag", "--client-id"),
    ("secret-args", "secret.yaml"),
    ("later-file", "later-file.env:2"),
    ("secret-env", "secret.yaml"),
    ("process", "AZURE_CLIENT_ID"),
])
def test_a_bad_value_is_traced_to_its_origin(login_with_client_ids, layer, origin):
    login_with_client_ids({layer: "${var.client_id}"}).failed(22, origin)


@pytest.mark.parametrize("layer, origin", [("later-file", "later-file.env:2"),
                                           ("secret-env", "secret.yaml")])
def test_an_empty_value_hides_weaker_ones(login_with_client_ids, workload, layer, origin):
    result = login_with_client_ids({layer: "", "process": workload.client_id})
    result.failed(21, "AZURE_CLIENT_ID", "empt", origin)


def test_the_older_variable_is_a_fallback_that_an_empty_newer_one_hides(login, workload, other):
    older = "AAD_SERVICE_PRINCIPAL_CLIENT_ID"
    assert whose(login(env={older: other.client_id})) == workload.client_id
    login(env={older: workload.client_id, "AZURE_CLIENT_ID": None}).succeeded()
    login(env={older: workload.client_id, "AZURE_CLIENT_ID": ""}).failed(21, "AZURE_CLIENT_ID")


@pytest.mark.parametrize("name", ["AAD_LOGIN_METHOD", "AAD_SERVER_APPLICATION_ID",
                                  "ARGOCD_K8S_AUTH_TIMEOUT"])
def test_an_empty_value_leaves_the_default(login, workload, name):
    assert whose(login(env={name: ""})) == workload.client_id


def test_ids_hosts_paths_and_tokens_are_trimmed(login, workload):
    workload.token_file.write_text(workload.rotate() + "\r\n")
    result = login(env={name: f" {value}\n" for name, value in workload.env.items()})
    assert whose(result) == workload.client_id


def test_settings_of_other_logins_are_not_checked(login, workload):
    result = login(env={"AZURE_CLIENT_CERTIFICATE_PATH": "{{ .Values.certificate }}"})
    assert (whose(result), result.stderr) == (workload.client_id, "")


@pytest.mark.parametrize("name", REQUIRED)
def test_a_missing_setting_is_named(login, entra, name):
    login(env={name: None}).failed(21, name)
    assert not entra.requests


def test_all_missing_settings_are_named_at_once(plugin):
    plugin("azure").failed(21, *REQUIRED)


def test_invalid_beats_missing_which_beats_a_missing_file(plugin, workload, tmp_path):
    env = {**workload.env, "AZURE_FEDERATED_TOKEN_FILE": tmp_path / "absent"}
    plugin("azure", env=env).failed(23, "absent")
    env = without(env, "AZURE_CLIENT_ID")
    plugin("azure", env=env).failed(21, "absent", "AZURE_CLIENT_ID")
    env["AZURE_TENANT_ID"] = "{{ .Values.tenant }}"
    plugin("azure", env=env).failed(22, "absent", "AZURE_CLIENT_ID", "AZURE_TENANT_ID")


@pytest.mark.parametrize("text, tool", [
    ("{{ .Values.clientId }}", "Helm"),
    ("{{=inputs.parameters.id}}", "Argo Workflows"),
    ("{{inputs.parameters.id}}", "Argo Workflows"),
    ("${var.client_id}", "Terraform"),
    ("$CLIENT_ID", "shell"),
    ("$(CLIENT_ID)", "Kubernetes"),
    ("<path:kv/data/aks#id>", "argocd-vault-plugin"),
    ("<no value>", "Vault"),
    ("fill in client id", "placeholder"),
])
def test_an_unrendered_template_names_its_tool(login, entra, text, tool):
    login(env={"AZURE_CLIENT_ID": text}).failed(22, "AZURE_CLIENT_ID", tool)
    assert not entra.requests


def test_a_path_that_exists_is_no_placeholder(login, workload, tmp_path):
    path = workload.token_file.rename(tmp_path / "${token}")
    assert whose(login(env={"AZURE_FEDERATED_TOKEN_FILE": path})) == workload.client_id


@pytest.mark.parametrize("name, value, mention", [
    ("AAD_LOGIN_METHOD", "workload-identity", "workloadidentity"),
    ("AZURE_TENANT_ID", "a/../b", "tenant"),
    ("AZURE_AUTHORITY_HOST", "http://127.0.0.1:1/", "https"),
    ("AZURE_AUTHORITY_HOST", "login.example.test", "https"),
    ("ARGOCD_K8S_AUTH_TIMEOUT", "soon", "soon"),
    ("ARGOCD_K8S_AUTH_TIMEOUT", "0s", "zero"),
    ("ARGOCD_K8S_AUTH_OUTPUT", "xml", "exec-credential"),
])
def test_an_invalid_value_is_refused_before_any_request(login, entra, name, value, mention):
    login(env={name: value}).failed(22, name, mention)
    assert not entra.requests
