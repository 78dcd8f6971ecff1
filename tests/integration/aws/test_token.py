"""The token, its host and its expiry."""

import time
from urllib.parse import urlsplit

import pytest

from integration.aws.cloud import CLUSTER
from standins import pki
from standins.aws_eks import Eks, url_in
from standins.aws_iam import Refusal
from standins.aws_sts import Sts
from standins.proxy import Proxy
from support import manifests

FIPS = {"AWS_USE_FIPS_ENDPOINT": "TRUE"}
DUAL = {"AWS_USE_DUALSTACK_ENDPOINT": "true"}


def host_in(token):
    return urlsplit(url_in(token)).netloc


def test_static_keys_give_14_minutes_and_touch_nothing(cloud, plugin):
    owner = cloud.use_variables()
    before = int(time.time())
    result = cloud.run()
    assert cloud.eks.verify(result.token).owner == owner
    assert before + 840 <= result.expires_at <= time.time() + 840
    assert (result.stderr, cloud.sts.requests, plugin.cache.exists()) == ("", [], False)


def test_another_cluster_refuses_the_token(cloud):
    cloud.use_variables()
    with pytest.raises(Refusal, match="SignatureDoesNotMatch"):
        Eks(cloud.iam, "staging").verify(cloud.run().token)


def test_the_expiry_never_outlives_the_keys(cloud):
    cloud.use_pod_identity()
    cloud.server.life = 300
    for _ in ("fresh", "cached"):
        result = cloud.run()
        assert time.time() < result.expires_at < cloud.eks.verify(result.token).expires_at
    assert len(cloud.server.requests) == 1


@pytest.mark.parametrize("region, env, partition, host", [
    (None, {}, "aws", "sts.amazonaws.com"),
    ("aws-global", {}, "aws", "sts.amazonaws.com"),
    (None, FIPS, "aws", "sts-fips.us-east-1.amazonaws.com"),
    ("eu-west-1", {}, "aws", "sts.eu-west-1.amazonaws.com"),
    ("eu-west-1", DUAL, "aws", "sts.eu-west-1.api.aws"),
    ("us-east-2", {**FIPS, **DUAL}, "aws", "sts-fips.us-east-2.api.aws"),
    ("fips-us-east-2", {}, "aws", "sts-fips.us-east-2.amazonaws.com"),
    ("us-east-2-fips", {}, "aws", "sts-fips.us-east-2.amazonaws.com"),
    ("us-gov-west-1", FIPS, "aws-us-gov", "sts.us-gov-west-1.amazonaws.com"),
    ("us-gov-west-1", {**FIPS, **DUAL}, "aws-us-gov", "sts-fips.us-gov-west-1.api.aws"),
    ("cn-north-1", {}, "aws-cn", "sts.cn-north-1.amazonaws.com.cn"),
    ("cn-north-1", DUAL, "aws-cn", "sts.cn-north-1.api.amazonwebservices.com.cn"),
    ("eusc-de-east-1", {}, "aws-eusc", "sts.eusc-de-east-1.amazonaws.eu"),
    ("eusc-de-east-1", DUAL, "aws-eusc", "sts.eusc-de-east-1.api.amazonwebservices.eu"),
    ("us-iso-east-1", DUAL, "aws-iso", "sts.us-iso-east-1.c2s.ic.gov"),
    ("us-isob-east-1", {}, "aws-iso-b", "sts.us-isob-east-1.sc2s.sgov.gov"),
    ("eu-isoe-west-1", {}, "aws-iso-e", "sts.eu-isoe-west-1.cloud.adc-e.uk"),
    ("us-isof-south-1", {}, "aws-iso-f", "sts.us-isof-south-1.csp.hci.ic.gov"),
])
def test_each_partitions_verifier_accepts_the_host(cloud, region, env, partition, host):
    owner = cloud.use_variables()
    token = cloud.run(env={"AWS_REGION": region, **env}).token
    assert host_in(token) == host
    assert Eks(cloud.iam, CLUSTER, partition).verify(token).owner == owner


def test_where_the_region_comes_from(cloud):
    cloud.use_variables()
    cloud.write("config", "[default]\nregion = profile\n")
    env = {"AWS_DEFAULT_REGION": "weak", "AWS_REGION": "strong"}
    runs = (cloud.run(env={"AWS_REGION": None}), cloud.run(env={**env, "AWS_REGION": ""}),
            cloud.run(env=env), cloud.run("--region", "flag", env=env))
    assert [host_in(run.token).split(".")[1] for run in runs] == [
        "profile", "weak", "strong", "flag"]


@pytest.mark.parametrize("region, host", [(None, "sts.amazonaws.com"),
                                          ("eu-west-1", "sts.eu-west-1.amazonaws.com")])
