"""Profiles with `login_session`, whose sign-in we share with the AWS CLI."""

import json

import pytest

from integration.aws.cloud import COMMAND
from standins import faults
from standins.aws_signin import SESSION, error_reply
from standins.server import Reply


def kept(cloud):
    return json.loads(cloud.sign_in.read_text())


def change(cloud, **members):
    cloud.sign_in.write_text(json.dumps({**kept(cloud), **members}))


def test_live_keys_need_no_request_and_a_new_login_or_a_logout_counts_at_once(cloud, aws_cli, peer):
    first, second = cloud.use_login(), cloud.iam.role("second")
    role = cloud.iam.role("target", first)
    assert (cloud.whoami(), cloud.whoami("--role-arn", role)) == (first, role)
    cloud.server.log_in(cloud.plugin.home, second)
    assert cloud.whoami() == second
    cloud.run("--role-arn", role).failed(27, "AccessDenied")
    cloud.plugin.run(peer("aws"), "logout", env=cloud.env).succeeded()
    cloud.run().failed(29, "is missing", "aws login --profile default")
    assert cloud.server.requests == []


def test_the_aws_cli_goes_on_from_our_refresh_and_we_from_its(cloud, aws_cli):
    def lapse():
        change(cloud, accessToken={**kept(cloud)["accessToken"],
                                   "expiresAt": "2020-01-01T00:00:00Z"})

    owner, before = cloud.use_lapsed_login(), kept(cloud)
    ours = cloud.eks.verify(cloud.run().token)
    after = kept(cloud)
    assert {name for name in before if before[name] != after[name]} == {"accessToken",
                                                                        "refreshToken"}
    assert set(after["accessToken"]) == set(before["accessToken"])
    assert cloud.sign_in.stat().st_mode & 0o777 == 0o600
    assert aws_cli("configure", "export-credentials")["AccessKeyId"] == ours.id
    lapse()
    assert aws_cli("configure", "export-credentials")["AccessKeyId"] != ours.id
    lapse()
    assert cloud.whoami() == owner
    assert len(cloud.server.requests) == 3


def test_many_runs_refresh_once(cloud):
    owner = cloud.use_lapsed_login()
    runs = [cloud.plugin.start(*COMMAND, env=cloud.env) for _ in range(8)]
    assert {cloud.eks.username(run.wait().token) for run in runs} == {owner}
    assert len(cloud.server.requests) == 1


def test_a_reply_with_no_keys_does_not_lose_its_refresh_token(cloud):
    owner = cloud.use_lapsed_login()
    cloud.server.always(lambda server, request: Reply.json(
        {**json.loads(server.handle(request).body), "accessToken": {"accessKeyId": "ASIAHALF"}}))
    cloud.run().failed(28, "SecretAccessKey")
    cloud.server.always(lambda server, request: server.handle(request))
    assert cloud.whoami() == owner


def test_a_logout_during_the_refresh_stands(cloud):
    def log_out(server, request):
        cloud.sign_in.unlink()
        return server.handle(request)

    cloud.use_lapsed_login()
    cloud.server.always(log_out)
    assert cloud.run().token and not cloud.sign_in.exists()


def test_keys_that_end_soon_outlast_an_outage(cloud):
    owner = cloud.use_login(life=100)
    cloud.server.always(faults.reset)
    assert cloud.eks.username(cloud.run().said("could not be renewed").token) == owner


def test_min_validity_brings_the_refresh_forward(cloud):
    cloud.use_login(life=400)
    assert cloud.run("--min-validity", "10m").token and cloud.server.requests


@pytest.mark.parametrize("status, name, code, remedy", [
    (401, "TOKEN_EXPIRED", 29, "aws login"), (403, "USER_CREDENTIALS_CHANGED", 29, "aws login"),
    (403, "INSUFFICIENT_PERMISSIONS", 27, "signin:CreateOAuth2Token")])
def test_a_refusal_has_a_remedy_and_leaves_the_file(cloud, status, name, code, remedy):
    cloud.use_lapsed_login()
    before = kept(cloud)
    cloud.server.always(error_reply(status, name))
    cloud.run().failed(code, name, remedy)
    assert kept(cloud) == before
    assert remedy in " ".join(cloud.plugin("explain", name).succeeded().stdout.split())


@pytest.mark.parametrize("members, code, mention", [
    ({"accessToken": "text"}, 23, "accessToken"), ({"dpopKey": "x"}, 23, "dpopKey"),
    ({"refreshToken": ""}, 29, "no refresh token")])
def test_a_damaged_sign_in_is_named(cloud, members, code, mention):
    cloud.use_lapsed_login()
    change(cloud, **members)
    cloud.run().failed(code, mention, cloud.sign_in, "aws login")


@pytest.mark.peer_only
def test_the_stand_in_refuses_a_proof_by_another_key(cloud, aws_cli):
    role = cloud.use_lapsed_login()
    other_key = kept(cloud)["dpopKey"]
    cloud.server.log_in(cloud.plugin.home, role, -60)
    change(cloud, dpopKey=other_key)
    with pytest.raises(AssertionError, match="ValidationException"):
        aws_cli("configure", "export-credentials")


def test_the_folder_can_be_named_and_doctor_shows_the_sign_in(cloud):
    owner = cloud.use_login()
    folder = cloud.sign_in.parent.rename(cloud.plugin.home / "elsewhere")
    cloud.env["AWS_LOGIN_CACHE_DIRECTORY"] = folder
    assert cloud.whoami() == owner
    report = cloud.plugin("doctor", *COMMAND, env=cloud.env).succeeded().stdout
    assert SESSION in report and str(folder) in report
