"""--cluster-secret reads a Secret as Argo CD does, in every form that people keep one."""

import base64
import json

import pytest

from integration.core.helpers import whose, without
from support.manifests import V1, cluster_secret, exec_config, listing, to_yaml

CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}}
REPOSITORY = {"apiVersion": "v1", "kind": "Secret", "stringData": {"url": "https://git.test"},
              "metadata": {"name": "git",
                           "labels": {"argocd.argoproj.io/secret-type": "repository"}}}


def wrapped_data(config):
    """As `base64` without -w0 encodes it."""
    secret = cluster_secret(config, encoded=True)
    secret["data"]["config"] = base64.encodebytes(json.dumps(config).encode() + b"\n").decode()
    return to_yaml(secret)


def string_data_over_data(config):
    stale = cluster_secret(exec_config({"AZURE_CLIENT_ID": "stale"}), encoded=True)
    return to_yaml({**stale, "stringData": {"config": json.dumps(config)}})


def anchored(config):
    secret = cluster_secret(config)
    secret["metadata"]["annotations"] = secret["metadata"]["labels"]
    return to_yaml(secret)


FORMS = {
    "yaml": lambda config: to_yaml(cluster_secret(config)),
    "yaml-data": lambda config: to_yaml(cluster_secret(config, encoded=True)),
    "json": lambda config: json.dumps(cluster_secret(config)),
    "json-list": lambda config: json.dumps(listing(cluster_secret(config, encoded=True)), indent=4),
    "yaml-list": lambda config: to_yaml(listing(REPOSITORY, cluster_secret(config))),
    "documents": lambda config: f"---\n{to_yaml(CONFIG_MAP, cluster_secret(config))}---\n# end\n",
    "bare-config": json.dumps,
    "wrapped-base64": wrapped_data,
    "string-data-over-data": string_data_over_data,
    "anchors": anchored,
    "non-ascii": lambda config: to_yaml(cluster_secret(config)) + "# Zürich 東京\n",
}


@pytest.fixture
def log_in_from(plugin, other, tmp_path):
    """Logs in from a Secret's text, in a pod whose own identity is `other`."""
    def run(text, *args):
        path = tmp_path / "clusters.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return plugin(*args, "--cluster-secret", path, env=other.env)
    return run


@pytest.fixture
def config(workload):
    return exec_config(workload.env)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_logs_in_as_the_secrets_identity(log_in_from, config, workload, form):
    result = log_in_from(FORMS[form](config))
    assert (whose(result), result.stderr) == (workload.client_id, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["yaml", "json-list"])
def test_a_file_saved_on_windows(log_in_from, config, workload, form, encoding):
    result = log_in_from(FORMS[form](config).replace("\n", "\r\n").encode(encoding))
    assert (whose(result), result.stderr) == (workload.client_id, "")


@pytest.mark.parametrize("command", [[], ["azure"]])
def test_stdin_with_or_without_the_command(plugin, config, workload, command):
    result = plugin(*command, "--cluster-secret", "-", stdin=FORMS["yaml"](config))
    assert whose(result) == workload.client_id


def test_a_secret_needs_no_authority_host(plugin, remote_entra):
    proxy, workload = remote_entra("login.microsoftonline.com")
    env = {**without(workload.env, "AZURE_AUTHORITY_HOST", "HTTPS_PROXY"),
           "AAD_ENVIRONMENT_NAME": "AzurePublicCloud", "AAD_LOGIN_METHOD": "workloadidentity"}
    result = plugin("--cluster-secret", "-", stdin=FORMS["yaml"](exec_config(env)),
                    env={"HTTPS_PROXY": proxy.url, "AZURE_CLIENT_ID": "the-pods-own"})
    assert whose(result) == workload.client_id


def test_the_pod_supplies_what_the_secret_leaves_out(log_in_from, entra, other):
    twin = entra.federate(other.issuer, other.subject)
    result = log_in_from(FORMS["yaml"](exec_config({"AZURE_CLIENT_ID": twin.client_id})))
    assert whose(result) == twin.client_id


def test_the_credential_has_the_secrets_version(log_in_from, config):
    config["execProviderConfig"]["apiVersion"] = V1
    assert log_in_from(FORMS["yaml"](config)).succeeded().json["apiVersion"] == V1


class TestSeveralClusters:
    @pytest.fixture
    def fleet(self, config, other):
        east = cluster_secret(config, "east", "https://east.example.test")
        east["metadata"]["name"] = "cluster-east"
        return to_yaml(cluster_secret(exec_config(other.env), "west"),
                       cluster_secret("{", "broken", "https://broken.example.test"), east)

    @pytest.mark.parametrize("name", ["east", "cluster-east", "https://east.example.test"])
    def test_one_is_chosen_by_name_or_server(self, log_in_from, fleet, workload, name):
        result = log_in_from(fleet, "--cluster", name)
        assert (whose(result), result.stderr) == (workload.client_id, "")

    def test_a_cluster_is_not_guessed_among_several(self, log_in_from, fleet):
        log_in_from(fleet).failed(22, "--cluster", "east", "west")

    def test_an_unknown_name_lists_the_known_ones(self, log_in_from, fleet):
        log_in_from(fleet, "--cluster", "north").failed(22, "north", "east", "west")


