"""The cause that the evidence shows for an EKS login, and silence where it shows none."""

import pytest

from integration.aws.cloud import COMMAND, SOURCES, Cloud
from integration.doctor.clinic import IN_POD
from standins.aws_sts import error_reply
from standins.server import Reply
from support import manifests

ENDPOINT_ID = "0123456789abcdef0123456789abcdef"
EKS = f"{ENDPOINT_ID}.gr7.eu-west-1.eks.amazonaws.com"
CHINA = f"{ENDPOINT_ID}.yl4.cn-north-1.eks.amazonaws.com.cn"


@pytest.fixture
def aws(clinic):
    """An account in which no source of credentials is set up yet."""
    return Cloud(clinic.stage)


def secret(clinic, *args, name="prod", **env):
    return clinic.running([*COMMAND, *args], env, name)


@pytest.mark.parametrize("use", SOURCES)
def test_sts_names_who_signed(clinic, aws, use):
    name = use(aws).rpartition("/")[2]
    report = clinic.examine(secret(clinic), env={**aws.env, "AWS_SDK_LOAD_CONFIG": 1})
    if use is Cloud.use_lapsed_login:
        report.names("credential", 0, "Argo CD up to 3.3 would use", "login_session")
    else:
        report.is_clean()
    token, = clinic.api.tokens
    assert report.facts("exchange")["signed by"] == aws.eks.verify(token).caller
    assert report.cluster["identity"].startswith("arn:") and name in report.cluster["identity"]


def test_a_login_does_not_ask_who_signed(aws):
    assert aws.use_variables() == aws.whoami() and not aws.sts.requests


def test_expired_keys_fail_before_the_cluster_is_asked(clinic, aws):
    keys = aws.iam.session(aws.iam.role("ci"), life=-60)
    clinic.examine(secret(clinic, **keys.env), env=aws.env).names(
        "exchange", 27, "ExpiredToken", "GetCallerIdentity")
    assert not clinic.api.requests


@pytest.mark.parametrize("answer", [lambda server, request: None, Reply(503),
                                    error_reply(403, "AccessDenied", "by the endpoint's policy")])
def test_sound_keys_pass_where_sts_cannot_be_asked(clinic, aws, answer):
    aws.use_variables()
    aws.sts.always(answer)
    report = clinic.examine(secret(clinic), env=aws.env).is_clean()
    assert report.facts("exchange")["signed by"].startswith("not known")
    clinic.turn_away()
    clinic.examine(secret(clinic), env=aws.env).names("user", 30, "STS could not be asked")


@pytest.mark.parametrize("use, winner", [(Cloud.use_variables, "AWS_ACCESS_KEY_ID"),
                                         (Cloud.use_web_identity, "AWS_WEB_IDENTITY_TOKEN_FILE")])
def test_variables_beat_the_stanzas_profile(clinic, aws, use, winner):
    use(aws)
    meant = aws.iam.user("meant")
    aws.write("credentials", f"[edge]\n{meant.ini}")
    beaten = secret(clinic, AWS_PROFILE="edge")
    cause = (winner, "beats AWS_PROFILE", "--profile")
    clinic.examine(beaten, "--offline", env=aws.env).names("settings", 0, *cause)
    mended = clinic.examine(secret(clinic, "--profile", "edge"), env=aws.env).is_clean()
    assert mended.cluster["identity"] == meant.owner
    clinic.turn_away()
    clinic.examine(beaten, env=aws.env).names("user", 30, *cause).lacks("create-access-entry")


@pytest.mark.parametrize("use", [Cloud.use_web_identity, Cloud.use_pod_identity])
def test_a_pods_keys_beat_its_role_but_a_secrets_keys_are_meant_to(clinic, aws, use):
    use(aws)
    keys = aws.iam.user("stray").env
    clinic.examine(secret(clinic), env={**aws.env, **keys}).is_clean()
    clinic.turn_away()
    clinic.examine(secret(clinic), env={**aws.env, **keys}).names("user", 30, "unset AWS_ACCESS")
    clinic.examine(secret(clinic, **keys), env=aws.env).names("user", 30, "/stray").lacks("beats")


def test_a_role_in_the_variable_needs_a_token_file(clinic, aws):
    role = aws.iam.role("target", aws.use_variables())
    clinic.examine(secret(clinic, AWS_ROLE_ARN=role), env=aws.env).names(
        "settings", 0, "passed over", "--role-arn")
    clinic.examine(secret(clinic, AWS_ROLE_ARN=role), "--lint").is_clean()


