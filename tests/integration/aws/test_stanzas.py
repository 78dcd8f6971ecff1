"""`aws eks get-token` and `aws-iam-authenticator token` keep their identity when translated."""

import json
import re

import pytest
import yaml

from integration.aws.cloud import CLUSTER, LOGIN_CONFIG, SSO_CONFIG
from integration.differential.aws_world import World, given
from support import manifests
from support.logins import Stage

ROLE = "arn:aws:iam::123456789012:role/argocd"
GET_TOKEN = ("eks", "get-token", "--cluster-name", CLUSTER)
TWO_PROFILES = "[default]\n{keys:default}[p]\n{keys:p}[q]\n{keys:q}"
PROCESS = "credential_process = {world.helper}\n"
ROLE_FROM_P = "[default]\nrole_arn = {role:r}\nsource_profile = p\n"


@pytest.fixture
def world(plugin, ca, ca_file, tmp_path, serve):
    """With the standard hosts, since the CLI would put an override into its token."""
    world = World(Stage(plugin, ca, tmp_path, serve))
    world.args = []
    world.env.update(AWS_CA_BUNDLE=ca_file, NO_PROXY="127.0.0.1")
    return world


def kubeconfig(command, args, env=()):
    return manifests.to_yaml(manifests.kubeconfig(
        manifests.exec_user(dict(env), args, command=command)))


def convert(plugin, text):
    result = plugin("convert-kubeconfig", "--all", "--kubeconfig", "-", stdin=text).succeeded()
    return result, yaml.safe_load(result.stdout)["users"][0]["user"]


def cli(*sources, args=GET_TOKEN, **more):
    return given(*sources, args=args, **more)


CASES = {
    "update-kubeconfig": ("r/EKSGetTokenAuth", cli("profile", args=(
        "--region", "eu-west-1", *GET_TOKEN, "--output", "json", "--role", "{role:r}"))),
    "abbreviations": ("r/EKSGetTokenAuth", cli(credentials=TWO_PROFILES, AWS_REGION=None, args=(
        "--p=p", "eks", "--r", "eu-west-1", "get-token", "--cluster-i", CLUSTER, "--ro={role:r}",
        "--o", "json", "--no-cli-p", "--cli-read-timeout", "30", "--color", "off"))),
    "connection flags": ("r/EKSGetTokenAuth", cli("profile", args=(
        *GET_TOKEN, "--role-arn", "{role:r}", "--endpoint-url", "{world.elsewhere.url}"))),
    "--profile against variables": ("p", cli("variables", credentials=TWO_PROFILES,
                                             args=(*GET_TOKEN, "--profile", "p"))),
    "AWS_PROFILE against variables": ("variables", cli("variables", credentials=TWO_PROFILES,
                                                       AWS_PROFILE="p")),
    "AWS_DEFAULT_PROFILE": ("p", cli(credentials=TWO_PROFILES, AWS_PROFILE="p",
                                     AWS_DEFAULT_PROFILE="q")),
    "an unknown profile": (None, cli("instance", AWS_DEFAULT_PROFILE="gone")),
    "half a key": (None, cli("profile", AWS_ACCESS_KEY_ID="AKIAHALF")),
    "the older variables": ("profile", cli("profile", AWS_ACCESS_KEY="AKIAX", AWS_SECRET_KEY="x")),
    "web identity against keys": ("irsa", cli("web_identity", "profile")),
    "a role against web identity": ("r", cli("web_identity", credentials="[p]\n{keys:p}",
                                             config=ROLE_FROM_P)),
    "SSO against keys": ("Admin/person", cli("sso", "profile", config=SSO_CONFIG)),
    "keys against a login": ("profile", cli("login", "profile")),
    "a login against config keys": ("console/person", cli("login",
                                                          config=LOGIN_CONFIG + "{keys:config}")),
    "a process against config keys": ("process/session", cli(
        "process", config="[default]\n{keys:config}" + PROCESS)),
    "a source's own role": ("r", cli(
        credentials="[p]\n{keys:p}",
        config=ROLE_FROM_P + "[profile p]\nrole_arn = {role:unused}\nsource_profile = p\n")),
}


@pytest.mark.parametrize("expected, arrange", CASES.values(), ids=CASES)
def test_the_identity_is_the_aws_clis(world, plugin, peer, expected, arrange):
    def identity(result):
        if result.code != 0:
            return None
        caller = world.eks.verify(result.token).caller.partition("/")[2]
        return re.sub(r"/[a-z0-9-]+-\d{10}$", "", caller)  # a made-up name, with the time

    arrange(world)
    env = {name: value for name, value in world.env.items() if value}
    theirs = plugin.run(peer("aws"), *world.args, env=env)
    assert identity(theirs) == expected, theirs.stderr
    ours = plugin("--kubeconfig", "-", stdin=kubeconfig("aws", world.args, env))
    assert identity(ours) == expected, ours.stderr
    assert ours.code in ((0,) if expected else (21, 22))


