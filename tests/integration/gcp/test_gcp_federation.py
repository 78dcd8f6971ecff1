"""Federation from flags, and from a credentials file's file, URL and executable sources."""

import json

import pytest

from integration.gcp.cloud import (ALLOW_EXECUTABLES, AUDIENCE, DEPLOYER, POOL_PROVIDER, ROBOT,
                                   WORKFORCE)
from standins.google_sts import TOKEN_TYPE, PoolProvider
from standins.server import Reply
from standins.workload import CONTROLLER
from support import manifests

FLAG, TOKEN_FLAG = "--workload-identity-provider", "--federated-token-file"


@pytest.mark.parametrize("name", [POOL_PROVIDER, AUDIENCE, "https:" + AUDIENCE])
def test_flags_alone_reach_googles_own_hosts(cloud, plugin, name):
    proxy = cloud.public_names()
    cloud.allow(cloud.federated)
    result = plugin("gcp", FLAG, name, TOKEN_FLAG, cloud.rotate(), "--impersonate-service-account",
                    DEPLOYER, env={"HTTPS_PROXY": proxy.url})
    assert cloud.user(result) == DEPLOYER
    assert proxy.targets == ["sts.googleapis.com:443", "iamcredentials.googleapis.com:443"]


def test_a_clusters_choice_beats_the_pods(cloud, plugin, tmp_path):
    key = {"GOOGLE_APPLICATION_CREDENTIALS": cloud.write(cloud.service_account())}
    federation = {"ARGOCD_K8S_AUTH_WORKLOAD_IDENTITY_PROVIDER": POOL_PROVIDER,
                  "ARGOCD_K8S_AUTH_FEDERATED_TOKEN_FILE": cloud.rotate()}
    plugin.env.update(cloud.endpoints)
    for own, pods, user in [(key, federation, ROBOT), (federation, key, cloud.federated)]:
        secret = manifests.write(tmp_path / "secret.yaml",
                                 manifests.cluster_secret(manifests.exec_config(own, ["gcp"])))
        assert cloud.user(plugin("--cluster-secret", secret, env=pods)) == user
    assert cloud.user(plugin("gcp", env={**key, **federation})) == cloud.federated


@pytest.mark.parametrize("args, code, mention", [
    ([FLAG, POOL_PROVIDER], 21, "federated-token-file"),
    ([TOKEN_FLAG, "token"], 21, "workload-identity-provider"),
    ([FLAG, POOL_PROVIDER, TOKEN_FLAG, "absent"], 23, "absent"),
    ([FLAG, POOL_PROVIDER.replace("1234567890", "prod")], 22, "number"),
    ([FLAG, POOL_PROVIDER.removesuffix("/providers/hub")], 22, "providers/NAME"),
    ([FLAG, POOL_PROVIDER, "--credentials-file", "key.json"], 22, "only one"),
    ([FLAG, POOL_PROVIDER, "--sts-endpoint", "http://127.0.0.1"], 22, "https"),
    (["--impersonate-service-account", "a@b/../c"], 22, "e-mail"),
])
def test_faulty_flags(plugin, args, code, mention):
    plugin("gcp", *args).failed(code, mention)


def test_a_token_in_place_of_its_path(cloud, plugin):
    token = cloud.mint()
    result = plugin("gcp", "-v", FLAG, POOL_PROVIDER, TOKEN_FLAG, token).failed(22, "holds a token")
    in_file = cloud.run(cloud.external_account({"file": token}), "-v").failed(22, "holds a token")
    assert token[-40:] not in result.stderr + in_file.stderr


def test_rotation_keeps_the_cached_token_and_another_subject_does_not(cloud):
    account = cloud.external_account()
    first = cloud.run(account).token
    cloud.rotate()
    assert cloud.run(account).token == first
    cloud.rotate(subject="someone-else")
    assert cloud.user(cloud.run(account)) == cloud.provider.principal("someone-else")


