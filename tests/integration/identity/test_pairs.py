"""Every source against every cloud, and the audience that each is asked for."""

import pytest

from integration.azure.helpers import GET_TOKEN
from integration.gcp.cloud import DEPLOYER, NODE
from integration.identity import sources
from integration.identity.clouds import CLOUDS, Aws, Azure, Google
from standins import azure_hosts, jwt
from standins.entra import EXCHANGE_AUDIENCE, Entra
from standins.proxy import Proxy

# Refused before any exchange; test_refusals.py has them.
IMPOSSIBLE = [(sources.aws_role, Aws), (sources.aks_pod, Azure)]

GOOGLE_AUTH = """
import sys
from google.auth import compute_engine
from google.auth.transport.requests import Request

credentials = compute_engine.IDTokenCredentials(Request(), sys.argv[1],
                                                use_metadata_identity_endpoint=True)
credentials.refresh(Request())
print(credentials.token)
"""


@pytest.mark.parametrize("make_source, make_cloud", [
    (source, cloud) for source in sources.STAND_INS + sources.ON_THE_CLUSTER for cloud in CLOUDS
    if (source, cloud) not in IMPOSSIBLE])
def test_the_cluster_takes_the_token_for_the_trusted_identity(stage, cluster, make_source,
                                                              make_cloud):
    cloud = make_cloud(stage)
    needs = cluster if make_source in sources.ON_THE_CLUSTER else cloud.audience
    source = make_source(stage, needs)
    user = cloud.trust(source)
    if make_cloud is Azure:
        cloud.server.issuer = cluster.entra.issuer

    result = cloud.run(source)

    with cluster.webhook.accepting(lambda token: make_cloud is not Azure and cloud.user(token)):
        assert (cluster.whoami(result.token), result.stderr) == (user, "")
    assert cloud.presented["sub"] == source.subject
    assert jwt.audiences(cloud.presented) == {source.own_audience or cloud.audience}
    assert cloud.run(source, "--output", "json").json["source"] == "cache"


@pytest.mark.parametrize("make_source", [sources.github, sources.aws_role, sources.google_account])
def test_a_chosen_audience_is_asked_for_as_written(stage, make_source):
    audience = "https://example.test/a b?c=d&e=%41"
    cloud, source = Google(stage), make_source(stage, None)
    user = cloud.trust(source, audience)
    assert cloud.user(cloud.run(source, "--identity-audience", audience).token) == user
    cloud.run(source).failed(27, "audience")


@pytest.mark.parametrize("make_source", [sources.file, sources.variable, sources.pipelines])
def test_an_audience_that_cannot_be_asked_for_is_pointed_out(stage, make_source):
    cloud = Azure(stage)
    source = make_source(stage, cloud.audience)
    user = cloud.trust(source)
    result = cloud.run(source, "--identity-audience", "other").said("has no effect")
    assert cloud.user(result.token) == user


@pytest.mark.parametrize("name, host, audience", [
    ("AzurePublicCloud", "login.microsoftonline.com", EXCHANGE_AUDIENCE),
    ("AzureUSGovernmentCloud", "login.microsoftonline.us", EXCHANGE_AUDIENCE + "USGov"),
    ("AzureChinaCloud", "login.chinacloudapi.cn", EXCHANGE_AUDIENCE + "China")])
def test_each_azure_cloud_has_its_own_audience(stage, plugin, name, host, audience):
    entra = stage.serve(Entra(stage.ca.leaf(host), name=host))
    cloud, source = Azure(stage, entra), sources.github(stage, None)
    user = cloud.trust(source, audience)
    cloud.args = ["azure", "--client-id", user, "--tenant-id", entra.tenant, "--environment", name]
    result = cloud.run(source, env={"HTTPS_PROXY": stage.serve(Proxy({host: entra})).url})
    assert cloud.user(result.token) == user


@pytest.mark.parametrize("region", ["cn-north-1", "us-gov-west-1"])
def test_each_aws_partition_has_the_same_audience(stage, region):
    cloud, source = Aws(stage), sources.github(stage, None)
    cloud.trust(source)
    cloud.run(source, "--region", region).succeeded()
    assert cloud.presented["aud"] == ["sts.amazonaws.com"]


def test_get_token_takes_a_source_in_place_of_its_device_code(stage):
    cloud, source = Azure(stage), sources.google_account(stage, None)
    user = cloud.trust(source)
    cloud.args[:1] = GET_TOKEN
    assert cloud.user(cloud.run(source).token) == user


def test_a_google_service_account_is_impersonated_after_the_exchange(stage):
    cloud, source = Google(stage), sources.github(stage, None)
    cloud.project.allow(cloud.trust(source))
    result = cloud.run(source, "--impersonate-service-account", DEPLOYER,
                       env=cloud.project.endpoints)
    assert cloud.user(result.token) == DEPLOYER


def test_entras_client_id_does_not_choose_the_managed_identity(stage):
    cloud, source = Azure(stage), sources.managed_identity(stage, None)
    source.name, source.subject = "azure", azure_hosts.object_id(azure_hosts.SYSTEM_IDENTITY)
    user = cloud.trust(source)
    assert cloud.user(cloud.run(source, env={"AZURE_CLIENT_ID": user}).token) == user


def test_an_eks_pod_reaches_azure_with_its_irsa_role(stage):
    cloud, account = Azure(stage), Aws(stage).account
    account.sts.issuer = jwt.Issuer("https://account.tokens.example.test")
    source = sources.Source("aws", account.sts.issuer, account.use_web_identity(), account.env)
    user = cloud.trust(source)
    assert cloud.user(cloud.run(source).token) == user
    assert account.sts.actions == ["AssumeRoleWithWebIdentity", "GetWebIdentityToken"]


def test_the_aws_cli_asks_for_an_identity_token_as_we_do(stage, plugin, peer, ca_file):
    cloud, source = Azure(stage), sources.aws_role(stage, None)
    cloud.trust(source)
    cloud.run(source).succeeded()
    reply = plugin.run(peer("aws"), "sts", "get-web-identity-token", "--audience", cloud.audience,
                       "--signing-algorithm", "RS256", "--duration-seconds", 60,
                       env={**source.env, "AWS_CA_BUNDLE": ca_file, "NO_PROXY": "127.0.0.1"})
    assert jwt.claims(reply.succeeded().json["WebIdentityToken"])["sub"] == cloud.presented["sub"]
    ours, theirs = source.server.requests
    assert ours.form == theirs.form


def test_google_auth_asks_for_an_id_token_as_we_do(stage, plugin, peer):
    cloud, source = Azure(stage), sources.google_account(stage, None)
    cloud.trust(source)
    cloud.run(source).succeeded()
    reply = plugin.run(peer("python"), "-c", GOOGLE_AUTH, cloud.audience,
                       env={**source.env, "GCE_METADATA_IP": source.server.address})
    assert jwt.claims(reply.succeeded().stdout.strip())["email"] == cloud.presented["email"] == NODE
    ours, *_, theirs = source.server.requests
    assert (ours.path, ours.query) == (theirs.path, theirs.query)


@pytest.mark.parametrize("make_cloud, life", [(Google, 900), (Azure, 60)])
def test_aws_is_asked_for_a_long_token_only_where_it_sets_the_results_life(stage, make_cloud, life):
    cloud, source = make_cloud(stage), sources.aws_role(stage, "")
    cloud.trust(source)
    assert cloud.run(source).token
    assert cloud.presented["exp"] - cloud.presented["iat"] == life