def test_kubectl_is_the_same_user_before_and_after(world, plugin, peer, cluster, kubectl_whoami):
    CASES["update-kubeconfig"][1](world)
    text = kubeconfig(str(peer("aws")), world.args, world.env)
    original, converted = yaml.safe_load(text)["users"][0]["user"], convert(plugin, text)[1]
    assert converted["exec"]["command"] == "argocd-k8s-auth"
    with cluster.webhook.accepting(lambda token: world.eks.verify(token).caller):
        assert (kubectl_whoami(converted) == kubectl_whoami(original)
                == "arn:aws:sts::123456789012:assumed-role/r/EKSGetTokenAuth")


@pytest.mark.parametrize("args, env, expected", [
    (["-v", "debug", "token", "-i", "prod", "-r", ROLE, "-s", "me", "-e", "id", "--cache"],
     {"DEFAULT_ROLE": "beaten"},
     ["--cluster-name", "prod", "--role-arn", ROLE, "--external-id", "id", "--session-name", "me"]),
    (["token"], {"DEFAULT_ROLE": ROLE, "KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID": "prod"},
     ["--cluster-name", "prod", "--role-arn", ROLE]),
    (["token", "-iprod", "--role="], {"DEFAULT_ROLE": ROLE}, ["--cluster-name", "prod"]),
])
def test_the_authenticators_flags_beat_its_variables(plugin, args, env, expected):
    user = convert(plugin, kubeconfig("aws-iam-authenticator", args, env))[1]
    assert user["exec"]["args"] == ["aws", *expected, "--credential-order", "go-sdk"]


@pytest.mark.parametrize("command, args, name", [
    ("aws", [*GET_TOKEN, "--query", "status"], "--query"),
    ("aws", [*GET_TOKEN, "--no-sign-request"], "--no-sign-request"),
    ("aws", [*GET_TOKEN, "--cluster", "other"], "--cluster"),
    ("aws", [*GET_TOKEN, "--role", "file://role"], "--role-arn from a file"),
    ("aws", [*GET_TOKEN, "--role", ""], "--role-arn is empty"),
    ("aws-iam-authenticator", ["token", "-i", "prod", "--forward-session-name"], "--forward-"),
    ("aws-iam-authenticator", ["token", "--config", "file.yaml"], "--config"),
])
def test_what_we_cannot_honour_is_refused_by_name(plugin, command, args, name):
    text = kubeconfig(command, args)
    result, user = convert(plugin, text)
    assert name in result.stderr and user["exec"]["command"] == command
    plugin("--kubeconfig", "-", stdin=text).failed(22, name)


@pytest.mark.parametrize("command, args, env, new_args, new_env", [
    ("aws", ["--region", "eu-west-1", *GET_TOKEN, "--output", "json", "--role", ROLE],
     {"AWS_PROFILE": "p"},
     ["--role-arn", ROLE, "--session-name", "EKSGetTokenAuth", "--credential-order", "aws-cli"],
     {"AWS_PROFILE": "p", "AWS_REGION": "eu-west-1"}),
    ("aws", ["eks", "get-token", "--cluster-name=prod", "--region=eu-west-1"],
     {"AWS_REGION": "us-east-1"}, [], {"AWS_REGION": "eu-west-1"}),
    ("/bin/aws-iam-authenticator", ["token", "-i", "prod", "-r", ROLE, "--cache"],
     {"DEFAULT_ROLE": "beaten"},
     ["--role-arn", ROLE], {}),
])
def test_a_secret_has_argo_cds_order_unless_it_names_a_profile(
        plugin, command, args, env, new_args, new_env):
    result = plugin("generate", "secret", "--kubeconfig", "-", stdin=kubeconfig(command, args, env))
    config = yaml.safe_load(result.succeeded().stdout)["stringData"]["config"]
    stanza = json.loads(config)["execProviderConfig"]
    assert stanza["args"] == ["aws", "--cluster-name", "prod", *new_args]
    assert stanza.get("env", {}) == new_env


@pytest.mark.parametrize("args", [("kubeconfig",), ("secret", "--credential-order", "aws-cli")])
def test_a_kubeconfig_or_a_secret_that_asks_for_it_has_the_clis_order(plugin, args):
    result = plugin("generate", *args, "--kubeconfig", "-", stdin=kubeconfig("aws", GET_TOKEN))
    assert "aws-cli" in result.succeeded().stdout


def test_doctor_knows_that_the_cli_puts_a_role_before_web_identity(world, plugin):
    CASES["a role against web identity"][1](world)
    for order, is_beaten in (("argocd", True), ("aws-cli", False)):
        args = ["aws", "--cluster-name", CLUSTER, "--credential-order", order]
        config = manifests.exec_config({**world.env, "AWS_PROFILE": "default"}, args)
        report = plugin("doctor", "--offline", "--cluster-secret", "-",
                        stdin=manifests.to_yaml(manifests.cluster_secret(config))).succeeded()
        assert (" beats " in " ".join(report.stdout.split())) == is_beaten
