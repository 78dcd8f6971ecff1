"""The real AWS CLI and real kubectl, against the same stand-ins."""

import time

import pytest

from integration.aws.cloud import CLUSTER, COMMAND, SOURCES, Cloud
from standins.aws_eks import query_in, url_in
from standins.aws_iam import STAMP
from support import manifests


@pytest.mark.parametrize("temporary", [False, True])
def test_the_signature_equals_the_aws_clis(cloud, aws_cli, peer, temporary):
    keys = cloud.iam.session(cloud.iam.role("any")) if temporary else cloud.iam.user()
    cloud.env = {**keys.env, "AWS_REGION": "eu-west-1"}
    ours = cloud.run().token
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.strptime(query_in(ours)["X-Amz-Date"], STAMP))

    theirs = aws_cli("eks", "get-token", "--cluster-name", CLUSTER,
                     env={"AWS_REGION": "eu-west-1", "TZ": "UTC", "DONT_FAKE_MONOTONIC": 1,
                          "NO_FAKE_STAT": 1},
                     wrapper=[peer("faketime"), "-f", moment])["status"]["token"]

    assert query_in(ours) == query_in(theirs)
    assert url_in(ours).partition("?")[0] == url_in(theirs).partition("?")[0]
    assert cloud.eks.verify(theirs) == keys


@pytest.mark.parametrize("use", [use for use in SOURCES if use not in (
    Cloud.use_variables, Cloud.use_profile, Cloud.use_sso)])  # other tests here take these in
def test_the_aws_cli_finds_the_same_identity(cloud, aws_cli, use):
    owner = use(cloud)
    theirs = aws_cli("sts", "get-caller-identity")
    assert cloud.iam.keys[theirs["UserId"]].owner == owner == cloud.whoami()


@pytest.mark.parametrize("profile", ["default", "both", "with space", "chained"])
def test_profile_files_resolve_to_the_same_keys(cloud, aws_cli, profile):
    default, hidden, both, spaced = map(cloud.iam.user, ("default", "hidden", "both", "spaced"))
    first = cloud.iam.role("first", both.owner, external_id="a#b;c")
    second = cloud.iam.role("second", first)
    cloud.write("config", (
        f"# comment\n[default]\n{default.ini}s3 =\n  aws_access_key_id = nested\n\n"
        f"[profile both]\n{hidden.ini}[both]\n{hidden.ini}"
        f"[profile 'with space']\n{spaced.ini.replace(' = ', ':').replace('aws_', 'AWS_')}"
        f"[profile first] ; comment\nrole_arn={first}\nsource_profile=both\nexternal_id=a#b;c\n"
        f"[profile chained]\nrole_arn = {second}\nsource_profile = first\n").replace("\n", "\r\n"))
    cloud.write("credentials", f"[both]\n{both.ini}[profile default]\n{hidden.ini}")

    theirs = cloud.iam.keys[aws_cli("configure", "export-credentials", "--profile", profile)
                            ["AccessKeyId"]]

    expected = {"default": default.owner, "both": both.owner, "with space": spaced.owner,
                "chained": second}[profile]
    assert cloud.whoami("--profile", profile) == theirs.owner == expected


def test_kubectl_reaches_the_api_server(cloud, cluster, kubectl_whoami):
    role = cloud.iam.role("deployer", cloud.use_web_identity())
    with cluster.webhook.accepting(cloud.eks.username):
        user = manifests.exec_user(cloud.env, [*COMMAND, "--role-arn", role])
        assert kubectl_whoami(user) == role
        assert cluster.whoami(cloud.run("--cluster-name", "another").token) is None