@pytest.mark.parametrize("claims, mentions", [
    ({"audience": "https://another.example"}, ["project the token for", "another.example"]),
    ({"audience": "other", "subject": "repo:a"}, ["--allowed-audiences"]),
    ({"iss": "https://other.example.test"}, ["--issuer-uri", "other.example.test"]),
    ({"lifetime": -60}, ["expired"]),
    ({"subject": "repo:other"}, ["--attribute-condition", "repo:other"]),
])
def test_a_refusal_shows_what_was_presented(cloud, claims, mentions):
    account = cloud.external_account()
    cloud.provider.subject_prefix = "system:"
    cloud.rotate(**claims)
    cloud.run(account).failed(27, POOL_PROVIDER, *mentions)


@pytest.mark.parametrize("audience", [AUDIENCE + "-gone", POOL_PROVIDER])
def test_an_unknown_pool_provider(cloud, audience):
    cloud.run(cloud.external_account(audience=audience)).failed(26, audience, "number")


def test_a_workforce_pools_project_goes_only_where_there_is_no_client(cloud):
    cloud.sts.trust(PoolProvider(WORKFORCE, cloud.issuer))
    account = cloud.external_account(audience=WORKFORCE, workforce_pool_user_project='a"b')
    cloud.rotate(audience=WORKFORCE)
    cloud.run(account).succeeded()
    cloud.run({**account, **cloud.client()}).succeeded()
    alone, with_client = cloud.sts.requests
    assert json.loads(alone.form["options"]) == {"userProject": 'a"b'}
    assert "Authorization" not in alone.headers
    assert "options" not in with_client.form and "Authorization" in with_client.headers


@pytest.mark.parametrize("fields, code, mention", [
    ({"audience": None}, 23, "`audience`"),
    ({"subject_token_type": ""}, 23, "`subject_token_type`"),
    ({"credential_source": None}, 23, "create-cred-config"),
    ({"credential_source": {"certificate": {}}}, 23, "X.509"),
    ({"credential_source": {"file": "absent"}}, 23, "`credential_source.file`"),
    ({"credential_source": {"file": "${TOKEN_FILE}"}}, 22, "`credential_source.file`"),
    ({"credential_source": {"url": "http://127.0.0.1", "format": {"type": "xml"}}}, 23, "or json"),
    ({"credential_source": {"environment_id": "aws2"}}, 21, "aws1"),
    ({"workforce_pool_user_project": "prod"}, 23, "not a workforce pool"),
])
def test_a_faulty_configuration(cloud, fields, code, mention):
    cloud.run(cloud.external_account(**fields)).failed(code, mention)
    assert not cloud.sts.requests


def test_a_json_token_file(cloud):
    account = cloud.external_account(
        {"file": str(cloud.token_file), "url": "http://127.0.0.1", "environment_id": "azure1",
         "format": {"type": "json", "subject_token_field_name": "id_token"}})
    cloud.token_file.write_text(json.dumps({"access_token": cloud.mint()}))
    cloud.run(account).failed(23, "`id_token`")
    cloud.token_file.write_text(json.dumps({"id_token": cloud.mint()}), encoding="utf-8-sig")
    assert cloud.user(cloud.run(account)) == cloud.federated


def test_a_url_is_asked_each_time_since_its_identity_may_change(cloud):
    server, source = cloud.url_source()
    account = cloud.external_account({**source, "format": None})
    server.script(*(Reply(200, cloud.mint(subject) + "\n") for subject in ("one", "one", "two")))
    first, second, third = (cloud.run(account) for _ in range(3))
    assert first.token == second.token
    assert cloud.user(third) == cloud.provider.principal("two")


def test_a_url_that_refuses(cloud):
    server, source = cloud.url_source()
    server.bearer = "another"
    cloud.run(cloud.external_account(source)).failed(27, "Bad credentials", server.url)


def run_script(cloud, script, env=ALLOW_EXECUTABLES, **fields):
    return cloud.run(cloud.external_account(cloud.executable_source(script, **fields)[1]), env=env)


