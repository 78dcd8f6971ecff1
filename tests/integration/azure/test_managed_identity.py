import time

import pytest

from integration.azure.helpers import who
from standins import azure_hosts, faults, pki
from standins.azure_hosts import SYSTEM_IDENTITY, USER_IDENTITY, USER_RESOURCE_ID

MSI = ("azure", "--login", "msi")


@pytest.fixture
def imds(serve):
    return serve(azure_hosts.Imds())


@pytest.fixture
def arc(serve, tmp_path):
    return serve(azure_hosts.Arc(tmp_path / "opt"))


@pytest.mark.parametrize("kind", [azure_hosts.Imds, azure_hosts.AppService])
def test_identities_of_one_host_are_kept_apart(kind, plugin, serve, dead_port):
    env = {**serve(kind()).env, "HTTP_PROXY": f"http://127.0.0.1:{dead_port}"}
    assert who(plugin(*MSI, env=env)) == SYSTEM_IDENTITY
    assert who(plugin(*MSI, "--identity-resource-id", USER_RESOURCE_ID, env=env)) == USER_IDENTITY
    assert who(plugin(*MSI, "--client-id", USER_IDENTITY, "--identity-resource-id", "/ignored",
                      env=env)) == USER_IDENTITY
    plugin(*MSI, env={**env, "AZURE_CLIENT_ID": "other"}).failed(26, "AZURE_CLIENT_ID", "assign")


def test_a_source_that_cannot_choose_refuses_before_asking(plugin, serve, ca):
    for server, flag in [(azure_hosts.CloudShell(), "--client-id"),
                         (azure_hosts.ServiceFabric(ca.leaf()), "--client-id"),
                         (azure_hosts.MachineLearning(), "--identity-resource-id")]:
        plugin(*MSI, flag, USER_IDENTITY, env=serve(server).env).failed(22, "cannot choose", flag)
        assert not server.requests


def test_imds_is_asked_again_while_it_starts(plugin, imds):
    imds.script(faults.unavailable(404), faults.unavailable(410))
    assert who(plugin(*MSI, env=imds.env)) == SYSTEM_IDENTITY


def test_a_token_that_the_host_had_cached_ends_when_it_says(plugin, imds):
    imds.remaining = 900
    assert plugin(*MSI, env=imds.env).expires_at < time.time() + 900


def test_service_fabric_is_trusted_by_its_thumbprint(plugin, serve):
    fabric = serve(azure_hosts.ServiceFabric(pki.root("Fabric").leaf("node.example.test")))
    plugin(*MSI, env={**fabric.env, "IDENTITY_SERVER_THUMBPRINT": "AB" * 20}).failed(25)
    assert not fabric.requests
    assert who(plugin(*MSI, env=fabric.env)) == SYSTEM_IDENTITY


def test_arc_gives_the_identity_that_was_asked_for_or_none(plugin, arc):
    assert who(plugin(*MSI, env=arc.env, wrapper=arc.wrapper)) == SYSTEM_IDENTITY
    chosen = (*MSI, "--client-id", USER_IDENTITY, "--no-cache")
    assert who(plugin(*chosen, env=arc.env, wrapper=arc.wrapper)) == USER_IDENTITY
    token = arc.token
    arc.token = lambda choice: token({})
    plugin(*chosen, env=arc.env, wrapper=arc.wrapper).failed(26, "did not confirm")


@pytest.mark.parametrize("realm", ["{folder}/../other.key", "{folder}/other.txt", "{tmp}/a.key"])
def test_arc_is_sent_no_file_but_its_own(realm, plugin, arc, tmp_path):
    for path in (tmp_path / "a.key", arc.key_file.parent / "other.txt",
                 arc.key_file.parent.parent / "other.key"):
        path.write_text(arc.secret)
    arc.realm = realm.format(folder=azure_hosts.ARC_KEY_FOLDER, tmp=tmp_path)
    plugin(*MSI, env=arc.env, wrapper=arc.wrapper).failed(28, "not a .key")
    assert len(arc.requests) == 1


def test_arcs_key_file_must_be_there_and_small(plugin, arc):
    arc.key_file.write_text("k" * 4097)
    plugin(*MSI, env=arc.env, wrapper=arc.wrapper).failed(28, "4096")
    arc.key_file.unlink()
    plugin(*MSI, env=arc.env, wrapper=arc.wrapper).failed(23, "himds")
