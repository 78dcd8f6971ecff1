"""The logins that need no person; see support.logins. Each lets another endpoint misbehave."""

import secrets

from standins import pki
from standins.oidc import Client, Endpoint, OidcProvider
from support.logins import Login


def start(stage, endpoint=None):
    provider = stage.serve(OidcProvider(stage.ca.leaf()))
    if endpoint is None:
        return provider, provider
    return provider, stage.serve(Endpoint(stage.ca.leaf(), provider, endpoint))


def secret(stage):
    provider, server = start(stage, "token_endpoint")
    client, gate = Client(secret=f"p@ss/{secrets.token_hex(12)}"), secrets.token_hex(12)
    return Login([*provider.register(client), "--oidc-client-secret", client.secret,
                  "--oidc-extra-scope", "groups", "--oidc-use-access-token",
                  "--oidc-auth-request-extra-params", "audience=kubernetes",
                  "--oidc-request-header", f"X-Gate={gate}"],
                 {"ARGOCD_K8S_AUTH_GRANT_TYPE": "client-credentials"}, [server],
                 [client.secret, gate])


def private_key(stage):
    provider, server = start(stage)
    key, path = pki.rsa_key("client"), stage.tmp_path / "client.pem"
    path.write_bytes(pki.key_pem(key))
    return Login([*provider.register(Client(key=key.public_key())), "--oidc-client-key-file", path,
                  "--oidc-client-key-id", "first"], {}, [server], [path.read_text().split()[5]])


def token_exchange(stage):
    provider, server = start(stage, "jwks_uri")
    token, path = provider.trusted.mint("deployer", provider.url), stage.tmp_path / "identity"
    path.write_text(token)
    return Login([*provider.register(Client()), "--grant-type", "token-exchange",
                  "--identity-from", f"file:{path}"], {}, [server], [token])


def password(stage):
    provider, server = start(stage, "token_endpoint")
    provider.passwords["alice"] = word = f"p@ss/{secrets.token_hex(12)}"
    return Login([*provider.register(Client()), "--username", "alice"],
                 {"ARGOCD_K8S_AUTH_OIDC_PASSWORD": word}, [server], [word])


LOGINS = {recipe.__name__: recipe for recipe in (secret, private_key, token_exchange, password)}
