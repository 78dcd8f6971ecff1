"""EKS's access entries and IAM's GetRole, for the commands that `doctor` prints."""

from __future__ import annotations

import re
from urllib.parse import unquote

from standins.aws_eks import Eks
from standins.aws_iam import Refusal, rfc3339
from standins.aws_sts import xml_reply
from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

POLICIES = {f"arn:aws:eks::aws:cluster-access-policy/AmazonEKS{name}Policy"
            for name in ("ClusterAdmin", "Admin", "AdminView", "Edit", "View")}


class AccessEntries(StandIn):
    """`entries` holds each principal's policies, with their scopes."""

    def __init__(self, certificate: Certificate, eks: Eks, region: str = "us-east-1") -> None:
        super().__init__(certificate)
        self.eks, self.region = eks, region
        self.entries: dict[str, dict[str, object]] = {}
        self.env = {"AWS_ENDPOINT_URL_EKS": self.url, "AWS_ENDPOINT_URL_IAM": self.url}

    def username(self, token: str) -> str | None:
        """For a token webhook. As in EKS, a role's user name ends in the session's."""
        return self.eks.verify(token).caller if self.eks.username(token) in self.entries else None

    def handle(self, request: Request) -> Reply:
        is_iam = request.path == "/"
        try:
            self.eks.iam.authenticate(request.method, request.target, request.headers, request.body,
                                      self.region, "iam" if is_iam else "eks")
            return self._get_role(request.form) if is_iam else self._change(request)
        except Refusal as refusal:
            return Reply.json({"message": refusal.message}, refusal.status,
                              {"x-amzn-ErrorType": refusal.code})

    def _get_role(self, form: dict[str, str]) -> Reply:
        for arn in self.eks.iam.roles:
            if form["Action"] == "GetRole" and arn.endswith("/" + form["RoleName"]):
                role = {"Arn": arn, "RoleName": form["RoleName"], "CreateDate": rfc3339(0)}
                return xml_reply(200, "GetRoleResponse", {"GetRoleResult": {"Role": role}})
        raise Refusal(404, "NoSuchEntity", "The role cannot be found.")

    def _change(self, request: Request) -> Reply:
        match = re.fullmatch(r"/clusters/([^/]+)/access-entries(?:/([^/]+)/access-policies)?",
                             request.path)
        if request.method != "POST" or match is None or match[1] != self.eks.cluster:
            raise Refusal(404, "ResourceNotFoundException", "No cluster found for this name.")
        if match[2] is None:
            self._create(request.json["principalArn"])
        else:
            self._associate(unquote(match[2]), request.json["policyArn"],
                            request.json["accessScope"])
        return Reply.json({})

    def _create(self, principal: str) -> None:
        iam = self.eks.iam
        if principal not in {*iam.roles, *(keys.owner for keys in iam.keys.values())}:
            raise Refusal(400, "InvalidParameterException", "The principalArn is invalid.")
        if principal in self.entries:
            raise Refusal(409, "ResourceInUseException", "The access entry is already in use.")
        self.entries[principal] = {}

    def _associate(self, principal: str, policy: str, scope: dict[str, object]) -> None:
        if principal not in self.entries or policy not in POLICIES:
            raise Refusal(404, "ResourceNotFoundException", "No such access entry or policy.")
        if scope["type"] != ("namespace" if scope.get("namespaces") else "cluster"):
            raise Refusal(400, "InvalidParameterException", "The access scope is invalid.")
        self.entries[principal][policy] = scope
