"""--lint fails whatever would lose a cluster on its way from a repository to Argo CD."""

import pytest

from support import manifests

LABEL = "argocd.argoproj.io/secret-type"
COMMENT = f"# Argo CD finds this by the label {LABEL}\n# and by its kind\n"
EXTERNAL = """kind: ExternalSecret
metadata:
  name: lost
spec:
  target:
    template:
      metadata:
        labels:
          argocd.argoproj.io/secret-type: cluster
      data:
        server: "{{ .server }}"
        config: '{"bearerToken": "{{ .token }}"}'
"""


def secret(name, **metadata):
    made = manifests.cluster_secret({"bearerToken": "a-token"}, name, f"https://{name}.test")
    made["metadata"].update(metadata)
    return made


def called(name, secret_name, space="argocd"):
    made = secret(name, namespace=space)
    made["metadata"]["name"] = secret_name
    return made


LOST = manifests.to_yaml(secret("lost"))
BROKEN = LOST.replace("  labels:", " labels:")
NO_CONFIG = LOST.partition("  config:")[0]


@pytest.fixture
def lint(clinic):
    """Lints a repository that has one sound cluster already."""
    clinic.save(secret("kept"), name="repo/kept.yaml")
    return lambda *flags: clinic.report("--lint", clinic.folder / "repo", *flags)


MISTAKES = {
    "a comment names the label": (COMMENT + BROKEN, "not valid YAML"),
    "a comment has braces": ("# made from {{ .Values }}\n" + BROKEN, "not valid YAML"),
    "the kind is what is broken": (LOST.replace("kind: Secret", "kind Secret"), "not valid YAML"),
    "the value is on the next line": (BROKEN.replace(": cluster", ":\n      cluster"), "not valid"),
    "a repository comes first": (BROKEN.replace(": cluster", ": repository") + BROKEN, "not valid"),
    "a broken ExternalSecret": (EXTERNAL.replace("      data", "     data"), "not valid YAML"),
    "another document is broken": (f"kind: ConfigMap\na: b: c\n---\n{LOST}", "not valid YAML"),
    "UTF-16 with no mark": (LOST.encode("utf-16-le").decode(), "not valid YAML"),
    "another kind": (LOST.replace("kind: Secret", "kind: ConfigMap"), "write kind: Secret"),
    "a misspelt label": (NO_CONFIG.replace(": cluster", ": Cluster"), "lacks the label"),
    "a misplaced label": (NO_CONFIG.replace("labels:", "annotations:"), "lacks the label"),
    "a template's misspelt label": (EXTERNAL.replace("secret-type", "secret_type"), "lacks the"),
    "a template with no label": (EXTERNAL.replace(LABEL, "tier"), "lacks the label"),
    "long annotations": (manifests.to_yaml(secret("lost", annotations={"a": "x" * 2**18})),
                         "256 KiB"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_secret_that_would_not_arrive_fails(clinic, lint, mistake):
    text, cause = MISTAKES[mistake]
    clinic.file("repo/lost.yaml", text)
    report = lint()
    assert (report.code, report.outcomes[0]) == (22, ("kept", 0))
    assert cause in str(report.document["causes"])


def test_a_fault_is_not_lost_among_many_warnings(clinic):
    config = {**{f"unknown-{n}": 1 for n in range(200)}, "bearerToken": 5}
    clinic.examine(manifests.cluster_secret(config), "--lint").names("source", 22, "bearerToken")


@pytest.mark.parametrize("name", [".lost.yaml", ".argocd/lost.yaml"])
def test_a_hidden_name_is_read(clinic, lint, name):
    clinic.file(f"repo/{name}", LOST)
    assert lint().outcomes == [("lost", 0), ("kept", 0)]


def test_links_are_followed_and_each_file_is_read_once(clinic, lint):
    shared = clinic.file("shared/lost.yaml", LOST).parent
    for name, target in {"one": shared, "two": shared, "same.yaml": "kept.yaml"}.items():
        (clinic.folder / "repo" / name).symlink_to(target)
    assert lint(shared / "lost.yaml").outcomes == [("kept", 0), ("lost", 0)]


def test_a_link_that_leads_nowhere_fails(clinic, lint):
    link = clinic.folder / "repo/lost.yaml"
    link.symlink_to("moved.yaml")
    assert lint().outcomes == [("kept", 0), (str(link), 22)]


def test_an_ending_that_kubectl_passes_over_fails(clinic, lint, plugin, peer, cluster):
    path = clinic.file("repo/lost.YAML", LOST)
    applied = plugin.run(peer("kubectl"), "--kubeconfig", cluster.admin_kubeconfig, "apply", "-f",
                         path.parent, "--dry-run=client", "--validate=false", "-o", "name")
    assert applied.succeeded().stdout == "secret/kept\n"
    assert lint().outcomes == [("kept", 0), ("lost", 22)]


def test_a_login_s_name_keeps_the_secrets_whose_login_is_not_known(clinic, lint):
    clinic.file("repo/lost.yaml", LOST.replace("name: lost", "name: {{ .name }}"))
    report = clinic.report("aws", "--lint", clinic.folder / "repo")
    assert [each["not_checked"] for each in report.clusters] == [True]


@pytest.mark.parametrize("file, space, code", [
    ("a.yaml", "argocd", 22), ("b.yaml", "argocd", 22), ("b.yaml", None, 22),
    ("b.yaml", "other-argocd", 0), ("overlay/b.yaml", "argocd", 0)])
def test_two_secrets_with_one_metadata_name(clinic, lint, file, space, code):
    first, second = called("a", "twin"), called("b", "twin", space)
    clinic.save(first, name="repo/a.yaml")
    clinic.save(*([first, second] if file == "a.yaml" else [second]), name=f"repo/{file}")
    report = lint("--strict")
    assert dict(report.outcomes) == {"a": code, "b": code, "kept": 0}
    assert code == 0 or "metadata.name twin" in str(report.findings)


@pytest.mark.parametrize("policy, code", [("Owner", 22), ("Merge", 0)])
def test_a_template_may_join_a_secret_but_not_replace_it(clinic, lint, policy, code):
    clinic.file("repo/template.yaml", EXTERNAL.replace("lost", "kept").replace(
        "  target:\n", f"  target:\n    creationPolicy: {policy}\n"))
    assert lint().outcomes == [("kept", code)] * 2


def test_a_clash_is_found_among_many_namesakes_that_do_not_clash(clinic, lint):
    for n in range(20):
        clinic.save(called("a", "twin"), name=f"repo/overlay-{n:02}/a.yaml")
    clinic.save(called("b", "twin"), name="repo/overlay-19/b.yaml")
    assert [code for _, code in lint().outcomes] == [0] * 20 + [22, 22]
