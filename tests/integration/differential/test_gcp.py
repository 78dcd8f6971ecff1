"""`gcp` against Argo CD's own: the search, the metadata server, keys and people's sign-ins."""

import json
from urllib.parse import urlencode

from cryptography.hazmat.primitives import serialization

from integration.differential import table
from integration.differential.gcp_world import (GCLOUD_FILE, ODD_REPLY, REDIRECT, VARIABLE, World,
                                                rewritten, without_lifetime)
from integration.differential.table import FAILS, Case
from integration.gcp.cloud import DEPLOYER, RELAY, ROBOT
from standins import faults, pki
from standins.google import ACCOUNTS
from standins.server import Reply

ODD_FILE = "An oversized or irregular Google credentials file"


def key(**fields):
    return lambda world: world.use({**world.service_account(), **fields})


def person(**fields):
    return lambda world: world.use({**world.authorized_user(), **fields})


def pem(change):
    def arrange(world):
        account = world.service_account()
        world.use({**account, "private_key": change(account["private_key"])})
    return arrange


def pkcs1(_):
    return pki.rsa_key("google").private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption()).decode()


def body(change):
    def change_body(text):
        first, *lines, last = text.splitlines()
        return "\n".join([first, change("\n".join(lines)), last])
    return pem(change_body)


def saved(change):
    def arrange(world):
        path = world.use(world.service_account())
        path.write_bytes(change(path.read_bytes()))
    return arrange


def appended(member):
    return saved(lambda text: text.rstrip()[:-1] + b"," + member + b"}")


def token_uri(change):
    return lambda world: world.use({**world.authorized_user(),
                                    "token_uri": change(f"{world.oauth.url}/token")})


def host(pattern):
    return lambda world: world.env.update(GCE_METADATA_HOST=pattern.format(world.server.address))


def gcloud_file(**env):
    def arrange(world):
        world.write(world.authorized_user(), GCLOUD_FILE)
        world.env.update(env)
    return arrange


def both_files(world):
    gcloud_file()(world)
    key()(world)


def other_tools_variables(world):
    path = world.write(world.service_account(), "gcloud/application_default_credentials.json")
    world.env.update(CLOUDSDK_CONFIG=path.parent, XDG_CONFIG_HOME=path.parent.parent,
                     CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=path, GOOGLE_CREDENTIALS=path,
                     GOOGLE_IMPERSONATE_SERVICE_ACCOUNT=DEPLOYER, AWS_REGION="${REGION}",
                     GOOGLE_CLOUD_UNIVERSE_DOMAIN="example.test")


def metadata_under_a_path(world):
    def strip(server, request):
        is_inside = request.target.startswith("/gce/")
        request.target = request.target.removeprefix("/gce")
        return server.handle(request) if is_inside else Reply(404)
    world.server.always(strip)
    host("{}/gce")(world)


def metadata_token_meets(*troubles):
    """The stock plugin asks for the project first, and these are kept for the token."""
    def arrange(world):
        left = list(troubles)

        def answer(server, request):
            if not (left and request.path.endswith("/token")):
                return server.handle(request)
            trouble = left.pop(0)
            return trouble if isinstance(trouble, Reply) else trouble(server, request)
        world.server.always(answer)
    return arrange


def oauth_meets(fault, credential=World.service_account):
    def arrange(world):
        world.use(credential(world))
        world.oauth.script(fault)
    return arrange


def as_a_form(server, request):
    return Reply(200, urlencode(json.loads(server.handle(request).body)),
                 {"Content-Type": "application/x-www-form-urlencoded"})


def delegation(world):
    world.allow(ROBOT, RELAY)
    world.use(world.impersonated(world.service_account(), RELAY, delegates=[ACCOUNTS + RELAY]))


def nested_impersonation(world):
    world.use(world.impersonated(world.impersonated(world.service_account(), ROBOT, RELAY), RELAY))


SEARCH = [
    Case("the metadata server", lambda world: None, "node"),
    Case("gcloud's file", gcloud_file(), "user"),
    Case("the variable beats gcloud's file", both_files, "robot"),
    Case("an empty variable", gcloud_file(**{VARIABLE: ""}), "user"),
    Case("a missing file", gcloud_file(**{VARIABLE: "absent.json"}), FAILS, code=23),
    Case("gcloud's file is damaged", lambda world: world.write({}, GCLOUD_FILE), FAILS, code=23),
    Case("gcloud's file is a folder", lambda world: world.write({}, f"{GCLOUD_FILE}/x"), "node"),
    Case("gcloud's file has over 1 MiB",
         lambda world: world.write({**world.authorized_user(), "x": " " * 2**20}, GCLOUD_FILE),
         "user", ours=FAILS, code=22, listed=ODD_FILE),
    Case("other tools' variables", other_tools_variables, "node"),
]

