"""--identity-from beside the other ways to name a credential."""

import pytest

from integration.gcp.cloud import ROBOT
from integration.identity import sources
from integration.identity.clouds import CLOUDS, Aws, Azure, Google
from standins.entra_applications import ApplicationEntra

FROM = "ARGOCD_K8S_AUTH_IDENTITY_FROM"


@pytest.mark.parametrize("make_cloud, rival", [
    (Azure, ["--login", "spn"]), (Azure, ["--federated-token-file", "token"]),
    (Aws, ["--profile", "dev"]),
    (Google, ["--credentials-file", "key.json"]), (Google, ["--federated-token-file", "token"])])
def test_two_flags_that_each_choose_a_credential(stage, make_cloud, rival):
    cloud, source = make_cloud(stage), sources.github(stage, None)
    cloud.run(source, *rival).failed(22, f"--identity-from and {rival[0]}", "remove one")
    assert not source.server.requests


def service_principal(stage):
    cloud = Azure(stage, stage.serve(ApplicationEntra(stage.ca.leaf())))
    cloud.server.secrets[cloud.client_id] = "its-own-secret"
    cloud.env = {"AAD_LOGIN_METHOD": "spn", "AZURE_CLIENT_SECRET": "its-own-secret"}
    return cloud, cloud.client_id


def profile(stage):
    cloud = Aws(stage)
    cloud.args[-2:] = ["--profile", "default"]
    return cloud, cloud.account.use_profile()


def key_file(stage):
    cloud = Google(stage)
    cloud.args[1:] = ["--credentials-file", cloud.project.write(cloud.project.service_account())]
    return cloud, ROBOT


@pytest.mark.parametrize("arrange", [service_principal, profile, key_file])
def test_the_pods_variable_yields_to_a_clusters_own_credential(stage, plugin, arrange):
    (cloud, user), source = arrange(stage), sources.github(stage, None)
    result = plugin(*cloud.args, env={**cloud.env, **source.env, FROM: source.name})
    assert cloud.user(result.said(f"{FROM} is ignored").token) == user
    assert not source.server.requests
    assert plugin(*cloud.args, env={**cloud.env, FROM: ""}).succeeded().stderr == ""


@pytest.mark.parametrize("make_cloud", CLOUDS)
def test_the_source_beats_the_pods_own_cloud_identity(stage, plugin, make_cloud):
    cloud, source = make_cloud(stage), sources.github(stage, None)
    user, aws, google = cloud.trust(source), Aws(stage).account, Google(stage).project
    aws.use_web_identity()
    pod = {**sources.aks_pod(stage, None).env, **aws.env, "AZURE_CLIENT_SECRET": "the-pods-secret",
           "GOOGLE_APPLICATION_CREDENTIALS": google.write(google.service_account())}
    result = plugin(*cloud.args, env={**pod, **cloud.env, **source.env, FROM: source.name})
    assert (cloud.user(result.token), cloud.presented["sub"]) == (user, source.subject)


def test_aws_takes_the_role_from_its_variable_and_needs_one(stage):
    cloud, source = Aws(stage), sources.github(stage, None)
    role = cloud.trust(source)
    del cloud.args[-2:]
    assert cloud.user(cloud.run(source, env={"AWS_ROLE_ARN": role}).token) == role
    cloud.run(source).failed(21, "--role-arn")


def test_google_needs_a_pool_provider(plugin):
    plugin("gcp", "--identity-from", "gcp").failed(21, "--workload-identity-provider")


def test_an_audience_without_a_source_is_pointed_out(plugin, workload):
    plugin("azure", "--identity-audience", "other", env=workload.env).succeeded().said("no effect")
