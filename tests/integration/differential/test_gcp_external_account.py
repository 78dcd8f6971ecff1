"""`gcp` against Argo CD's own: federation from a file, a URL, a program and AWS."""

import json

from integration.differential import table
from integration.differential.gcp_world import (ODD_REPLY, REDIRECT, World, rewritten,
                                                without_lifetime)
from integration.differential.table import FAILS, NOT_RUN, Case
from integration.gcp.cloud import ALLOW_EXECUTABLES, WORKFORCE, Ec2
from standins import faults
from standins.google_sts import PoolProvider
from standins.server import Reply


def account(**fields):
    return lambda world: world.use(world.external_account(**fields))


def file_source(**fields):
    return lambda world: world.use(world.external_account({"file": str(world.rotate()), **fields}))


def json_file(world):
    file_source(format={"type": "json", "subject_token_field_name": "a.b"})(world)
    world.token_file.write_text(json.dumps({"a.b": world.mint()}) + "\n")


def impersonating(**fields):
    return lambda world: world.use(world.external_account(
        service_account_impersonation_url=world.allow(world.federated), **fields))


def workforce(world):
    world.provider = world.sts.trust(PoolProvider(WORKFORCE, world.issuer))
    world.use(world.external_account({"file": str(world.rotate(audience=WORKFORCE))},
                                     audience=WORKFORCE, workforce_pool_user_project="billing"))


def sts_reply(change):
    def arrange(world):
        account()(world)
        world.sts.script(rewritten(change))
    return arrange


def impersonation_reply(old, new):
    def arrange(world):
        impersonating()(world)
        world.iam.script(rewritten(lambda text: text.replace(old, new)))
    return arrange


def url_source(path="/token", headers=None, fault=None):
    def arrange(world):
        server, source = world.url_source()
        source["url"] = server.url + path
        source["headers"].update(headers or {})
        server.script(*[fault] if fault else [])
        world.use(world.external_account(source))
    return arrange


def only_for_its_own_host(server, request):
    is_ours = request.headers.get_all("Host") == [f"{server.host}:{server.port}"]
    return server.handle(request) if is_ours else Reply(421)


def only_with_an_empty_header(server, request):
    return server.handle(request) if request.headers["X-Flag"] == "" else Reply(400)


def program(script="echo '{}'", change=str, env=ALLOW_EXECUTABLES, **fields):
    def arrange(world):
        _, source = world.executable_source(script.format(change(world.answer())), **fields)
        world.use(world.external_account(source), **env)
    return arrange


def kept_answer(script, env, **answer):
    def arrange(world):
        kept = world.stage.tmp_path / "kept.json"
        kept.write_text(world.answer(**answer))
        program(script, env=env, output_file=str(kept))(world)
    return arrange


def aws_keys(**source):
    def arrange(world):
        unused = {"url": None, "region_url": None, "imdsv2_session_token_url": None}
        world.use(world.aws_account(**{**unused, **source})[1], AWS_DEFAULT_REGION="us-east-2",
                  **world.aws.session(world.aws.role("pipeline")).env)
    return arrange


def ec2(fault=None, **env):
    def arrange(world):
        server, credential = world.aws_account()
        server.always(fault)
        world.use(credential, **env)
    return arrange


def slow_session(server, request):
    server.stopped.wait(4 if request.method == "PUT" else 0)
    return server.handle(request)


def ec2_behind_a_proxy(world):
    """Go never sends a loopback address to a proxy, so the service gets a name."""
    _, credential = world.aws_account()
    source = credential["credential_source"]
    source.update({name: url.replace("127.0.0.1", "ec2.localhost") for name, url in source.items()})
    proxy = world.stage.serve(Ec2(world.aws, world.aws.role("proxy")))
    world.use(credential, HTTP_PROXY=proxy.url)


