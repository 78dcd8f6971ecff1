"""Many runs that need one person or share one password, and the sign-ins of earlier releases."""

import hashlib
import json
import signal

import pytest

from integration.azure.helpers import PASSWORD, RENEW, exec_info, flags_for, who
from integration.core.helpers import wait_until_queued
from standins.entra import TENANT
from standins.entra_people import AKS_CLIENT_ID, USER_CODE

FIRST = "first@example.test"


@pytest.fixture
def start(plugin, entra):
    def run(method, *more, **options):
        return plugin.start("azure", "-l", method, *flags_for(entra, AKS_CLIENT_ID), *more,
                            env=exec_info(True), **options)
    return run


def test_many_runs_show_one_prompt(start, plugin, entra):
    entra.resources.add("other")
    entra.device_states.extend(["authorization_pending"] * 600)
    log = plugin.tmp / "log"
    with log.open("a") as stderr:
        runs = [start("devicecode", *more, stderr=stderr)
                for more in [[]] * 8 + [["--server-id", "other"]] * 2]
    wait_until_queued(plugin, runs)
    plugin.wait_until(lambda: USER_CODE in log.read_text())
    entra.device_states.clear()
    assert [who(run.wait()) for run in runs] == [FIRST] * 10
    assert entra.prompts == log.read_text().count(USER_CODE) == 1


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGKILL])
def test_another_run_takes_over_an_abandoned_prompt(start, plugin, entra, stop):
    entra.device_states.extend(["authorization_pending"] * 600)
    first = start("devicecode")
    plugin.wait_until(lambda: len(entra.requests) > 1)
    first.process.send_signal(stop)
    entra.device_states.clear()
    entra.resources.add("other")
    assert who(start("devicecode", "--server-id", "other").wait()) == FIRST and entra.prompts == 2


@pytest.mark.parametrize("more", [[], ["--no-cache"]], ids=["cache", "no-cache"])
def test_a_refused_password_is_sent_once_until_the_hold_is_lifted(start, plugin, entra, more):
    def by_password(password):
        return start("ropc", "--username", FIRST, "--password", password, *more)

    def sent():
        return [request.form["password"] for request in entra.requests if request.method == "POST"]

    entra.passwords[FIRST] = PASSWORD
    for run in [by_password("the next one") for _ in range(5)]:
        run.wait().failed(27, "AADSTS50126", "argocd-k8s-auth cache clear")
    assert who(by_password(PASSWORD).wait()) == FIRST
    entra.passwords[FIRST] = "the next one"
    by_password("the next one").wait().failed(27, "nothing is sent for another")
    assert sent() == ["the next one", PASSWORD]
    plugin("cache", "clear").succeeded()
    assert who(by_password("the next one").wait()) == FIRST


def test_a_refused_password_is_held_for_every_server_id(start, entra):
    entra.passwords[FIRST] = PASSWORD
    for server in ("first", "second"):
        entra.resources.add(server)
        start("ropc", "--username", FIRST, "--password", "mistaken", "--server-id",
              server).wait().failed(27, "AADSTS50126")
    assert [request.method for request in entra.requests].count("POST") == 1


# As the releases of 0.1 write it. The first of them names no provider.
RELEASED = ('{"format":1,PROVIDER"realm":"REALM","account":"first@example.test",'
            '"refresh_token":"TOKEN","signed_in_at":1767323045}')
SEALED = "e4acd69710b46cbff15f7280702f0518d6a1bcc2949c7809f1e71a4296b738bc r3fresh"


def keep_released(plugin, realm, token="r3fresh", provider=""):
    name = hashlib.sha256(json.dumps([realm, FIRST], separators=(",", ":")).encode()).hexdigest()
    path = plugin.cache / f"sign-ins/{name}.json"
    path.parent.mkdir(parents=True)
    path.write_text(RELEASED.replace("REALM", realm).replace("TOKEN", token)
                    .replace("PROVIDER", provider))
    for each, mode in [(plugin.cache, 0o700), (path.parent, 0o700), (path, 0o600)]:
        each.chmod(mode)
    return path


@pytest.mark.parametrize("args, ending, token", [
    (["devicecode"], "", "r3fresh"),
    (["devicecode", "--legacy"], " legacy", "r3fresh"),
    (["interactive", "--login-hint", FIRST.upper()], f" for {FIRST}", "r3fresh"),
    (["ropc", "--username", FIRST, "--password", PASSWORD], f" for {FIRST} by password", SEALED),
], ids=["unnamed", "legacy", "named", "password"])
@pytest.mark.parametrize("provider", ["", '"provider":"azure",'], ids=["first", "second"])
def test_a_released_sign_in_is_refreshed_in_place(start, plugin, entra, args, ending, token,
                                                  provider):
    path = keep_released(plugin, f"{entra.authority}{TENANT} client {AKS_CLIENT_ID}{ending}", token,
                         provider)
    before = json.loads(path.read_text())
    entra.refresh_tokens["r3fresh"] = AKS_CLIENT_ID, FIRST
    assert [who(start(*args, *RENEW).wait()) for _ in range(2)] == [FIRST] * 2
    assert entra.grants == ["refresh_token"] * 2
    after = json.loads(path.read_text())
    assert bool(after.pop("seal", None)) == (token == SEALED)
    assert {**after, "refresh_token": token} == {**before, "provider": "azure", "format": 2}


def test_a_released_sign_in_loses_its_quick_seal_even_to_a_wrong_password(start, plugin, entra):
    path = keep_released(
        plugin, f"{entra.authority}{TENANT} client {AKS_CLIENT_ID} for {FIRST} by password", SEALED)
    entra.refresh_tokens["r3fresh"] = AKS_CLIENT_ID, FIRST
    entra.passwords[FIRST] = PASSWORD
    start("ropc", "--username", FIRST, "--password", "mistaken").wait().failed(27)
    slow = hashlib.scrypt(SEALED.split()[0].encode(), salt=b"r3fresh", n=16384, r=8, p=1, dklen=32)
    kept = json.loads(path.read_text())
    assert (kept["seal"], kept["refresh_token"]) == (slow.hex(), "r3fresh")
    assert SEALED.split()[0] not in path.read_text()
    assert who(start("ropc", "--username", FIRST, "--password", PASSWORD).wait()) == FIRST
    assert entra.grants[-1] == "refresh_token"


@pytest.mark.parametrize("written, filed", [
    ("Login.Example.test", "login.example.test"),
    ("Login.Example.test:443", "Login.Example.test:443"),
    ("login.example.test:08443/a/b/c/d", "login.example.test:08443/a/b/c/d"),
    ("[2001:DB8:0:0::1]", "[2001:db8:0:0::1]"),
    ("[2001:db8:0:0::1]:8443", "[2001:db8:0:0::1]:8443"),
])
def test_a_released_sign_in_is_found_however_its_authority_is_spelt(plugin, written, filed):
    keep_released(plugin, f"https://{filed}/{TENANT} client {AKS_CLIENT_ID}")
    # Only a run that has found the sign-in tries the proxy, which refuses. Others need a person.
    plugin("azure", "-l", "devicecode", "--authority-host", f"https://{written}/", "--tenant-id",
           TENANT, "--client-id", AKS_CLIENT_ID, "--timeout", "400ms", env=exec_info()).failed(24)
