"""What is particular to a process, SSO, a container and an instance."""

import json
import time

import pytest

from integration.aws.cloud import LEGACY_SSO_CONFIG, SSO_CONFIG
from standins import faults
from standins.aws_metadata import ROLES_PATH, ContainerAgent
from standins.aws_sso import START_URL, Sso
from standins.proxy import Proxy
from standins.server import Reply

LOOKED_FOR = ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", ".aws/credentials",
              "AWS_CONTAINER_CREDENTIALS_FULL_URI", "instance metadata service")


def test_a_process_may_spell_the_names_as_go_accepts_them(cloud):
    cloud.use_process()
    keys = cloud.iam.user()
    cloud.print_keys({"version": 1, "AccessKeyID": keys.id, "SecretAccessKey": keys.secret,
                      "SessionToken": "", "Expiration": None})
    assert cloud.whoami() == keys.owner


@pytest.mark.parametrize("change, mention", [
    ({"Version": 2}, "Version"), ({"AccessKeyId": None}, "AccessKeyId"),
    ({"SessionToken": 7}, "SessionToken"), ({"Expiration": "soon"}, "Expiration"),
])
def test_a_process_with_flawed_output(cloud, change, mention):
    keys = cloud.iam.session(cloud.use_process())
    cloud.print_keys({"Version": 1, **keys.document("SessionToken"), **change})
    assert cloud.iam.marker not in cloud.run().failed(23, mention).stderr


def test_a_process_that_fails_is_quoted(cloud):
    cloud.write("config", "[default]\ncredential_process = echo $REASON >&2 && exit 3\n")
    cloud.run(env={"REASON": "vault is sealed"}).failed(23, "vault is sealed", "config:2")


def test_a_lapsed_sign_in_is_refreshed_and_written_back(cloud, tmp_path):
    role = cloud.use_lapsed_sso()
    cloud.sign_in.symlink_to(cloud.sign_in.rename(tmp_path / "linked.json"))
    cloud.sign_in.chmod(0o640)
    assert cloud.whoami() == role
    saved = json.loads(cloud.sign_in.read_text())
    assert {saved["refreshToken"]} == cloud.server.refresh_tokens
    assert (saved["startUrl"], cloud.sign_in.stat().st_mode & 0o777) == (START_URL, 0o640)
    assert cloud.whoami("--no-cache") == role
    assert [request.path for request in cloud.server.requests].count("/token") == 1


def test_sso_is_called_at_its_standard_hosts(cloud, serve, ca, plugin):
    hosts = ["oidc.eu-west-1.amazonaws.com", "portal.sso.eu-west-1.amazonaws.com"]
    sso = serve(Sso(ca.leaf(*hosts), cloud.iam))
    proxy = serve(Proxy(dict.fromkeys(hosts, sso)))
    cloud.write("config", SSO_CONFIG)
    sso.sign_in(plugin.home, "corp", life=-60)
    assert cloud.whoami(env={"HTTPS_PROXY": proxy.url}) == sso.role
    assert proxy.targets == [f"{host}:443" for host in hosts]


def test_a_legacy_sso_profile_works_and_never_refreshes(cloud, plugin):
    role = cloud.use_sso()
    cloud.write("config", LEGACY_SSO_CONFIG)
    cloud.server.sign_in(plugin.home, START_URL)
    assert cloud.whoami() == role
    cloud.server.sign_in(plugin.home, START_URL, life=-60)
    cloud.run().failed(29, "has expired")


@pytest.mark.parametrize("life, spoil, code", [
    (3600, lambda cloud: cloud.sign_in.unlink(), 29),
    (3600, lambda cloud: cloud.server.access_tokens.clear(), 29),
    (-60, lambda cloud: cloud.server.refresh_tokens.clear(), 29),
    (3600, lambda cloud: cloud.sign_in.write_text("{"), 23),
], ids=["missing", "revoked", "refresh-refused", "malformed"])
def test_a_sign_in_that_is_gone_says_how_to_renew_it(cloud, life, spoil, code):
    cloud.use_sso(life)
    spoil(cloud)
    cloud.run().failed(code, "aws sso login --profile default")


