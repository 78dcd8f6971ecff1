"""A user's kubeconfig is edited: only the bytes of what changes are rewritten."""

import json
import os

import pytest
import yaml

from support import manifests

BEFORE = f"""\
# Zürich and 東京
apiVersion: v1
kind: Config
current-context: 'eks'   # for now
clusters:
  - name: eks
    cluster:
      server: "https://eks.example.test"
      certificate-authority-data: !!binary |
        {manifests.b64(manifests.b64("a CA"))}
contexts: [{{name: eks, context: {{cluster: eks, user: eks}}}}]
users:
  # - name: old
  #   user: {{token: the-only-copy}}
  - name: eks
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1beta1
        command: "aws-iam-authenticator"  # from Homebrew
        installHint: |
          # not a comment
        args:
          - token
          - -i
          # - staging
          - prod  # the cluster

  - {{name: static, user: {{token: 'a-static-token'}}}}
--- # kubectl never reads this
[broken
"""
AFTER = (BEFORE.replace('"aws-iam-authenticator"', '"argocd-k8s-auth"')
         .replace("        installHint: |\n          # not a comment\n", "")
         .replace("- token\n          - -i\n", "- aws\n          - --cluster-name\n")
         .replace("# the cluster\n",
                  "# the cluster\n          - --credential-order\n          - go-sdk\n"))
NEW_ENTRY = ["generate", "kubeconfig", "gcp", "--name", "gke", "--server", "https://gke.test"]
AZURE_EXEC = (f"{{apiVersion: {manifests.V1BETA1}, command: /bin/kubelogin, "
              "args: [get-token, --server-id, aks]}")


@pytest.fixture
def config(plugin):
    path = plugin.home / ".kube/config"
    path.parent.mkdir()
    path.write_text(BEFORE, encoding="utf-8")
    path.chmod(0o640)
    return path


@pytest.fixture
def view(plugin, peer):
    return lambda: plugin.run(peer("kubectl"), "config", "view", "--raw", "-o", "json").json


def files_beside(path):
    return sorted(os.listdir(path.parent))


