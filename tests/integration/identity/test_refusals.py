"""A source that is missing, refuses or is refused is named, with advice that fits it."""

import re

import pytest

from integration.identity import sources
from integration.identity.clouds import CLOUDS, Aws, Azure, Google
from standins import jwt
from standins.entra import EXCHANGE_APPLICATION
from standins.workload import CONTROLLER

POD_ADVICE = re.compile(r"kubelet|webhook|IRSA|subPath|\bpod\b|project the|projected|Argo CD's|"
                        r"serviceaccount|the file|the cluster's")


@pytest.mark.parametrize("make_cloud", CLOUDS)
@pytest.mark.parametrize("fault", ["issuer", "subject", "audience"])
def test_a_refused_job_gets_no_advice_about_pods(stage, make_cloud, fault):
    cloud, job = make_cloud(stage), sources.github(stage, None)
    cloud.trust(sources.Source("", jwt.Issuer() if fault == "issuer" else job.issuer,
                               "other" if fault == "subject" else job.subject),
                "other" if fault == "audience" else None)
    result = cloud.run(job).said(job.issuer.url, job.subject, cloud.audience, "GitHub")
    assert result.code in (26, 27) and not POD_ADVICE.search(result.stderr)


@pytest.mark.parametrize("make_cloud", CLOUDS)
@pytest.mark.parametrize("make_source", [sources.file, sources.variable])
def test_a_jobs_expired_token_gets_no_advice_about_pods(stage, make_cloud, make_source):
    cloud = make_cloud(stage)
    source = make_source(stage, cloud.audience, lifetime=-600)
    cloud.trust(source)
    result = cloud.run(source).failed(27, "expired at", source.name.partition(":")[2])
    assert not POD_ADVICE.search(result.stderr)


@pytest.mark.parametrize("make_cloud", CLOUDS)
def test_a_pods_token_for_another_receiver_is_to_be_projected_for_the_cloud(stage, make_cloud):
    cloud, path = make_cloud(stage), stage.tmp_path / "token"
    source = sources.Source(f"file:{path}", jwt.Issuer(), CONTROLLER)
    path.write_text(source.issuer.mint(CONTROLLER, "https://another.example"))
    cloud.trust(source)
    cloud.run(source).said(f"project the token for {cloud.audience}")


@pytest.mark.parametrize("make_source", [sources.pipelines, sources.managed_identity])
def test_a_fixed_audience_is_to_be_accepted_by_the_cloud(stage, make_source):
    cloud, source = Aws(stage), make_source(stage, None)
    cloud.trust(source, cloud.audience)
    result = cloud.run(source).failed(26, source.own_audience, "add-client-id")
    assert "get a token for" not in result.stderr


def test_a_managed_identity_is_to_be_registered_with_the_uri(stage):
    cloud, source = Azure(stage), sources.managed_identity(stage, None)
    cloud.run(source).failed(27, f'audience "{EXCHANGE_APPLICATION}"',
                             f'"audiences":["{cloud.audience}"]')


@pytest.mark.parametrize("name, env, code, mentions", [
    ("github", {}, 21, ["ACTIONS_ID_TOKEN_REQUEST_URL", "id-token: write"]),
    ("azure-pipelines", {}, 21, ["SYSTEM_ACCESSTOKEN", "SERVICE_CONNECTION_ID"]),
    ("env:ID_TOKEN", {}, 21, ["ID_TOKEN is not set", "id_tokens"]),
    ("env:ID_TOKEN", {"ID_TOKEN": ""}, 21, ["ID_TOKEN is empty"]),
    ("env:1", {}, 22, ["variable's name"]),
    ("file:absent", {}, 23, ["absent does not exist"]),
    ("aws", {}, 21, ["source aws needs a region"]),
    ("service-account:deploy", {}, 21, ["--identity-kubeconfig"]),
    ("service-account:a/b/c", {}, 22, ["NAMESPACE/NAME"]),
    ("service-account:../deploy", {}, 22, ["NAMESPACE/NAME"]),
    ("service-account", {}, 22, ["service-account:[NAMESPACE/]NAME"]),
    ("githb", {}, 22, ["write it as github"]),
    ("github:x", {}, 22, ["write it as github"]),
    ("/var/run/token", {}, 22, ["file:PATH", "azure[:CLIENT_ID]"]),
])
def test_a_missing_or_malformed_source(stage, name, env, code, mentions):
    cloud = Azure(stage)
    result = cloud.run(sources.Source(name, None, "", env)).failed(code, *mentions)
    assert not cloud.server.requests and "webhook" not in result.stderr


@pytest.mark.parametrize("make_source, spoil, code, mentions", [
    (sources.github, {"credential": "other"}, 27, ["GitHub's token service", "id-token: write"]),
    (sources.pipelines, {"credential": "other"}, 27, ["Azure DevOps", "$(System.AccessToken)"]),
    (sources.aws_role, {"issuer": None}, 27, ["AWS STS", "enable-outbound-web-identity"]),
    (sources.google_account, {"email": None}, 26, ["Google's metadata", "gcp-service-account"]),
    (sources.managed_identity, {"choices": {}}, 26, ["metadata service", "assign the identity"]),
])
def test_a_source_that_refuses(stage, make_source, spoil, code, mentions):
    cloud, source = Google(stage), make_source(stage, None)
    vars(source.server).update(spoil)
    cloud.run(source).failed(code, *mentions)
    assert not cloud.server.requests


def test_aws_does_not_take_its_own_tokens(stage):
    Aws(stage).run(sources.aws_role(stage, None)).failed(22, "issues itself", "--role-arn")


def test_entra_does_not_take_a_token_that_came_from_federation(stage):
    pod = sources.aks_pod(stage, None)
    cloud = Azure(stage, pod.server)
    cloud.trust(pod)
    token = stage.plugin("azure", "--server-id", cloud.audience, env=pod.env).token
    chained = sources.Source("env:ID_TOKEN", pod.issuer, pod.subject, {"ID_TOKEN": token})
    cloud.run(chained).failed(27, "AADSTS700231", "cannot be exchanged a second time")


def test_for_entra_the_source_azure_passes_over_the_pods_workload_identity(stage):
    cloud, host = Azure(stage), sources.managed_identity(stage, None)
    pod, user = sources.aks_pod(stage, None), cloud.trust(host)
    assert cloud.user(cloud.run(host, env=pod.env).token) == user
    assert not pod.server.requests


@pytest.mark.parametrize("flags", [
    "--identity-from %s", "--identity-from file:%s", "--identity-from env:%s",
    "--identity-from service-account:%s", "--identity-from service-account:argocd/%s",
    "--identity-from azure:%s", "--identity-from gcp --identity-audience %s",
    "--identity-from service-account:a --identity-kubeconfig %s",
    "--identity-from service-account:a --identity-context %s"])
def test_a_pasted_token_is_never_printed(stage, plugin, flags):
    token = jwt.Issuer().mint(CONTROLLER, "any")
    for before in ([], ["doctor"]):
        result = plugin(*before, *Azure(stage).args, *(flags % token).split(), "--verbose=9")
        output = result.stdout + result.stderr
        assert result.code == 22 and "--identity-" in output, output
        assert token[-16:] not in output and token[:30] not in output