def test_a_pod_falls_back_to_its_nodes_role(clinic, aws):
    aws.use_instance()
    denied, pod = secret(clinic, "--role-arn", aws.iam.role("target")), {**aws.env, **IN_POD}
    clinic.examine(denied, env=pod).names("exchange", 27, "its node's", "IRSA").lacks("policy")
    clinic.examine(denied, env=aws.env).names("exchange", 27, "caller's policy").lacks("node's")
    for status, step, code in [(403, "access", 31), (401, "user", 30)]:
        clinic.turn_away(status)
        clinic.examine(secret(clinic), env=pod).names(step, code, "its node's").lacks("`")


def test_the_client_gets_the_same_remedy_on_every_run(aws):
    aws.use_instance()
    first, second = (aws.run("--errors-to-client", "--role-arn", aws.iam.role("target"),
                             env={**IN_POD, **manifests.exec_info()}).client_error for _ in "12")
    assert first == second and "IRSA or EKS Pod Identity" in first


@pytest.mark.parametrize("said", [
    "(ExpiredTokenException): The token included in the request is expired: current date/time",
    "Service account token failed basic claim validations: token is expired"])
def test_the_pod_identity_agent_finds_the_token_expired(aws, said):
    aws.use_pod_identity()
    aws.server.always(Reply(400, said, {"Content-Type": "text/plain"}))
    assert "association" not in aws.run().failed(27, "kubelet renews").stderr


def test_the_server_is_in_another_partition(clinic, aws):
    aws.use_variables()
    china, env = clinic.at(CHINA, secret(clinic)), {**aws.env, "AWS_REGION": None}
    cause = ("partition aws-cn", "set AWS_REGION to cn-north-1")
    clinic.examine(china, "--lint").is_clean()
    clinic.examine(china, "--offline", env=env).names("settings", 0, *cause)
    clinic.examine(clinic.at(EKS, secret(clinic)), "--offline", env=aws.env).is_clean()
    clinic.turn_away()
    clinic.examine(china, env=env).names("user", 30, *cause)
    aws.iam.keys.clear()  # as the global STS knows no key of China's
    clinic.examine(china, env=env).names("exchange", 27, *cause)


@pytest.mark.parametrize("name, signed_for, remedy", [
    ("arn:aws:eks:eu-west-1:123456789012:cluster/edge", "prod", "to edge"),
    ("prod", ENDPOINT_ID.upper(), "under which EKS lists")])
def test_the_token_is_signed_for_another_name(clinic, aws, name, signed_for, remedy):
    aws.use_variables()
    wrong = clinic.at(EKS, secret(clinic, "--cluster-name", signed_for))
    wrong["stringData"]["name"] = name
    clinic.examine(wrong, "--lint").names("settings", 0, remedy)
    clinic.turn_away()
    clinic.examine(wrong, env=aws.env).names("user", 30, remedy)


def test_the_access_entry_is_made_in_the_servers_region(clinic, aws):
    aws.use_variables()
    clinic.turn_away()
    clinic.examine(clinic.at(EKS, secret(clinic)), env=aws.env).names(
        "user", 30, "create-access-entry --region eu-west-1 --cluster-name prod")


def test_a_role_of_identity_center_has_a_path(clinic, aws):
    role = aws.iam.role("aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0123")
    clinic.turn_away()
    clinic.examine(secret(clinic, **aws.iam.session(role).env), env=aws.env).names(
        "user", 30, "rolearn: arn:aws:iam::123456789012:role/AWSReservedSSO_Admin_0123`")


def test_sts_cannot_reach_a_private_issuer(aws):
    aws.use_web_identity()
    aws.token_file.write_text(aws.issuer.mint("any", "sts.amazonaws.com", iss="https://10.0.0.1"))
    assert "create an IAM OIDC" not in aws.run().failed(26, "private address").stderr


@pytest.mark.parametrize("written, meant", [
    ("role-arn", "role_arn"), ("roel_arn", "role_arn"), ("aws_role_arn", "role_arn"),
    ("session_token", "aws_session_token")])
def test_a_misspelt_key_of_a_profile(clinic, aws, written, meant):
    aws.use_profile()
    aws.write("config", f"[default]\noutput = json\ncli_pager =\n{written} = planted-value\n")
    clinic.examine(secret(clinic), "--offline", env=aws.env).names(
        "settings", 0, f"write {written} as {meant}", "config:4").lacks("planted", "output")


def test_a_misspelt_key_explains_a_failed_login(aws):
    aws.write("config", f"[default]\nrole_arn = {aws.iam.role('target')}\nsource_profile = base\n"
                        "[profile base]\ncredentials_process = /bin/true\n")
    aws.run().failed(22, "write credentials_process as credential_process")


def test_a_profile_that_holds_only_a_region_is_not_beaten(clinic, aws):
    aws.use_web_identity()
    aws.write("config", "[profile edge]\nregion = us-east-1\n")
    clinic.examine(secret(clinic, AWS_PROFILE="edge"), env=aws.env).is_clean()
