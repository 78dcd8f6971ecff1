"""Federated tokens from a CI job, and AKS identity binding."""

import pytest

from integration.azure import logins
from integration.azure.helpers import GET_TOKEN, who


@pytest.mark.parametrize("recipe, variable", [(logins.github, "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
                                              (logins.pipelines, "SYSTEM_ACCESSTOKEN")])
def test_another_job_does_not_get_the_cached_token(recipe, variable, stage, plugin):
    login = recipe(stage)
    plugin(*login.args, env=login.env).succeeded()
    plugin(*login.args, env={**login.env, variable: "another job's"}).failed(27, variable)


def test_a_jobs_mismatch_prints_what_to_register(stage, plugin):
    login = logins.github(stage)
    job, entra = login.servers
    entra.applications[job.client_id].federated.clear()
    plugin(*login.args, env=login.env).failed(
        27, f"--issuer {job.issuer.url} --subject {job.subject}", f"--id {job.client_id}")


def test_a_jobs_token_beats_a_file_unless_our_flag_names_it(stage, plugin):
    login = logins.github(stage)
    absent = stage.tmp_path / "absent"
    plugin("azure", env={**login.env, "AZURE_FEDERATED_TOKEN_FILE": absent}).succeeded()
    plugin(*GET_TOKEN, *login.args[1:], "--federated-token-file", absent, env=login.env).succeeded()
    plugin("azure", "--federated-token-file", absent, env=login.env).failed(23, absent)


def test_the_tasks_variables_only_fill_gaps(stage, plugin):
    login = logins.pipelines(stage)
    plugin(*login.args, "--client-id", "other", env=login.env).failed(26, "AADSTS700016")
    plugin(*login.args, "--disable-environment-override", env=login.env).failed(21, "client-id")


def test_identity_binding_uses_its_own_name_and_roots(stage, plugin):
    login = logins.identity_binding(stage)
    roots = login.env["AZURE_KUBERNETES_CA_FILE"].read_text()

    def run(**changes):
        return plugin(*login.args, env={
            **login.env, **{f"AZURE_KUBERNETES_{name}": changes[name] for name in changes}})

    assert who(run(CA_FILE=None, CA_DATA=roots)) == login.env["AZURE_CLIENT_ID"]
    assert login.servers[0].server_names == [logins.BINDING_NAME]
    run(CA_FILE=None).failed(25)
    run(SNI_NAME="other.example.test").failed(25)
    run(CA_DATA=roots, CA_FILE=stage.tmp_path / "not mounted").succeeded()
    run(TOKEN_PROXY=None).failed(21, "AZURE_KUBERNETES_TOKEN_PROXY")
    run(TOKEN_PROXY=login.servers[0].url + "?query").failed(22, "no user, query or fragment")


def test_a_token_for_entra_itself_passes_the_binding_by(plugin, workload, dead_port):
    env = {**workload.env, "AZURE_KUBERNETES_TOKEN_PROXY": f"https://127.0.0.1:{dead_port}"}
    assert who(plugin("azure", env=env)) == workload.client_id
