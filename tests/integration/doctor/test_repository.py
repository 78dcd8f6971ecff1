"""`doctor --lint` on a GitOps repository, where most files are something else."""

import json

import pytest

from support import manifests

LABELS = {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}
CONFIG = '''{"bearerToken": "{{ index . "token" }}",
 "tlsClientConfig": {"insecure": {{ .insecure }}, "caData": "{{ .ca | b64enc }}"}}'''
HELM_SECRET = """{{- range .Values.clusters }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .name }}
  labels:
    argocd.argoproj.io/secret-type: cluster
{{- end }}
"""


def external(config=CONFIG, metadata=LABELS, **template):
    data = {"name": "{{ .name }}", "server": "https://{{ .host }}", "config": config}
    return {"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret",
            "metadata": {"name": "north"},
            "spec": {"target": {"template": {"metadata": metadata, "data": data, **template}}}}


def sealed(sealed_keys, metadata=LABELS, **data):
    return {"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret",
            "metadata": {"name": "north"},
            "spec": {"encryptedData": dict.fromkeys(sealed_keys, "AgBy3i4O"),
                     "template": {"metadata": metadata, "data": data}}}


def crossplane(config, *patched):
    secret = manifests.cluster_secret(config, "north")
    del secret["stringData"]["server"]
    return {"apiVersion": "kubernetes.crossplane.io/v1alpha2", "kind": "Object",
            "metadata": {"name": "north"},
            "spec": {"forProvider": {"manifest": secret},
                     "references": [{"patchesFrom": {"fieldPath": "status.x"}, "toFieldPath": path}
                                    for path in patched]}}


def plugin_config(*args, **env):
    return json.dumps(manifests.exec_config(env, args))


def sops(text="ENC[AES256_GCM,data:AAAA,type:str]", whole=False):
    secret = manifests.cluster_secret(text, "north", text)
    if whole:
        secret.update(kind=text, metadata={"name": text})
    return {**secret, "sops": {"version": "3.9.0"}}


@pytest.fixture
def lint(clinic):
    def run(content, *flags, name="north.yaml"):
        clinic.save(content, name=f"repo/{name}")
        return clinic.report("--lint", clinic.folder / "repo", *flags)
    return run


@pytest.mark.parametrize("name, text", {
    "charts/web/templates/service.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}\n",
    "charts/web/templates/repository.yaml": HELM_SECRET.replace(": cluster", ": repository"),
    "charts/web/templates/set.yaml": HELM_SECRET.replace("kind: Secret", "kind: ApplicationSet"),
    "charts/web/values.yaml": "bearerToken: ''\n",
    "editor.json": '{\n  // a comment\n  "strict": true,\n}\n',
    "broken.yaml": "a: b: c\n---\nkind: [\n",
    "set.yaml": manifests.to_yaml({"kind": "ApplicationSet", "spec": {"generators": [
        {"clusters": {"selector": {"matchLabels": LABELS["labels"]}}}]}}),
    "password.yaml": manifests.to_yaml(external(metadata={}, data={"password": "{{ .word }}"})),
}.items())
def test_another_file_is_passed_over_and_counted(clinic, plugin, lint, name, text):
    clinic.save(clinic.azure(), name="repo/prod.yaml")
    report = lint(text, "--strict", name=name).is_clean()
    assert (report.outcomes, report.document["summary"]["passed_over"]) == ([("prod", 0)], 1)
    assert "Passed over 1 file" in plugin("doctor", "--lint", clinic.folder / "repo").stdout


def test_a_cluster_secret_with_a_syntax_error_is_not_passed_over(clinic, lint):
    lint(clinic.retyped("  labels:", " labels:")).names("source", 22, "not valid YAML")


@pytest.mark.parametrize("template", [
    external(),
    external("{{- $token := .token }}" + CONFIG),
    external(plugin_config("aws", "--cluster-name", "{{ .name }}", "--role-arn",
                           "arn:aws:iam::{{ .account }}:role/argocd")),
    external(plugin_config("azure", AZURE_CLIENT_ID="{{ .id }}", AAD_LOGIN_METHOD="{{ .how }}",
                           AZURE_CLIENT_SECRET="{{ .secret }}")),
    external('{"bearerToken": {{ .token | toJson }}, "tlsClientConfig": {"caData": "{{ .ca }}"}}'),
    external(plugin_config("azure", AZURE_CLIENT_ID="ID").replace('"ID"', "{{ .id | quote }}")),
    {**external(), "kind": "ClusterExternalSecret",
     "spec": {"externalSecretSpec": external()["spec"]}},
    manifests.listing(external()),
    sealed(["token", "server"], config=CONFIG),
    crossplane(plugin_config("gcp"), "stringData.server"),
    crossplane(plugin_config("gcp"), "data[server]"),
])
def test_values_to_come_are_no_fault(lint, template):
    assert lint(template, "--strict").is_clean().outcomes == [("north", 0)]


@pytest.mark.parametrize("template, cause", [
    (external(CONFIG[:-1] + ",}"), "trailing comma"),
    (external(CONFIG.replace("bearerToken", "bearerTokn")), "mean bearerToken"),
    (external(plugin_config("azure", AZURE_CLIENT_ID="${ID}")), "shell"),
    (external(plugin_config("azrue")), 'mean "azure"'),
    (external(metadata={"labels": {**LABELS["labels"], "on": True}}), "must be a string"),
    ({**external(metadata={}), "metadata": {"name": "north", **LABELS}}, "lacks the label"),
    (sealed(["token"], config=CONFIG), "no server"),
    (crossplane(plugin_config("gcp")), "no server"),
])
def test_what_a_template_shows_is_linted(lint, template, cause):
    report = lint(template)
    assert report.code == 22 and cause in str(report.findings)