def test_an_sso_role_that_is_not_assigned(cloud):
    cloud.use_sso()
    cloud.server.role_name = "ReadOnly"
    cloud.run().failed(26, "sso_role_name")


def test_pod_identity_keeps_service_accounts_apart(cloud):
    role = cloud.use_pod_identity()
    assert cloud.whoami(env={"AWS_CONTAINER_AUTHORIZATION_TOKEN": "the-file-wins"}) == role
    cloud.pod_token_file.write_text(cloud.issuer.mint("other", "pods.eks.amazonaws.com") + "\n")
    cloud.run().failed(27, "No association found", "pods.eks.amazonaws.com")


@pytest.mark.parametrize("tls", [False, True])
def test_a_container_token_from_the_variable(cloud, serve, ca, tls):
    roles = {"first-token": cloud.iam.role("first"), "second-token": cloud.iam.role("second")}
    cloud.env.update(serve(ContainerAgent(cloud.iam, roles.get, ca.leaf() if tls else None)).env)
    for token, role in roles.items():
        assert cloud.whoami(env={"AWS_CONTAINER_AUTHORIZATION_TOKEN": token}) == role


def test_no_source_lists_what_was_looked_for(cloud):
    assert "applicationset" not in cloud.run().failed(21, *LOOKED_FOR).stderr.lower()


@pytest.mark.parametrize("fault, finding", [(faults.stall, "did not answer"),
                                            (Reply(400), "status 400"),
                                            (Reply(404, "not found"), "has no role")])
def test_no_source_where_the_metadata_address_is_silent_or_another_clouds(cloud, fault, finding):
    cloud.use_instance()
    cloud.server.always(fault)
    cloud.run().failed(21, finding, *LOOKED_FOR)
    assert len(cloud.server.requests) <= 2


def test_a_metadata_address_that_refuses_connections_is_not_tried_again(cloud):
    assert "trying again" not in cloud.run("-v").failed(21, "did not answer", "PUT").stderr


def test_an_instance_with_no_role_is_not_waited_for(cloud):
    cloud.use_instance()
    cloud.server.role = None
    cloud.run().failed(21, "has no role", *LOOKED_FOR)
    assert len(cloud.server.requests) == 2


def test_disabled_metadata_is_not_asked(cloud):
    cloud.use_instance()
    cloud.run(env={"AWS_EC2_METADATA_DISABLED": "True"}).failed(21, "DISABLED", *LOOKED_FOR)
    assert cloud.server.requests == []


def test_imdsv1_can_be_ruled_out(cloud):
    role = cloud.use_instance()
    cloud.server.v1, cloud.server.v2 = True, False
    cloud.run(env={"AWS_EC2_METADATA_V1_DISABLED": "true"}).failed(21, "status 405")
    assert cloud.whoami() == role


def test_a_metadata_token_that_is_refused_is_renewed(cloud):
    role = cloud.use_instance()
    cloud.server.script(Reply(200, "an-old-token"))
    assert cloud.whoami() == role
    assert [request.path for request in cloud.server.requests].count(ROLES_PATH) == 2


def test_an_instances_expired_keys_are_still_tried(cloud):
    cloud.use_instance()
    cloud.server.life = -60
    assert time.time() < cloud.run().said("expired at").expires_at <= time.time() + 300


def test_an_instance_whose_role_cannot_be_assumed(cloud):
    cloud.use_instance()
    cloud.server.script(Reply(200, "a-session-token"), Reply(200, "node"),
                        Reply.json({"Code": "AssumeRoleUnauthorizedAccess"}))
    cloud.run().failed(27, "AssumeRoleUnauthorizedAccess", "ec2.amazonaws.com")
