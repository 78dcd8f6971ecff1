"""A token endpoint whose certificates and TLS settings a case chooses."""

import ssl

from integration.differential.table import FAILS, Case
from integration.differential.token_endpoint import HOST, PERSON, TokenEndpoint
from standins import gnutls, pki
from standins.odd_pki import CA, issue, names

ROOT = issue(None, "Root", CA)


def leaf(issuer=ROOT, *extensions, hosts=(HOST,), **options):
    return issue(issuer, "Server", names(*hosts), *extensions, **options)


class World(TokenEndpoint):
    def present(self, *sent, trusted=(ROOT,), host=HOST):
        """The server sends these certificates, its own first."""
        self.trust(b"".join(root.pem for root in trusted))
        self.move_to(host)
        self.server_file = self.folder / "server.pem"
        self.server_file.write_bytes(b"".join(each.pem for each in sent) + pki.key_pem(sent[0].key))
        self.server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.tls.set_ciphers("ALL:@SECLEVEL=0")  # the client is to refuse what is weak
        self.server.tls.load_cert_chain(self.server_file)

    def trust(self, text):
        self.env["SSL_CERT_FILE"] = self.folder / "bundle.pem"
        self.env["SSL_CERT_FILE"].write_bytes(text)

    def speak(self, priorities):
        """The server has an RSA key, and offers only what these GnuTLS priorities say."""
        self.present(leaf(key=pki.rsa_key("server")))
        self.server.tls = gnutls.Context(self.server_file, priorities)


def sends(*sent, **options):
    return lambda world: world.present(*sent, **options)


def accepted(name, arrange, **more):
    return Case(name, arrange, PERSON, **more)


def refused(name, arrange, says, **more):
    return Case(name, arrange, FAILS, code=25, says=says, **more)


def refused_here(name, arrange, says, listed, stock=PERSON, **more):
    return Case(name, arrange, stock, ours=FAILS, code=25, says=says, listed=listed, **more)


def refused_since_2_12(name, arrange, says, listed):
    return refused_here(name, arrange, says, listed, stock=FAILS, older=PERSON)
