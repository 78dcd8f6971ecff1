"""What holds for every login."""

import pytest

from integration.azure.helpers import who
from integration.azure.logins import LOGINS


@pytest.mark.parametrize("name", [name for name in LOGINS if name != "secret-pop"])
def test_a_login_is_cached_for_its_server_id_alone(name, stage, plugin):
    login = LOGINS[name](stage)
    first = plugin(*login.args, env=login.env).succeeded()
    assert first.stderr == "" or name == "devicecode"
    asked = [len(server.requests) for server in login.servers]

    second = plugin(*login.args, "--output", "json", env=login.env).succeeded()
    assert (second.json["token"], second.json["source"]) == (first.token, "cache")
    assert (second.json["identity"], second.stderr) == (who(first), "")
    assert all(asked) and asked == [len(server.requests) for server in login.servers]

    other = plugin(*login.args, "--server-id", "other", "--output", "json", env=login.env)
    if login.helper:
        assert other.json["source"] == "fresh"
    else:
        other.failed(26, "AADSTS500011")


def test_an_unknown_method_lists_the_known_ones(plugin):
    plugin("azure", env={"AAD_LOGIN_METHOD": "SPN"}).failed(22, "workloadidentity", "ropc")


@pytest.mark.parametrize("method, missing", [
    ("spn", ["client-id", "tenant-id", "client-secret"]),
    ("ropc", ["client-id", "tenant-id", "username", "password"]),
    ("azurepipelines", ["service-connection-id", "SYSTEM_ACCESSTOKEN", "SYSTEM_OIDCREQUESTURI"]),
    ("interactive", ["80faf920-1908-4b52-b5ef-a8e7bedfc67a", "tenant-id"]),
])
def test_all_that_is_missing_is_named_at_once(method, missing, plugin):
    plugin("azure", "--login", method).failed(21, *missing)
