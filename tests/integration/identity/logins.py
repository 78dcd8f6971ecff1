"""Each source of identity tokens, with one cloud; see support.logins."""

import re
import secrets

from integration.identity import sources
from integration.identity.clouds import Aws, Azure, Google
from standins import jwt
from standins.server import Reply, StandIn
from support import manifests
from support.logins import Login


class TokenRequests(StandIn):
    """As much of an API server as a fault needs. The real one is in test_service_account.py."""

    issuer = jwt.Issuer()

    def __init__(self, certificate):
        super().__init__(certificate)
        self.token = secrets.token_hex(16)

    def handle(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return Reply.json({"kind": "Status", "reason": "Unauthorized", "code": 401}, 401)
        match = re.fullmatch("/api/v1/namespaces/(.+)/serviceaccounts/(.+)/token", request.path)
        if request.method != "POST" or match is None:
            return Reply.json({"kind": "Status", "reason": "NotFound", "code": 404}, 404)
        spec = request.json["spec"]
        token = self.issuer.mint("system:serviceaccount:%s:%s" % match.groups(),
                                 *spec["audiences"], spec["expirationSeconds"])
        return Reply.json({"kind": "TokenRequest", "status": {"token": token}}, 201)


def service_account(stage, audience):
    server = stage.serve(TokenRequests(stage.ca.leaf()))
    path = manifests.write(stage.tmp_path / "hub.yaml", manifests.kubeconfig(
        {"token": server.token}, server=server.url, ca_pem=stage.ca.pem))
    return sources.Source("service-account:argocd/deploy", server.issuer,
                          "system:serviceaccount:argocd:deploy", {"KUBECONFIG": path}, server,
                          [server.token])


def pair(make_source, make_cloud):
    """Only the source's server misbehaves: the clouds' own recipes cover theirs."""
    def recipe(stage):
        cloud = make_cloud(stage)
        source = make_source(stage, cloud.audience)
        cloud.trust(source)
        return Login([*cloud.args, "--identity-from", source.name], {**cloud.env, **source.env},
                     [source.server or cloud.server], [*source.secrets, *cloud.secrets])
    return recipe


LOGINS = {source.__name__: pair(source, cloud) for source, cloud in [
    (sources.file, Azure), (sources.variable, Google), (sources.github, Aws),
    (sources.pipelines, Google), (service_account, Azure), (sources.aws_role, Azure),
    (sources.google_account, Aws), (sources.managed_identity, Google), (sources.aks_pod, Aws)]}
