"""`convert-kubeconfig`: against real kubelogin, and what it keeps that kubelogin loses."""

import copy
import json
import os

import pytest
import yaml

from standins.entra import AKS_SERVER_ID
from support import manifests

IDS = ["--server-id", "server", "--client-id", "client", "--tenant-id", "tenant"]
POP = ["--pop-enabled", "--pop-claims", "u=/subscriptions/1"]
OLD_CONFIG = {"apiserver-id": "old-server", "client-id": "old-client", "tenant-id": "old-tenant"}
LOGINS = ["devicecode", "interactive", "spn", "ropc", "msi", "azurecli", "azd", "workloadidentity",
          "azurepipelines"]
EVERY_FLAG = [
    "--server-id=s2", "--client-id", "c2", "-t", "t2", "-e", "AzureUSGovernment", "--legacy",
    "--client-secret", "se cret: #1", "--client-certificate", "/c.pfx", "--username", "u@e.test",
    "--client-certificate-password", "0123", "--password", "true", "--cache-dir", "/c2",
    "--identity-resource-id", "/r", "--authority-host", "https://login.example.test/",
    "--federated-token-file", "/t", "--azure-pipelines-service-connection-id", "connection",
    "--redirect-url", "http://localhost:2", "--login-hint", "h2", "--azure-config-dir", "/az",
    "--timeout", "5s", "--disable-instance-discovery", "--disable-environment-override", *POP]


def kubelogin_user(*args, env=None, **fields):
    fields = {"command": "kubelogin", "apiVersion": manifests.V1BETA1,
              "interactiveMode": "IfAvailable", **fields}
    return manifests.exec_user(env or {}, ["get-token", *args], **fields)


def provider_user(**config):
    return {"auth-provider": {"name": "azure", "config": {**OLD_CONFIG, **config}}}


def kubeconfig(**users):
    return {**manifests.kubeconfig({}), "current-context": next(iter(users)),
            "users": [{"name": name, "user": user} for name, user in users.items()],
            "contexts": [{"name": name, "context": {"cluster": "prod", "user": name}}
                         for name in users]}


MIXED = kubeconfig(
    legacy=provider_user(environment="AzureChinaCloud"),
    modern=provider_user(**{"config-mode": "1"}),
    aks=kubelogin_user("--environment", "AzurePublicCloud", *IDS, "--login", "devicecode"),
    arc=kubelogin_user(*IDS, *POP, "--legacy", "--token-cache-dir", "/c", "--client-secret", "old",
                       "--redirect-url", "http://localhost:1", "--login-hint", "h"),
    static={"token": "a-token"},
    eks=manifests.exec_user({"AWS_PROFILE": "p"}, ["eks", "get-token"], command="aws"))


def users_in(path):
    return {entry["name"]: entry["user"] for entry in yaml.safe_load(path.read_text())["users"]}


def meaning(path):
    """The users, less the hint's wording and the defaults that kubelogin spells out."""
    users = users_in(path)
    for stanza in (user["exec"] for user in users.values() if "exec" in user):
        for field in ("env", "provideClusterInfo", "interactiveMode"):
            stanza[field] = stanza.get(field) or {"interactiveMode": "IfAvailable"}.get(field)
        stanza.pop("installHint", None)
    return users


@pytest.fixture
def both(plugin, peer, tmp_path):
    """Converts the same files with kubelogin and with us, and returns the shared exit code."""
    (plugin.bin / "kubelogin").symlink_to(plugin.binary)

    def compare(*args, files=(MIXED,), env=None):
        outcomes = []
        for name, program in (("theirs", peer("kubelogin")), ("ours", plugin.binary)):
            paths = [manifests.write(tmp_path / f"{name}-{index}", content)
                     for index, content in enumerate(files)]
            listed = ":".join(map(str, [tmp_path / "absent", *paths]))
            result = plugin.run(program, "convert-kubeconfig", *args,
                                env={"KUBECONFIG": listed, **(env or {})})
            outcomes.append((result.code, result.stdout, [meaning(path) for path in paths]))
        assert outcomes[1] == outcomes[0], result.stderr
        return result.code
    return compare


@pytest.fixture
def convert(plugin, tmp_path):
    """Converts one user, and returns the run and its new stanza."""
    def run(user, *args, **options):
        path = manifests.write(tmp_path / "config", kubeconfig(one=user))
        result = plugin("convert-kubeconfig", "--kubeconfig", path, *args, **options).succeeded()
        return result, users_in(path)["one"]["exec"]
    return run


@pytest.mark.parametrize("flags", [[], EVERY_FLAG], ids=["bare", "every-flag"])
@pytest.mark.parametrize("login", LOGINS)
def test_each_login_converts_as_in_kubelogin(both, login, flags):
    assert both("-l", login, *flags) == 0


