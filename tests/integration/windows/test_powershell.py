"""Advice, pasted into the real PowerShell. It runs on Linux here, with Linux's programs."""

import json

import pytest

from integration.azure.helpers import Tool
from support import manifests
from support.daemons import wait_until


@pytest.fixture
def paste(plugin, peer):
    """`Legacy` is how release 5.1 passes arguments, and how any release does to a batch file."""
    def run(text, passing="Legacy", **options):
        script = f"$PSNativeCommandArgumentPassing = '{passing}'\n{text}\nexit $LASTEXITCODE"
        return plugin.run(peer("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script,
                          **options)
    return run


@pytest.fixture
def stand_in_for(plugin):
    """Puts a program on the PATH that prints its arguments as JSON."""
    def put(name):
        (plugin.bin / name).write_text(
            "#!/usr/bin/python3\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n")
        (plugin.bin / name).chmod(0o755)
    return put


def blocks_in(report):
    """The text of each block, wherever it is in a JSON report."""
    if isinstance(report, dict) and "blocks" in report:
        return [block["text"] for block in report["blocks"]]
    parts = report.values() if isinstance(report, dict) else report
    return list(dict.fromkeys(text for part in parts if isinstance(part, (dict, list))
                              for text in blocks_in(part)))


@pytest.mark.parametrize("passing", ["Legacy", "Standard"])
def test_a_grant_works_when_pasted(passing, plugin, peer, cluster, paste):
    user, token = f"o'neil ‘{passing}’ $(exit 3); @a,b", f"token-for-{passing}"
    secret = manifests.write(plugin.home / "prod.yaml", cluster.secret({"bearerToken": token}))
    (plugin.bin / "kubectl").symlink_to(peer("kubectl"))
    with cluster.webhook.accepting(lambda shown: user if shown == token else None):
        grant = blocks_in(plugin("doctor", "--connect", "-o", "json", secret).json)[0]
        paste(grant, passing, env={"KUBECONFIG": cluster.admin_kubeconfig}).succeeded()
        wait_until(lambda: cluster.request("GET", "/api/v1/secrets", token=token)[0] == 200)


@pytest.fixture
def advice_for_entra(plugin, workload, stand_in_for):
    """What `az` is to be told, when a token has this subject and Entra ID knows another."""
    def blocks(subject):
        stand_in_for("az")
        workload.rotate(sub=subject)
        return blocks_in(plugin("doctor", "-o", "json", "--", "azure", env=workload.env).json)
    return blocks


def test_a_federated_credential_reaches_az_whole(advice_for_entra, paste):
    subject = "system:serviceaccount:argocd:o'neil"
    for_identity, for_application = advice_for_entra(subject)
    assert paste(for_identity).stdout == ""  # it needs two variables
    words = paste(for_identity, env={"IDENTITY_NAME": "my id", "IDENTITY_GROUP": "group"}).json
    given = dict(zip(words, words[1:]))
    assert (given["--identity-name"], given["--subject"]) == ("my id", subject)
    assert json.loads(paste(for_application).json[-1])["subject"] == subject


def test_what_cmd_would_run_is_only_a_comment(advice_for_entra, paste):
    blocks = advice_for_entra("a'&calc")
    assert blocks and all(text.startswith("# needs a POSIX shell") for text in blocks)
    assert [paste(text, env={"IDENTITY_NAME": "a", "IDENTITY_GROUP": "b"}).stdout
            for text in blocks] == ["", ""]


def test_a_contexts_variable_is_set_only_for_the_command(plugin, peer, paste):
    Tool(plugin, "az")
    user = manifests.exec_user({"AZURE_CONFIG_DIR": r"C:\it's mine"}, ["azure", "-l", "azurecli"])
    file = manifests.write(plugin.home / "config", manifests.kubeconfig(user))
    line = plugin("logout", "--kubeconfig", file).succeeded().stdout.splitlines()[-1]
    (plugin.bin / "az").write_text('#!/bin/sh\nprintf "%s\\n" "$AZURE_CONFIG_DIR $*"\n')
    (plugin.bin / "powershell").write_text(f'#!/bin/sh\nexec "{peer("pwsh")}" "$@"\n')
    (plugin.bin / "powershell").chmod(0o755)
    result = paste(f'{line}\n"[$env:AZURE_CONFIG_DIR]"')
    assert result.stdout == "C:\\it's mine logout\n[]\n", line + result.stderr
