"""YAML is read as kubectl reads it, and a whole file is held to the limits."""

import json
import re

import pytest
import yaml

from support import manifests

ANCHORS = "x: &a {server: 'https://a'}\ny: &b {server: 'https://b'}\nz: &list [*a]\n"
CLUSTERS = {
    "merge-last": "{server: 'https://own', <<: *a}",
    "merge-first": "{<<: *a, server: 'https://own'}",
    "two-merges": "{<<: *a, <<: *b}",
    "merged-list": "{<<: [*a, *b]}",
    "quoted-merge": "{server: 'https://own', '<<': *a}",
    "tagged-merge": "{server: 'https://own', !!merge '<<': *a}",
    "merged-number": "{server: 'https://own', <<: 3}",
    "merged-alias-of-list": "{<<: *list}",
    "repeated-key": "{server: 'https://first', server: 'https://last'}",
    "binary": f"{{server: !!binary {manifests.b64('https://decoded')}}}",
    "binary-key": f"{{!!binary {manifests.b64('server')}: 'https://own'}}",
    "broken-binary": "{server: !!binary 'https://own'}",
    "wrong-tag": "{server: !!int 'https://own'}",
    "tagged-boolean": "{server: 'https://own', disable-compression: !!bool 'true'}",
    "unknown-tag": "{server: 'https://own', tls-server-name: !name 12}",
}


def secret(name):
    return manifests.cluster_secret({"bearerToken": "a-token"}, name, f"https://{name}.test")


def servers(result):
    return [cluster["server"] for cluster in result.succeeded().json["clusters"]]


@pytest.mark.parametrize("case", CLUSTERS)
def test_a_kubeconfig_names_the_server_that_kubectl_uses(plugin, peer, tmp_path, case):
    config = {**manifests.kubeconfig({"token": "a-token"}), "clusters": "HERE"}
    path = tmp_path / "config"
    path.write_text(ANCHORS + manifests.to_yaml(config).replace(
        "HERE", f"[{{name: prod, cluster: {CLUSTERS[case]}}}]"))
    theirs = plugin.run(peer("kubectl"), "--kubeconfig", path, "config", "view", "-o", "json")
    ours = plugin("doctor", "--lint", "-o", "json", "--kubeconfig", path)
    if theirs.code:
        assert ours.code == 22 and "not valid YAML" in ours.stdout + ours.stderr
    else:
        assert servers(ours) == [theirs.json["clusters"][0]["cluster"]["server"]]


def test_a_secret_has_the_server_that_kubectl_would_apply(plugin, peer, tmp_path):
    path = tmp_path / "secret.yaml"
    path.write_text(manifests.to_yaml(secret("own"))
                    + f"  <<: {{server: !!binary {manifests.b64('https://merged.test')}}}\n")
    theirs = plugin.run(peer("kubectl"), "label", "--local", "-f", path, "a=b", "-o", "json").json
    assert servers(plugin("doctor", "--lint", "-o", "json", path)) == [
        theirs["stringData"]["server"]] == ["https://merged.test"]


ONE, TWO = manifests.to_yaml(secret("one")), manifests.to_yaml(secret("two"))
RUN_TOGETHER = {
    "two-secrets": ONE + TWO,
    "after-a-sound-one": manifests.to_yaml(secret("sound")) + "---\n" + ONE + TWO,
    "under-another-kind": ONE + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: two}\n",
    "two-lists": "".join(manifests.to_yaml(manifests.listing(secret(name))) for name in "ab"),
    "items-with-no-dash": "kind: List\nitems:\n- " + (ONE + TWO).replace("\n", "\n  "),
    "json": json.dumps(secret("one"))[:-1] + ", " + json.dumps(secret("two"))[1:],
}


@pytest.mark.parametrize("case", RUN_TOGETHER)
def test_lint_fails_a_repeated_key_that_loses_a_secret(plugin, tmp_path, case):
    (tmp_path / "git").mkdir()
    (tmp_path / "git/clusters.yaml").write_text(RUN_TOGETHER[case])
    for path in ("git", "git/clusters.yaml"):
        result = plugin("doctor", "--lint", tmp_path / path)
        assert result.code == 22 and "repeats the key" in result.stdout


def test_lint_passes_a_repeated_key_that_loses_no_secret(plugin):
    result = plugin("doctor", "--lint", "-o", "json", "-", stdin=ONE + "type: Opaque\n")
    assert servers(result) == [yaml.safe_load(ONE)["stringData"]["server"]]


def directives(count):
    return "".join(f"%TAG !t{number}! tag:example.test,2026:\n" for number in range(count))


SMALL_BOMB = "---\na0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 5))
PAST_A_LIMIT = {
    "directives": (lambda: directives(100_000) + "---\na: b\n", "100 %TAG"),
    "directives-after-cr": (lambda: directives(101).replace("\n", "\r") + "---\r", "100 %TAG"),
    "directives-in-documents": (lambda: (directives(60) + "---\n...\n") * 2, "100 %TAG"),
    "long-tags": (lambda: f"%TAG ! {'x' * 2**20}\n---\n" + "- !a b\n" * 100_000, "64 MiB"),
    "small-bombs": (lambda: SMALL_BOMB * 2000, "1000000 keys"),
    "small-bombs-after-an-error": (lambda: "a: [\n" + SMALL_BOMB * 2000, "1000000 keys"),
    "nested-merges": (lambda: "a: " + "{<<: " * 60 + "{" + ", ".join(
        f"k{number}: v" for number in range(20_000)) + "}" * 61, "1000000 keys"),
    "json-stream": (lambda: json.dumps({"a": [0] * 1000}) * 1001, "1000000 keys"),
    "documents": (lambda: "---\n" * 50_001, "50000 documents"),
    "broken-documents": (lambda: "---\n]\n" * 50_001, "100 syntax errors"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_limit_holds_for_the_whole_file(plugin, tmp_path, case):
    text, limit = PAST_A_LIMIT[case]
    (tmp_path / "large.yaml").write_text(text())
    result = plugin("doctor", "--lint", "-o", "json", tmp_path / "large.yaml")
    assert result.code == 22 and re.search(f"(limit of|has over) {limit}", result.stdout)


def test_a_file_at_the_limits_is_read(plugin):
    text = directives(100) + "---\n" * 50_000 + ONE
    assert servers(plugin("doctor", "--lint", "-o", "json", "-", stdin=text)) == [
        "https://one.test"]
