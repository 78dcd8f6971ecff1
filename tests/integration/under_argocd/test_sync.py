"""The real controller syncs an application through our binary, as the Secret's identity.

The pod has a working identity too, which the cluster knows and allows nothing.
"""

from dataclasses import dataclass
from typing import Callable

import pytest

from integration.aws.cloud import CLUSTER, COMMAND, Cloud as Aws
from integration.gcp.cloud import ROBOT, Cloud as Google
from integration.identity import clouds, sources
from standins.workload import CONTROLLER
from support import manifests


@dataclass
class SetUp:
    pod: dict
    config: dict
    user: str
    verifier: Callable = lambda token: None


def azure(stage, cluster):
    pod, own = (cluster.workload(stage.tmp_path / name, name) for name in ("pod", "secret"))
    return SetUp(pod.env, manifests.exec_config(
        {"AAD_LOGIN_METHOD": "workloadidentity", **own.env}), own.client_id)


def aws(stage, cluster):
    cloud = Aws(stage)
    cloud.use_web_identity()
    role = cloud.iam.role("from-the-secret", CONTROLLER)
    return SetUp(cloud.env, manifests.exec_config({"AWS_ROLE_ARN": role}, COMMAND), role,
                 cloud.eks.username)


def aws_auth_config(stage, cluster):
    cloud = Aws(stage)
    role = cloud.iam.role("assumed", cloud.use_web_identity())
    return SetUp(cloud.env, {"awsAuthConfig": {"clusterName": CLUSTER, "roleARN": role}}, role,
                 cloud.eks.username)


def gcp(stage, cluster):
    cloud = Google(stage)
    pod, own = ({"GOOGLE_APPLICATION_CREDENTIALS": cloud.write(cloud.service_account(email), email)}
                for email in ("pod@prod.iam.gserviceaccount.com", ROBOT))
    return SetUp(pod, manifests.exec_config(own, ["gcp"]), ROBOT, cloud.directory.gke_user)


def own_service_account(stage, cluster):
    cloud, source = clouds.Aws(stage), sources.account_in_pod(stage, cluster)
    cloud.account.use_web_identity()
    # Outside a real pod, Argo CD itself needs a kubeconfig, which the plugin must not see.
    config = manifests.exec_config({"KUBECONFIG": ""},
                                   [*cloud.args, "--identity-from", source.name])
    return SetUp({**cloud.env, **source.env}, config, cloud.trust(source), cloud.user)


@pytest.mark.parametrize("arrange", [azure, aws, aws_auth_config, gcp, own_service_account])
def test_an_application_syncs(argocd, cluster, stage, plugin, arrange):
    set_up = arrange(stage, cluster)
    with cluster.webhook.accepting(set_up.verifier), \
            argocd.application(set_up.config) as application:
        cluster.grant(set_up.user, namespace=application.name)
        with argocd.controller(plugin.environment(set_up.pod)):
            application.wait_until_synced()
    assert plugin.cache.is_dir()  # so it was our binary that ran
