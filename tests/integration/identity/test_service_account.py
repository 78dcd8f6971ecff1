"""The source service-account, on the real API server."""

import pytest
import yaml

from integration.identity.clouds import Aws, Azure, Google
from integration.identity.sources import Hub
from standins.aws_eks import Eks
from support import manifests
from support.daemons import wait_until
from support.programs import REPOSITORY

EXAMPLE = REPOSITORY / "examples/secrets/own-service-account.yaml"


@pytest.fixture
def hub(stage, cluster):
    return Hub(stage, cluster)


@pytest.fixture
def cloud(stage):
    return Google(stage)


def test_each_account_is_an_identity_of_its_own(hub, cloud):
    hub.allow(hub.account("first"), hub.account("second"))
    for source in map(hub.in_pod, ("first", "second", "first")):
        user = cloud.trust(source)
        assert cloud.user(cloud.run(source).token) == user


def test_the_pods_rotated_token_keeps_the_cache_and_another_account_does_not(hub, cloud, cluster):
    hub.allow(hub.account())
    cloud.trust(hub.in_pod())
    token = cloud.run(hub.in_pod()).token
    hub.token = cluster.service_account_token(hub.namespace, "controller")
    assert cloud.run(hub.in_pod()).token == token
    hub.token = cluster.service_account_token(hub.namespace, "stranger")
    cloud.run(hub.in_pod()).failed(27, "does not allow")


@pytest.mark.parametrize("account", ["other", "controller"])
def test_an_account_outside_resource_names_is_refused(hub, cloud, account):
    hub.allow(hub.account())
    cloud.run(hub.in_pod(hub.account(account))).failed(
        27, f"{hub.namespace}/{account}", "serviceaccounts/token", "resourceNames")
    assert not cloud.server.requests


def test_an_account_that_does_not_exist(hub, cloud):
    hub.allow("deploy")
    cloud.run(hub.in_pod()).failed(26, f"{hub.namespace}/deploy does not exist")


def test_a_credential_that_the_cluster_refuses(hub, cloud):
    cloud.run(hub.through({"token": "not-a-known-token"})).failed(27, "refused", "hub.yaml")


def test_a_pod_with_no_mounted_token(hub, cloud):
    source = hub.in_pod()
    source.env["ARGOCD_K8S_AUTH_SERVICE_ACCOUNT_DIR"] = hub.stage.tmp_path / "absent"
    cloud.run(source).failed(23, "absent/namespace does not exist")


def test_the_flags_choose_a_context_and_its_namespace_even_in_a_pod(hub, cloud, cluster):
    hub.allow(hub.account(), user="alice")
    leaf = cluster.ca.leaf("alice").write_with_key(hub.stage.tmp_path / "alice.pem")
    config = cluster.kubeconfig({"client-certificate": str(leaf), "client-key": str(leaf)}, "hub")
    config["contexts"][0]["context"]["namespace"] = hub.namespace
    del config["current-context"]
    source, audience = hub.in_pod(), 'a "quoted" one'
    user = cloud.trust(source, audience)
    result = cloud.run(source, "--identity-context", "hub", "--identity-audience", audience,
                       "--identity-kubeconfig",
                       manifests.write(hub.stage.tmp_path / "hub.yaml", config))
    assert cloud.user(result.token) == user


def test_a_context_that_logs_in_with_this_program(hub, cloud, cluster, plugin, tmp_path):
    """The exported source is for the outer login alone."""
    workload = cluster.workload(tmp_path / "token")
    hub.allow(hub.account(), user=workload.client_id)
    source = hub.through(manifests.exec_user(workload.env))
    user = cloud.trust(source)
    result = plugin(*cloud.args, env={**cloud.env, **source.env,
                                      "ARGOCD_K8S_AUTH_IDENTITY_FROM": source.name})
    assert cloud.user(result.token) == user


def test_a_context_whose_login_changes_does_not_get_the_cached_token(hub, cloud, cluster, tmp_path):
    allowed = cluster.workload(tmp_path / "token")
    other = cluster.workload(tmp_path / "token")
    hub.allow(hub.account(), user=allowed.client_id)
    source = hub.through(manifests.exec_user({}))
    cloud.trust(source)
    assert cloud.run(source, env=allowed.env).token == cloud.run(source, env=allowed.env).token
    cloud.run(source, env=other.env).failed(27, "does not allow")


def test_a_context_that_needs_its_own_token(hub, stage):
    cloud = Azure(stage)
    name = hub.through({}).name
    source = hub.through(manifests.exec_user({}, [*cloud.args, "--identity-from", name]))
    cloud.run(source).failed(22, "itself logs in with a token from a cluster", "--identity-context")


def test_another_plugin_is_never_run(hub, cloud):
    source = hub.through(manifests.exec_user({}, [], command="other-plugin"))
    cloud.run(source).failed(22, "plugin")


def test_doctor_names_the_account_and_whom_the_cluster_sees(hub, cloud, cluster, plugin, tmp_path):
    source = hub.in_pod(hub.account())
    user = cloud.trust(source)
    cluster.grant(user)
    secret = manifests.write(tmp_path / "prod.yaml", cluster.secret(
        manifests.exec_config(cloud.env, [*cloud.args, "--identity-from", source.name])))

    def doctor(*args):
        return plugin("doctor", "--cluster-secret", secret, *args, env=source.env)

    assert source.subject in doctor("--offline").succeeded().stdout
    refused = doctor()
    assert refused.code == 27 and "resourceNames" in refused.stdout
    hub.allow("deploy")
    with cluster.webhook.accepting(cloud.user):
        assert user in doctor().succeeded().stdout


@pytest.mark.parametrize("pod", ["argocd-application-controller", "argocd-server"])
def test_the_example_lets_each_pod_use_that_account_alone(stage, cluster, plugin, pod):
    hub, cloud = Hub(stage, cluster, "argocd"), Aws(stage)
    hub.token = cluster.service_account_token("argocd", pod)
    for each in yaml.safe_load_all(EXAMPLE.read_text()):
        if each["kind"] != "Secret":
            api = "/api/v1" if each["apiVersion"] == "v1" else f"/apis/{each['apiVersion']}"
            cluster.create(f"{api}/namespaces/argocd/{each['kind'].lower()}s", each, exist_ok=True)
    source = hub.in_pod("deploy-eks-prod")
    cloud.trust(source)
    role = cloud.account.iam.role("argocd-deployer", source.subject)
    path = "/api/v1/namespaces/argocd/serviceaccounts/deploy-eks-prod/token"
    wait_until(lambda: cluster.request("POST", path, {"spec": {}}, hub.token)[0] == 201)

    token = plugin("--cluster-secret", EXAMPLE, env={**cloud.env, **source.env}).token

    assert Eks(cloud.account.iam, "eks-prod").verify(token).owner == role
    cloud.run(hub.in_pod(pod)).failed(27, "does not allow")
    assert "No problem found" in plugin("doctor", "--lint", EXAMPLE).succeeded().stdout
