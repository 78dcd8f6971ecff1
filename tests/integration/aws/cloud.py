"""One AWS account with an EKS cluster, and a way to set up each source of credentials in it."""

import json
import shlex

from standins import jwt
from standins.aws_eks import Eks
from standins.aws_iam import ACCOUNT, Iam
from standins.aws_metadata import ContainerAgent, Imds
from standins.aws_signin import KEY_LIFE, SESSION, SignIn
from standins.aws_sso import START_URL, Sso
from standins.aws_sts import AUDIENCE, Sts
from standins.workload import CONTROLLER

CLUSTER = "prod"
COMMAND = ("aws", "--cluster-name", CLUSTER)

_SSO_ROLE = f"sso_account_id = {ACCOUNT}\nsso_role_name = Admin\n"
_SSO_PLACE = f"sso_start_url = {START_URL}\nsso_region = eu-west-1\n"
SSO_CONFIG = f"[default]\nsso_session = corp\n{_SSO_ROLE}[sso-session corp]\n{_SSO_PLACE}"
LEGACY_SSO_CONFIG = f"[default]\n{_SSO_ROLE}{_SSO_PLACE}"
LOGIN_CONFIG = f"[default]\nlogin_session = {SESSION}\n"


class Cloud:
    """Each `use_` method adds to `env` or to the home folder, and returns the identity's ARN."""

    def __init__(self, stage):
        self.stage, self.plugin = stage, stage.plugin
        self.iam = Iam()
        self.sts = stage.serve(Sts(stage.ca.leaf(), self.iam))
        self.eks = Eks(self.iam, CLUSTER)
        self.env = {"AWS_ENDPOINT_URL_STS": self.sts.url, "AWS_REGION": self.sts.region}
        self.issuer = jwt.Issuer()
        self.token_file = stage.tmp_path / "token"
        self.helper = stage.tmp_path / "print-keys"
        self.server = self.sts  # the one that the source asks

    def run(self, *args, env=None):
        return self.plugin(*COMMAND, *args, env={**self.env, **(env or {})})

    def whoami(self, *args, env=None):
        """The user or role that the cluster takes a new token for."""
        return self.eks.verify(self.run(*args, env=env).token).owner

    def write(self, name, text):
        path = self.plugin.home / ".aws" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def project_token(self, subject=CONTROLLER, audience=AUDIENCE, lifetime=3600):
        self.token_file.write_text(self.issuer.mint(subject, audience, lifetime))

    def print_keys(self, document):
        self.helper.write_text(f"#!/bin/sh\nprintf %s {shlex.quote(json.dumps(document))}\n")
        self.helper.chmod(0o755)

    def use_variables(self):
        keys = self.iam.user("variables")
        self.env.update(keys.env)
        return keys.owner

    def use_profile(self):
        keys = self.iam.user("profile")
        self.write("credentials", f"[default]\n{keys.ini}")
        return keys.owner

    def use_web_identity(self):
        role = self.iam.role("irsa", CONTROLLER)
        self.iam.oidc_providers.append(self.issuer)
        self.project_token()
        self.env.update(AWS_WEB_IDENTITY_TOKEN_FILE=self.token_file, AWS_ROLE_ARN=role)
        return role

    def use_process(self):
        keys = self.iam.session(self.iam.role("process"))
        self.print_keys({"Version": 1, **keys.document("SessionToken")})
        self.write("config", f'[default]\ncredential_process = "{self.helper}" --json\n')
        return keys.owner

    def use_sso(self, life=3600):
        self.server = self.stage.serve(Sso(self.stage.ca.leaf(), self.iam))
        self.env.update(self.server.env)
        self.write("config", SSO_CONFIG)
        self.sign_in = self.server.sign_in(self.plugin.home, "corp", life)
        return self.server.role

    def use_lapsed_sso(self):
        return self.use_sso(life=-60)

    def use_login(self, life=KEY_LIFE, hosts=()):
        role = self.iam.role("console")
        self.server = self.stage.serve(SignIn(self.stage.ca.leaf(*hosts), self.iam))
        self.env.update({} if hosts else self.server.env)
        self.write("config", LOGIN_CONFIG)
        self.sign_in = self.server.log_in(self.plugin.home, role, life)
        return role

    def use_lapsed_login(self):
        return self.use_login(life=-60)

    def use_pod_identity(self):
        def role_for(token):
            try:
                return self.associations.get(jwt.verify(token, self.issuer.key.public_key())["sub"])
            except jwt.InvalidToken:
                return None

        self.associations = {CONTROLLER: self.iam.role("pod")}
        self.server = self.stage.serve(ContainerAgent(self.iam, role_for))
        self.pod_token_file = self.stage.tmp_path / "pod-token"
        self.pod_token_file.write_text(self.issuer.mint(CONTROLLER, "pods.eks.amazonaws.com"))
        self.env.update(self.server.env, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=self.pod_token_file)
        return self.associations[CONTROLLER]

    def use_instance(self):
        self.server = self.stage.serve(Imds(self.iam, self.iam.role("node")))
        self.env.update(self.server.env)
        return self.server.role


SOURCES = [Cloud.use_variables, Cloud.use_profile, Cloud.use_web_identity, Cloud.use_process,
           Cloud.use_sso, Cloud.use_lapsed_sso, Cloud.use_lapsed_login, Cloud.use_pod_identity,
           Cloud.use_instance]
