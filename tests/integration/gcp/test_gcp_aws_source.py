import json
from urllib.parse import unquote

import pytest

from standins.server import Reply


def signed_request(cloud):
    return json.loads(unquote(cloud.sts.requests[-1].form["subject_token"]))


@pytest.mark.parametrize("env, region", [
    ({"AWS_REGION": "us-east-2", "AWS_DEFAULT_REGION": "us-west-1"}, "us-east-2"),
    ({"AWS_REGION": "", "AWS_DEFAULT_REGION": "us-west-1"}, "us-west-1"),
    ({}, "eu-west-1"),
])
def test_the_region(cloud, env, region):
    ec2, account = cloud.aws_account(regional_cred_verification_url=None)
    cloud.run(account, env={**cloud.aws.user().env, **env}).succeeded()
    assert signed_request(cloud)["url"].startswith(f"https://sts.{region}.amazonaws.com?")
    assert len(ec2.requests) == (0 if env else 2)


def test_the_audience_is_signed(cloud):
    cloud.run(cloud.aws_account()[1]).succeeded()
    headers = {each["key"]: each["value"] for each in signed_request(cloud)["headers"]}
    assert ("SignedHeaders=host;x-amz-date;x-amz-security-token;x-goog-cloud-target-resource,"
            in headers["Authorization"])


def test_each_key_has_its_own_token(cloud):
    account = cloud.aws_account()[1]
    for keys in (cloud.aws.user("one"), cloud.aws.user("two")):
        assert cloud.user(cloud.run(account, env=keys.env)) == cloud.provider.principal(keys.caller)
    cloud.run(account, env={**keys.env, "AWS_SECRET_ACCESS_KEY": "not-the-secret"}).failed(27)


def test_an_echoed_request_loses_its_signature(cloud):
    cloud.sts.script(lambda *_: Reply(403, str(signed_request(cloud)["headers"][1:])))
    env = {**cloud.aws.session(cloud.aws.role("pipeline")).env, "AWS_REGION": "us-east-2"}
    result = cloud.run(cloud.aws_account()[1], env=env)
    result.failed(27, "sts.us-east-2.amazonaws.com", "Signature=[secret]")
    assert cloud.aws.marker not in result.stderr


def test_half_a_key_is_passed_over(cloud):
    result = cloud.run(cloud.aws_account()[1], env={"AWS_ACCESS_KEY_ID": cloud.aws.user().id})
    assert "assumed-role/node/" in cloud.user(result)


def test_imds_v1_works_only_where_the_instance_allows_it(cloud):
    ec2, account = cloud.aws_account(imdsv2_session_token_url=None)
    cloud.run(account).failed(23, "--enable-imdsv2")
    ec2.v1 = True
    cloud.run(account).succeeded()


def test_no_keys_to_be_had(cloud):
    ec2, account = cloud.aws_account()
    ec2.role = None
    cloud.run(account).failed(21, "AWS_ACCESS_KEY_ID")
    ec2.stop()
    cloud.run(account, "--timeout", "600ms").failed(24, "hop limit", "--workload-identity-provider")
    cloud.run(cloud.aws_account(url=None, region_url=None)[1]).failed(
        21, "AWS_REGION", "AWS_SECRET_ACCESS_KEY")


def test_a_zone_that_is_no_zone_never_enters_the_url(cloud):
    ec2, account = cloud.aws_account(imdsv2_session_token_url=None)
    ec2.script(Reply(200, "example.test/a"))
    cloud.run(account).failed(28, "zone")
    assert not cloud.sts.requests
