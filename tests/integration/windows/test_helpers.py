"""The programs that a login starts, which on Windows are mostly batch files."""

import json
import time

import pytest

from integration.azure.helpers import Tool
from standins.google_cli import FakeGcloud
from support import manifests
from support.daemons import wait_until
from support.wine import windows_path

RECORD = '"%HELPER%" record "%TEMP%\\calls" %*'


@pytest.fixture
def az(plugin):
    """As its installer leaves it: a script for Git Bash, and a batch file beside it."""
    tool = Tool(plugin, "az")
    plugin.batch_file(plugin.bin / "az.cmd", "rem for python -m azure.cli", RECORD,
                      'type "%TEMP%\\az.json"')
    return tool


def test_az_is_found_and_its_encrypted_cache_confirms_a_hit(plugin, az, recorded):
    plain = az.folder / "msal_token_cache.json"
    with (az.folder / "msal_token_cache.bin").open("wb") as encrypted:
        plugin.run(plugin.helper, "encrypt", plain, stdout=encrypted).succeeded()
    plain.unlink()
    for _ in range(2):
        assert plugin("azure", "--login", "azurecli").token == az.token
    assert [call[:2] for call in recorded(plugin.tmp / "calls")] == [
        ["account", "get-access-token"]]


@pytest.mark.parametrize("text", ["a & echo>mark", "(a) | ^b !OS!", "Ж 山\\"])
def test_a_kubeconfigs_text_reaches_az_as_text(text, plugin, az, recorded):
    user = manifests.exec_user({}, ["azure", "--login", "azurecli", "--subscription", text])
    file = manifests.write(plugin.home / "config", manifests.kubeconfig(user))
    assert plugin("--kubeconfig", file).token == az.token
    assert recorded(plugin.tmp / "calls")[0][-2:] == ["--subscription", text]


@pytest.mark.parametrize("text", ['a" & "b', "%USERPROFILE%"])
def test_what_cmd_cannot_take_as_text_is_refused(text, plugin, az, recorded):
    plugin("azure", "--login", "azurecli", "--subscription", text).failed(22, "batch file")
    assert recorded(plugin.tmp / "calls") == []


def test_a_secret_cannot_choose_the_program_in_any_case(plugin, az):
    plugin.batch_file(plugin.tmp / "other/az.cmd", "exit /b 3")
    config = manifests.exec_config({"Path": windows_path(plugin.tmp / "other")},
                                   ["azure", "--login", "azurecli"])
    file = manifests.write(plugin.home / "prod.yaml", manifests.cluster_secret(config))
    assert plugin("--cluster-secret", file).token == az.token


def test_a_failing_az_is_quoted(plugin, az):
    plugin.batch_file(plugin.bin / "az.cmd", "echo ERROR: Please log in. 1>&2", "exit /b 1")
    plugin("azure", "--login", "azurecli").failed(23, "Please log in", "az login")


def sleepers(plugin):
    found = plugin.run("pgrep", "-f", f"test-helper.exe.* sleep {plugin.tmp.parent.parent.name}")
    return found.stdout.split()


def test_what_a_helper_has_started_ends_with_us(plugin, az):
    plugin.batch_file(plugin.bin / "az.cmd", f'"%HELPER%" sleep {plugin.tmp.parent.parent.name}')
    run = plugin.start("azure", "--login", "azurecli", "--timeout", "10m")
    plugin.wait_until(lambda: sleepers(plugin))
    run.process.kill()
    wait_until(lambda: not sleepers(plugin))


def test_gcloud_is_found_with_its_own_folder_and_cached(plugin, recorded):
    fake = FakeGcloud(plugin.tmp, plugin.bin, plugin.home, "person@example.test")
    (plugin.home / "AppData/Roaming").mkdir(parents=True)
    fake.folder.rename(plugin.home / "AppData/Roaming/gcloud")
    plugin.batch_file(fake.program.with_suffix(".cmd"), r"rem for \lib\gcloud.py", RECORD,
                      'type "%TEMP%\\gcloud-answer"')
    for _ in range(2):
        assert plugin("gcp", "--gcloud", env={"PATH": fake.program.parent}).token == fake.token
    assert [call[:2] for call in recorded(plugin.tmp / "calls")] == [["config", "config-helper"]]


def test_a_credential_process_is_a_line_for_cmd(plugin, recorded):
    (plugin.tmp / "keys").write_text(json.dumps({
        "Version": 1, "AccessKeyId": "AKIAOFTHEPROCESS", "SecretAccessKey": "example-secret",
        "Expiration": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))}))
    script = plugin.batch_file(plugin.home / "my keys.cmd", RECORD, 'type "%TEMP%\\keys"')
    (plugin.home / ".aws").mkdir()
    (plugin.home / ".aws/config").write_text(
        '[default]\r\nregion = eu-west-1\r\n'
        f'credential_process = "{windows_path(script)}" "a b"\r\n')
    assert plugin("aws", "--cluster-name", "prod").token.startswith("k8s-aws-v1.")
    assert recorded(plugin.tmp / "calls") == [["a b"]]