class TestArgoCdsParsingRules:
    def test_field_names_match_in_any_case(self, log_in_from, config, workload):
        shouted = {name.upper(): value for name, value in config["execProviderConfig"].items()}
        result = log_in_from(FORMS["yaml"]({"ExecProviderconfig": shouted}))
        assert whose(result) == workload.client_id

    def test_variable_names_keep_their_case(self, log_in_from, workload, other):
        config = exec_config({"azure_client_id": workload.client_id})
        assert whose(log_in_from(FORMS["yaml"](config))) == other.client_id

    def test_the_last_of_a_repeated_key_wins(self, log_in_from, config, workload):
        text = json.dumps(config).replace('"env": {', '"env": {"AZURE_CLIENT_ID": "first", ')
        assert whose(log_in_from(FORMS["yaml"](text))) == workload.client_id

    def test_null_in_env_is_empty(self, log_in_from, config):
        config["execProviderConfig"]["env"]["AZURE_CLIENT_ID"] = None
        log_in_from(FORMS["yaml"](config)).failed(21, "AZURE_CLIENT_ID", "empt")

    def test_misplaced_env_is_ignored_and_shown_its_place(self, log_in_from, config, other):
        config["env"] = config["execProviderConfig"].pop("env")
        result = log_in_from(FORMS["yaml"](config))
        assert whose(result) == other.client_id
        result.said("env", "ignore", "execProviderConfig")

    @pytest.mark.parametrize("after, addition, mention", [
        ('"argocd-k8s-auth",', " # the plugin", "comment"),
        ('"azure"', ",", "comma"),
    ])
    def test_loose_json_logs_in_with_a_warning(self, log_in_from, config, workload, after,
                                               addition, mention):
        text = json.dumps(config, indent=2).replace(after, after + addition)
        result = log_in_from(FORMS["yaml"](text))
        assert whose(result) == workload.client_id
        result.said("Argo CD", mention)

    @pytest.mark.parametrize("field, value", [
        ("env", {"AAD_IS_POP_TOKEN_ENABLED": False}),
        ("env", [{"name": "AAD_LOGIN_METHOD", "value": "workloadidentity"}]),
        ("args", ["azure", "-v", 0]),
        ("apiVersion", "v1"),
    ])
    def test_what_argo_cd_would_reject_is_pointed_out(self, log_in_from, config, field, value):
        config["execProviderConfig"][field] = value
        log_in_from(FORMS["yaml"](config)).said(field, "clusters.yaml")

    def test_a_missing_label_is_pointed_out(self, log_in_from, config):
        secret = cluster_secret(config)
        del secret["metadata"]["labels"]
        log_in_from(to_yaml(secret)).succeeded().said("argocd.argoproj.io/secret-type")

    def test_every_placeholder_is_named_at_once(self, log_in_from, entra):
        placeholders = {"AZURE_CLIENT_ID": "fill in client id",
                        "AZURE_TENANT_ID": "fill in tenant id",
                        "AZURE_FEDERATED_TOKEN_FILE": "/opt/path/to/federated_file.json"}
        config = exec_config(placeholders,
                             tlsClientConfig={"caData": "<base64 encoded certificate>"})
        text = json.dumps(config, indent=2).replace('tenant id",', 'tenant id", # optional')
        log_in_from(FORMS["yaml"](text)).failed(22, *placeholders, "caData", "comment")
        assert not entra.requests


class TestBadFiles:
    @pytest.mark.parametrize("text", [
        "kind: Secret\nstringData: [hunter2\n",
        '{"kind": "Secret", "stringData": hunter2',
        to_yaml(cluster_secret('{"bearerToken": hunter2')),
        to_yaml({**cluster_secret("{}", encoded=True), "data": {"config": "hunter2!"}}),
    ], ids=["yaml", "json", "config", "base64"])
    def test_a_syntax_error_gives_a_place_and_no_text(self, log_in_from, text):
        assert "hunter2" not in log_in_from(text).failed(22, "clusters.yaml").stderr

    @pytest.mark.parametrize("text", ["", to_yaml(CONFIG_MAP)], ids=["empty", "config-map"])
    def test_a_file_with_no_cluster(self, log_in_from, text):
        result = log_in_from(text).said("clusters.yaml")
        assert result.code in (21, 22)

    def test_a_missing_file(self, plugin):
        plugin("--cluster-secret", "absent.yaml").failed(22, "absent.yaml")


class TestTrust:
    def test_its_command_is_never_run(self, log_in_from, config, workload, tmp_path):
        program = tmp_path / "argocd-k8s-auth"
        program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        program.chmod(0o755)
        config["execProviderConfig"]["command"] = str(program)
        assert whose(log_in_from(FORMS["yaml"](config))) == workload.client_id
        assert not (tmp_path / "ran").exists()

    def test_it_cannot_name_another_command(self, log_in_from, tmp_path):
        log_in_from(FORMS["yaml"](exec_config({}, ["install", tmp_path / "planted"]))).failed(22)
        assert not (tmp_path / "planted").exists()

    def test_it_cannot_choose_where_we_write(self, log_in_from, workload, tmp_path):
        planted = tmp_path / "planted"
        planted.mkdir()
        env = {**workload.env, "ARGOCD_K8S_AUTH_OUTPUT_FILE": planted / "token", "HOME": planted,
               "ARGOCD_K8S_AUTH_CACHE_DIR": planted, "XDG_CACHE_HOME": planted}
        args = ["azure", "--output-file", planted / "token", "--cache-dir", planted]
        assert whose(log_in_from(FORMS["yaml"](exec_config(env, args)))) == workload.client_id
        assert not list(planted.iterdir())
