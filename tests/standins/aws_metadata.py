"""The two local issuers of keys: EC2's instance metadata service and a container's agent."""

from __future__ import annotations

from typing import Callable

from standins.aws_iam import Iam, rfc3339
from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

ROLES_PATH = "/latest/meta-data/iam/security-credentials/"


class Imds(StandIn):
    """IMDSv2 alone, until `v1` or `v2` is changed. With no `role`, the instance has none."""

    def __init__(self, iam: Iam, role: str | None) -> None:
        super().__init__()
        self.iam, self.role = iam, role
        self.v1, self.v2 = False, True
        self.life = 21600
        self.tokens: list[str] = []
        self.env = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url}

    def handle(self, request: Request) -> Reply:
        if request.path == "/latest/api/token":
            return self._new_token(request)
        token = request.headers["X-aws-ec2-metadata-token"]
        if not (self.v1 if token is None else token in self.tokens):
            return Reply(401)
        if self.role and request.method == "GET":
            name = self.role.rpartition("/")[2]
            if request.path == ROLES_PATH:
                return Reply(200, name)
            if request.path == ROLES_PATH + name:
                keys = self.iam.session(self.role, "i-0123456789abcdef0", self.life)
                return Reply.json({"Code": "Success", "Type": "AWS-HMAC", **keys.document("Token"),
                                   "LastUpdated": rfc3339(keys.expires_at - self.life)})
        return Reply(404, "<html><title>404 - Not Found</title></html>",
                     {"Content-Type": "text/html"})

    def _new_token(self, request: Request) -> Reply:
        if request.method != "PUT" or not self.v2:
            return Reply(405)
        seconds = request.headers.get("X-aws-ec2-metadata-token-ttl-seconds", "")
        if not (seconds.isdigit() and 1 <= int(seconds) <= 21600):
            return Reply(400)
        token = self.iam.new_secret()
        self.tokens.append(token)
        return Reply(200, token, {"X-aws-ec2-metadata-token-ttl-seconds": seconds})


class ContainerAgent(StandIn):
    """The ECS or EKS Pod Identity agent. `role_for` maps an Authorization header to its role."""

    def __init__(self, iam: Iam, role_for: Callable[[str], str | None],
                 certificate: Certificate | None = None) -> None:
        super().__init__(certificate)
        self.iam, self.role_for = iam, role_for
        self.life = 21600
        self.env = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.url}/v1/credentials"}

    def handle(self, request: Request) -> Reply:
        if (request.method, request.path) != ("GET", "/v1/credentials"):
            return Reply(404, "404 page not found")
        role = self.role_for(request.headers.get("Authorization", ""))
        if role is None:
            return Reply(404, "No association found\n", {"Content-Type": "text/plain"})
        return Reply.json(self.iam.session(role, "pod", self.life).document("Token"))
