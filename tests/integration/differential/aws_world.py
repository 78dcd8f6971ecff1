"""An AWS account that every plugin reaches by its standard host names, through a proxy."""

from integration.aws.cloud import COMMAND, Cloud
from standins.aws_sso import Sso
from standins.aws_sts import Sts
from standins.proxy import Proxy

GLOBAL_STS, REGIONAL_STS = "sts.amazonaws.com", "sts.eu-west-1.amazonaws.com"
FIPS_STS = "sts-fips.us-east-2.amazonaws.com"
STS_REGIONS = {GLOBAL_STS: "us-east-1", REGIONAL_STS: "eu-west-1", FIPS_STS: "us-east-2",
               "sts.eu-west-1.api.aws": "eu-west-1"}
SIGN_IN_HOST = "eu-west-1.signin.aws.amazon.com"
SSO_HOSTS = ("oidc.eu-west-1.amazonaws.com", "portal.sso.eu-west-1.amazonaws.com")


class EveryRegionsSts(Sts):
    def handle(self, request):
        self.region = STS_REGIONS[request.headers["Host"]]
        return super().handle(request)


class World(Cloud):
    """`elsewhere` is an STS under a private name, and `sts` has all the standard names."""

    def __init__(self, stage):
        super().__init__(stage)
        self.elsewhere = self.sts
        self.elsewhere.region = "eu-west-1"
        self.server = self.sts = stage.serve(EveryRegionsSts(stage.ca.leaf(*STS_REGIONS), self.iam))
        self.proxy = stage.serve(Proxy(dict.fromkeys(STS_REGIONS, self.sts)))
        self.args = list(COMMAND)
        self.env = {"AWS_REGION": "eu-west-1", "HTTPS_PROXY": self.proxy.url}

    def identify(self, token):
        owner = self.eks.username(token)
        return owner and owner.rpartition("/")[2]

    def use_sso(self, life=3600):
        super().use_sso(life)
        for name in self.server.env:
            del self.env[name]
        self.server = self.stage.serve(Sso(self.stage.ca.leaf(*SSO_HOSTS), self.iam))
        self.proxy.routes.update(dict.fromkeys(SSO_HOSTS, self.server))
        self.server.sign_in(self.plugin.home, "corp", life)

    def use_login(self, life=900):
        super().use_login(life, [SIGN_IN_HOST])
        self.proxy.routes[SIGN_IN_HOST] = self.server

    def trusting_role(self, name):
        """A role that every identity so far may assume."""
        return self.iam.role(name, *self.iam.roles, *(key.owner for key in self.iam.keys.values()))

    def fill(self, text):
        """Replaces {keys:NAME} with a new user's keys, {role:NAME} with a new role's ARN, and
        {world.PATH} with an attribute."""
        return text.format(world=self, role=_Maker(self.trusting_role),
                           keys=_Maker(lambda name: self.iam.user(name).ini))


class _Maker:
    def __init__(self, make):
        self.make = make

    def __format__(self, name):
        return self.make(name)


def given(*sources, credentials="", config="", args=(), then=None, **variables):
    """A case's set-up. `sources` name the world's `use_` methods. Each text goes through `fill`."""
    def arrange(world):
        for source in sources:
            getattr(world, f"use_{source}")()
        for name, text in (("credentials", credentials), ("config", config)):
            if text:
                world.write(name, world.fill(text))
        world.args += map(world.fill, args)
        world.env.update({name: text and world.fill(text) for name, text in variables.items()})
        if then:
            then(world)
    return arrange
