"""`install DIR`."""

import os
import shutil
import stat

import pytest


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "with space").mkdir()
    return tmp_path / "with space"


@pytest.fixture
def target(folder):
    return folder / "argocd-k8s-auth"


def test_the_copy_logs_in_for_any_user_whatever_the_umask(plugin, folder, target, entra, workload):
    result = plugin("install", f"{folder}/", umask=0o077).succeeded()
    assert result.stdout == f"installed {target}\n"
    assert os.listdir(folder) == [target.name]
    assert stat.S_IMODE(target.stat().st_mode) == 0o755
    assert plugin.run(target, "azure", env=workload.env).token == entra.exchanges[0].token


def test_an_older_copy_is_replaced_and_not_written_into(plugin, folder, target, tmp_path):
    target.write_text("older")
    os.link(target, tmp_path / "still-open")
    plugin("install", folder).succeeded()
    assert target.read_bytes() == plugin.binary.read_bytes()
    assert (tmp_path / "still-open").read_text() == "older"


def test_a_running_copy_replaces_itself(plugin, folder, target):
    shutil.copy(plugin.binary, target)
    assert plugin.run(target, "install", folder).succeeded().stdout == f"installed {target}\n"
    assert target.read_bytes() == plugin.binary.read_bytes()


@pytest.mark.parametrize("leads_to", ["argocd", "nothing"])
def test_a_link_is_refused_and_left_alone(plugin, folder, target, leads_to):
    (folder / "argocd").write_text("every component")
    target.symlink_to(leads_to)
    plugin("install", folder).failed(22, target, "symbolic link", "/usr/local/sbin")
    assert os.readlink(target) == leads_to
    assert (folder / "argocd").read_text() == "every component"
    assert sorted(os.listdir(folder)) == ["argocd", target.name]


def test_the_folder_itself_may_be_a_link(plugin, folder, target, tmp_path):
    (tmp_path / "sbin").symlink_to(folder)
    plugin("install", tmp_path / "sbin").succeeded()
    assert target.is_file()


def test_a_missing_folder_is_not_created(plugin, folder):
    plugin("install", folder / "unmounted").failed(22, "no folder", "mount")
    assert os.listdir(folder) == []


def test_a_folder_in_the_way_is_refused(plugin, folder, target):
    target.mkdir()
    plugin("install", folder).failed(22, target, "not a regular file")
    assert os.listdir(folder) == [target.name]


@pytest.mark.parametrize("words", [[], [""], ["a", "b"]])
def test_it_takes_one_folder(plugin, words):
    plugin("install", *words).failed(1, "one folder")


@pytest.mark.static
def test_it_needs_no_shell_and_no_proc(plugin, folder):
    shutil.copy(plugin.binary, folder / "binary")
    (folder / "volume").mkdir()
    plugin.run("unshare", f"--root={folder}", "/binary", "install", "/volume").succeeded()
    assert (folder / "volume/argocd-k8s-auth").read_bytes() == plugin.binary.read_bytes()
