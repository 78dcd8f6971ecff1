"""Each cloud as the taker of an identity token.

`trust` lets a source log in, and returns the user that the cloud's cluster should then see.
"""

from integration.aws import cloud as aws
from integration.azure.helpers import flags_for
from integration.gcp import cloud as gcp
from standins import aws_sts, jwt
from standins.entra import EXCHANGE_AUDIENCE, Entra


class Cloud:
    def run(self, source, *args, before=(), env=None):
        return self.plugin(*before, *self.args, "--identity-from", source.name, *args,
                           env={**self.env, **source.env, **(env or {})})

    @property
    def presented(self):
        """The claims of the last identity token that was sent here."""
        return jwt.claims(self.server.requests[-1].form[self.field])


class Azure(Cloud):
    audience, field = EXCHANGE_AUDIENCE, "client_assertion"

    def __init__(self, stage, entra=None):
        self.plugin, self.server = stage.plugin, entra or stage.serve(Entra(stage.ca.leaf()))
        self.client_id = self.server.register().client_id
        self.args, self.env = ["azure", *flags_for(self.server, self.client_id)], {}
        self.secrets = []

    def trust(self, source, audience=None):
        self.server.federate(source.issuer, source.subject, self.client_id,
                             audience or self.audience)
        return self.client_id

    def user(self, token):
        return jwt.verify(token, self.server.key.public_key())["sub"]


class Aws(Cloud):
    audience, field = aws_sts.AUDIENCE, "WebIdentityToken"

    def __init__(self, stage):
        self.plugin, self.account = stage.plugin, aws.Cloud(stage)
        self.server, self.user = self.account.sts, self.account.eks.username
        self.role = self.account.iam.role("deployer")
        self.args, self.env = [*aws.COMMAND, "--role-arn", self.role], self.account.env
        self.secrets = [self.account.iam.marker]

    def trust(self, source, audience=None):
        self.account.iam.oidc_providers.append(source.issuer)
        self.account.iam.roles[self.role].trusted.append(source.subject)
        self.server.audiences = {audience or source.own_audience or self.audience}
        return self.role


class Google(Cloud):
    audience, field = "https:" + gcp.AUDIENCE, "subject_token"

    def __init__(self, stage):
        self.plugin, self.project = stage.plugin, gcp.Cloud(stage)
        self.server, self.user = self.project.sts, self.project.directory.gke_user
        self.args = ["gcp", "--workload-identity-provider", gcp.POOL_PROVIDER]
        self.env = {"ARGOCD_K8S_AUTH_GCP_STS_ENDPOINT": self.server.url}
        self.secrets = [self.project.directory.token_stem]

    def trust(self, source, audience=None):
        provider = self.project.provider
        provider.issuer, provider.subject_prefix = source.issuer, source.subject
        provider.allowed_audiences = {audience or source.own_audience or self.audience}
        return provider.principal(source.subject)


CLOUDS = [Azure, Aws, Google]