def test_sts_is_called_at_its_standard_host(cloud, serve, ca, region, host):
    role = cloud.iam.role("target", cloud.use_variables())
    proxy = serve(Proxy({host: serve(Sts(ca.leaf(host), cloud.iam, region or "us-east-1"))}))
    env = {"HTTPS_PROXY": proxy.url, "AWS_REGION": region,
           "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}
    assert cloud.whoami("--role-arn", role, env=env) == role
    assert proxy.targets == [f"{host}:443"]


@pytest.mark.parametrize("winner", range(4))
def test_the_strongest_override_is_called_and_stays_out_of_the_token(cloud, dead_port, winner):
    role = cloud.iam.role("target", cloud.use_variables())
    urls = [""] * winner + [cloud.sts.url + "/"] + [f"https://127.0.0.1:{dead_port}"] * 3
    cloud.write("config", f"[default]\nservices = mine\nendpoint_url = {urls[3]}\n"
                          f"[services mine]\nsts =\n  endpoint_url = {urls[2]}\n")
    env = {"AWS_ENDPOINT_URL_STS": urls[0] or None, "AWS_ENDPOINT_URL": urls[1] or None,
           "AWS_REGION": "aws-global"}
    assert host_in(cloud.run("--role-arn", role, env=env).token) == "sts.amazonaws.com"
    assert cloud.sts.actions == ["AssumeRole"]


@pytest.mark.parametrize("host", ["sts-fips.us-east-2.amazonaws.com", "sts.amazonaws.com",
                                  "sts.us-east-1.api.aws"])
def test_an_override_that_is_a_standard_host_enters_the_token(cloud, host):
    owner = cloud.use_variables()
    token = cloud.run(env={"AWS_ENDPOINT_URL_STS": f"https://{host}/"}).token
    assert (host_in(token), cloud.eks.verify(token).owner) == (host, owner)


@pytest.mark.parametrize("env", [{"AWS_STS_REGIONAL_ENDPOINTS": "regional"}, FIPS, DUAL,
                                 {"AWS_REGION": "eu-south-1"}, {"AWS_REGION": "us-gov-west-1"}])
def test_where_the_global_endpoint_never_replaces_a_regional_one(cloud, serve, env):
    cloud.use_web_identity()
    proxy = serve(Proxy({}))
    cloud.run(env={"AWS_ENDPOINT_URL_STS": None, "HTTPS_PROXY": proxy.url, **env}).failed(24)
    assert proxy.targets and "sts.amazonaws.com:443" not in proxy.targets


def test_the_ca_bundle_replaces_the_systems_roots(cloud, tmp_path, ca_file):
    role = cloud.use_web_identity()
    other = pki.root("Other").write(tmp_path / "other.pem")
    assert cloud.whoami(env={"AWS_CA_BUNDLE": ca_file, "SSL_CERT_FILE": other}) == role
    cloud.run(env={"AWS_CA_BUNDLE": other}).failed(25)


def test_a_cluster_id_stands_for_the_name(cloud, plugin):
    owner = cloud.use_variables()
    token = plugin("aws", "--cluster-id", "0a1b", env=cloud.env).token
    assert Eks(cloud.iam, "0a1b").verify(token).owner == owner


def test_a_secret_with_aws_auth_config(cloud, plugin, tmp_path):
    keys = cloud.iam.user()
    cloud.write("credentials", f"[ops]\n{keys.ini}")
    role = cloud.iam.role("target", keys.owner)
    secret = manifests.write(tmp_path / "secret.yaml", manifests.cluster_secret(
        {"awsAuthConfig": {"clusterName": CLUSTER, "roleARN": role, "profile": "ops"}}))
    assert cloud.eks.verify(plugin("--cluster-secret", secret, env=cloud.env).token).owner == role


@pytest.mark.parametrize("args, env, code, mention", [
    (["--cluster-name", ""], {}, 21, "awsAuthConfig.clusterName"),
    (["--cluster-name", "{{name}}"], {}, 22, "cluster-name"),
    (["--cluster-id", "other"], {}, 22, "different clusters"),
    (["--role-arn", "deployer"], {}, 22, "arn:aws:iam::"),
    (["--region", "example.test/"], {}, 22, "region"),
    ([], {"AWS_USE_FIPS_ENDPOINT": "yes"}, 22, "true or false"),
    ([], {"AWS_ROLE_SESSION_NAME": "two words"}, 22, "2 to 64"),
    ([], {"AWS_ROLE_ARN": None}, 21, "eks.amazonaws.com/role-arn"),
    ([], {"AWS_WEB_IDENTITY_TOKEN_FILE": "/no/such/token"}, 23, "/no/such/token"),
])
def test_a_bad_setting_is_refused_before_any_request(cloud, args, env, code, mention):
    cloud.use_web_identity()
    cloud.run(*args, env=env).failed(code, mention)
    assert cloud.sts.requests == []


@pytest.mark.parametrize("args, env, mention", [
    ([], {"AWS_SECRET_ACCESS_KEY": "from-echo\n"}, "line break"),
    ([], {"AWS_SESSION_TOKEN": "left-over"}, "long-term"),
    ([], {"AWS_ACCESS_KEY_ID": "ASIAEXAMPLE"}, "no session token"),
    (["--cluster-name", "arn:aws:eks:eu-west-1:1:cluster/prod"], {}, "after cluster/"),
    (["--external-id", "unused-id"], {}, "without --role-arn"),
])
def test_a_token_that_will_be_refused_comes_with_a_warning(cloud, args, env, mention):
    cloud.use_variables()
    cloud.run(*args, env=env).succeeded().said(mention)
