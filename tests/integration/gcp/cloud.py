"""Google's stand-ins together, and the credential files that they accept."""

import dataclasses
import json
import secrets

from standins import jwt, pki
from standins.aws_iam import Iam
from standins.aws_metadata import ROLES_PATH, Imds
from standins.google import ACCOUNTS, Directory, IamCredentials, Metadata, OAuth, SignIn
from standins.google_sts import AWS_TOKEN_TYPE, TOKEN_TYPE, PoolProvider, Sts
from standins.proxy import Proxy
from standins.server import Reply, StandIn
from standins.workload import CONTROLLER

POOL_PROVIDER = "projects/1234567890/locations/global/workloadIdentityPools/argocd/providers/hub"
AUDIENCE = f"//iam.googleapis.com/{POOL_PROVIDER}"
WORKFORCE = "//iam.googleapis.com/locations/global/workforcePools/staff/providers/sso"
ROBOT, DEPLOYER, RELAY, NODE = (f"{name}@prod.iam.gserviceaccount.com"
                                for name in ("robot", "deployer", "relay", "node"))
PERSON = "user@example.test"
ZONE_PATH = "/latest/meta-data/placement/availability-zone"
ALLOW_EXECUTABLES = {"GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES": "1"}


class TokenServer(StandIn):
    """Hands a subject token to whoever shows its bearer token, as a CI system does."""

    def __init__(self, mint):
        super().__init__()
        self.mint, self.bearer = mint, secrets.token_urlsafe(18)

    def handle(self, request):
        if request.headers["Authorization"] != f"Bearer {self.bearer}":
            return Reply(401, "Bad credentials")
        return Reply.json({"count": 1, "value": self.mint()})


class Ec2(Imds):
    """Also answers the two paths that only Google's libraries ask for."""

    def handle(self, request):
        if request.path not in (ZONE_PATH, ROLES_PATH.rstrip("/")):
            return super().handle(request)
        reply = super().handle(dataclasses.replace(request, target=ROLES_PATH))
        is_zone = request.path == ZONE_PATH and reply.status != 401
        return Reply(200, "eu-west-1b") if is_zone else reply


class Cloud:
    def __init__(self, stage):
        self.stage, self.directory = stage, Directory()
        leaf = stage.ca.leaf(*pki.LOOPBACK, "*.googleapis.com")
        self.oauth, self.sts, self.iam = (stage.serve(kind(self.directory, leaf))
                                          for kind in (OAuth, Sts, IamCredentials))
        self.issuer = jwt.Issuer()
        self.aws = Iam()
        self.provider = self.sts.trust(PoolProvider(AUDIENCE, self.issuer, self.aws))
        self.federated = self.provider.principal(CONTROLLER)
        self.token_file = stage.tmp_path / "subject-token"
        self.endpoints = {"ARGOCD_K8S_AUTH_GCP_STS_ENDPOINT": self.sts.url,
                          "ARGOCD_K8S_AUTH_GCP_IAM_CREDENTIALS_ENDPOINT": self.iam.url}

    def public_names(self):
        """A proxy behind which the stand-ins have Google's own host names."""
        return self.stage.serve(Proxy({"oauth2.googleapis.com": self.oauth,
                                       "sts.googleapis.com": self.sts,
                                       "iamcredentials.googleapis.com": self.iam}))

    def metadata(self, email=NODE):
        if email:
            self.directory.account(email)
        return self.stage.serve(Metadata(self.directory, email))

    def write(self, credential, name="credentials.json"):
        path = self.stage.tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(credential, indent=2) + "\n")
        return path

    def run(self, credential, *args, env=None):
        return self.stage.plugin("gcp", *args, env={
            "GOOGLE_APPLICATION_CREDENTIALS": self.write(credential), **(env or {})})

    def user(self, result):
        """Whom GKE would take the run's token for."""
        return self.directory.gke_user(result.token)

    def allow(self, caller, account=DEPLOYER):
        """Lets `caller` impersonate the account, and returns the URL for that."""
        self.directory.account(account).token_creators.add(caller)
        return f"{self.iam.url}/v1/{ACCOUNTS}{account}:generateAccessToken"

    def service_account(self, email=ROBOT):
        key, key_id = pki.rsa_key("google"), secrets.token_hex(20)
        self.directory.account(email).keys[key_id] = key.public_key()
        return {"type": "service_account", "project_id": "prod", "private_key_id": key_id,
                "private_key": pki.key_pem(key).decode(), "client_email": email,
                "token_uri": f"{self.oauth.url}/token", "universe_domain": "googleapis.com"}

    def client(self):
        client_id, secret = f"{secrets.token_hex(6)}.apps.test", f"s+/={secrets.token_hex(12)}"
        self.directory.clients[client_id] = secret
        return {"client_id": client_id, "client_secret": secret}

    def sign_in(self, principal):
        client, refresh_token = self.client(), f"1//{secrets.token_urlsafe(30)}"
        self.directory.sign_ins[refresh_token] = SignIn(principal, client["client_id"])
        return {**client, "refresh_token": refresh_token}

    def authorized_user(self, person=PERSON):
        return {"type": "authorized_user", **self.sign_in(person),
                "token_uri": f"{self.oauth.url}/token"}

    def workforce_user(self):
        return {"type": "external_account_authorized_user", "audience": WORKFORCE,
                **self.sign_in(PERSON), "token_url": f"{self.sts.url}/v1/oauthtoken"}

    def impersonated(self, source, caller, account=DEPLOYER, **fields):
        return {"type": "impersonated_service_account", "source_credentials": source,
                "service_account_impersonation_url": self.allow(caller, account), **fields}

    def external_account(self, source=None, **fields):
        """By default its source is a new token file."""
        return {"type": "external_account", "audience": AUDIENCE,
                "subject_token_type": TOKEN_TYPE + "jwt", "token_url": f"{self.sts.url}/v1/token",
                "credential_source": source or {"file": str(self.rotate())}, **fields}

    def mint(self, subject=CONTROLLER, audience="https:" + AUDIENCE, **options):
        return self.issuer.mint(subject, audience, **options)

    def rotate(self, **options):
        self.token_file.write_text(self.mint(**options))
        return self.token_file

    def federation_flags(self):
        return ["--workload-identity-provider", POOL_PROVIDER,
                "--federated-token-file", self.rotate()]

    def url_source(self, mint=None):
        server = self.stage.serve(TokenServer(mint or self.mint))
        return server, {"url": f"{server.url}/token?audience=https:{AUDIENCE}",
                        "headers": {"Authorization": f"Bearer {server.bearer}"},
                        "format": {"type": "json", "subject_token_field_name": "value"}}

    def answer(self, **fields):
        """What an executable source prints."""
        token = self.mint()
        return json.dumps({"version": 1, "success": True, "token_type": TOKEN_TYPE + "jwt",
                           "id_token": token, "expiration_time": jwt.claims(token)["exp"],
                           **fields})

    def executable_source(self, script, **fields):
        program = self.stage.tmp_path / "subject-program"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return program, {"executable": {"command": str(program), **fields}}

    def aws_account(self, **source):
        ec2 = self.stage.serve(Ec2(self.aws, self.aws.role("node")))
        return ec2, self.external_account({
            "environment_id": "aws1",
            "region_url": ec2.url + ZONE_PATH,
            "url": ec2.url + ROLES_PATH.rstrip("/"),
            "imdsv2_session_token_url": f"{ec2.url}/latest/api/token",
            "regional_cred_verification_url":
                "https://sts.{region}.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15",
            **source}, subject_token_type=AWS_TOKEN_TYPE)
