"""EKS's access entries and a few calls of IAM, for the commands that `doctor` prints."""

from __future__ import annotations

import re
from urllib.parse import unquote

from standins import jwt
from standins.aws_eks import Eks
from standins.aws_iam import ACCOUNT, Refusal, rfc3339
from standins.aws_sts import Sts, xml_reply
from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

POLICIES = {f"arn:aws:eks::aws:cluster-access-policy/AmazonEKS{name}Policy"
            for name in ("ClusterAdmin", "Admin", "AdminView", "Edit", "View")}


class AccessEntries(StandIn):
    """`entries` holds each principal's policies, with their scopes."""

    def __init__(self, certificate: Certificate, eks: Eks, sts: Sts) -> None:
        super().__init__(certificate)
        self.eks, self.sts, self.region = eks, sts, sts.region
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
            return self._iam(request.form) if is_iam else self._change(request)
        except Refusal as refusal:
            return Reply.json({"message": refusal.message}, refusal.status,
                              {"x-amzn-ErrorType": refusal.code})

    def _iam(self, form: dict[str, str]) -> Reply:
        action, result = form["Action"], {}
        if action == "GetRole":
            result = {"Role": self._role(form["RoleName"])}
        elif action == "AddClientIDToOpenIDConnectProvider":
            known = [f"arn:aws:iam::{ACCOUNT}:oidc-provider/{each.url.removeprefix('https://')}"
                     for each in self.eks.iam.oidc_providers]
            if form["OpenIDConnectProviderArn"] not in known:
                raise Refusal(404, "NoSuchEntity", "The provider cannot be found.")
            self.sts.audiences.add(form["ClientID"])
        elif action == "EnableOutboundWebIdentityFederation":
            self.sts.issuer = jwt.Issuer("https://account.tokens.example.test")
        else:
            raise Refusal(400, "InvalidAction", "Could not find the operation")
        return xml_reply(200, f"{action}Response", {f"{action}Result": result})

    def _role(self, name: str) -> dict[str, str]:
        for arn in self.eks.iam.roles:
            if arn.endswith("/" + name):
                return {"Arn": arn, "RoleName": name, "CreateDate": rfc3339(0)}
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
