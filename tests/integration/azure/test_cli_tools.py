import os
import re
import shutil
import time

import pytest

from integration.azure.helpers import Tool, who

AZ = ("azure", "--login", "azurecli")
AZD = ("azure", "--login", "azd")


@pytest.fixture
def az(plugin):
    return Tool(plugin, "az")


@pytest.mark.parametrize("args, name", [(AZ, "az"), (AZD, "azd")])
def test_a_change_of_account_and_a_logout_take_effect_at_once(args, name, plugin):
    tool = Tool(plugin, name)
    assert who(plugin(*args)) == who(plugin(*args)) == "first@example.test"
    assert len(tool.calls) == 1
    tool.log_in("second@example.test")
    assert who(plugin(*args)) == "second@example.test"
    tool.log_out()
    plugin(*args).failed(23, "Please log in", "login`")


@pytest.mark.parametrize("args, name", [(AZ, "az"), (AZD, "azd")])
def test_a_new_login_of_the_same_user_takes_effect_at_once(args, name, plugin):
    tool = Tool(plugin, name)
    os.utime(tool.account_file, ns=(0, 10**18))  # the next write may fall into the same tick
    before = tool.account_file.read_bytes()
    assert plugin(*args).token == tool.token
    tool.log_out()
    tool.log_in("first@example.test", groups=["admins"])
    assert tool.account_file.read_bytes() == before
    assert plugin(*args).token == plugin(*args).token == tool.token
    assert len(tool.calls) == 2


@pytest.mark.parametrize("args, name, text", [
    (AZ, "az", ""),
    (AZ, "az", "# AZURE_CONFIG_DIR=$chosen python -m azure.cli"),
    (AZD, "azd", ""),
], ids=["az", "az-that-sets-the-folder", "azd"])
def test_a_wrapper_is_asked_every_time(args, name, text, plugin):
    """It starts in the usual folder, and then moves on and leaves that one as it is."""
    tool = Tool(plugin, name)
    real = tool.program.rename(plugin.tmp / name)
    tool.program.write_text(f'#!/bin/sh\n{text}\nexec {real} "$@"\n')
    tool.program.chmod(0o755)
    assert who(plugin(*args)) == "first@example.test"
    tool.folder = shutil.copytree(tool.folder, plugin.tmp / "elsewhere")
    tool.account_file = tool.folder / tool.account_file.name
    tool.log_in("second@example.test")
    assert who(plugin(*args)) == "second@example.test"
    tool.log_out()
    plugin(*args).failed(23, "Please log in")


def test_a_shim_for_azd_is_asked_every_time(plugin):
    azd = Tool(plugin, "azd")
    azd.program.symlink_to(azd.program.rename(plugin.tmp / "version-manager"))
    assert plugin(*AZD).token == plugin(*AZD).token == azd.token
    assert len(azd.calls) == 2


def test_a_left_over_profile_of_the_same_user_vouches_for_no_token(plugin, az):
    """This az looks like the real launcher, and still keeps its state elsewhere."""
    az.folder = shutil.copytree(az.folder, plugin.tmp / "elsewhere")
    az.account_file = az.folder / az.account_file.name
    az.log_in("first@example.test", uti="another token")
    assert plugin(*AZ).token == az.token
    az.log_in("second@example.test")
    assert who(plugin(*AZ)) == "second@example.test"
    az.log_out()
    plugin(*AZ).failed(23, "Please log in")


def test_a_cached_run_starts_no_process(plugin, strace, az, tmp_path):
    plugin(*AZ).succeeded()
    trace = tmp_path / "trace"
    result = plugin(*AZ, wrapper=[*strace, "-f", "-o", trace, "-e", "trace=process"])
    assert result.token == az.token
    calls = re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.MULTILINE)
    assert [call for call in calls if call != "exit_group"] == ["execve"]


def test_the_profile_is_sought_where_az_seeks_it(plugin, az, tmp_path):
    env = {"AZURE_CONFIG_DIR": tmp_path / "elsewhere"}
    plugin(*AZ).succeeded()
    for _ in range(2):
        plugin(*AZ, env=env).succeeded()
    assert len(az.calls) == 3  # no profile there, so nothing tells whose token it is
    az.folder.rename(env["AZURE_CONFIG_DIR"])
    for _ in range(2):
        plugin(*AZ, env=env).succeeded()
    assert len(az.calls) == 4


def test_an_azd_that_defers_to_az_follows_azs_account(plugin, az):
    azd = Tool(plugin, "azd")
    (azd.folder / "config.json").write_text('{"auth": {"useAzCliAuth": "true"}}')
    assert plugin(*AZD).token == plugin(*AZD).token == az.token
    az.log_out()
    plugin(*AZD).succeeded()
    assert len(azd.calls) == 2


def test_a_subscription_stays_one_argument(plugin, az):
    name = "Pay-As-You-Go (dev); 'a' \"b\" *"
    plugin(*AZ, "-s", name).succeeded()
    assert az.calls[0][-2:] == ["--subscription", name]
    for name in ("--debug", "@profile"):
        plugin(*AZ, f"--subscription={name}").failed(22, "--subscription")
    assert len(az.calls) == 1


def test_an_older_azs_expiry_is_local_time(plugin, az):
    local = time.strftime("%Y-%m-%d %H:%M:%S.123456", time.gmtime(az.expiry + 9 * 3600))
    az.prints(accessToken=az.token, expires_on=0, expiresOn=local)
    assert plugin(*AZ, env={"TZ": "JST-9"}).expires_at == az.expiry - 60


@pytest.mark.parametrize("output, flaw", [
    ({"expires_on": 4102444800}, "no usable token"),
    ({"accessToken": "two\nlines", "expires_on": 4102444800}, "no usable token"),
    ({"accessToken": "token"}, "no readable expiry"),
    ({"accessToken": "token", "expires_on": 1}, "has expired"),
])
def test_odd_output_is_named(output, flaw, plugin, az):
    az.prints(**output)
    plugin(*AZ).failed(23, flaw)


def test_a_missing_tool_is_named(plugin):
    plugin(*AZD, env={"PATH": plugin.bin}).failed(23, "azd")
