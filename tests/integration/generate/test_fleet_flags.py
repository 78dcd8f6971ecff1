"""`--annotation`, `--shard` and `--provide-cluster-info`."""

import json

import pytest

from support import manifests

ENTRY = ["gcp", "--name", "prod", "--server", manifests.SERVER]
EXPIRES = "argocd-k8s-auth/secret-expires"


def test_the_api_server_stores_the_annotations_and_the_shard(plugin, peer, cluster):
    annotations = {EXPIRES: "2999-03-01", "Example.com/note": 'a=b: "c"\n#d', "number": "007",
                   "empty": ""}
    flags = [f"--annotation={key}={value}" for key, value in annotations.items()]
    text = plugin("generate", "secret", *ENTRY, *flags, "--shard=0", "-n", "default").stdout
    stored = plugin.run(peer("kubectl"), "--kubeconfig", cluster.admin_kubeconfig, "create", "-f-",
                        "--dry-run=server", "-o", "json", stdin=text).succeeded()
    assert stored.json["metadata"]["annotations"] == annotations
    assert stored.json["data"]["shard"] == manifests.b64("0")
    report = plugin("doctor", "--lint", "--strict", "-o", "json", "-", stdin=stored.stdout)
    assert report.succeeded().json["clusters"][0]["earliest_expiry"] == {
        "credential": "client secret", "time": "2999-03-01T00:00:00Z"}


def test_terraform_gets_all_three(plugin, peer):
    text = plugin("generate", "secret", *ENTRY, "--annotation=a/b=${c}", "--shard=2",
                  "--provide-cluster-info", "-o", "terraform").succeeded().stdout
    plugin.run(peer("tofu"), "fmt", "-check", "-", stdin=text).succeeded()
    for line in ('"a/b" = "$${c}"', 'shard = "2"', "provideClusterInfo = true"):
        assert line in " ".join(text.split())


def test_a_repeated_login_flag_is_not_dropped_in_silence(generate):
    generate("secret", *ENTRY, "--impersonate-service-account=1", "--impersonate-service-account=2"
             )[0].said("only the last --impersonate-service-account")


def test_an_end_that_has_passed_is_warned_of(generate):
    generate("secret", *ENTRY, f"--annotation={EXPIRES}=2020-01-01")[0].said("secret expired at")


@pytest.mark.parametrize("target, flags, code, says", [
    ("secret", ["--annotation=bare", "--annotation=a=b"], 22, "KEY=VALUE"),
    ("secret", ["--annotation=a b=c"], 22, "KEY=VALUE"),
    ("secret", [f"--annotation={EXPIRES}=next year"], 22, "2027-03-01"),
    ("secret", ["--shard=-1"], 22, "whole number"),
    ("secret", ["--shard=one"], 22, "whole number"),
    ("kubeconfig", ["--shard=1"], 1, "only for `generate secret`"),
    ("kubeconfig", ["--annotation=a=b"], 1, "only for `generate secret`"),
    ("kubeconfig", ["--provide-cluster-info", "-o", "terraform"], 1, "no place"),
])
def test_a_wrong_flag_is_refused(plugin, target, flags, code, says):
    plugin("generate", target, *ENTRY, *flags).failed(code, says)


def test_cluster_info_needs_a_plugin(plugin, context, secret_config):
    assert secret_config(*ENTRY, "--provide-cluster-info")["execProviderConfig"][
        "provideClusterInfo"] is True
    plugin("generate", "secret", *context({"token": "x"}), "--include-secrets",
           "--provide-cluster-info").failed(1, "the context has none")


@pytest.mark.parametrize("offered", [True, False])
def test_a_failed_login_under_kubectl_names_its_cluster(plugin, peer, cluster, tmp_path, offered):
    plugin("generate", "kubeconfig", "azure", "--server", cluster.url, "--certificate-authority",
           cluster.ca_file, f"--provide-cluster-info={offered}", "--output-file",
           tmp_path / "config").succeeded()
    result = plugin.run(peer("kubectl"), "--kubeconfig", tmp_path / "config", "get", "--raw=/api",
                        env={"ARGOCD_K8S_AUTH_LOG_FORMAT": "json"})
    line = json.loads(result.stderr.splitlines()[0])
    assert line.get("cluster") == (cluster.url if offered else None)