METADATA = [
    Case("a metadata host with a final slash", host("{}/"), "node", says="slash"),
    Case("a metadata host with a path", metadata_under_a_path, "node"),
    Case("a metadata host with a user", host("me:word@{}"), "node"),
    Case("a metadata host with a scheme", host("http://{}"), FAILS, code=22),
    Case("a metadata server that is starting",
         metadata_token_meets(faults.unavailable(500), faults.unavailable(), faults.unavailable()),
         "node"),
    Case("a metadata server that throttles", metadata_token_meets(Reply(429)), "node", older=FAILS),
    Case("a metadata server that says 501", metadata_token_meets(Reply(501)), "node"),
    Case("a metadata reply with more after it",
         metadata_token_meets(rewritten(lambda text: text + "\nOK")),
         "node", ours=FAILS, code=28, listed=ODD_REPLY),
    Case("a machine with no account", lambda world: setattr(world.server, "email", None), FAILS,
         code=21),
]

KEYS = [
    Case("a key", key(), "robot"),
    Case("a key with no token_uri and no id", lambda world: world.behind_public_names(
        {**world.service_account(), "token_uri": "", "private_key_id": None}), "robot"),
    Case("a key with doubled line breaks", pem(lambda text: text.replace("\n", "\n\n")), "robot",
         says="blank lines"),
    Case("a key with doubled CRLF", pem(lambda text: text.replace("\n", "\r\n\r\n")), "robot"),
    Case("a key with spaces for line breaks", body(lambda text: text.replace("\n", " ")), "robot"),
    Case("a key with ragged lines", body(lambda text: text.replace("A", "A\n")), "robot"),
    Case("a key with a header", body(lambda text: "Comment: prod\n" + text), "robot"),
    Case("a key among other text", pem(lambda text: f"Bag Attributes\n{text}the end"), "robot"),
    Case("a key with another label", pem(lambda text: text.replace("PRIVATE", "SECRET")), "robot"),
    Case("PKCS1", pem(pkcs1), "robot"),
    Case("PKCS1 labelled as PKCS8", pem(lambda text: pkcs1(text).replace("RSA PRIV", "PRIV")),
         "robot"),
    Case("PKCS8 labelled as PKCS1", pem(lambda text: text.replace(" PRIVATE", " RSA PRIVATE")),
         "robot"),
    Case("a key escaped twice", pem(lambda text: text.replace("\n", "\\n")), FAILS, code=23),
    Case("placeholders in fields that a key does not use",
         key(project_id="${PROJECT}", client_id="<id>", auth_uri="{{ uri }}", token_url="$URL",
             universe_domain="${UNIVERSE}"), "robot"),
    Case("a universe that is not text", key(universe_domain=7), FAILS, older="robot"),
    Case("a gdch key", key(type="gdch_service_account"), "robot", older=FAILS),
]

FILES = [
    Case("names in capitals", saved(lambda text: text.replace(b"client_email", b"CLIENT_EMAIL")),
         "robot"),
    Case("a name repeated in capitals", saved(lambda text: text.replace(
        b'"client_email"', b'"client_email": "x", "Client_Email"')), "robot"),
    Case("a name repeated with null", appended(b'"client_email": null'), "robot", ours=FAILS,
         code=23, listed=ODD_FILE),
    Case("a comment in Latin-1", appended(b'"comment": "caf\xe9"'), "robot", ours=FAILS, code=23,
         listed=ODD_FILE),
    Case("a file of over 1 MiB", saved(lambda text: text + b" " * 2**20), "robot", ours=FAILS,
         code=22, listed=ODD_FILE),
]

PEOPLE = [
    Case("a person", person(), "user"),
    Case("a person whose account is not text", person(account={"name": "user"}), "user"),
    Case("a token_uri with a user, a query and a fragment",
         token_uri(lambda url: url.replace("https://", "HTTPS://me:word@") + "?a=$b#c"), "user"),
    Case("a workforce user", lambda world: world.use(world.workforce_user()), "user", older=FAILS),
    Case("impersonation through a delegate", delegation, "deployer"),
    Case("impersonation twice over", nested_impersonation, "deployer"),
]

REPLIES = [
    Case("a key's token has no lifetime", oauth_meets(rewritten(without_lifetime)), "robot",
         says="lifetime"),
    Case("a person's token has a lifetime of zero",
         oauth_meets(rewritten(lambda text: text.replace(": 3599", ": 0")), World.authorized_user),
         "user", says="lifetime"),
    Case("a lifetime in quotes",
         oauth_meets(rewritten(lambda text: text.replace(": 3599", ': "3599"')),
                     World.authorized_user), "user"),
    Case("a reply with no token", oauth_meets(Reply.json({"expires_in": 3599})), FAILS, code=28),
    Case("a negative lifetime", oauth_meets(rewritten(lambda text: text.replace(": 3599", ": -1"))),
         "robot", ours=FAILS, code=28, listed=ODD_REPLY),
    Case("a reply that is a form", oauth_meets(as_a_form, World.authorized_user), "user",
         ours=FAILS, code=28, listed=ODD_REPLY),
    Case("a token endpoint that redirects", oauth_meets(faults.redirect("/token")), "robot",
         ours=FAILS, code=28, listed=REDIRECT),
]

CASES = SEARCH + METADATA + KEYS + FILES + PEOPLE + REPLIES

test_case = table.tests(World, CASES)
