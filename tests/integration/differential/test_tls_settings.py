"""TLS versions, cipher suites and the places of trusted roots, against Argo CD's plugin."""

import contextlib
import os
import ssl
import threading

from integration.differential import table
from integration.differential.table import FAILS, Case
from integration.differential.tls_world import (
    ROOT, World, accepted, leaf, refused, refused_here, refused_since_2_12)
from integration.differential.token_endpoint import PERSON

OLD_TLS = "3DES, or a handshake signed with SHA-1"
UNREAD_ROOTS = "A file of roots that is huge or a pipe"
TLS_1_2 = "NORMAL:-VERS-ALL:+VERS-TLS1.2"
MEBIBYTE_OF_COMMENTS = (b"#" * 63 + b"\n") * 2**14


def speaks(priorities):
    return lambda world: world.speak(priorities)


def demands_a_client_certificate(world):
    world.present(leaf())
    world.server.tls.verify_mode = ssl.CERT_REQUIRED


def bundle_is(text):
    def arrange(world):
        world.present(leaf())
        world.trust(text)
    return arrange


def bundle_in_a_pipe(world):
    world.present(leaf())
    world.env["SSL_CERT_FILE"] = pipe = world.folder / "pipe"
    os.mkfifo(pipe)

    def write():
        with contextlib.suppress(BrokenPipeError):
            pipe.write_bytes(ROOT.pem)
    threading.Thread(target=write, daemon=True).start()


def folder_holds(text, name="company.crt"):
    def arrange(world):
        world.present(leaf(), trusted=[])
        (world.roots_folder / name).parent.mkdir(exist_ok=True)
        (world.roots_folder / name).write_bytes(text)
    return arrange


def mounted_config_map(world):
    """SSL_CERT_FILE is missing, and the second folder has the kubelet's links."""
    folder_holds(ROOT.pem, "..2026/ca.crt")(world)
    os.symlink("..2026", world.roots_folder / "..data")
    os.symlink("..data/ca.crt", world.roots_folder / "ca.crt")
    world.env.update(SSL_CERT_FILE=world.folder / "absent.pem",
                     SSL_CERT_DIR=f"{world.folder}/absent::{world.roots_folder}/")


def named_only_for_curl(world):
    world.present(leaf(), trusted=[])
    (world.folder / "root.pem").write_bytes(ROOT.pem)
    world.env["CURL_CA_BUNDLE"] = world.folder / "root.pem"


CASES = [
    accepted("TLS 1.2 without RFC 5746", speaks(TLS_1_2 + ":%DISABLE_SAFE_RENEGOTIATION")),
    accepted("TLS 1.2 with CBC and no extended master secret",
             speaks(TLS_1_2 + ":-CIPHER-ALL:+AES-256-CBC:%NO_SESSION_HASH")),
    accepted("TLS 1.2 with ChaCha20", speaks(TLS_1_2 + ":-CIPHER-ALL:+CHACHA20-POLY1305")),
    accepted("TLS 1.3 with P-384 alone", speaks("NORMAL:-GROUP-ALL:+GROUP-SECP384R1")),
    refused("TLS 1.1", speaks("NORMAL:-VERS-ALL:+VERS-TLS1.1"), "TLS 1.2"),
    refused("DHE alone", speaks(TLS_1_2 + ":-KX-ALL:+DHE-RSA"), "ECDHE"),
    refused("CBC with SHA-256 alone",
            speaks(TLS_1_2 + ":-CIPHER-ALL:+AES-128-CBC:-MAC-ALL:+SHA256"), "AES-GCM"),
    Case("RSA key exchange alone", speaks(TLS_1_2 + ":-KX-ALL:+RSA"), FAILS, older=PERSON,
         says="RSA key exchange"),
    refused_since_2_12("3DES alone", speaks(TLS_1_2 + ":-CIPHER-ALL:+3DES-CBC"), "AES-GCM",
                       OLD_TLS),
    refused_since_2_12("handshakes signed with SHA-1 alone",
                       speaks(TLS_1_2 + ":-KX-ALL:+ECDHE-RSA:-SIGN-ALL:+SIGN-RSA-SHA1"
                              ":%VERIFY_ALLOW_SIGN_WITH_SHA1"), "SHA-256", OLD_TLS),
    refused("a client certificate is demanded", demands_a_client_certificate, "client certificate"),

    accepted("a file of over 1 MiB in the folder", folder_holds(MEBIBYTE_OF_COMMENTS + ROOT.pem)),
    accepted("a mounted ConfigMap as the folder", mounted_config_map),
    refused("a root in a folder's folder", folder_holds(ROOT.pem, "more/ca.crt"),
            "no trusted root"),
    refused("a root in DER", bundle_is(ROOT.der), "without certificates"),
    refused("OpenSSL's TRUSTED CERTIFICATE block",
            bundle_is(ROOT.pem.replace(b"CERTIFICATE", b"TRUSTED CERTIFICATE")),
            "without certificates"),
    refused("a root in CURL_CA_BUNDLE", named_only_for_curl, "no trusted root"),
    refused_here("a bundle of over 16 MiB", bundle_is(16 * MEBIBYTE_OF_COMMENTS + ROOT.pem),
                 "16 MiB",
                 UNREAD_ROOTS),
    refused_here("a bundle in a pipe", bundle_in_a_pipe, "unreadable", UNREAD_ROOTS),
    Case("a bundle with a byte-order mark", bundle_is(b"\xef\xbb\xbf" + ROOT.pem), FAILS,
         ours=PERSON,
         listed="An untidy file of roots"),
]

test_case = table.tests(World, CASES)