@pytest.mark.parametrize("args, env, code", [
    ([], {}, 0),
    (["-lmsi", "--identity-resource-id", "/r"], {}, 0),
    (["-l", "spn", "--legacy=false", "--token-cache-dir", "/old"], {}, 0),
    (["-l", "spn", "--pop-enabled=false", "--pop-claims="], {}, 0),
    (["-l", "msi", "--client-id", "flag"],
     {"AAD_LOGIN_METHOD": "spn", "AZURE_CLIENT_ID": "variable", "AZURE_TENANT_ID": "unasked",
      "AZURE_CLIENT_SECRET": "unasked"}, 0),
    (["-l", "msi", "--client-id", "flag", "--disable-environment-override"],
     {"AAD_LOGIN_METHOD": "spn", "AZURE_CLIENT_ID": "variable"}, 0),
    (["-l", "spn", "--client-id", "flag", "--use-azurerm-env-vars"], {"ARM_CLIENT_ID": "arm"}, 0),
    (["-l", "azurecli", "-v", "5", "--logtostderr"], {"KUBECACHEDIR": "/unasked"}, 0),
    (["-l", "unknown"], {}, 1),
    (["--context", "unknown"], {}, 1),
    (["--unknown"], {}, 1),
    (["-l", "spn", "--pop-enabled"], {}, 1),
    (["-l", "spn", "--tenant-id="], {}, 1),
    (["--kubeconfig", "absent"], {}, 1),
])
def test_flags_and_variables_mean_what_they_mean_to_kubelogin(both, args, env, code):
    assert both(*args, env=env) == code


def test_a_context_with_no_azure_login_is_left_alone_as_by_kubelogin(both):
    assert both("-l", "azurecli", "--context", "static") == 0
    assert both("-l", "azurecli", "--context", "aks") == 0  # the same file does convert


def test_a_list_converts_each_user_in_the_file_that_supplies_it(both):
    first, second = kubeconfig(a=provider_user()), kubeconfig(b=provider_user(), c=provider_user())
    assert both("-l", "azurecli", files=(first, second)) == 0
    assert both("-l", "azurecli", "--context", "b", files=(first, second)) == 0


def test_of_two_users_with_one_name_kubectl_s_is_converted(plugin, peer, tmp_path):
    content = kubeconfig(a=provider_user())
    first, second = (manifests.write(tmp_path / name, content) for name in ("first", "second"))
    plugin.env["KUBECONFIG"] = f"{first}:{second}"
    plugin("convert-kubeconfig", "-l", "azurecli").succeeded()
    seen = plugin.run(peer("kubectl"), "config", "view", "-o", "json").succeeded().json
    assert "azurecli" in seen["users"][0]["user"]["exec"]["args"]
    assert yaml.safe_load(second.read_text()) == content


def test_one_faulty_user_leaves_every_file_alone(both):
    files = (kubeconfig(a=provider_user()), kubeconfig(b=kubelogin_user("--server-id", "s")))
    assert both("-l", "spn", files=files) == 1


def test_everything_else_is_kept(plugin, tmp_path):
    before = kubeconfig(
        aks=kubelogin_user(*IDS, env={"HTTPS_PROXY": "http://proxy", "ODD": "yes", "EMPTY": ""},
                           command="/opt/bin/kubelogin", apiVersion=manifests.V1,
                           interactiveMode="Never", provideClusterInfo=True, installHint="a\n b\n"),
        oidc=kubelogin_user("--oidc-issuer-url=https://issuer.example.test"))
    before["users"][0]["user"]["as"] = "jürgen"
    before["unknown"] = {"texts": ["0123", "1.50", "null", "~", "a: b", " x", "2026-01-01", "on"],
                         "others": [1, 2.5, True, None, {}, []]}
    expected = copy.deepcopy(before)
    expected["users"][0]["user"]["exec"]["args"] = [
        "get-token", "--login", "azurecli", "--server-id", "server"]
    for name, load in (("config.yaml", yaml.safe_load), ("config.json", json.loads)):
        path = manifests.write(tmp_path / name, before)
        result = plugin("convert-kubeconfig", "--kubeconfig", path, "-l", "azurecli").succeeded()
        result.said("user aks: set exec.args to get-token --login azurecli --server-id server")
        assert json.dumps(load(path.read_text())) == json.dumps(expected)


