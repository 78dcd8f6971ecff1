"""A real Kubernetes API server on real etcd, with RBAC and no nodes."""

from __future__ import annotations

import contextlib
import json
import secrets
import ssl
import time
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from standins import jwt, pki
from standins.entra import AKS_SERVER_ID, EXCHANGE_AUDIENCE, Entra
from standins.token_webhook import TokenWebhook
from standins.workload import Workload
from support import manifests
from support.daemons import THRIFTY_GO, daemon, has_input, reserved_port
from support.manifests import Manifest

_RBAC = "rbac.authorization.k8s.io"


class Cluster:
    """One serves the whole session, so each test gives its objects names of its own.

    It accepts four kinds of credential:
    - tokens of `entra`, whose user name is the client id. Another Entra stand-in's pass too once
      its `issuer` is set to that of `entra`;
    - what a verifier accepts, inside `with cluster.webhook.accepting(verifier)`;
    - service account tokens, from `service_account_token`;
    - client certificates of `ca`: `ca.leaf("alice")` is the user alice.
    """

    def __init__(self, folder: Path, ca: pki.Certificate, port: int, entra: Entra,
                 webhook: TokenWebhook) -> None:
        self.ca, self.port, self.entra, self.webhook = ca, port, entra, webhook
        self.host = "127.0.0.1"
        self.url = f"https://{self.host}:{port}"
        self.flags: list[str] = []
        self.log = folder / "apiserver.log"
        self.ca_file = ca.write(folder / "ca.pem")
        self.issuer = jwt.Issuer("https://cluster-issuer.example.test/", "cluster")
        self.admin_token = secrets.token_hex(16)
        self.admin_kubeconfig = manifests.write(folder / "admin.yaml",
                                                self.kubeconfig({"token": self.admin_token}))
        self._tls = ssl.create_default_context(cafile=self.ca_file)
        self._idle: dict[int, list[HTTPSConnection]] = {}

    def kubeconfig(self, user: Manifest, name: str = "prod") -> Manifest:
        return manifests.kubeconfig(user, name, self.url, self.ca.pem)

    def secret(self, config: Manifest, name: str = "prod") -> Manifest:
        """An Argo CD Secret for this cluster, with its CA added to `config`."""
        trust = {"tlsClientConfig": {"caData": manifests.b64(self.ca.pem)}}
        return manifests.cluster_secret({**trust, **config}, name, self.url)

    def request(self, method: str, path: str, body: Manifest | None = None,
                token: str | None = None) -> tuple[int, Any]:
        """The status and reply of one call, made as the administrator unless `token` is given."""
        with self.connection() as connection:
            connection.request(method, path, None if body is None else json.dumps(body), {
                "Authorization": f"Bearer {token or self.admin_token}",
                "Content-Type": "application/json"})
            reply = connection.getresponse()
            is_json = reply.headers.get_content_type() == "application/json"
            return reply.status, json.load(reply) if is_json else reply.read().decode()

    @contextlib.contextmanager
    def connection(self) -> Iterator[HTTPSConnection]:
        """A handshake costs more than a call, so a connection that worked is used again."""
        idle = self._idle.setdefault(self.port, [])  # a copy of this object may have another port
        try:
            connection = idle.pop()
        except IndexError:
            connection = HTTPSConnection(self.host, self.port, context=self._tls, timeout=60)
        if connection.sock and has_input(connection.sock.fileno()):
            connection.close()  # the server has hung up; the next request opens it anew
        yield connection
        idle.append(connection)

    def create(self, path: str, body: Manifest, exist_ok: bool = False) -> Any:
        status, reply = self.request("POST", path, body)
        assert status == 201 or (exist_ok and status == 409), reply
        return reply

    def namespace(self, name: str) -> str:
        self.create("/api/v1/namespaces", {"metadata": {"name": name}}, exist_ok=True)
        return name

    def service_account_token(self, namespace: str, name: str, audience: str | None = None,
                              hours: int = 1) -> str:
        """Creates the account if need be. With no audience, the token is for this API server."""
        accounts = f"/api/v1/namespaces/{self.namespace(namespace)}/serviceaccounts"
        self.create(accounts, {"metadata": {"name": name}}, exist_ok=True)
        spec = {"audiences": [audience] if audience else [], "expirationSeconds": hours * 3600}
        return str(self.create(f"{accounts}/{name}/token", {"spec": spec})["status"]["token"])

    def workload(self, token_file: Path, account: str = "argocd-server") -> Workload:
        """A new Azure identity, whose token file this API server minted."""
        workload = Workload(self.entra, token_file, f"system:serviceaccount:argocd:{account}",
                            issuer=self.issuer)
        token_file.write_text(self.service_account_token("argocd", account, EXCHANGE_AUDIENCE))
        return workload

    def whoami(self, token: str) -> str | None:
        """The user that the server takes the token for, or None if it refuses it."""
        status, reply = self.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                                     {}, token)
        return str(reply["status"]["userInfo"]["username"]) if status == 201 else None

    def grant(self, user: str, verbs: Sequence[str] = ("*",), resources: Sequence[str] = ("*",),
              namespace: str | None = None, names: Sequence[str] = ()) -> None:
        """Allows these verbs, cluster-wide or in one namespace, and waits until that holds.

        With `names`, only on the objects of those names.
        """
        scope, kind = (f"namespaces/{namespace}/", "Role") if namespace else ("", "ClusterRole")
        roles = f"/apis/{_RBAC}/v1/{scope}{kind.lower()}"
        metadata = {"name": f"test-{secrets.token_hex(6)}"}
        self.create(f"{roles}s", {"metadata": metadata, "rules": [
            {"apiGroups": ["*"], "resources": list(resources), "verbs": list(verbs),
             "resourceNames": list(names)}]})
        self.create(f"{roles}bindings", {
            "metadata": metadata, "roleRef": {"apiGroup": _RBAC, "kind": kind, **metadata},
            "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": user}]})
        review = {"spec": {"user": user, "resourceAttributes": {
            "verb": verbs[0], "resource": resources[0], "namespace": namespace or "",
            "name": names[0] if names else ""}}}
        for _ in range(600):
            answer = self.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
            if answer["status"]["allowed"]:
                return
            time.sleep(0.05)
        raise TimeoutError(f"the grant to {user} did not take effect")


