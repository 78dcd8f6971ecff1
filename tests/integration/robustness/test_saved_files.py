"""Files as editors and shells really save them give the clean file's result, or name the cause."""

import os

import pytest

from support import manifests


def as_windows_saves(encoding):
    return lambda text: text.replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize("save", [as_windows_saves("utf-8-sig"), as_windows_saves("utf-16")],
                         ids=["notepad", "powershell"])
def test_every_file_of_every_login(each_login, save):
    results = {}
    for trial in each_login:
        files = [path for path in trial.plugin.home.parent.rglob("*")
                 if path.is_file() and not os.access(path, os.X_OK)]
        for path in files:
            path.write_bytes(save(path.read_text().removesuffix("\n") + "\n"))
        if files:
            results[trial.name] = trial.start().wait()
    failures = [f"{name}: {result.stderr}" for name, result in results.items() if result.code]
    assert results and not failures, "\n".join(failures)
    assert all(result.token for result in results.values())


@pytest.fixture
def secret(workload):
    config = manifests.exec_config(workload.env)
    secret = manifests.cluster_secret(config, "Zürich")
    secret["metadata"]["name"] = "zurich"
    return manifests.to_yaml(secret)


def test_an_indented_secret_with_a_non_ascii_name_and_path(plugin, secret, entra, tmp_path):
    path = tmp_path / "集群 prod.yaml"
    path.write_text("".join(f"    {line}\n" for line in secret.splitlines()), encoding="utf-8")
    result = plugin("--cluster-secret", path, "--cluster", "Zürich")
    assert (result.token, result.stderr) == (entra.exchanges[0].token, "")


@pytest.mark.parametrize("spoil, cause", [
    (lambda text: text.replace("\n  ", "\n\t"), "indented with a tab"),
    (lambda text: text.replace("\n  ", "\n\t") + 'type: "{{ .type }}"\n', "indented with a tab"),
    (lambda text: "{{- if .Values.enabled }}\n" + text + "{{- end }}\n", "template"),
    (lambda text: f"```yaml\n{text}```\n", "Markdown"),
    (lambda text: text.replace("apiVersion: ", "apiVersion:\N{NO-BREAK SPACE}"), "no-break space"),
], ids=["tabs", "tabs-and-braces", "helm", "fence", "no-break-space"])
def test_a_badly_pasted_secret_names_the_cause(plugin, secret, spoil, cause):
    plugin("--cluster-secret", "-", stdin=spoil(secret)).failed(22, cause)
