"""What the Azure tests share."""

import json
import os
import time

from standins import jwt, pki
from standins.entra import AKS_SERVER_ID

SECRET = "Qx8~a$b#c=d+e&f %41"
PASSWORD = "correct horse&battery"
ARM_ID = "/subscriptions/5e1d/resourceGroups/it/providers/Microsoft.Kubernetes/connectedClusters/a"
POP = ("--pop-enabled", "--pop-claims", f"u={ARM_ID}")
GET_TOKEN = ("get-token", "--server-id", AKS_SERVER_ID)
RENEW = ("--cache-max-age", "0s")


def exec_info(interactive=False, version="v1"):
    return {"KUBERNETES_EXEC_INFO": json.dumps({
        "apiVersion": f"client.authentication.k8s.io/{version}", "kind": "ExecCredential",
        "spec": {"interactive": interactive}})}


def who(result):
    """The user, or else the application, whose token a run printed."""
    claims = jwt.claims(result.token)
    return claims.get("upn") or claims["appid"]


def flags_for(entra, client_id):
    return ("--authority-host", entra.authority, "--tenant-id", entra.tenant,
            "--client-id", client_id)


def variables_for(entra, client_id):
    return {"AZURE_AUTHORITY_HOST": entra.authority, "AZURE_TENANT_ID": entra.tenant,
            "AZURE_CLIENT_ID": client_id}


def rsa_certificate(ca, label="client", **options):
    return ca.leaf("client.example.test", key=pki.rsa_key(label), **options)


class Tool:
    """An `az` or `azd` on the plugin's PATH, which prints the token of whoever is signed in.

    It passes for the tool itself: az's launcher names its Python module, and azd is a large file.
    """

    def __init__(self, plugin, name):
        self.name, self.program = name, plugin.bin / name
        self.folder = plugin.home / {"az": ".azure", "azd": ".azd"}[name]
        self.account_file = self.folder / {"az": "azureProfile.json", "azd": "auth.json"}[name]
        self.output, self.log = plugin.tmp / f"{name}.json", plugin.tmp / f"{name}.log"
        self.folder.mkdir()
        self.log.touch()
        self.program.write_text(
            "#!/bin/sh\n# for python -m azure.cli\n"
            f"printf '%s|' \"$@\" >>'{self.log}'\necho >>'{self.log}'\n"
            f"cat '{self.output}' 2>/dev/null && exit\n"
            "echo 'ERROR: Please log in to set up an account.' >&2\nexit 1\n")
        if name == "azd":
            os.truncate(self.program, 32 * 2**20)
        self.program.chmod(0o755)
        self.log_in("first@example.test")

    @property
    def calls(self):
        return [line.split("|")[:-1] for line in self.log.read_text().splitlines()]

    def log_in(self, user, **claims):
        self.expiry = int(time.time()) + 3600
        self.token = jwt.sign({"upn": user, "aud": AKS_SERVER_ID, **claims},
                              pki.rsa_key("entra"))
        self.account_file.write_text(json.dumps({"user": user}), encoding="utf-8-sig")
        if self.name == "az":
            self.prints(accessToken=self.token, expires_on=self.expiry,
                        expiresOn="2001-01-01 00:00:00.000000")
        else:
            self.prints(token=self.token,
                        expiresOn=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.expiry)))

    def prints(self, **output):
        self.output.write_text(json.dumps(output))
        if self.name == "az":
            (self.folder / "msal_token_cache.json").write_text(json.dumps(
                {"AccessToken": {"key": {"secret": output.get("accessToken")}}}))

    def log_out(self):
        self.account_file.write_text("{}")
        (self.folder / "msal_token_cache.json").unlink(missing_ok=True)
        self.output.unlink()
