"""The examples that put the binary into Argo CD's pods."""

import copy
import shutil

import pytest
import yaml

from support import manifests
from support.programs import REPOSITORY

EXAMPLES = REPOSITORY / "examples/argocd"
PATCHED = {"argocd-application-controller": "controller", "argocd-server": "server"}


def stock_workload(kind, name):
    """The parts of Argo CD's own manifests that the component meets."""
    labels = {"app.kubernetes.io/name": name}
    container = {"name": name, "image": "registry.example.com/argocd",
                 "volumeMounts": [{"name": "home", "mountPath": "/home/argocd"}]}
    pod = {"containers": [container], "volumes": [{"name": "home", "emptyDir": {}}]}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
            "spec": {"selector": {"matchLabels": dict(labels)},
                     "template": {"metadata": {"labels": labels}, "spec": pod}}}


STOCK = [stock_workload("StatefulSet", "argocd-application-controller"),
         stock_workload("Deployment", "argocd-server"),
         stock_workload("Deployment", "argocd-repo-server")]


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


@pytest.fixture
def built(plugin, peer):
    """The workloads by name, from real kustomize."""
    shutil.copytree(EXAMPLES / "kustomize", plugin.home / "plugin")
    manifests.write(plugin.home / "argocd.yaml", *STOCK)
    manifests.write(plugin.home / "kustomization.yaml",
                    {"resources": ["argocd.yaml"], "components": ["plugin"]})
    output = plugin.run(peer("kustomize"), "build").succeeded().stdout
    return {each["metadata"]["name"]: each for each in yaml.safe_load_all(output)}


def test_kustomize_adds_what_the_helm_values_do_and_only_to_the_two_pods(built):
    values = yaml.safe_load((EXAMPLES / "helm-values.yaml").read_text())
    for expected in copy.deepcopy(STOCK):
        name, pod = expected["metadata"]["name"], pod_of(expected)
        if name in PATCHED:
            added = values[PATCHED[name]]
            pod["initContainers"] = added["initContainers"]
            pod["volumes"][:0] = added["volumes"]
            pod["containers"][0]["volumeMounts"] += added["volumeMounts"]
        assert built[name] == expected


def test_a_real_api_server_accepts_the_workloads(built, cluster):
    for name in PATCHED:
        kind = built[name]["kind"].lower()
        cluster.create(f"/apis/apps/v1/namespaces/default/{kind}s?dryRun=All"
                       "&fieldValidation=Strict", built[name])


def test_the_init_container_leaves_the_file_that_is_mounted(built, plugin, tmp_path):
    pod = pod_of(built["argocd-server"])
    init, mount = pod["initContainers"][0], pod["containers"][0]["volumeMounts"][-1]
    volume = tmp_path / mount["name"]
    volume.mkdir()
    folders = {each["mountPath"]: tmp_path / each["name"] for each in init["volumeMounts"]}
    plugin(*(folders.get(word, word) for word in init["args"])).succeeded()
    assert (volume / mount["subPath"]).read_bytes() == plugin.binary.read_bytes()
    assert mount["mountPath"] == "/usr/local/sbin/argocd-k8s-auth"
