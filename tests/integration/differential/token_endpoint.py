"""One token endpoint and the way to it, for the tables about what every login shares.

The login is `gcp` with a person's refresh token: it makes one request, to an address that its file
gives, and Argo CD's plugin does not repeat it for a minute when it fails.
"""

import json

from standins.google import Directory, OAuth, SignIn
from standins.proxy import Proxy

HOST = "login.example.test"
PERSON = "person"


class TokenEndpoint:
    """By default it is https://HOST/token, behind the proxy in HTTPS_PROXY."""

    def __init__(self, stage):
        self.stage, self.folder = stage, stage.tmp_path
        self.directory = Directory()
        self.directory.clients["client"] = "client-secret"
        self.directory.sign_ins["refresh-token"] = SignIn(PERSON, "client")
        self.server = stage.serve(OAuth(self.directory,
                                        stage.ca.leaf(HOST, "127.0.0.1", "0.0.0.0")))
        self.proxy = stage.serve(Proxy({}))
        self.roots_folder = self.folder / "roots"
        self.roots_folder.mkdir()
        self.args = ["gcp"]
        self.env = {"GOOGLE_APPLICATION_CREDENTIALS": self.folder / "credentials.json",
                    "HTTPS_PROXY": self.proxy.url, "SSL_CERT_DIR": self.roots_folder}
        self.move_to(HOST)

    def move_to(self, host):
        self.proxy.routes[host.lower()] = self.server
        self.ask(f"https://{host}:{self.server.port}/token")

    def ask(self, url):
        self.env["GOOGLE_APPLICATION_CREDENTIALS"].write_text(json.dumps({
            "type": "authorized_user", "client_id": "client", "client_secret": "client-secret",
            "refresh_token": "refresh-token", "token_uri": url}))

    def identify(self, token):
        return self.directory.gke_user(token)
