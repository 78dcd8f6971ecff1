"""Whatever `generate` writes for a working login logs in too, and as the same identity."""

import json

import pytest
import yaml

from integration.robustness.conftest import RECIPES
from support import manifests

# The `argocd` command's token is for Argo CD itself, and for no cluster.
NAMES = [name for name in RECIPES if not name.startswith("argocd/")]

# What `generate secret` refuses, and the words with which it does.
NEEDS_A_PERSON = {"azure/devicecode", "azure/interactive"}
NEEDS_A_LAPTOP = {"azure/azurecli", "azure/azd", "gcp/gcloud"}


def as_flags(trial):
    return [*trial.login.args, "--server", manifests.SERVER,
            *(f"--exec-env={name}={value}" for name, value in trial.login.env.items())]


def as_context(trial):
    content = manifests.kubeconfig(manifests.exec_user(trial.login.env, trial.login.args))
    return ["--kubeconfig", manifests.write(trial.plugin.tmp / "source.yaml", content)]


def stanza_in(text):
    """The args and the env that a client would give the plugin."""
    manifest = yaml.safe_load(text)
    if manifest["kind"] == "Secret":
        stanza = json.loads(manifest["stringData"]["config"])["execProviderConfig"]
        return stanza["args"], stanza.get("env", {})
    stanza = manifest["users"][0]["user"]["exec"]
    return stanza["args"], {each["name"]: each["value"] for each in stanza.get("env", [])}


def who(result):
    printed = result.succeeded().json
    return printed["provider"], printed["identity"]


@pytest.mark.parametrize("target", ["secret", "kubeconfig"])
@pytest.mark.parametrize("source", [as_flags, as_context])
@pytest.mark.parametrize("name", NAMES)
def test_the_entry_logs_in_as_the_same_identity(set_up, name, source, target):
    trial = set_up(name)
    plugin, login = trial.plugin, trial.login
    command = ["generate", target, *source(trial)]
    written = plugin(*command, "--include-secrets")
    if target == "secret" and name in NEEDS_A_PERSON:
        written.failed(22, "needs a person")
        return
    if target == "secret" and name in NEEDS_A_LAPTOP and source is as_context:
        written.failed(22, "Argo CD", "lacks")
        return
    args, env = stanza_in(written.succeeded().stdout)

    # Without the flag nothing is left out: the entry is the same and has no secret, or is refused.
    plain = plugin(*command)
    if plain.code == 0:
        assert plain.stdout == written.stdout
    else:
        plain.failed(22, "--include-secrets")
    assert not [secret for secret in login.secrets if secret in plain.stdout + plain.stderr]

    ours = plugin(*args, "--output", "json", env=env)
    asked = [len(server.requests) for server in login.servers]
    assert all(asked), ours.stderr
    assert who(ours) == who(plugin(*login.args, "--output", "json", env=login.env))
    # The original login got the entry's cached token, whose key holds all that decides whose it is.
    if login.servers:
        assert len(login.servers[-1].requests) == asked[-1]
