"""AssumeRole: its parameters, its cache and its refusals."""

import pytest

from integration.aws.cloud import SOURCES
from standins.aws_eks import Eks
from standins.aws_sts import REQUEST_ID, error_reply
from standins.server import Reply


@pytest.fixture
def role(cloud):
    return cloud.iam.role("target", cloud.use_variables())


def test_100_clusters_behind_one_role_cost_one_assume_role(cloud, plugin):
    role = cloud.iam.role("target", cloud.use_web_identity())
    args = ("aws", "--role-arn", role, "--timeout", "80s")
    runs = {name: plugin.start(*args, "--cluster-name", name, env=cloud.env)
            for name in map("cluster-{}".format, range(100))}
    for name, run in runs.items():
        assert Eks(cloud.iam, name).verify(run.wait().token).owner == role
    assert cloud.sts.actions == ["AssumeRoleWithWebIdentity", "AssumeRole"]


@pytest.mark.parametrize("use", SOURCES)
def test_every_source_logs_in_and_shares_its_assume_role(cloud, use):
    owner = use(cloud)
    assert cloud.whoami() == owner
    role = cloud.iam.role("target", owner)
    for name in ("one", "two", "three"):
        result = cloud.run("--cluster-name", name, "--role-arn", role)
        assert (Eks(cloud.iam, name).verify(result.token).owner, result.stderr) == (role, "")
    assert cloud.sts.actions.count("AssumeRole") == 1


def test_what_decides_the_identity_is_never_shared(cloud):
    alice, bob = cloud.iam.user("alice"), cloud.iam.user("bob")
    role = cloud.iam.role("target", alice.owner, external_id="right-id")
    args = ("--role-arn", role, "--external-id", "right-id")
    cloud.env.update(alice.env)
    assert cloud.whoami(*args) == role

    cloud.run(*args, env=bob.env).failed(27, "AccessDenied")
    cloud.run(*args, env={"AWS_SECRET_ACCESS_KEY": bob.secret}).failed(27, "SignatureDoesNotMatch")
    cloud.run(*args, "--external-id", "wrong-id").failed(27, "AccessDenied")
    cloud.run(*args, "--role-arn", cloud.iam.role("other")).failed(27, "AccessDenied")
    cloud.run(*args, "--region", "eu-west-1").failed(22, "another region")
    assert cloud.eks.verify(cloud.run(*args, "--session-name", "ci@42").token).session == "ci@42"


def test_a_process_that_changes_its_identity_misses_the_cache(cloud):
    role = cloud.iam.role("target", cloud.use_process())
    assert cloud.whoami("--role-arn", role) == role
    cloud.print_keys({"Version": 1, **cloud.iam.user("bob").document("SessionToken")})
    cloud.run("--role-arn", role).failed(27, "user/bob")


def test_a_rotated_web_identity_hits_the_cache_and_another_subject_does_not(cloud):
    role = cloud.use_web_identity()
    assert cloud.whoami() == role
    cloud.project_token()
    assert (cloud.whoami(), len(cloud.sts.requests)) == (role, 1)
    cloud.project_token("system:serviceaccount:other:app")
    cloud.run().failed(27, "trust policy", "system:serviceaccount:other:app")


@pytest.mark.parametrize("token, code, mention", [
    ({"audience": "kubernetes"}, 26, "audience"),
    ({"lifetime": -60}, 27, "expired"),
])
def test_a_refused_web_identity_is_explained_at_once(cloud, token, code, mention):
    cloud.use_web_identity()
    cloud.project_token(**token)
    cloud.run().failed(code, mention, REQUEST_ID)
    assert len(cloud.sts.requests) == 1


def test_an_unregistered_issuer_is_named(cloud):
    cloud.use_web_identity()
    cloud.iam.oidc_providers.clear()
    cloud.run().failed(26, "IAM OIDC provider", cloud.issuer.url)


@pytest.mark.parametrize("use", ["use_web_identity", "use_pod_identity"])
def test_a_role_that_assumes_itself(cloud, use):
    role = getattr(cloud, use)()
    cloud.run("--role-arn", role).failed(27, "may not assume itself", "drop --role-arn")
    cloud.iam.roles[role].trusted.append(role)
    assert cloud.whoami("--role-arn", role) == role


@pytest.mark.parametrize("code, message, exit_code, mention", [
    ("AccessDenied", "not authorized to perform: sts:TagSession", 27, "Pod Identity"),
    ("ExpiredToken", "expired", 27, "renew the key"),
    ("InvalidClientTokenId", "invalid", 27, "AWS_SESSION_TOKEN"),
    ("SignatureDoesNotMatch", "Signature expired: 2015", 27, "clock"),
    ("RegionDisabledException", "not activated", 27, "switched off"),
    ("ValidationError", "a < b & c", 22, "a < b & c"),
])
def test_a_permanent_error_ends_the_run_at_once(cloud, role, code, message, exit_code, mention):
    cloud.sts.always(error_reply(403, code, message))
    cloud.run("--role-arn", role).failed(exit_code, code, mention, role)
    assert len(cloud.sts.requests) == 1


def test_a_role_of_another_partition_is_pointed_out(cloud, role):
    cloud.run("--role-arn", role.replace(":aws:", ":aws-cn:")).failed(27, "partition aws-cn")


def test_throttling_is_tried_again(cloud, role):
    throttled = error_reply(400, "Throttling", "Rate exceeded")
    cloud.sts.script(throttled, throttled, throttled)
    cloud.run("--role-arn", role, env={"AWS_MAX_ATTEMPTS": 2}).failed(28, "Throttling")
    assert len(cloud.sts.requests) == 2
    assert cloud.whoami("--role-arn", role) == role


@pytest.mark.parametrize("old, new", [("SessionToken", "Other"), ("<Expiration>2", "<Expiration>x"),
                                      ("<Expiration>2", "<Expiration>1"),
                                      ("</AssumeRoleResponse>", "")])
def test_a_flawed_reply_is_never_used_or_quoted(cloud, role, old, new):
    cloud.sts.always(lambda sts, request: Reply(200, sts.handle(request).body.replace(old, new)))
    assert cloud.iam.marker not in cloud.run("--role-arn", role).failed(28).stderr
