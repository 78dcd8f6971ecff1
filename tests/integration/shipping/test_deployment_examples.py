"""The examples that put the binary into Argo CD's pods."""

import copy
import shutil

import pytest
import yaml

from standins.entra import AKS_SERVER_ID
from support import manifests
from support.programs import REPOSITORY

EXAMPLES = REPOSITORY / "examples/argocd"
CONTROLLER, SERVER = "argocd-application-controller", "argocd-server"
PATCHED = {CONTROLLER: "controller", SERVER: "server"}
HELM_VALUES = (EXAMPLES / "helm-values.yaml").read_text()


def stock_workload(kind, name, sidecar=False):
    """The parts of Argo CD's own manifests that the component meets."""
    def container(called):
        return {"name": called, "image": f"registry.example.com/{called}",
                "env": [{"name": "TZ", "value": "UTC"}],
                "volumeMounts": [{"name": "home", "mountPath": "/home/argocd"}]}

    labels = {"app.kubernetes.io/name": name}
    pod = {"containers": [container("proxy")] * sidecar + [container(name)],
           "volumes": [{"name": "home", "emptyDir": {}}]}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
            "spec": {"selector": {"matchLabels": dict(labels)},
                     "template": {"metadata": {"labels": labels}, "spec": pod}}}


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def container_of(workload):
    name = workload["metadata"]["name"]
    return next(each for each in pod_of(workload)["containers"] if each["name"] == name)


def idle_stateful_set():
    """What Argo CD's manifests leave beside a controller that is a Deployment."""
    workload = stock_workload("StatefulSet", CONTROLLER)
    del pod_of(workload)["volumes"], container_of(workload)["volumeMounts"]
    return workload


REPOSITORY_SERVER = stock_workload("Deployment", "argocd-repo-server")
INSTALLATIONS = {
    "standard": [stock_workload("StatefulSet", CONTROLLER), stock_workload("Deployment", SERVER)],
    "sidecars": [stock_workload("StatefulSet", CONTROLLER, sidecar=True),
                 stock_workload("Deployment", SERVER, sidecar=True)],
    "controller as a Deployment": [stock_workload("Deployment", CONTROLLER), idle_stateful_set(),
                                   stock_workload("Deployment", SERVER)],
}


@pytest.fixture
def build(plugin, peer):
    """The workloads, in their order, after real kustomize has applied the named components."""
    def run(workloads, components=("kustomize",)):
        for component in components:
            shutil.copytree(EXAMPLES / component, plugin.home / component)
        manifests.write(plugin.home / "argocd.yaml", *workloads)
        manifests.write(plugin.home / "kustomization.yaml", {
            "resources": ["argocd.yaml"], "components": list(components),
            "sortOptions": {"order": "fifo"}})
        return list(yaml.safe_load_all(plugin.run(peer("kustomize"), "build").succeeded().stdout))
    return run


def with_helm_values(workload, values):
    workload = copy.deepcopy(workload)
    added = yaml.safe_load(values).get(PATCHED.get(workload["metadata"]["name"]), {})
    for name, items in added.items():
        owner = container_of(workload) if name in ("env", "volumeMounts") else pod_of(workload)
        owner[name] = [*owner.get(name, []), *items]
    return workload


def unordered(value):
    """Kustomize puts what it merges first in each list."""
    if isinstance(value, list):
        return sorted(map(unordered, value), key=str)
    if isinstance(value, dict):
        return {key: unordered(value[key]) for key in sorted(value)}
    return value


@pytest.mark.peer_only
@pytest.mark.parametrize("installation", INSTALLATIONS)
def test_kustomize_adds_what_the_helm_values_do_and_only_to_the_two_containers(build, installation):
    stock = [*INSTALLATIONS[installation], REPOSITORY_SERVER]
    assert unordered(build(stock)) == unordered(
        [with_helm_values(workload, HELM_VALUES) for workload in stock])


@pytest.mark.peer_only
@pytest.mark.parametrize("installation", INSTALLATIONS)
def test_the_kubelogin_component_adds_the_helm_values_commented_mount(build, installation):
    stock, values = INSTALLATIONS[installation], HELM_VALUES.replace("# - {", "- {")
    assert values != HELM_VALUES
    assert unordered(build(stock, ["kustomize", "kustomize-kubelogin"])) == unordered(
        [with_helm_values(workload, values) for workload in stock])


@pytest.mark.peer_only
@pytest.mark.parametrize("installation", INSTALLATIONS)
def test_a_real_api_server_accepts_the_workloads(build, cluster, installation):
    for workload in build(INSTALLATIONS[installation], ["kustomize", "kustomize-kubelogin"]):
        cluster.create(f"/apis/apps/v1/namespaces/default/{workload['kind'].lower()}s?dryRun=All"
                       "&fieldValidation=Strict", workload)


@pytest.fixture
def pod(build, plugin, tmp_path):
    """The controller's environment, once the init container has run and the mounts are made."""
    controller, _ = build(INSTALLATIONS["standard"], ["kustomize", "kustomize-kubelogin"])
    init, container = pod_of(controller)["initContainers"][0], container_of(controller)
    volumes = {each["mountPath"]: tmp_path / each["name"] for each in init["volumeMounts"]}
    sbin = tmp_path / "usr/local/sbin"
    for folder in (sbin, *volumes.values()):
        folder.mkdir(parents=True)
    plugin(*(volumes.get(word, word) for word in init["args"])).succeeded()
    for mount in container["volumeMounts"]:
        if "subPath" in mount:
            (tmp_path / mount["mountPath"][1:]).hardlink_to(
                tmp_path / mount["name"] / mount["subPath"])
    return plugin.environment({"PATH": f"{sbin}:/usr/bin:/bin",
                               **{each["name"]: each["value"] for each in container["env"]}})


@pytest.mark.parametrize("command, args", [
    ("argocd-k8s-auth", ["azure"]),
    ("kubelogin", ["get-token", "--login", "workloadidentity", "--server-id", AKS_SERVER_ID])])
def test_a_real_controller_in_that_pod_shows_a_fault_and_syncs(argocd, cluster, pod, tmp_path,
                                                               command, args):
    def config(env):
        made = manifests.exec_config(env, args)
        made["execProviderConfig"]["command"] = command
        return made

    workload = cluster.workload(tmp_path / "token")
    with argocd.application(config({**workload.env, "AZURE_CLIENT_ID": "<id>"})) as application, \
            argocd.controller(pod):
        cluster.grant(workload.client_id, namespace=application.name)
        application.wait_for_message("argocd-k8s-auth error 22: ")
        application.configure(config(workload.env))
        application.wait_until_synced()
