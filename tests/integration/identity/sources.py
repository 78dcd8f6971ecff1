"""A working set-up for each source of identity tokens.

Each function takes the audience that the cloud expects, which only a ready-made token needs.
"""

import secrets
from dataclasses import dataclass, field

from integration.aws import cloud as aws
from integration.azure.helpers import variables_for
from integration.gcp.cloud import NODE
from standins import azure_hosts, azure_jobs, google, jwt
from standins.entra import EXCHANGE_APPLICATION, EXCHANGE_AUDIENCE, Entra
from standins.server import StandIn
from standins.workload import Workload
from support import manifests

JOB = "project_path:example/fleet:ref_type:branch:ref:main"


@dataclass
class Source:
    name: str  # the value of --identity-from
    issuer: jwt.Issuer
    subject: str
    env: dict = field(default_factory=dict)
    server: StandIn | None = None
    secrets: list = field(default_factory=list)
    own_audience: str | None = None  # what its tokens carry, whichever cloud takes them


def file(stage, audience, lifetime=3600):
    path, issuer = stage.tmp_path / "identity-token", jwt.Issuer()
    path.write_text(issuer.mint(JOB, audience, lifetime) + "\n")
    return Source(f"file:{path}", issuer, JOB, secrets=[path.read_text().strip()])


def variable(stage, audience, lifetime=3600):
    token = jwt.Issuer().mint(JOB, audience, lifetime)
    return Source("env:ID_TOKEN", jwt.Issuer(), JOB, {"ID_TOKEN": token}, secrets=[token])


def _job(stage, name, kind):
    job = stage.serve(kind(stage.ca.leaf(), stage.serve(Entra(stage.ca.leaf()))))
    return Source(name, job.issuer, job.subject, job.env, job, [job.credential])


def github(stage, audience):
    return _job(stage, "github", azure_jobs.GitHub)


def pipelines(stage, audience):
    source = _job(stage, "azure-pipelines", azure_jobs.Pipelines)
    source.env["AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"] = source.server.connection_id
    source.own_audience = EXCHANGE_AUDIENCE
    return source


def aws_role(stage, audience):
    account = aws.Cloud(stage)
    keys = account.iam.session(account.iam.role("hub"))
    account.sts.issuer = jwt.Issuer("https://account.tokens.example.test")
    return Source("aws", account.sts.issuer, keys.owner, {**account.env, **keys.env}, account.sts,
                  [account.iam.marker])


def google_account(stage, audience):
    server = stage.serve(google.Metadata(google.Directory(), NODE))
    return Source("gcp", server.issuer, server.directory.account(NODE).unique_id,
                  {"GCE_METADATA_HOST": server.address}, server)


def managed_identity(stage, audience):
    server, chosen = stage.serve(azure_hosts.Imds()), azure_hosts.USER_IDENTITY
    return Source(f"azure:{chosen}", server.issuer, azure_hosts.object_id(chosen), server.env,
                  server, own_audience=EXCHANGE_APPLICATION)


def aks_pod(stage, audience):
    entra = stage.serve(Entra(stage.ca.leaf()))
    pod = Workload(entra, stage.tmp_path / "azure-identity-token")
    return Source("azure", jwt.Issuer(entra.issuer, "entra"), pod.client_id,
                  {**pod.env, **variables_for(entra, pod.client_id)}, entra, [pod.rotate()],
                  EXCHANGE_APPLICATION)


class Hub:
    """A namespace of the real API server, whose account `controller` may get tokens of `deploy`."""

    def __init__(self, stage, cluster, namespace=None):
        self.stage, self.cluster = stage, cluster
        self.namespace = namespace or f"hub-{secrets.token_hex(4)}"
        self.token = cluster.service_account_token(self.namespace, "controller")

    def allow(self, *accounts, user=None):
        self.cluster.grant(user or f"system:serviceaccount:{self.namespace}:controller", ["create"],
                           ["serviceaccounts/token"], self.namespace, accounts)

    def account(self, name="deploy"):
        self.cluster.service_account_token(self.namespace, name)
        return name

    def in_pod(self, account="deploy"):
        folder = self.stage.tmp_path / "serviceaccount"
        folder.mkdir(exist_ok=True)
        (folder / "token").write_text(self.token)
        (folder / "namespace").write_text(self.namespace)
        self.cluster.ca.write(folder / "ca.crt")
        return self._source(account, account, {
            "KUBERNETES_SERVICE_HOST": self.cluster.host,
            "KUBERNETES_SERVICE_PORT": self.cluster.port,
            "ARGOCD_K8S_AUTH_SERVICE_ACCOUNT_DIR": folder})

    def through(self, user, account="deploy"):
        path = manifests.write(self.stage.tmp_path / "hub.yaml", self.cluster.kubeconfig(user))
        return self._source(f"{self.namespace}/{account}", account, {"KUBECONFIG": path})

    def _source(self, argument, account, env):
        return Source(f"service-account:{argument}", self.cluster.issuer,
                      f"system:serviceaccount:{self.namespace}:{account}", env,
                      secrets=[self.token])


def account_in_pod(stage, cluster):
    hub = Hub(stage, cluster)
    hub.allow(hub.account())
    return hub.in_pod()


def account_by_kubeconfig(stage, cluster):
    hub = Hub(stage, cluster)
    hub.allow(hub.account())
    return hub.through({"token": hub.token})


STAND_INS = [file, variable, github, pipelines, aws_role, google_account, managed_identity, aks_pod]
ON_THE_CLUSTER = [account_in_pod, account_by_kubeconfig]
