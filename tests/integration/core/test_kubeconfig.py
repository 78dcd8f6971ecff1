"""--kubeconfig and --context, with kubectl's merge rules."""

import json

import pytest

from integration.core.helpers import whose
from standins.entra import AKS_SERVER_ID
from support.manifests import exec_user, kubeconfig, to_yaml, write


@pytest.fixture
def prod(workload):
    return kubeconfig(exec_user(workload.env), "prod")


@pytest.fixture
def dev(other):
    return kubeconfig(exec_user(other.env), "dev")


@pytest.fixture
def both(prod, dev):
    return {**prod, **{part: dev[part] + prod[part] for part in ("clusters", "users", "contexts")}}


@pytest.mark.parametrize("encode", [
    lambda config: to_yaml(config).encode(),
    lambda config: json.dumps(config).encode(),
    lambda config: to_yaml(config).replace("\n", "\r\n").encode("utf-16"),
], ids=["yaml", "json", "powershell"])
def test_the_current_context_beats_the_environment(plugin, both, workload, other, encode):
    result = plugin("--kubeconfig", "-", stdin=encode(both), env=other.env)
    assert (whose(result), result.stderr) == (workload.client_id, "")


def test_context_chooses_from_the_file_in_the_home_folder(plugin, both, other):
    (plugin.home / ".kube").mkdir()
    write(plugin.home / ".kube/config", both)
    assert whose(plugin("--context", "dev")) == other.client_id


def test_the_variable_alone_does_not_replace_the_environment(login, dev, workload, tmp_path):
    assert whose(login(env={"KUBECONFIG": write(tmp_path / "dev", dev)})) == workload.client_id


def test_an_explicit_file_is_read_alone(plugin, prod, dev, tmp_path):
    result = plugin("--kubeconfig", write(tmp_path / "a", prod), "--context", "dev",
                    env={"KUBECONFIG": write(tmp_path / "b", dev)})
    result.failed(22, "dev", "prod")


def test_the_last_of_a_repeated_variable_wins(plugin, prod, workload):
    prod["users"][0]["user"]["exec"]["env"].insert(0, {"name": "AZURE_CLIENT_ID", "value": "first"})
    assert whose(plugin("--kubeconfig", "-", stdin=to_yaml(prod))) == workload.client_id


def test_env_may_be_null(plugin, prod, other):
    prod["users"][0]["user"]["exec"]["env"] = None
    assert whose(plugin("--kubeconfig", "-", stdin=to_yaml(prod), env=other.env)) == other.client_id


def test_a_stanza_written_for_kubelogin_logs_in(plugin, workload):
    args = ["get-token", "--login", "workloadidentity", "--server-id", AKS_SERVER_ID]
    config = kubeconfig(exec_user(workload.env, args, command="kubelogin"))
    assert whose(plugin("--kubeconfig", "-", stdin=to_yaml(config))) == workload.client_id


class TestMerging:
    @pytest.fixture
    def merged(self, plugin, peer, tmp_path):
        """Whom the context `prod` logs in as, checked against kubectl's view of the same files."""
        def run(*configs):
            paths = [write(tmp_path / f"{index}.yaml", each) for index, each in enumerate(configs)]
            (tmp_path / "empty").touch()
            env = {"KUBECONFIG": ":".join(map(str, [
                "", tmp_path / "absent", tmp_path / "empty", *paths, paths[0]]))}
            view = plugin.run(peer("kubectl"), "config", "view", "--minify", "--context", "prod",
                              "-o", "json", env=env).json
            client_id = whose(plugin("--context", "prod", env=env))
            assert {"name": "AZURE_CLIENT_ID", "value": client_id} in (
                view["users"][0]["user"]["exec"]["env"])
            return client_id
        return run

    def test_entries_come_from_any_file(self, merged, prod, dev, workload):
        dev["users"] = prod.pop("users")
        assert merged(prod, dev) == workload.client_id

    def test_the_first_file_supplies_an_entry_whole(self, merged, prod, workload, other):
        rival = kubeconfig(exec_user({**other.env, "AAD_LOGIN_METHOD": "spn"}), "prod")
        assert merged(prod, rival) == workload.client_id

    def test_a_file_that_does_not_parse_is_an_error(self, plugin, prod, tmp_path):
        (tmp_path / "broken").write_text("users: [hunter2\n")
        env = {"KUBECONFIG": f"{write(tmp_path / 'good', prod)}:{tmp_path / 'broken'}"}
        assert "hunter2" not in plugin("--context", "prod", env=env).failed(22, "broken").stderr


@pytest.mark.parametrize("change, code, mention", [
    ({"current-context": ""}, 21, "--context"),
    ({"current-context": "gone"}, 22, "gone"),
    ({"users": []}, 22, "prod"),
    ({"users": [{"name": "prod", "user": {"token": "hunter2"}}]}, 21, "exec"),
], ids=["no-context", "unknown-context", "unknown-user", "no-plugin"])
def test_a_context_that_leads_to_no_login(plugin, prod, change, code, mention):
    result = plugin("--kubeconfig", "-", stdin=to_yaml({**prod, **change}))
    assert "hunter2" not in result.failed(code, mention).stderr


def test_a_missing_file_is_named(plugin):
    plugin("--kubeconfig", "absent.yaml").failed(22, "absent.yaml")


def test_a_secret_and_a_kubeconfig_conflict(plugin, prod, tmp_path):
    path = write(tmp_path / "config", prod)
    plugin("--kubeconfig", path, "--cluster-secret", path).failed(22, "--kubeconfig",
                                                                  "--cluster-secret")
