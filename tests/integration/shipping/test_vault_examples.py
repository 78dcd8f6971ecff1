"""The Vault examples. No injector runs here, so their annotations go to a real Vault Agent as the
injector would hand them over."""

import json
import re

import pytest
import yaml

from standins.entra_applications import ApplicationEntra
from support.programs import REPOSITORY

EXAMPLES = REPOSITORY / "examples/vault"
PREFIX = "vault.hashicorp.com/"
PASSWORD = "Qx8~a$b#c=d"

pytestmark = pytest.mark.xdist_group("vault-examples")


def example(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


@pytest.fixture
def entra(serve, ca):
    return serve(ApplicationEntra(ca.leaf()))


@pytest.fixture
def render(vault, entra, plugin, peer):
    """Stores a service principal, and returns the file that the annotations make of it."""
    client_id = entra.with_secret(PASSWORD)
    keys = {"tenant_id": entra.tenant, "client_id": client_id, "client_secret": PASSWORD}
    vault.write("secret/data/clusters/prod", data=keys)
    vault.write("secret/data/clusters/prod-env",
                data={f"AZURE_{key.upper()}": value for key, value in keys.items()})

    def rendered(annotations):
        template = annotations.get(PREFIX + "agent-inject-template-azure.env")
        if template is None:
            assert annotations[PREFIX + "agent-inject-default-template"] == "json"
            path = annotations[PREFIX + "agent-inject-secret-azure.env"]
            template = '{{ with secret "%s" }}{{ .Data | toJSON }}\n{{ end }}' % path
        token, config, output = (plugin.tmp / name for name in ("token", "agent.json", "azure.env"))
        token.write_text(vault.root_token)
        config.write_text(json.dumps({
            "vault": {"address": vault.url},
            "auto_auth": {"method": [{"type": "token_file",
                                      "config": {"token_file_path": str(token)}}]},
            "template": [{"contents": template, "destination": str(output)}]}))
        plugin.run(peer("vault"), "agent", "-exit-after-auth", f"-config={config}").succeeded()
        return str(output)
    return rendered


def expand_as_argo_workflows(text, path):
    """A tag ends at the first pair of closing braces. An expression here only joins strings."""
    def expand(tag):
        expression = tag[1].removeprefix("=").replace("workflow.parameters.path", f"'{path}'")
        assert re.fullmatch(r" *'[^']*'( *\+ *'[^']*')* *", expression), tag[0]
        assert "{{" not in expression
        return "".join(re.findall("'([^']*)'", expression))
    return re.sub(r"\{\{(.*?)\}\}", expand, text)


def test_the_cluster_secret_logs_in_with_what_the_annotations_render(render, plugin, entra):
    values = example("helm-values.yaml")
    assert values["server"] == values["controller"]
    secret = (EXAMPLES / "cluster-secret.yaml").read_text().replace(
        "/vault/secrets/azure.env", render(values["controller"]["podAnnotations"]))
    result = plugin("--cluster-secret", "-", stdin=secret,
                    env={"AZURE_AUTHORITY_HOST": entra.authority})
    assert result.token == entra.exchanges[0].token


@pytest.mark.parametrize("name", ["path-only", "split-braces"])
def test_each_step_of_the_workflow_logs_in(name, render, plugin, entra):
    spec = example("workflow.yaml")["spec"]
    path = spec["arguments"]["parameters"][0]["value"]
    step = next(each for each in spec["templates"] if each["name"] == name)
    env_file = render({key: expand_as_argo_workflows(value, path)
                       for key, value in step["metadata"]["annotations"].items()})

    container = step["container"]
    arguments = [word.replace("/vault/secrets/azure.env", env_file).replace("=/output/", "=")
                 for word in container["args"]]
    env = {each["name"]: each["value"] for each in container["env"]}
    plugin.run(*container["command"], *arguments,
               env={**env, "AZURE_AUTHORITY_HOST": entra.authority}).succeeded()
    assert (plugin.home / "token").read_text().strip() == entra.exchanges[0].token