ACCOUNTS = [
    Case("a token file", account(), "federated"),
    Case("a token in a JSON file", json_file, "federated"),
    Case("no token_url", lambda world: world.behind_public_names(
        world.external_account(token_url=None)), "federated", older=FAILS),
    Case("a client", lambda world: account(**world.client())(world), "federated"),
    Case("a placeholder for a client that has no secret", account(client_id="${CLIENT}"),
         "federated"),
    Case("a workforce pool with a project", workforce, "federated"),
    Case("a workload pool with a project", account(workforce_pool_user_project="billing"), FAILS,
         code=23),
    Case("impersonation with a lifetime",
         impersonating(service_account_impersonation={"token_lifetime_seconds": 600},
                       delegates=["ignored"]), "deployer"),
    Case("a file beats a URL and a program",
         file_source(url="${URL}", executable={"command": ""}, environment_id="azure1"),
         "federated"),
    Case("an environment called aws, with no version", file_source(environment_id="aws"),
         "federated"),
    Case("an exchanged token has no lifetime", sts_reply(without_lifetime), FAILS,
         older="federated"),
    Case("an impersonated token that has expired",
         impersonation_reply('"expireTime": "2', '"expireTime": "1'), "deployer", ours=FAILS,
         code=28, listed=ODD_REPLY),
    Case("a reply whose names are in capitals", impersonation_reply("accessToken", "AccessToken"),
         "deployer", ours=FAILS, code=28, listed=ODD_REPLY),
]

URLS = [
    Case("a URL", url_source(), "federated"),
    Case("a URL with a dollar in its path", url_source("/token/$value"), "federated"),
    Case("a URL with a space in its path", url_source("/my token/é"), "federated"),
    Case("a header that is null",
         url_source(headers={"X-Flag": None}, fault=only_with_an_empty_header), "federated"),
    Case("a header that is empty",
         url_source(headers={"X-Flag": ""}, fault=only_with_an_empty_header), "federated"),
    Case("headers that Go does not send",
         url_source(headers={"host": "other.test", "Content-Length": "9"},
                    fault=only_for_its_own_host), "federated"),
    Case("a URL that redirects", url_source(fault=faults.redirect("/token/", 301)), "federated",
         ours=FAILS, code=28, listed=REDIRECT),
]

PROGRAMS = [
    Case("a program", program(), "federated"),
    Case("a program that is not allowed", program(env={}), FAILS, code=21),
    Case("a program that answers on stderr", program("echo '{}' >&2"), "federated"),
    Case("a program whose names are in capitals",
         program(change=lambda text: text.replace('"success"', '"Success"').replace(
             '"id_token"', '"ID_Token"')), "federated"),
    Case("a program whose child answers after it", program("(sleep 1; echo '{}') &"), "federated"),
    Case("a program that takes 21 s", program("sleep 21; echo '{}'", timeout_millis=120000),
         "federated"),
    Case("a program that prints over 1 MiB", program("head -c 2000000 /dev/zero >&2; echo '{}'"),
         "federated", ours=FAILS, code=22, listed="A Google credentials file's program that prints "
         "over 1 MiB"),
    Case("a kept answer needs no permission", kept_answer("exit 1", {}), "federated"),
    Case("a kept answer that has expired",
         kept_answer("echo '{}'", ALLOW_EXECUTABLES, expiration_time=1), "federated"),
]

# 2.12 takes EC2's metadata service only at its real address.
AWS = [
    Case("AWS keys", aws_keys(), "aws pipeline"),
    Case("AWS keys, and a version with a zero", aws_keys(environment_id="aws01"), "aws pipeline"),
    Case("AWS keys, and placeholders for the metadata service",
         aws_keys(url="${URL}", region_url="${URL}", imdsv2_session_token_url="${URL}"),
         "aws pipeline", older=FAILS),
    Case("EC2", ec2(AWS_ACCESS_KEY_ID="half a key", AWS_PROFILE="absent"), "aws node",
         older=NOT_RUN),
    Case("EC2 is slow", ec2(slow_session), "aws node", older=NOT_RUN),
    Case("EC2 behind a proxy", ec2_behind_a_proxy, "aws proxy", older=NOT_RUN, ours="aws node",
         listed="`HTTP_PROXY` and a Google credentials file's metadata URLs"),
]

CASES = ACCOUNTS + URLS + PROGRAMS + AWS

test_case = table.tests(World, CASES)
