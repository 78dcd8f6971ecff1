"""What `doctor` says where Argo CD up to 3.3 behaves differently."""

import pytest

from integration.aws.cloud import COMMAND
from standins.aws_sts import Sts
from standins.proxy import Proxy

OLDER = "Argo CD up to 3.3 would use"
ROLE = "role_arn = arn:aws:iam::123456789012:role/any\n"
KEYS = "aws_access_key_id = AKIAEXAMPLE\naws_secret_access_key = planted-secret\n"


def report(cloud, env):
    result = cloud.plugin("doctor", "--offline", *COMMAND, env={**cloud.env, **env}).succeeded()
    assert "planted-secret" not in result.stdout
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("config, credentials, env, older, current", [
    (f"[default]\n{ROLE}", f"[default]\n{KEYS}", {}, "the aws_access_key_id", "the role_arn"),
    (f"[default]\n{KEYS}", "", {}, "the container's", "the aws_access_key_id"),
    ("", f"[default]\n{KEYS}[other]\n{KEYS}", {"AWS_DEFAULT_PROFILE": "other"},
     "the aws_access_key_id of profile default", "the aws_access_key_id of profile other"),
    ("", f"[profile default]\n{KEYS}", {}, "the aws_access_key_id", "the container's"),
], ids=["role", "keys-in-config", "default-profile", "heading"])
def test_doctor_names_both_identities_and_a_login_stays_quiet(cloud, config, credentials, env,
                                                              older, current):
    cloud.use_pod_identity()
    cloud.write("config", config)
    cloud.write("credentials", credentials)
    text = report(cloud, env)
    assert f"{OLDER} {older}" in text and f"this plugin use {current}" in text
    assert OLDER not in cloud.run(env=env).stderr.partition("note")[0]


@pytest.mark.parametrize("env", [{"AWS_SDK_LOAD_CONFIG": "1"},
                                 {"AWS_ACCESS_KEY_ID": "AKIAOTHER", "AWS_SECRET_ACCESS_KEY": "x"}])
def test_doctor_is_silent_where_every_release_has_the_same_identity(cloud, env):
    cloud.write("config", f"[default]\n{KEYS}{ROLE}")
    text = report(cloud, env)
    assert OLDER not in text and "No problem found" in text


def test_doctor_says_where_a_general_override_sends_sts_calls(cloud):
    cloud.use_web_identity()
    finding = f"AWS_ENDPOINT_URL sends STS calls, and the credentials in them, to {cloud.sts.url}"
    env = {"AWS_ENDPOINT_URL": cloud.sts.url}
    assert finding not in report(cloud, env)
    assert finding in report(cloud, {**env, "AWS_ENDPOINT_URL_STS": None})


def test_doctor_passes_with_a_warning_where_only_the_global_host_is_allowed(cloud, serve, ca):
    cloud.use_web_identity()
    host = "sts.amazonaws.com"
    proxy = serve(Proxy({host: serve(Sts(ca.leaf(host), cloud.iam))}))
    env = {**cloud.env, "AWS_ENDPOINT_URL_STS": None, "HTTPS_PROXY": proxy.url}
    output = cloud.plugin("doctor", *COMMAND, env=env).succeeded().stdout
    assert "sts.us-east-1.amazonaws.com cannot be reached" in " ".join(output.split())
