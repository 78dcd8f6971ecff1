"""The cache's place on disk: private, and never the reason that a login fails."""

import collections
import json
import os
import re
import shutil
import stat

import pytest

from integration.core.helpers import entries, whose


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def temporary_cache(plugin, uid=None):
    return plugin.tmp / f"argocd-k8s-auth-{os.getuid() if uid is None else uid}"


def test_the_first_usable_place_is_taken(login, plugin, tmp_path):
    def tokens_in(folder):
        return len(list(folder.glob("tokens/*.json")))

    chosen, xdg = tmp_path / "chosen", tmp_path / "xdg"
    places = [chosen / "argocd-k8s-auth", xdg / "argocd-k8s-auth", plugin.cache,
              temporary_cache(plugin)]
    runs = [{"ARGOCD_K8S_AUTH_CACHE_DIR": chosen, "XDG_CACHE_HOME": xdg}, {"XDG_CACHE_HOME": xdg},
            {}, {"HOME": "/dev/null"}]
    for done, env in enumerate(runs, 1):
        login(env=env).succeeded()
        assert [tokens_in(place) for place in places] == [1] * done + [0] * (len(places) - done)


def test_it_is_private_whatever_the_umask(login, plugin, workload):
    login(umask=0).succeeded()
    for path in (plugin.cache, *plugin.cache.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
        assert path.is_dir() or workload.token_file.read_bytes() not in path.read_bytes()


def test_a_read_only_home_falls_back_to_the_temp_folder(login, plugin, as_uid_999):
    plugin.home.chmod(0o555)
    first, second = login(wrapper=as_uid_999), login(wrapper=as_uid_999)
    assert (second.token, second.stderr) == (first.token, "")
    assert temporary_cache(plugin, 999).is_dir()


def test_with_nowhere_to_write_it_still_logs_in(login, plugin, workload, as_uid_999):
    plugin.tmp.chmod(0o555)
    result = login(wrapper=as_uid_999, env={"HOME": plugin.tmp / "absent"})
    assert (whose(result), result.stderr) == (workload.client_id, "")


def replace_with_symlink(path):
    path.symlink_to(path.rename(path.with_name(path.name + ".moved")))


def give_away(path):
    try:
        os.chown(path, 12345, 12345)
    except OSError:
        pytest.skip("only root can give a file to another user")


@pytest.mark.parametrize("spoil", [replace_with_symlink, give_away, lambda path: path.chmod(0o777)],
                         ids=["symlink", "another-users", "world-writable"])
@pytest.mark.parametrize("part", [".", "tokens"])
def test_an_unsafe_folder_is_neither_trusted_nor_written(login, plugin, part, spoil):
    planted = login().token
    spoil(plugin.cache / part)
    folder = (plugin.cache / part).resolve()
    before = snapshot(folder)
    assert login().token != planted
    assert snapshot(folder) == before


@pytest.mark.parametrize("spoil", [replace_with_symlink, give_away],
                         ids=["symlink", "another-users"])
def test_an_unsafe_entry_is_not_trusted(login, plugin, spoil):
    planted = login().token
    spoil(entries(plugin)[0])
    assert login().token != planted


def rewrite(change):
    return lambda path: path.write_text(change(path.read_text()))


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path, 0o600)


DAMAGE = {
    "empty": rewrite(lambda text: ""),
    "truncated": rewrite(lambda text: text[:len(text) // 2]),
    "zeros": rewrite(lambda text: "\0" * len(text)),
    "newer-format": rewrite(lambda text: json.dumps({**json.loads(text), "format": 999})),
    "mistyped": rewrite(lambda text: json.dumps(
        {**json.loads(text), "token": 7, "expires_at": "soon", "failure": []})),
    "fifo": replace_with_fifo,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_costs_one_exchange(login, plugin, entra, damage):
    login().succeeded()
    DAMAGE[damage](entries(plugin)[0])
    assert login().token == login().token == entra.exchanges[1].token


@pytest.mark.parametrize("content", [b"", b"short"])
def test_a_damaged_key_costs_one_exchange(login, plugin, entra, content):
    login().succeeded()
    (plugin.cache / "key").write_bytes(content)
    assert login().token == login().token == entra.exchanges[1].token


@pytest.mark.parametrize("fault, calls, codes", [
    ("signal=KILL", "%file,write,flock", {-9}),
    ("error=ENOSPC", "mkdir,mkdirat,openat,write,linkat,renameat,renameat2", {0}),
], ids=["kill", "full-disk"])
def test_a_fault_at_any_step_costs_at_most_one_exchange(login, plugin, entra, strace, tmp_path,
                                                        fault, calls, codes):
    trace = tmp_path / "trace"
    login(wrapper=[*strace, "-y", "-e", calls, "-o", trace]).succeeded()
    seen, steps = collections.Counter(), []
    for line in trace.read_text().splitlines():
        call = line.partition("(")[0]
        seen[call] += 1
        if str(plugin.cache) in line and not re.search("stat|O_RDONLY", line):
            steps.append(f"{call}:{fault}:when={seen[call]}")
    assert len(steps) >= 5

    for step in steps:
        shutil.rmtree(plugin.cache.parent, ignore_errors=True)
        shutil.rmtree(temporary_cache(plugin), ignore_errors=True)
        entra.exchanges.clear()
        assert login(wrapper=[*strace, "-o", trace, f"--inject={step}"]).code in codes, step
        assert login().token == login().token, step
        assert len(entra.exchanges) <= 2, step


def test_an_unexpanded_cache_dir_is_passed_over_with_a_warning(login, plugin, tmp_path):
    result = login("--cache-dir", tmp_path / "${CACHE}")
    assert result.token and "unexpanded" in result.stderr
    assert not (tmp_path / "${CACHE}").exists()
    assert len(list(plugin.cache.glob("tokens/*.json"))) == 1
