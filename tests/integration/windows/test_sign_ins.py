"""A person's sign-in, through Windows' browser and with its encryption."""

import contextlib
import json
import os
import pty
import termios

import pytest

from integration.azure.helpers import flags_for
from integration.oidc.logins import LOGINS as OIDC
from standins.entra_people import AKS_CLIENT_ID, Browser, PeopleEntra
from standins.oidc import Client, OidcProvider
from support import manifests
from support.logins import Stage
from support.wine import windows_path


@pytest.fixture
def entra(serve, ca):
    return serve(PeopleEntra(ca.leaf()))


@pytest.fixture
def signed_in(plugin, wine, entra, recorded):
    """The arguments of a login for which a person has signed in."""
    links = plugin.tmp.parent.parent / "links"
    wine.registry("delete", r"HKCR\https\shell")
    wine.registry("add", r"HKCR\https\shell\open\command", "/ve", "/d",
                  f'"{windows_path(plugin.helper)}" record "{windows_path(links)}" "%1"')
    args = ["azure", "--login", "interactive", *flags_for(entra, AKS_CLIENT_ID)]
    run = plugin.start(*args)
    plugin.wait_until(lambda: recorded(links))
    Browser(entra, plugin.tmp).visit(recorded(links)[0][0])
    assert run.wait().token == entra.exchanges[0].token
    return args


def sign_in_files(plugin):
    return list((plugin.cache / "sign-ins").glob("*.json"))


def test_the_browser_opens_and_the_sign_in_is_encrypted(plugin, entra, signed_in):
    (file,) = sign_in_files(plugin)
    assert set(json.loads(file.read_text())) == {"format", "dpapi"}
    plugin("cache", "clear").succeeded()
    assert plugin(*signed_in).token == entra.exchanges[1].token
    assert entra.exchanges[1].form["grant_type"] == "refresh_token"


def test_runs_for_many_clusters_refresh_one_sign_in_in_turn(plugin, entra, signed_in):
    servers = [f"api://cluster-{number}" for number in range(8)]
    entra.resources.update(servers)
    runs = [plugin.start(*signed_in, "--server-id", each, "--timeout", "80s") for each in servers]
    assert len({run.wait().token for run in runs}) == 8
    assert len({each.form["refresh_token"] for each in entra.exchanges[1:]}) == 8


def test_logout_ends_the_sign_in(plugin, entra, signed_in):
    file = manifests.write(plugin.home / "config",
                           manifests.kubeconfig(manifests.exec_user({}, signed_in)))
    assert entra.person in plugin("logout", "--kubeconfig", file).succeeded().stdout
    assert sign_in_files(plugin) == []


def test_credential_manager_is_the_keyring(plugin, wine, ca, tmp_path, serve):
    login = OIDC["password"](Stage(plugin, ca, tmp_path, serve))
    first, second = (plugin(*login.args, "--token-cache-storage", "keyring", env=login.env).token
                     for _ in range(2))
    assert first == second
    assert not [path for path in plugin.cache.rglob("*.json") if first in path.read_text()]
    name = (plugin.cache / "keyring").read_text()
    wine.call("wine", "reg", "query",
              rf"HKCU\Software\Wine\Credential Manager\Generic: argocd-k8s-auth:{name}")


def test_a_password_is_typed_at_the_console_with_no_echo(plugin, ca, serve):
    provider = serve(OidcProvider(ca.leaf()))
    provider.passwords["alice"] = "пароль-été"
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    os.set_blocking(ours, False)
    shown = bytearray()

    def has_shown(text):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(ours, 65536))
        return text in shown.decode(errors="replace").lower()

    run = plugin.start(*provider.register(Client()), "--username", "alice", stderr=theirs,
                       wrapper=["sh", "-c", f'exec "$@" <{os.ttyname(theirs)}', "sh"])
    plugin.wait_until(lambda: has_shown("password"))
    os.write(ours, "пароль-été\r".encode())
    assert run.wait().token and not has_shown("пароль")
    for end in (ours, theirs):
        os.close(end)