@pytest.mark.parametrize("encoding, newline", [
    ("utf-8", "\n"), ("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_only_the_stanza_changes(plugin, config, encoding, newline):
    config.write_bytes(BEFORE.replace("\n", newline).encode(encoding))
    plugin("convert-kubeconfig", "--all").succeeded()
    assert config.read_bytes() == AFTER.replace("\n", newline).encode(encoding)


def test_a_stream_keeps_its_bytes_too(plugin):
    result = plugin("convert-kubeconfig", "--all", "--kubeconfig", "-",
                    stdin=BEFORE.replace("\n", "\r\n"))
    assert result.succeeded().stdout == AFTER.replace("\n", "\r\n")


@pytest.mark.parametrize("indent", [4, "\t"])
def test_json_keeps_its_layout(plugin, config, indent):
    before, after = (next(yaml.safe_load_all(text.replace("!!binary", "")))
                     for text in (BEFORE, AFTER))
    config.write_text(json.dumps(before, indent=indent))
    plugin("convert-kubeconfig", "--all").succeeded()
    assert config.read_text() == json.dumps(after, indent=indent)


def test_the_former_file_is_kept_and_no_earlier_copy_is_overwritten(plugin, config):
    config.with_name("config.bak").write_text("the user's own")
    result = plugin("convert-kubeconfig", "--all").succeeded()
    result.said(f"Changed {config}", "user eks: set exec.command to argocd-k8s-auth",
                "user eks: remove exec.installHint", f"kept as {config}.bak.2")
    copy = config.with_name("config.bak.2")
    assert (copy.read_text(encoding="utf-8"), copy.stat().st_mode & 0o777) == (BEFORE, 0o640)
    assert config.with_name("config.bak").read_text() == "the user's own"

    plugin("convert-kubeconfig", "--all").succeeded().said("No user needs to be converted")
    assert files_beside(config) == ["config", "config.bak", "config.bak.2"]


def test_a_dry_run_shows_the_change_and_writes_nothing(plugin, config):
    shown = plugin("convert-kubeconfig", "--all", "--dry-run").succeeded().stdout
    assert "user eks: set exec.args to aws --cluster-name prod" in shown
    shown = plugin(*NEW_ENTRY, "--output-file", config, "--dry-run").succeeded().stdout
    assert "new cluster gke: set server to https://gke.test" in shown
    assert (config.read_text(encoding="utf-8"), files_beside(config)) == (BEFORE, ["config"])


def test_a_written_secret_is_neither_shown_nor_left_for_others_to_read(plugin, config):
    config.write_text(f"users: [{{name: a, user: {{exec: {AZURE_EXEC}}}}}]")
    result = plugin("convert-kubeconfig", "-l", "spn", "--client-id", "c", "--tenant-id", "t",
                    "--client-secret", "hunter2").succeeded().said("--client-secret [secret]")
    assert "hunter2" in config.read_text() and "hunter2" not in result.stderr
    assert config.stat().st_mode & 0o777 == 0o600


def test_the_command_is_one_that_kubectl_finds(plugin, config, view):
    def commands():
        return {user["user"]["exec"]["command"] for user in view()["users"]
                if "exec" in user["user"]}

    (plugin.bin / "argocd-k8s-auth").unlink()
    plugin("convert-kubeconfig", "--all").succeeded()
    (plugin.bin / "argocd-k8s-auth").symlink_to("/bin/true")  # a namesake, as Argo CD has
    plugin(*NEW_ENTRY, "--output-file", config).succeeded()
    assert commands() == {str(plugin.binary.resolve())}


@pytest.mark.parametrize("context, other", [("a", "b"), ("b", "a")])
@pytest.mark.parametrize("sharing", ["*user", "{exec: *exec}", "{<<: *user}",
                                     "{exec: {args: [unused], <<: *exec}}"])
def test_a_user_that_shares_the_stanza_keeps_its_login(plugin, config, view, sharing, context,
                                                       other):
    def logins():
        return {user["name"]: user["user"]["exec"]["args"] for user in view()["users"]}

    contexts = "".join(f"- {{name: {name}, context: {{user: {name}}}}}\n" for name in "ab")
    config.write_text(f"users:\n- name: a\n  user: &user\n    exec: &exec {AZURE_EXEC}\n"
                      f"- name: b\n  user: {sharing}\ncontexts:\n{contexts}")
    before = logins()
    plugin("convert-kubeconfig", "-l", "azd", "--context", context).succeeded()
    assert logins() == {other: before[other],
                        context: ["get-token", "--login", "azd", "--server-id", "aks"]}


def test_an_alias_stays_when_all_its_users_change_alike(plugin, config):
    alias = "- {name: b, user: *user}\n"
    config.write_text(f"users:\n- name: a\n  user: &user {{exec: {AZURE_EXEC}}}\n{alias}")
    plugin("convert-kubeconfig", "-l", "azd").succeeded().said("user a:", "user b:")
    assert config.read_text().endswith(alias)


def test_nothing_is_written_when_another_value_would_be_lost(plugin, config):
    text = BEFORE.replace("installHint: |", "installHint: &hint |").replace(
        "--- #", "note: *hint\n--- #")
    config.write_text(text, encoding="utf-8")
    plugin("convert-kubeconfig", "--all").failed(1, "nothing was written", "anchor")
    assert (config.read_text(encoding="utf-8"), files_beside(config)) == (text, ["config"])


class TestGenerateIntoAFile:
    def test_the_entries_are_added(self, plugin, config, view):
        before = view()
        plugin(*NEW_ENTRY, "--output-file", config).succeeded().said("new user gke", "config.bak")
        after = view()
        assert after["current-context"] == "gke"
        for kind in ("clusters", "contexts", "users"):
            assert [entry for entry in after[kind] if entry["name"] != "gke"] == before[kind]
            assert len(after[kind]) == len(before[kind]) + 1
        assert "the-only-copy" in config.read_text(encoding="utf-8")
        assert config.stat().st_mode & 0o777 == 0o640

    def test_an_entry_of_the_same_name_is_replaced_but_keeps_its_namespace(self, plugin, config,
                                                                           view):
        old = manifests.kubeconfig({"token": "the-old-token"}, "gke")
        old["contexts"][0]["context"]["namespace"] = "mine"
        manifests.write(config, old)
        result = plugin(*NEW_ENTRY, "--output-file", config).succeeded().said("remove token")
        after = view()
        assert [list(user["user"]) for user in after["users"]] == [["exec"]]
        assert after["contexts"][0]["context"]["namespace"] == "mine"
        assert "the-old-token" in config.with_name("config.bak").read_text()
        assert "the-old-token" not in result.stderr

    @pytest.mark.parametrize("text", [None, "", "# mine", "---\n", "{}", "users: []\nclusters:\n",
                                      "users: null # none yet\n"])
    def test_a_missing_or_empty_file_is_filled(self, plugin, view, text):
        path = plugin.home / ".kube/config"
        if text is not None:
            path.parent.mkdir()
            path.write_text(text)
        plugin(*NEW_ENTRY, "--output-file", path).succeeded()
        assert view()["clusters"] == [{"name": "gke", "cluster": {"server": "https://gke.test"}}]
        assert yaml.safe_load(path.read_text()) == yaml.safe_load(plugin(*NEW_ENTRY).stdout)

    def test_a_file_that_is_no_kubeconfig_is_left_alone(self, plugin, config):
        config.write_text("kind: Secret\n")
        plugin(*NEW_ENTRY, "--output-file", config).failed(22, "not a kubeconfig")
        assert config.read_text() == "kind: Secret\n"

    @pytest.mark.parametrize("form", [["secret"], ["kubeconfig", "-o", "terraform"]])
    def test_other_output_keeps_a_copy_of_what_it_replaces(self, plugin, config, form):
        for _ in range(2):
            plugin("generate", *form, *NEW_ENTRY[2:], "--output-file", config).succeeded()
        assert "gke.test" in config.read_text() and files_beside(config) == ["config", "config.bak"]
        assert config.with_name("config.bak").read_text(encoding="utf-8") == BEFORE
