"""Where things are kept on Windows, and who can read them."""

import json

import pytest
import yaml

from integration.gcp.logins import LOGINS as GCP
from support import manifests
from support.logins import Stage
from support.terminal import on_terminal
from support.wine import windows_path


def test_the_cache_is_in_the_local_application_data_and_private(plugin, workload, mode_of):
    local = plugin.tmp / "Local Data"
    local.mkdir(mode=0o777)
    plugin("azure", env={**workload.env, "LocalAppData": local}).succeeded()
    kept = list(local.rglob("*"))
    assert any(path.match("argocd-k8s-auth/tokens/*.json") for path in kept)
    assert not [path for path in kept if mode_of(path)]


def test_a_cache_that_others_can_read_is_made_private(plugin, entra, workload, mode_of):
    plugin("azure", env=workload.env).succeeded()
    plugin.cache.chmod(0o755)
    assert plugin("azure", env=workload.env).token == entra.exchanges[0].token
    assert mode_of(plugin.cache) == 0


def test_a_cache_that_others_can_write_is_not_used(plugin, entra, workload):
    plugin("azure", env=workload.env).succeeded()
    plugin.cache.chmod(0o777)
    result = plugin("azure", "-v", env=workload.env).said("others can write to it")
    assert result.token == entra.exchanges[1].token


def test_the_cache_is_cleared_and_removed(plugin, entra, workload):
    plugin("azure", env=workload.env).succeeded()
    plugin("cache", "clear").succeeded()
    assert plugin("azure", env=workload.env).token == entra.exchanges[1].token
    plugin("remove-cache-dir").succeeded()
    assert not plugin.cache.exists()


def test_googles_default_credentials_are_in_the_roaming_data(plugin, ca, tmp_path, serve):
    login = GCP["authorized_user"](Stage(plugin, ca, tmp_path, serve))
    env = {**login.env, "APPDATA": plugin.tmp}
    (plugin.tmp / "gcloud").mkdir()
    env.pop("GOOGLE_APPLICATION_CREDENTIALS").rename(
        plugin.tmp / "gcloud/application_default_credentials.json")
    assert plugin(*login.args, env=env).token
    assert login.servers[0].requests


def context_file(folder, name):
    (folder / ".kube").mkdir(parents=True, exist_ok=True)
    user = manifests.exec_user({}, ["aws", "--cluster-name", name])
    return manifests.write(folder / ".kube/config", manifests.kubeconfig(user, name))


@pytest.mark.parametrize("with_a_file", [["home", "drive", "profile"], ["drive", "profile"],
                                         ["profile"]])
def test_the_kubeconfig_is_the_one_that_kubectl_reads(with_a_file, plugin, kubectl):
    homes = {"home": plugin.tmp / "git", "drive": plugin.tmp / "share", "profile": plugin.home}
    for name, folder in homes.items():
        folder.mkdir(exist_ok=True)
        if name in with_a_file:
            context_file(folder, f"in-{name}")
    env = {"WINEHOME": homes["home"], "HOMEDRIVE": "Z:",
           "HOMEPATH": windows_path(homes["drive"])[2:]}
    theirs = kubectl("config", "current-context", env=env).succeeded().stdout.strip()
    assert theirs == f"in-{with_a_file[0]}"
    assert theirs in plugin("doctor", "--offline", "--context", theirs, env=env).stdout


def test_kubeconfig_lists_files_with_semicolons(plugin, kubectl):
    files = [context_file(plugin.home / name, name) for name in ("one", "two")]
    env = {"KubeConfig": ";".join(map(windows_path, files)), "AWS_ACCESS_KEY_ID": "AKIAEXAMPLE",
           "AWS_SECRET_ACCESS_KEY": "example-secret", "AWS_REGION": "eu-west-1"}
    names = kubectl("config", "get-contexts", "-o", "name", env=env).succeeded().stdout.split()
    assert sorted(names) == ["one", "two"]
    assert plugin("--context", "two", env=env).token.startswith("k8s-aws-v1.")


