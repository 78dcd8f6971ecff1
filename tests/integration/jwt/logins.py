"""Working set-ups of the `jwt` command; see support.logins."""

from integration.identity import sources
from support.logins import Login

AUDIENCE = "prod.example.test"


def file(stage):
    source = sources.file(stage, AUDIENCE)
    return Login(["jwt", "--identity-from", source.name], {}, [], source.secrets)


def github(stage):
    source = sources.github(stage, AUDIENCE)
    return Login(["jwt", "--identity-from", "github", "--identity-audience", AUDIENCE], source.env,
                 [source.server], source.secrets)


LOGINS = {recipe.__name__: recipe for recipe in (file, github)}