@pytest.mark.parametrize("content, reason", [
    (sops(), "SOPS"),
    (sops(whole=True), "SOPS"),
    (HELM_SECRET, "Helm"),
    (sealed(["name", "server", "config"]), "SealedSecret does not show"),
    (external("{{ .config }}"), "ExternalSecret does not show"),
    (external('{ {{- if .token }}"bearerToken": "{{ .token }}"{{ end }} }'), "does not show"),
    ({**external(), "metadata": {"name": "north", **LABELS}, "spec": {}}, "does not show"),
    ({"kind": "ClusterPolicy", "spec": {"rules": [{"data": {"metadata": LABELS}}]}}, "follow"),
    ({"extraObjects": [{"kind": "Secret", "metadata": LABELS}]}, "follow"),
    (manifests.to_yaml([{"k8s": {"definition": {"metadata": LABELS}}}]), "follow"),
    ({"kind": "Kustomization", "secretGenerator": [{"options": LABELS}]}, "follow"),
])
def test_what_cannot_be_read_is_named_as_not_checked(lint, content, reason):
    report = lint(content).names("source", 0, reason)
    assert "north" in report.cluster["source"] and report.cluster["not_checked"]
    summary = report.document["summary"]
    assert (summary["passed"], summary["warned"], summary["not_checked"]) == (0, 1, 1)


@pytest.mark.parametrize("word", ["<CLUSTER>", "${cluster}"])
def test_a_template_of_a_template_is_linted_too(lint, word):
    def named(config):
        return {**external(config), "metadata": {"name": f"{word}-secret"}}

    config = plugin_config("aws", "--cluster-name", word)
    assert len(lint(named(config)).names("source", 0, "own name").findings) == 1
    lint(named(config[:-1] + ",}")).names("source", 22, "trailing comma")


def test_only_a_chart_excuses_a_secret_whose_template_is_in_quotes(clinic, lint):
    secret = clinic.azure(AZURE_CLIENT_ID="{{ .Values.id }}")
    lint(secret, name="web/templates/a.yaml").names("settings", 22, "Helm")
    clinic.file("repo/web/Chart.yaml", "name: web\n")
    assert lint(secret, name="web/templates/a.yaml").names("source", 0, "Helm").cluster[
        "not_checked"]


def test_a_template_is_never_logged_in_to(clinic):
    report = clinic.examine(external(plugin_config("azure", **clinic.workload.env)))
    assert report.names("source", 0, "only linted").cluster["not_checked"]
    assert clinic.entra.requests == []


def test_a_login_says_that_its_secret_is_encrypted(clinic, plugin):
    plugin("--cluster-secret", clinic.save(sops())).failed(22, "SOPS", "sops -d")


def test_too_large_a_listing_is_told_of_the_label(clinic):
    report = clinic.report("-", stdin=b"#" * (65 << 20))
    report.names("source", 22, "-l argocd.argoproj.io/secret-type=cluster")


def rival(name, server="https://a.example.test", token="one", shown=None, space="argocd"):
    secret = manifests.cluster_secret({"bearerToken": token}, name, server)
    secret["stringData"]["name"] = shown or name
    secret["metadata"]["namespace"] = space
    return secret


OWN = "https://kubernetes.default.svc"


@pytest.mark.parametrize("first, second, folder, status", [
    (rival("a"), rival("b", "https://b.example.test", shown="a"), "", "failure"),
    (rival("a"), rival("b", "https://a.example.test/", token="two"), "", "failure"),
    (rival("a"), rival("b"), "", "warning"),
    (rival("a"), rival("b", token="two"), "other-hub/", "warning"),
    (rival("a"), rival("b", "https://a.example.test?team=b", token="two"), "", "pass"),
    (rival("a"), rival("b", token="two", space="other-argocd"), "", "pass"),
    (rival("a"), rival("a", token="two"), "overlay/", "pass"),
    (rival("a", OWN), rival("b", OWN), "", "pass"),
])
def test_two_secrets_with_one_name_or_server(clinic, lint, first, second, folder, status):
    clinic.save(first, name="repo/a.yaml")
    report = lint(second, name=f"{folder}b.yaml")
    assert [each["status"] for each in report.clusters] == [status] * 2
    assert status == "pass" or "b.yaml" in str(report.findings[0]["notes"])


@pytest.mark.parametrize("name", ["::error::x", "\u2003::stop-commands::x", "##[error]x",
                                  "a ###vso[task.complete]x"])
def test_a_name_never_reaches_a_runner_as_a_command(clinic, plugin, name):
    secret = clinic.azure(AZURE_TENANT_ID="")
    secret["stringData"]["name"] = name
    path = clinic.save(secret, name=f"repo/{name}.yaml")
    report = plugin("doctor", "--lint", "-o", "json", path)
    made = plugin("generate", "secret", "gcp", "--name", name, "--server", manifests.SERVER)
    for result in (plugin("doctor", "--lint", path), plugin("doctor", "--lint", path.parent),
                   plugin("--cluster-secret", path), report, made,
                   plugin("--cluster-secret", path, "--log-format", "json")):
        text = result.stdout + result.stderr
        assert "x" in text and "##[" not in text and "##vso[" not in text
        assert not any(line.strip().startswith("::") for line in text.splitlines())
    assert report.json["clusters"][0]["name"] == name
    assert clinic.report("--lint", "-", stdin=made.stdout).cluster["name"] == name
