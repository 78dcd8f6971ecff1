"""A hub and a managed cluster, both real, and an operator who runs the `cluster` commands."""

import base64
import json
import secrets

from standins.server import Reply, StandIn
from support import manifests
from support.daemons import wait_until

RBAC = "/apis/rbac.authorization.k8s.io/v1"
PREFIX = "hub:"


class Front(StandIn):
    """Passes requests on to an API server. `before_write` sees each that would change something,
    and keeps it from the server by returning True."""

    def __init__(self, cluster):
        super().__init__(cluster.ca.leaf())
        self.cluster, self.before_write = cluster, lambda request: False

    @staticmethod
    def is_write(request):
        return request.method != "GET" and not request.path.endswith(("reviews", "/token"))

    def handle(self, request):
        if self.is_write(request) and self.before_write(request):
            raise ConnectionResetError
        with self.cluster.connection() as onward:
            onward.request(request.method, request.target, request.body, dict(request.headers))
            reply = onward.getresponse()
            return Reply(reply.status, reply.read(), {"Content-Type": "application/json"})


def decoded(secret):
    return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}


class Operator:
    """Each one has a namespace of its own on the hub, and another of that name on the target."""

    def __init__(self, plugin, hub, target, folder, namespace=None):
        self.plugin, self.hub, self.target, self.folder = plugin, hub, target, folder
        self.namespace = namespace or hub.namespace(f"fleet-{secrets.token_hex(4)}")
        self.home = target.namespace(f"home-{secrets.token_hex(4)}")
        self.secrets = f"/api/v1/namespaces/{self.namespace}/secrets"
        self.tokens = []
        self.kubeconfig = folder / "operator.yaml"
        self.use(hub.url, target.url)

    def use(self, hub_url, target_url):
        self.server = target_url
        config = manifests.kubeconfig({"token": self.hub.admin_token}, "hub", hub_url,
                                      self.hub.ca.pem)
        other = manifests.kubeconfig({"token": self.target.admin_token}, "prod", target_url,
                                     self.target.ca.pem)
        for part in ("clusters", "users", "contexts"):
            config[part] += other[part]
        manifests.write(self.kubeconfig, config)

    def start(self, verb, *words):
        return self.plugin.start("cluster", verb, "--context", "hub", "-n", self.namespace, *words,
                                 env={"KUBECONFIG": self.kubeconfig})

    def __call__(self, verb, *words):
        result = self.start(verb, *words).wait(300)
        for token in (*self.tokens, self.hub.admin_token, self.target.admin_token):
            assert token[-40:] not in result.stdout + result.stderr
        return result

    def apply(self, verb, *words):
        return self(verb, "--apply", *words).succeeded()

    def refused(self, code, verb, *words):
        """The report of a run that failed with this code, and changed no Secret on the hub."""
        before = self.all_secrets()
        result = self(verb, "--apply", *words)
        assert result.code == code, result.stdout + result.stderr
        assert self.all_secrets() == before
        return result.stdout + result.stderr

    def listed(self):
        return {each["name"]: each
                for each in self("list", "-o", "json").succeeded().json["clusters"]}

    def all_secrets(self):
        return {each["metadata"]["name"]: each
                for each in self.hub.request("GET", self.secrets)[1]["items"]}

    def secret(self, name="prod"):
        return self.hub.request("GET", f"{self.secrets}/{name}")[1]

    def config(self, name="prod"):
        return json.loads(decoded(self.secret(name))["config"])

    def edit(self, change, name="prod"):
        secret = self.secret(name)
        change(secret)
        assert self.hub.request("PUT", f"{self.secrets}/{name}", secret)[0] == 200

    def lasting_token(self, account="argocd-manager", secret=None):
        """One that the real token controller has made."""
        core = f"/api/v1/namespaces/{self.home}"
        self.target.create(f"{core}/serviceaccounts", {"metadata": {"name": account}}, True)
        name = secret or f"{account}-token"
        self.target.create(f"{core}/secrets", {
            "type": "kubernetes.io/service-account-token",
            "metadata": {"name": name,
                         "annotations": {"kubernetes.io/service-account.name": account}}})
        path = f"{core}/secrets/{name}"
        wait_until(lambda: "token" in self.target.request("GET", path)[1].get("data", {}))
        self.tokens.append(decoded(self.target.request("GET", path)[1])["token"])
        return self.tokens[-1]

    def account(self, name="argocd-manager"):
        return f"system:serviceaccount:{self.home}:{name}"

    def bind(self, subject, role, namespace=None):
        scope = f"namespaces/{namespace}/" if namespace else "cluster"
        self.target.create(f"{RBAC}/{scope}rolebindings", {
            "metadata": {"generateName": "test-"}, "subjects": [subject],
            "roleRef": {"kind": "ClusterRole", "name": role}})

    def store(self, config, name="prod", metadata=None, **values):
        secret = self.target.secret(config, name)
        secret["metadata"]["namespace"] = self.namespace
        for part, entries in (metadata or {}).items():
            own = secret["metadata"].get(part)
            secret["metadata"][part] = {**own, **entries} if own else entries
        secret["stringData"].update({"server": self.server, **values})
        return self.hub.create(self.secrets, secret)

    def add_with_token(self, name="prod", **options):
        """What `argocd cluster add` leaves behind, without the time that it takes to run."""
        token = self.lasting_token(name)
        self.bind({"kind": "User", "name": self.account(name)}, "cluster-admin")
        wait_until(lambda: self.may(self.account(name), "*", "*"))
        self.store({"bearerToken": token}, name, **options)
        return token

    def new_user(self, name="prod"):
        return f"{PREFIX}system:serviceaccount:{self.namespace}:deploy-{name}"

    def may(self, user, verb, resource, namespace=""):
        review = {"spec": {"user": user, "resourceAttributes": {
            "verb": verb, "resource": resource, "namespace": namespace}}}
        return self.target.create("/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                  review)["status"]["allowed"]

    def pod_environment(self):
        """Makes the plugin ask the hub as Argo CD's controller, which has only what we grant."""
        token = self.hub.service_account_token(self.namespace, "argocd-application-controller")
        config = self.hub.kubeconfig({"token": token})
        config["contexts"][0]["context"]["namespace"] = self.namespace
        return {"ARGOCD_K8S_AUTH_IDENTITY_KUBECONFIG":
                manifests.write(self.folder / "pod.yaml", config)}

    def logs_in_as(self, name="prod"):
        """Whom the target takes the Secret's credential for, when the controller uses it."""
        token = self.config(name).get("bearerToken") or self.plugin(
            "--cluster-secret", "-", "--no-cache", stdin=json.dumps(self.secret(name)),
            env=self.pod_environment()).token
        return self.target.whoami(token)
