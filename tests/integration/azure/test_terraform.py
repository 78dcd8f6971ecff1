import uuid

import pytest

from integration.azure.helpers import GET_TOKEN, SECRET, exec_info, who

AZURERM = ("azure", "--use-azurerm-env-vars")
AKS = ("azure", "--use-aks-workload-identity")
OTHER = str(uuid.uuid4())


@pytest.fixture
def arm(workload, entra):
    """`workload`'s identity in Terraform's variables alone."""
    return {"AZURE_AUTHORITY_HOST": entra.authority, "ARM_CLIENT_ID": workload.client_id,
            "ARM_TENANT_ID": entra.tenant, "ARM_OIDC_TOKEN_FILE_PATH": workload.token_file}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / uuid.uuid4().hex
        path.write_text(text, encoding)
        return path
    return save


def test_without_an_opt_in_they_are_ignored(plugin, arm):
    plugin("azure", env=arm).failed(21, "client-id", "tenant-id", "AZURE_FEDERATED_TOKEN_FILE")


@pytest.mark.parametrize("args", [AZURERM, AKS, (*GET_TOKEN, AKS[1]),
                                  (*GET_TOKEN, AZURERM[1], "-l", "workloadidentity")])
def test_a_token_from_a_file_or_a_variable(args, plugin, arm, workload):
    assert who(plugin(*args, env=arm)) == workload.client_id
    arm |= {"ARM_OIDC_TOKEN_FILE_PATH": None, "ARM_OIDC_TOKEN": workload.rotate() + "\n"}
    assert who(plugin(*args, env=arm)) == workload.client_id


def test_a_token_in_a_variable_is_cached_by_its_bytes(plugin, arm, workload):
    token = workload.rotate()
    plugin(*AZURERM, env={**arm, "ARM_OIDC_TOKEN": token}).succeeded()
    plugin(*AZURERM, env={**arm, "ARM_OIDC_TOKEN": token[:-8]}).failed(27, "AADSTS700027")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_id_and_a_secret_from_files_imply_spn(encoding, plugin, entra, saved):
    client_id = entra.with_secret(SECRET)
    env = {"AZURE_AUTHORITY_HOST": entra.authority, "ARM_TENANT_ID": entra.tenant,
           "ARM_CLIENT_ID_FILE_PATH": saved(f" {client_id}\r\n", encoding),
           "ARM_CLIENT_SECRET_FILE_PATH": saved(SECRET + "\r\n", encoding),
           "AZURE_CLIENT_SECRET": "not Terraform's"}
    assert who(plugin(*AZURERM, env=env)) == client_id


def test_a_client_id_file_that_holds_something_else_is_not_shown(plugin, arm, saved):
    arm |= {"ARM_CLIENT_ID": None, "ARM_CLIENT_ID_FILE_PATH": saved(SECRET)}
    assert SECRET not in plugin(*AZURERM, env=arm).failed(23, "not hold a GUID").stderr


def test_sides_that_agree(plugin, arm, workload, saved):
    arm["ARM_CLIENT_ID_FILE_PATH"] = saved(workload.client_id.upper() + "\n")
    arm["ARM_OIDC_TOKEN"] = workload.token_file.read_text()
    assert who(plugin(*AKS, env={**workload.env, **arm})) == workload.client_id


@pytest.mark.parametrize("theirs, webhooks", [
    ("ARM_CLIENT_ID", "AZURE_CLIENT_ID"),
    ("ARM_CLIENT_ID_FILE_PATH", "AZURE_CLIENT_ID"),
    ("ARM_TENANT_ID", "AZURE_TENANT_ID"),
    ("ARM_OIDC_TOKEN", "AZURE_FEDERATED_TOKEN_FILE"),
    ("ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"),
])
def test_sides_that_differ_are_both_named(theirs, webhooks, plugin, workload, entra, saved):
    env = {**workload.env, theirs: saved(OTHER) if theirs.endswith("PATH") else OTHER}
    result = plugin(*AKS, env=env).failed(22, theirs, webhooks)
    assert (OTHER in result.stderr) == ("TOKEN" not in theirs) and not entra.requests


def test_a_flag_must_agree_too(plugin, workload):
    plugin(*AKS, "--client-id", OTHER, env=workload.env).failed(
        22, "--client-id", "AZURE_CLIENT_ID")


def test_an_empty_webhook_variable_falls_back(plugin, arm, workload):
    assert who(plugin(*AKS, env={**dict.fromkeys(workload.env, ""), **arm})) == workload.client_id


def test_a_named_token_file_must_be_readable(plugin, arm, workload, tmp_path):
    absent = tmp_path / "absent"
    plugin(*AKS, env={**arm, "AZURE_FEDERATED_TOKEN_FILE": absent}).failed(23, absent)
    plugin(*AKS, env={**workload.env, "ARM_OIDC_TOKEN_FILE_PATH": absent}).failed(23, absent)


def test_the_variable_opts_in_only_where_no_client_runs_us(plugin, workload):
    env = {**workload.env, "ARM_USE_AKS_WORKLOAD_IDENTITY": "true", "ARM_CLIENT_ID": OTHER}
    plugin("azure", env=env).failed(22, "ARM_CLIENT_ID")
    assert who(plugin("azure", env={**env, **exec_info()})) == workload.client_id
    assert who(plugin(*GET_TOKEN, "-l", "workloadidentity", env=env)) == workload.client_id
