"""One working set-up for each credential type and source."""

import json
from dataclasses import dataclass

from integration.gcp.cloud import ALLOW_EXECUTABLES, DEPLOYER, NODE, PERSON, ROBOT, Cloud
from standins.aws_iam import ACCOUNT
from standins.google_cli import FakeGcloud
from support.logins import Login


@dataclass(frozen=True)
class GoogleLogin(Login):
    user: str = ""  # whom GKE must take the token for


def from_file(cloud, credential, user, servers, secrets, env=None, helper=None):
    env = {"GOOGLE_APPLICATION_CREDENTIALS": cloud.write(credential), **(env or {})}
    return GoogleLogin(["gcp"], env, servers, [*secrets, cloud.directory.token_stem], helper, user)


def key_lines(key):
    return key["private_key"].splitlines()[2:-2]


def service_account(cloud):
    key = cloud.service_account()
    return from_file(cloud, key, ROBOT, [cloud.oauth], key_lines(key))


def authorized_user(cloud):
    user = cloud.authorized_user()
    return from_file(cloud, user, PERSON, [cloud.oauth],
                     [user["refresh_token"], user["client_secret"]])


def workforce_user(cloud):
    user = cloud.workforce_user()
    return from_file(cloud, user, PERSON, [cloud.sts],
                     [user["refresh_token"], user["client_secret"]])


def impersonated_service_account(cloud):
    key = cloud.service_account()
    return from_file(cloud, cloud.impersonated(key, ROBOT), DEPLOYER, [cloud.oauth, cloud.iam],
                     key_lines(key))


def file_source(cloud):
    account = cloud.external_account(**cloud.client())
    return from_file(cloud, account, cloud.federated, [cloud.sts],
                     [cloud.token_file.read_text(), account["client_secret"]])


def file_source_impersonating(cloud):
    account = cloud.external_account(service_account_impersonation_url=cloud.allow(cloud.federated))
    return from_file(cloud, account, DEPLOYER, [cloud.sts, cloud.iam],
                     [cloud.token_file.read_text()])


def url_source(cloud):
    token = cloud.mint()
    server, source = cloud.url_source(lambda: token)
    return from_file(cloud, cloud.external_account(source), cloud.federated, [server, cloud.sts],
                     [token, server.bearer])


def executable_source(cloud):
    answer = cloud.answer()
    program, source = cloud.executable_source(f"echo '{answer}'")
    return from_file(cloud, cloud.external_account(source), cloud.federated, [cloud.sts],
                     [json.loads(answer)["id_token"]], ALLOW_EXECUTABLES, program)


def aws_source_with_keys(cloud):
    keys = cloud.aws.session(cloud.aws.role("pipeline"))
    return from_file(cloud, cloud.aws_account()[1], cloud.provider.principal(keys.caller),
                     [cloud.sts], [keys.secret, keys.token],
                     {**keys.env, "AWS_REGION": "us-east-2"})


def aws_source_on_ec2(cloud):
    ec2, account = cloud.aws_account()
    caller = f"arn:aws:sts::{ACCOUNT}:assumed-role/node/i-0123456789abcdef0"
    return from_file(cloud, account, cloud.provider.principal(caller), [ec2, cloud.sts],
                     [cloud.aws.marker])


def metadata(cloud):
    server = cloud.metadata()
    return GoogleLogin(["gcp"], {"GCE_METADATA_HOST": server.address}, [server],
                       [cloud.directory.token_stem], user=NODE)


def federation_flags(cloud):
    cloud.allow(cloud.federated)
    args = ["gcp", *cloud.federation_flags(), "--impersonate-service-account", DEPLOYER]
    return GoogleLogin(args, cloud.endpoints, [cloud.sts, cloud.iam],
                       [cloud.token_file.read_text(), cloud.directory.token_stem], user=DEPLOYER)


def fake_gcloud(plugin):
    return FakeGcloud(plugin.tmp, plugin.bin, plugin.home, PERSON)


def gcloud(stage):
    fake = fake_gcloud(stage.plugin)
    return Login(["gcp", "--gcloud", "--gcloud-project", "prod"], {"CLOUDSDK_CORE_ACCOUNT": PERSON},
                 secrets=[fake.token, fake.refresh_token], helper=fake.program)


# What Google's own libraries can do too.
STANDARD = [service_account, authorized_user, workforce_user, impersonated_service_account,
            file_source, file_source_impersonating, url_source, executable_source,
            aws_source_with_keys, aws_source_on_ec2, metadata]
SET_UPS = [*STANDARD, federation_flags]

LOGINS = {set_up.__name__: lambda stage, set_up=set_up: set_up(Cloud(stage)) for set_up in SET_UPS}
LOGINS["gcloud"] = gcloud