def test_what_a_program_is_given(cloud, tmp_path):
    seen, output = tmp_path / "seen", tmp_path / "answer.json"
    program, source = cloud.executable_source(
        f"""printf '%s\\n' "$@" >{seen}; env >>{seen}; echo '{cloud.answer()}'""",
        output_file=str(output))
    source["executable"]["command"] = f" {program}\t'a b'  $HOME"
    account = cloud.external_account(
        source, service_account_impersonation_url=cloud.allow(cloud.federated))
    assert cloud.user(cloud.run(account, env=ALLOW_EXECUTABLES)) == DEPLOYER
    lines = seen.read_text().splitlines()
    assert lines[:3] == ["'a", "b'", "$HOME"]
    assert {line.removeprefix("GOOGLE_EXTERNAL_ACCOUNT_") for line in lines} >= {
        f"AUDIENCE={AUDIENCE}", f"TOKEN_TYPE={TOKEN_TYPE}jwt", "INTERACTIVE=0",
        f"IMPERSONATED_EMAIL={DEPLOYER}", f"OUTPUT_FILE={output}"}
    assert not output.exists()


@pytest.mark.parametrize("value, code", [(None, 21), ("true", 22)])
@pytest.mark.parametrize("fields", [{}, {"output_file": "absent"}])
def test_a_program_needs_permission(cloud, tmp_path, value, code, fields):
    env = dict.fromkeys(ALLOW_EXECUTABLES, value)
    run_script(cloud, f"touch {tmp_path}/ran", env, **fields).failed(code, *ALLOW_EXECUTABLES)
    assert not (tmp_path / "ran").exists()


def test_a_saml_answer_on_stderr(cloud):
    cloud.provider.assertions["PHNhbWxwOlJlc3BvbnNlLz4="] = CONTROLLER
    answer = cloud.answer(token_type=TOKEN_TYPE + "saml2", saml_response="PHNhbWxwOlJlc3BvbnNlLz4=")
    account = cloud.external_account(cloud.executable_source(f"echo '{answer}' >&2")[1],
                                     subject_token_type=TOKEN_TYPE + "saml2")
    assert cloud.user(cloud.run(account, env=ALLOW_EXECUTABLES)) == cloud.federated
    cloud.provider.assertions.clear()
    assert "JWT" not in cloud.run(account, "--no-cache", env=ALLOW_EXECUTABLES).failed(27).stderr


@pytest.mark.parametrize("fields, ending, mention", [
    ({"success": False, "code": "401", "message": "Sign in first"}, "", "Sign in first"),
    ({"success": False, "code": "401", "message": "Sign in first"}, "; exit 1", "Sign in first"),
    ({}, "; echo no network >&2; exit 3", "no network"),
    ({}, " >&2; exit 3", "status 3"),
    ({"success": None}, "", "`success`"),
    ({"version": 2}, "", "`version`"),
    ({"expiration_time": 1000}, "", "expired"),
    ({"token_type": "jwt"}, "", "`token_type`"),
    ({"token_type": TOKEN_TYPE + "saml2"}, "", "`saml_response`"),
])
def test_a_failing_program(cloud, fields, ending, mention):
    answer = cloud.answer(**fields)
    result = run_script(cloud, f"echo '{answer}'{ending}").failed(23, "subject-program", mention)
    assert json.loads(answer)["id_token"][:40] not in result.stderr


@pytest.mark.parametrize("limit", [4999, 120001])
def test_a_time_limit_out_of_range(cloud, limit):
    run_script(cloud, "true", timeout_millis=limit).failed(23, "timeout_millis")


def test_a_slow_program_is_told_to_raise_the_timeout(cloud):
    slow = "exec sleep 600"
    run_script(cloud, slow, {**ALLOW_EXECUTABLES, "ARGOCD_K8S_AUTH_TIMEOUT": "1s"}).failed(
        24, "after 1s", "run it by hand", "or raise --timeout")


def test_the_output_file(cloud, tmp_path):
    output, runs = tmp_path / "answer.json", tmp_path / "runs"

    def run(kept, env=ALLOW_EXECUTABLES):
        output.write_text(kept)
        return run_script(cloud, f"echo >>{runs}; echo '{cloud.answer()}'", env,
                          output_file=str(output))

    assert cloud.user(run(cloud.answer(), env={})) == cloud.federated
    run("{").failed(23, output)
    run(cloud.answer(expiration_time=None)).failed(23, "`expiration_time`")
    assert not runs.exists()
    for kept in ("", cloud.answer(expiration_time=1000), cloud.answer(success=False)):
        run(kept).succeeded()
    assert runs.read_text() == "\n" * 3
