"""doctor on each source. Its connected report is in the tests that apply to every login."""

import os

import pytest

from integration.identity.clouds import CLOUDS
from integration.identity.logins import LOGINS
from support import manifests


@pytest.mark.parametrize("name", LOGINS)
def test_offline_it_asks_nobody(stage, plugin, name):
    login = LOGINS[name](stage)
    report = plugin("doctor", *login.args, "--offline", env=login.env).succeeded().stdout
    assert "No problem found" in report and login.args[-1] in report
    assert not any(server.requests for server in login.servers)


def lint(stage, cloud, *choices):
    path = manifests.write(stage.tmp_path / "fleet.yaml", *(
        manifests.cluster_secret(manifests.exec_config(env, [*cloud.args, "--identity-from", name]),
                                 f"c{index}", f"https://c{index}.example.test")
        for index, (name, env) in enumerate(choices)))
    return stage.plugin("doctor", "--lint", path, "--output", "json")


@pytest.mark.parametrize("make_cloud", CLOUDS)
def test_lint_opens_nothing_and_leaves_the_rest_to_the_pod(stage, make_cloud):
    """Opening a pipe that nobody writes to would hold the run until its deadline."""
    cloud, pipe = make_cloud(stage), stage.tmp_path / "pipe"
    os.mkfifo(pipe)
    choices = [(name, {}) for name in (f"file:{pipe}", "file:/absent", "env:ID_TOKEN", "github",
                                       "azure-pipelines", "service-account:a", "gcp", "azure")]
    choices += [("service-account:a/b", {"ARGOCD_K8S_AUTH_IDENTITY_KUBECONFIG": pipe}),
                ("azure", {"AZURE_FEDERATED_TOKEN_FILE": pipe})]
    if cloud.args[0] != "aws":
        choices += [("aws", {}), ("aws", {"AWS_CONFIG_FILE": pipe, "AWS_PROFILE": "mounted"})]
    report = lint(stage, cloud, *choices).succeeded()
    assert report.json["summary"]["passed"] == len(choices), report.stdout
    assert not cloud.server.requests


@pytest.mark.parametrize("name, cause", [
    ("githb", "write it as github"), ("service-account:a/b/c", "NAMESPACE/NAME"),
    ("service-account:{{ .Values.account }}", "template"), ("env:1", "variable's name")])
def test_lint_faults_what_the_file_shows(stage, name, cause):
    report = lint(stage, CLOUDS[0](stage), (name, {}))
    assert report.code == 22 and cause in report.stdout
