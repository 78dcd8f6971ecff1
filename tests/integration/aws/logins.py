"""A working set-up for each source of AWS credentials."""

import json

from integration.aws.cloud import COMMAND, Cloud
from support.logins import Login


def _login(cloud, *args, servers=(), secrets=(), helper=None):
    env = {**cloud.env, "AWS_SDK_LOAD_CONFIG": "1"}  # so that every Argo CD reads the same profile
    return Login([*COMMAND, *args], env, servers, [cloud.iam.marker, *secrets], helper)


def keys(stage):
    cloud = Cloud(stage)
    cloud.use_variables()
    return _login(cloud)


def role(stage):
    cloud = Cloud(stage)
    external_id = "planted-external-id"
    caller = cloud.iam.session(cloud.iam.role("caller"))
    cloud.write("credentials", f"[default]\n{caller.ini}")
    cloud.env["ARGOCD_K8S_AUTH_EXTERNAL_ID"] = external_id
    arn = cloud.iam.role("target", caller.owner, external_id=external_id)
    return _login(cloud, "--role-arn", arn, servers=[cloud.sts], secrets=[external_id])


def web_identity(stage):
    cloud = Cloud(stage)
    cloud.use_web_identity()
    return _login(cloud, servers=[cloud.sts], secrets=[cloud.token_file.read_text()])


def process(stage):
    cloud = Cloud(stage)
    cloud.use_process()
    return _login(cloud, helper=cloud.helper)


def sso(stage):
    cloud = Cloud(stage)
    cloud.use_sso()
    return _login(cloud, servers=[cloud.server])


def sso_refresh(stage):
    cloud = Cloud(stage)
    cloud.use_lapsed_sso()
    return _login(cloud, servers=[cloud.server])


def login_refresh(stage):
    """With a role, since the sign-in's own keys never enter the cache."""
    cloud = Cloud(stage)
    arn = cloud.iam.role("target", cloud.use_lapsed_login())
    key = json.loads(cloud.sign_in.read_text())["dpopKey"].splitlines()[1]
    return _login(cloud, "--role-arn", arn, "--credential-order", "aws-cli",
                  servers=[cloud.server, cloud.sts], secrets=[key])


def pod_identity(stage):
    cloud = Cloud(stage)
    cloud.use_pod_identity()
    return _login(cloud, servers=[cloud.server], secrets=[cloud.pod_token_file.read_text()])


def instance(stage):
    """The profile names the source. As the last resort, its silence would mean exit 21."""
    cloud = Cloud(stage)
    arn = cloud.iam.role("target", cloud.use_instance())
    cloud.write("config", f"[default]\nrole_arn = {arn}\ncredential_source = Ec2InstanceMetadata\n")
    return _login(cloud, servers=[cloud.server, cloud.sts])


LOGINS = {recipe.__name__: recipe for recipe in (
    keys, role, web_identity, process, sso, sso_refresh, login_refresh, pod_identity, instance)}