def test_a_variable_goes_only_if_it_would_undo_the_conversion(convert):
    env = {"AAD_LOGIN_METHOD": "spn", "AZURE_CONFIG_DIR": "/old", "AZURE_TENANT_ID": "kept"}
    result, stanza = convert(kubelogin_user(*IDS, env=env), "-l", "azurecli",
                             "--azure-config-dir", "/new")
    result.said("removed AAD_LOGIN_METHOD")
    assert stanza["env"] == [{"name": "AZURE_CONFIG_DIR", "value": "/new"},
                             {"name": "AZURE_TENANT_ID", "value": "kept"}]


def test_the_old_entry_may_use_any_spelling(convert):
    user = kubelogin_user("--server-id=s", "-tt", "--new-flag", "-e", "AzureChinaCloud",
                          "--legacy=false", env={"AZURE_CLIENT_ID": "c"})
    assert convert(user, "-l", "spn")[1]["args"] == [
        "get-token", "--login", "spn", "--server-id", "s", "--tenant-id", "t",
        "--environment", "AzureChinaCloud"]


def test_a_secret_from_the_environment_is_never_written(convert):
    _, stanza = convert(provider_user(), "-l", "spn", "--client-secret", "typed",
                        env={"AZURE_CLIENT_SECRET": "ambient"})
    assert "typed" in stanza["args"] and "ambient" not in stanza["args"]


def test_what_is_not_written_is_reported(convert):
    convert(provider_user(), "azurecli")[0].said("ignor", "word")
    convert(provider_user(), "-l", "msi", "--client-id", "c", "--identity-resource-id", "/r"
            )[0].said("--identity-resource-id is not written")
    convert(provider_user(), "-l", "azd", "--client-id", "c")[0].said("--client-id is not written")


def test_the_file_is_replaced_behind_its_link_with_its_mode(plugin, tmp_path):
    target = manifests.write(tmp_path / "target", MIXED)
    target.chmod(0o640)
    link = plugin.home / ".kube/config"
    link.parent.mkdir()
    link.symlink_to(target)
    with target.open() as reader:
        plugin("convert-kubeconfig", "-l", "msi", env={"KUBECONFIG": f"{link}:{target}"}
               ).succeeded()
        assert yaml.safe_load(reader) == MIXED
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert "msi" in users_in(target)["aks"]["exec"]["args"]
    assert os.listdir(link.parent) == ["config"]

    text = "# a comment\n" + target.read_text()
    target.write_text(text)
    plugin("convert-kubeconfig", "-l", "msi").succeeded()
    assert target.read_text() == text


def test_runs_at_the_same_time_lose_nothing(plugin, tmp_path):
    names = ["a", "b", "c", "d"]
    path = manifests.write(tmp_path / "config", kubeconfig(**{n: provider_user() for n in names}))
    runs = [plugin.start("convert-kubeconfig", "--kubeconfig", path, "--context", name)
            for name in names]
    for run in runs:
        run.wait().succeeded()
    assert [list(user) for user in users_in(path).values()] == [["exec"]] * len(names)


@pytest.mark.real_time
def test_kubectl_s_lock_is_respected(plugin, tmp_path):
    path = manifests.write(tmp_path / "config", MIXED)
    (tmp_path / "config.lock").touch()
    plugin("convert-kubeconfig", "--kubeconfig", path).failed(1, "config.lock")
    assert yaml.safe_load(path.read_text()) == MIXED and (tmp_path / "config.lock").exists()


@pytest.mark.parametrize("text, cause", [(json.dumps(MIXED) * 2, "several JSON objects"),
                                         ("users: [{token: hidden", "line")])
def test_a_file_that_cannot_be_kept_whole_is_left_alone(plugin, tmp_path, text, cause):
    (tmp_path / "config").write_text(text)
    result = plugin("convert-kubeconfig", "--kubeconfig", tmp_path / "config").failed(1, cause)
    assert (tmp_path / "config").read_text() == text and "hidden" not in result.stderr


@pytest.mark.parametrize("rest", ["--- # spare\n" + manifests.to_yaml(MIXED), "...\n---\n[broken"])
def test_later_documents_are_kept_as_they_are(plugin, rest):
    text = manifests.to_yaml(MIXED)
    alone, followed = (plugin("convert-kubeconfig", "--kubeconfig", "-", "-l", "azd", stdin=each)
                       for each in (text, text + rest))
    assert "azd" in alone.succeeded().stdout and followed.stdout == alone.stdout + rest


def test_kubectl_logs_in_with_the_result(convert, cluster, kubectl_whoami, tmp_path):
    workload = cluster.workload(tmp_path / "token")
    _, stanza = convert(provider_user(**{"apiserver-id": AKS_SERVER_ID}), "-l", "workloadidentity",
                        "--exec-command", "argocd-k8s-auth")
    assert kubectl_whoami({"exec": stanza}, env=workload.env) == workload.client_id