@contextlib.contextmanager
def running(folder: Path, ca: pki.Certificate, etcd: Path, apiserver: Path,
            authentication: Path | None = None, env: Mapping[str, str] | None = None,
            flags: Sequence[str] = ()) -> Iterator[Cluster]:
    """With an `authentication` file, the server trusts the issuers in it in place of Entra, and
    signs its own tokens as no other server does. `flags` replace those that trust Entra."""
    with contextlib.ExitStack() as stack:
        port, store_port, peer_port = (stack.enter_context(reserved_port()) for _ in range(3))
        cluster = Cluster(folder, ca, port, stack.enter_context(Entra(ca.leaf())),
                          stack.enter_context(TokenWebhook(ca.leaf())))
        if authentication:
            cluster.issuer = jwt.Issuer("https://second-issuer.example.test/", "second-cluster")
        store = f"http://127.0.0.1:{store_port}"
        stack.enter_context(daemon([
            etcd, "--data-dir=etcd", f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}", f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
            "--unsafe-no-fsync",
        ], folder / "etcd.log", env=THRIFTY_GO))
        # The OIDC authenticator starts apart from the rest, so /readyz does not cover it.
        probe = jwt.sign({"iss": cluster.entra.issuer, "aud": AKS_SERVER_ID, "sub": "probe",
                          "exp": int(time.time()) + 3600}, cluster.entra.key)
        trust = [*flags, *([f"--authentication-config={authentication}"] if authentication else [])]
        cluster.flags = [f"--etcd-servers={store}", *_server_flags(cluster, folder, trust)]
        stack.enter_context(daemon(
            [apiserver, *cluster.flags], cluster.log,
            ready=lambda: cluster.request("GET", "/readyz")[0] == 200 and (
                trust or cluster.whoami(probe)), env={**THRIFTY_GO, **(env or {})}))
        yield cluster


def _server_flags(cluster: Cluster, folder: Path, trust: list[str]) -> list[str]:
    """Writes the files that the flags name into the server's working directory."""
    cluster.ca.leaf(*pki.LOOPBACK, "kubernetes.default.svc", "cluster.example.test"
                    ).write_with_key(folder / "server.pem")
    (folder / "accounts.pem").write_bytes(pki.key_pem(cluster.issuer.key))
    (folder / "users.csv").write_text(f"{cluster.admin_token},admin,admin,system:masters\n")
    manifests.write(folder / "webhook.yaml",
                    manifests.kubeconfig({}, "webhook", cluster.webhook.url, cluster.ca.pem))
    return [
        f"--bind-address={cluster.host}", f"--advertise-address={cluster.host}",
        f"--secure-port={cluster.port}", "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24", "--enable-priority-and-fairness=false",
        "--tls-cert-file=server.pem", "--tls-private-key-file=server.pem",
        "--authorization-mode=RBAC", "--token-auth-file=users.csv", "--client-ca-file=ca.pem",
        f"--service-account-issuer={cluster.issuer.url}",
        "--service-account-key-file=accounts.pem",
        "--service-account-signing-key-file=accounts.pem",
        *(trust or [
            f"--oidc-issuer-url={cluster.entra.issuer}", f"--oidc-client-id={AKS_SERVER_ID}",
            "--oidc-ca-file=ca.pem", "--oidc-username-prefix=-", "--oidc-groups-claim=groups"]),
        "--authentication-token-webhook-config-file=webhook.yaml",
        "--authentication-token-webhook-version=v1",
        "--authentication-token-webhook-cache-ttl=0s",
    ]