def test_a_kubeconfig_is_converted_in_place_and_kubectl_reads_it(plugin, kubectl, mode_of):
    user = manifests.exec_user({}, ["eks", "get-token", "--cluster-name", "prod"],
                               command=r"C:\Program Files\Amazon\AWSCLIV2\aws.EXE")
    before = ("# Юля's own\n" + manifests.to_yaml(manifests.kubeconfig(user))).replace("\n", "\r\n")
    file = plugin.home / "my config"
    file.write_bytes(before.encode())
    file.chmod(0o644)
    plugin("convert-kubeconfig", "--all", "--kubeconfig", file).succeeded()

    seen = kubectl("config", "view", "-o", "json", "--kubeconfig", file).succeeded().json
    assert seen["users"][0]["user"]["exec"]["command"] == "argocd-k8s-auth"
    assert file.read_bytes().startswith("# Юля's own\r\n".encode())
    assert mode_of(file) == 0o004
    assert [path.read_bytes() for path in plugin.home.glob("my config.*")] == [before.encode()]


def test_a_generated_context_is_added_to_a_new_private_file(plugin, mode_of):
    file = plugin.home / "новая/config"
    plugin("generate", "kubeconfig", "aws", "--cluster-name", "prod", "--name", "prod", "--server",
           manifests.SERVER, "--output-file", file).succeeded()
    assert yaml.safe_load(file.read_text())["contexts"][0]["name"] == "prod"
    assert (mode_of(file), [path.name for path in file.parent.iterdir()]) == (0, ["config"])


def test_a_secret_for_a_pod_keeps_the_pods_paths(plugin):
    written = plugin("generate", "secret", "jwt", "--identity-from", "file:/var/run/secrets/token",
                     "--name", "prod", "--server", manifests.SERVER).succeeded().stdout
    config = json.loads(yaml.safe_load(written)["stringData"]["config"])["execProviderConfig"]
    assert config["command"] == "argocd-k8s-auth"
    assert "file:/var/run/secrets/token" in json.dumps(config)


def test_doctor_checks_a_folder_of_secrets(plugin):
    (plugin.home / "кластеры/eu").mkdir(parents=True)
    secret = manifests.cluster_secret(manifests.exec_config({}, ["azur"]))
    file = manifests.write(plugin.home / "кластеры/eu/prod.yaml", secret)
    result = plugin("doctor", "--lint", plugin.home / "кластеры")
    assert result.code == 22 and windows_path(file) in result.stdout


@pytest.mark.parametrize("path", [r"\\files\team\token", "//FILES/team/token",
                                  r"\\?\UNC\files\team\token"])
def test_a_strangers_file_does_not_lead_doctor_to_a_file_server(path, plugin, wine, workload):
    share = wine.prefix / "dosdevices/unc/files/team"  # where Wine finds it
    share.mkdir(parents=True, exist_ok=True)
    (share / "token").write_text(workload.rotate())
    config = manifests.exec_config({**workload.env, "AZURE_FEDERATED_TOKEN_FILE": path})
    file = manifests.write(plugin.home / "prod.yaml", manifests.cluster_secret(config))
    refused = plugin("doctor", "--offline", file)
    assert refused.code == 23 and "Windows would sign in" in " ".join(refused.stdout.split())
    plugin("doctor", "--offline", file, env={"HOMESHARE": r"\\files\homes"}).succeeded()
    assert plugin("--cluster-secret", file).token


def test_install_makes_a_program_that_runs(plugin):
    plugin("install", plugin.tmp).succeeded()
    copy = plugin.run(plugin.tmp / "argocd-k8s-auth.exe", "version").succeeded()
    assert copy.stdout == plugin("version").stdout


def test_a_console_shows_any_script(plugin):
    shown = on_terminal(plugin, "doctor", "Ж山é.yaml", env={})
    assert "Ж山é.yaml" in shown
