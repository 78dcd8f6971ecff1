"""Working set-ups of the `argocd` command, for the tests that apply to every login."""

from __future__ import annotations

import secrets

from integration.identity import sources
from standins import pki
from standins.argocd import ArgoCd
from standins.dex import Dex
from standins.server import Reply, Request, StandIn
from support import manifests
from support.logins import Login, Recipe, Stage


class HomeCluster(StandIn):
    """As much of an API server as the logins need. The real one is in test_cluster.py."""

    def __init__(self, certificate: pki.Certificate, argocd: ArgoCd) -> None:
        super().__init__(certificate)
        self.argocd, self.token = argocd, secrets.token_hex(16)

    def handle(self, request: Request) -> Reply:
        if request.headers.get_all("Authorization") != [f"Bearer {self.token}"]:
            return Reply.json({"kind": "Status", "reason": "Unauthorized", "code": 401}, 401)
        target = request.path.removeprefix("/api/v1/namespaces/argocd/")
        if target == "secrets/argocd-initial-admin-secret":
            return Reply.json({"kind": "Secret",
                               "data": {"password": manifests.b64(self.argocd.password)}})
        service, _, path = target.partition("/proxy")
        if service != "services/https:argocd-server:443":
            return Reply.json({"kind": "Status", "reason": "NotFound", "code": 404}, 404)
        del request.headers["Authorization"]
        return self.argocd.handle(
            Request(request.method, path, request.headers, request.body, request.connection))


def _from_secret(stage: Stage, home: HomeCluster) -> list[object]:
    kubeconfig = manifests.write(stage.tmp_path / "home.yaml", manifests.kubeconfig(
        {"token": home.token}, server=home.url, ca_pem=stage.ca.pem))
    return ["argocd", "--kubeconfig", kubeconfig,
            "--password-from-secret", "argocd/argocd-initial-admin-secret"]


def password_variable(stage: Stage) -> Login:
    argocd = stage.serve(ArgoCd(stage.ca.leaf()))
    env = {"ARGOCD_SERVER": argocd.address, "ARGOCD_AUTH_PASSWORD": argocd.password}
    return Login(["argocd"], env, [argocd], [argocd.password])


def password_file(stage: Stage) -> Login:
    argocd = stage.serve(ArgoCd(stage.ca.leaf()))
    file = stage.tmp_path / "password"
    file.write_text(argocd.password + "\n")
    return Login(["argocd", "--server", argocd.url, "--password-file", file], {}, [argocd],
                 [argocd.password])


def password_from_secret(stage: Stage) -> Login:
    argocd = stage.serve(ArgoCd(stage.ca.leaf()))
    home = stage.serve(HomeCluster(stage.ca.leaf(), argocd))
    return Login(_from_secret(stage, home), {"ARGOCD_SERVER": argocd.address}, [home, argocd],
                 [argocd.password, home.token])


def service_proxy(stage: Stage) -> Login:
    argocd = stage.serve(ArgoCd(None))
    home = stage.serve(HomeCluster(stage.ca.leaf(), argocd))
    return Login([*_from_secret(stage, home), "--port-forward-namespace", "argocd"], {}, [home],
                 [argocd.password, home.token])


def existing_token(stage: Stage) -> Login:
    argocd = stage.serve(ArgoCd(stage.ca.leaf()))
    token = argocd.mint("apiKey")
    env = {"ARGOCD_SERVER": argocd.address, "ARGOCD_AUTH_TOKEN": token}
    return Login(["argocd"], env, [argocd], [token])


def dex(stage: Stage) -> Login:
    server, source = stage.serve(Dex(stage.ca.leaf())), sources.variable(stage, "argo-cd")
    server.connectors["gitlab"] = source.issuer
    return Login(["argocd", "--identity-from", source.name, "--dex-connector", "gitlab"],
                 {"ARGOCD_SERVER": server.url, **source.env}, [server], source.secrets)


LOGINS: dict[str, Recipe] = {recipe.__name__: recipe for recipe in (
    password_variable, password_file, password_from_secret, service_proxy, existing_token, dex)}
