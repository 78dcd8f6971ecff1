"""What the real Argo CD and the real kubectl show of a failed login."""

import json
import re
from dataclasses import replace

import pytest

from standins.entra import PUBLIC_HOST, Entra
from standins.proxy import Proxy
from standins.workload import CONTROLLER, Workload
from support import manifests
from support.daemons import reserved_port, wait_until
from support.programs import REPOSITORY

ON = {"ARGOCD_K8S_AUTH_ERRORS_TO_CLIENT": "true"}


class Mismatch:
    """An application in Entra ID that trusts another service account than the controller's."""

    def __init__(self, cluster, stage):
        self.entra = stage.serve(Entra(stage.ca.leaf(PUBLIC_HOST), name=PUBLIC_HOST))
        self.entra.issuer = cluster.entra.issuer
        self.workload = Workload(self.entra, stage.tmp_path / "token")
        self.trusted = self.workload.application.federated
        self._right = self.trusted.pop()
        self.trusted.append(replace(self._right, subject="system:serviceaccount:argocd:other"))
        self.env = {"AAD_LOGIN_METHOD": "workloadidentity", **self.workload.env,
                    "HTTPS_PROXY": stage.serve(Proxy({PUBLIC_HOST: self.entra})).url}

    def mend(self):
        self.trusted.append(self._right)

    @property
    def refusals(self):
        return [request for request in self.entra.requests if request.method == "POST"]


@pytest.fixture
def mismatch(cluster, stage):
    return Mismatch(cluster, stage)


def assert_in_readme(message, mismatch):
    """The README's examples are real output, but for the ids and the line breaks."""
    shown = message[message.index("getting credentials: "):].partition(" is registered")[0]
    readme = " ".join((REPOSITORY / "README.md").read_text().split())
    assert shown.replace(mismatch.workload.client_id, "CLIENT-ID") in readme


def test_the_application_shows_the_cause_and_recovers_once_it_is_mended(
        argocd, cluster, plugin, mismatch):
    with argocd.application(manifests.exec_config(mismatch.env)) as application, \
            argocd.controller(plugin.environment(ON)) as log:
        cluster.grant(mismatch.workload.client_id, namespace=application.name)
        message = application.wait_for_message("argocd-k8s-auth error 27: ")
        assert "AADSTS700213" in message and CONTROLLER in message and "\\" not in message
        assert_in_readme(message, mismatch)

        # Each refusal has another time and correlation id, and the application is not rewritten.
        conditions, seen = application.status["conditions"], len(mismatch.refusals)
        wait_until(lambda: len(mismatch.refusals) >= seen + 3)
        assert application.status["conditions"] == conditions
        assert not application.is_deployed
        assert re.search(r"argocd-k8s-auth: error\[27\].*correlation id", log.read_text())

        mismatch.mend()
        application.wait_until_synced()


def test_mending_the_secret_recovers_the_application(argocd, cluster, plugin, tmp_path):
    workload = cluster.workload(tmp_path / "token")
    broken = {**workload.env, "AZURE_CLIENT_ID": "{{ .Values.clientId }}"}
    args = ["azure", "--errors-to-client"]
    with argocd.application(manifests.exec_config(broken, args)) as application, \
            argocd.controller(plugin.environment()):
        cluster.grant(workload.client_id, namespace=application.name)
        application.wait_for_message("error 22: AZURE_CLIENT_ID is '{{ .Values.clientId }}'")
        assert not application.is_deployed
        application.configure(manifests.exec_config(workload.env, args))
        application.wait_until_synced()


def test_by_default_the_application_shows_our_exit_code(argocd, plugin, mismatch):
    with argocd.application(manifests.exec_config(mismatch.env)) as application, \
            argocd.controller(plugin.environment()):
        application.wait_for_message("argocd-k8s-auth failed with exit code 27")


@pytest.mark.peer_only
def test_with_the_stock_plugin_it_shows_exit_code_20(argocd, plugin, mismatch):
    stock = {"PATH": argocd.program("argocd-k8s-auth").parent}
    with argocd.application(manifests.exec_config(mismatch.env)) as application, \
            argocd.controller(plugin.environment(stock)):
        assert_in_readme(application.wait_for_message("failed with exit code 20"), mismatch)
    assert mismatch.refusals


def test_argocds_api_server_shows_the_cause_too(argocd, plugin, mismatch):
    """The UI asks this pod, and not the controller, when someone edits or adds a cluster."""
    with argocd.application(manifests.exec_config(mismatch.env)) as application, \
            reserved_port() as port, argocd.server(port, pod=plugin.environment(ON)):
        session = argocd.request("POST", "/api/v1/session",
                                 {"username": "admin", "password": argocd.password}, port=port)
        status, reply = argocd.request(
            "PUT", f"/api/v1/clusters/{application.name}?id.type=name&updatedFields=labels", {},
            json.loads(session[1])["token"], port)
    assert status == 500 and "argocd-k8s-auth error 27: " in reply, reply


@pytest.mark.parametrize("version", [manifests.V1, manifests.V1BETA1])
def test_kubectl_shows_the_cause_and_fails(cluster, peer, plugin, kubectl_whoami, mismatch,
                                           tmp_path, version):
    user = manifests.exec_user(mismatch.env, ["azure", "--errors-to-client"], apiVersion=version)
    kubeconfig = manifests.write(tmp_path / "config", cluster.kubeconfig(user))
    plugin.run(peer("kubectl"), "--kubeconfig", kubeconfig, "get", "--raw", "/version").failed(
        1, 'getting credentials: decoding stdout: no kind "argocd-k8s-auth error 27: ')
    mismatch.mend()
    assert kubectl_whoami(user) == mismatch.workload.client_id


def test_kubectl_reads_our_output_with_the_aws_clis_output_flag(cluster, kubectl_whoami, tmp_path):
    workload = cluster.workload(tmp_path / "token")
    user = manifests.exec_user(workload.env, ["azure", "--output", "json"])
    assert kubectl_whoami(user) == workload.client_id
